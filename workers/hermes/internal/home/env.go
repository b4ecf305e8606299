package home

import (
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// Env returns env with the variables of the home's .env that env lacks. A value is taken as it is written, so
// a password may hold a $. A warning gives a line's number and never its text, which may be a secret.
func (h Home) Env(env []string, warn func(phrase.Phrase)) []string {
	path, merged := h.path(".env"), slices.Clone(env)
	if !exists(path) {
		return merged
	}
	raw, err := yamlfile.Read(path, maxFileSize)
	var content string
	if err == nil {
		content, err = yamlfile.Decode(raw)
	}
	if err != nil {
		warn(phrase.Sprintf("%s is ignored: %v", path, err))
		return merged
	}
	place := map[string]int{}
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || strings.HasPrefix(line, "＃") {
			continue
		}
		name, value, ok := parseAssignment(line)
		if !ok {
			warn(phrase.Sprintf("%s:%d: this line is ignored: write NAME=value on one line, and close any quotes", path, i+1))
			continue
		}
		if at, again := place[name]; again {
			merged[at] = name + "=" + value
		} else if _, set := environ.Lookup(env, name); !set {
			place[name] = len(merged)
			merged = append(merged, name+"="+value)
		}
	}
	return merged
}

// parseAssignment reads a line of the form [export] NAME=value. The value may be quoted, and a comment may
// follow it.
func parseAssignment(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(line, "=")
	words := strings.Fields(name)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !ok || len(words) != 1 || strings.Trim(words[0], idCharacters+".") != "" {
		return "", "", false
	}
	trimmed := strings.TrimSpace(value)
	for _, pair := range [][2]string{{`"`, `"`}, {`'`, `'`}, {"“", "”"}, {"‘", "’"}} {
		if rest, quoted := strings.CutPrefix(trimmed, pair[0]); quoted {
			value, ok = unquote(rest, pair[1])
			return words[0], value, ok
		}
	}
	for _, comment := range []string{" #", "\t#", "\u3000#", "\u00a0#"} {
		value, _, _ = strings.Cut(value, comment)
	}
	return words[0], strings.TrimSpace(value), true
}

// unquote reads up to the closing quote, after which only a comment may follow. Within double
// quotes, \" and \\ are the only escapes, so that a Windows path survives.
func unquote(s, quote string) (string, bool) {
	var value strings.Builder
	for i := 0; i < len(s); i++ {
		if rest, closed := strings.CutPrefix(s[i:], quote); closed {
			rest = strings.TrimSpace(rest)
			return value.String(), rest == "" || rest[0] == '#'
		}
		if quote == `"` && (strings.HasPrefix(s[i:], `\"`) || strings.HasPrefix(s[i:], `\\`)) {
			i++
		}
		value.WriteByte(s[i])
	}
	return "", false
}
