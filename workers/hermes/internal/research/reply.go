package research

import (
	"encoding/json"
	"strings"
	"unicode"

	"oyakata/internal/text"
)

// jsonObjects returns every JSON object in s that reads as a T, outer ones first. So it finds them
// inside fences and chatter, and finds the whole items of a list that was cut off.
func jsonObjects[T any](s string) (found []T) {
	for at, tries := 0, 0; tries < 200; at, tries = at+1, tries+1 {
		i := strings.IndexByte(s[at:], '{')
		if i < 0 {
			break
		}
		at += i
		var v T
		if json.NewDecoder(strings.NewReader(s[at:])).Decode(&v) == nil {
			found = append(found, v)
		}
	}
	return found
}

// isPlaceholder reports whether s is what a model writes when it copies the form of an answer instead
// of filling it in: "...", "string", "<query 1>".
func isPlaceholder(s string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !strings.Contains(" string example sample your here query quote claim problem クエリ 検索クエリ 文字列 例 ", " "+word+" ") {
			return false
		}
	}
	return !strings.ContainsFunc(s, unicode.IsDigit) || strings.ContainsFunc(s, unicode.IsLetter)
}

// stringList reads a list of strings as models write one: also a bare string, or {"query": …} items.
type stringList []string

func (p *stringList) UnmarshalJSON(data []byte) error {
	var v any
	if err := json.Unmarshal(data, &v); err != nil {
		return err
	}
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			item = object["query"]
		}
		if s, _ := item.(string); !isPlaceholder(s) {
			*p = append(*p, text.Line(s, 300))
		}
	}
	return nil
}
