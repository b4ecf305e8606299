package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"oyakata/internal/yamlfile"
)

// readTime reads a date or a time, which is local unless it has a zone. If n is empty, it returns when the
// file at path was last changed.
func readTime(n yamlfile.Node, path string) time.Time {
	typed := n.Text()
	if typed == "" {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime().Truncate(time.Second)
		}
		return time.Time{}
	}
	folded := strings.NewReplacer("/", "-", "t", " ", "z", "Z").Replace(yamlfile.Fold(typed))
	for _, clock := range []string{" 15:04:05Z07:00", " 15:04:05 Z07:00", " 15:04:05Z0700", " 15:04:05 Z0700", " 15:04:05", " 15:04Z07:00", " 15:04", ""} {
		if t, err := time.ParseInLocation("2006-1-2"+clock, folded, time.Local); err == nil {
			return t
		}
	}
	n.Errorf("%s is not a time: write it like 2025-11-14T10:23:00+09:00", yamlfile.Quote(typed))
	return time.Time{}
}

// readEach returns the records that can be read, and an error for each of the others. One that has been
// deleted meanwhile is left out.
func readEach[T any](ids []string, read func(id string) (T, error)) (records []T, problems []error) {
	for _, id := range ids {
		if record, err := read(id); err == nil {
			records = append(records, record)
		} else if !errors.Is(err, os.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return records, problems
}

// marshal writes v, by its JSON tags, as YAML. It quotes every text, so
// that none can be read back as anything else.
func marshal(v any) ([]byte, error) {
	plain, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(escapeUnprintable(plain), &root); err != nil {
		return nil, err
	}
	blockStyle(root.Content[0])
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return out.Bytes(), err
}

// escapeUnprintable escapes the characters that JSON allows in a text and YAML does not.
func escapeUnprintable(plain []byte) []byte {
	var out []byte
	for _, r := range string(plain) {
		if r >= 0x7f && r < 0xa0 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// blockStyle lays a mapping that was read from JSON out one key a line, with its keys unquoted.
func blockStyle(mapping *yaml.Node) {
	mapping.Style = 0
	for pair := range slices.Chunk(mapping.Content, 2) {
		pair[0].Style = 0
		if pair[1].Kind == yaml.MappingNode {
			blockStyle(pair[1])
		}
	}
}

func writeYAML(path string, v any) error {
	data, err := marshal(v)
	if err != nil {
		return err
	}
	return WriteFile(path, data, fileMode)
}
