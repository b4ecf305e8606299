package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"oyakata/internal/text"
)

// Decode reads a JSON object into the struct that v points to. Unlike json.Unmarshal it refuses
// invalid UTF-8, which would be replaced silently, and names that the struct lacks, other than
// those in tolerated.
func Decode(data []byte, v any, tolerated ...string) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if !utf8.Valid(data) || hasLoneSurrogate(data) {
		return Errorf(Invalid, "the request is not valid UTF-8: convert the text to UTF-8 and send it again")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return Errorf(Invalid, "the arguments must be one JSON object: %v", err)
	}
	known := fieldNames(reflect.TypeOf(v).Elem())
	for name := range fields {
		if !slices.Contains(known, name) && !slices.Contains(tolerated, name) {
			return Errorf(Invalid, "unknown argument %s", text.Choose(name, known))
		}
	}
	err := json.Unmarshal(data, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Errorf(Invalid, "%s takes %s, not %s", wrong.Field, describe(wrong.Type), wrong.Value)
	}
	if err != nil {
		return Errorf(Invalid, "%v", err)
	}
	return nil
}

func fieldNames(t reflect.Type) []string {
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float64:
		return "a number"
	default:
		return "an integer"
	}
}

// hasLoneSurrogate finds the escape that stands in JSON for a byte that is not text.
func hasLoneSurrogate(data []byte) bool {
	high := false
	for i := 0; i < len(data); i++ {
		var r rune
		if data[i] == '\\' {
			if i++; i+4 < len(data) && data[i] == 'u' {
				n, _ := strconv.ParseUint(string(data[i+1:i+5]), 16, 16)
				r, i = rune(n), i+4
			}
		}
		if low := r >= 0xDC00 && r <= 0xDFFF; low != high {
			return true
		}
		high = r >= 0xD800 && r < 0xDC00
	}
	return false
}

// CheckText refuses a text, called name in the error, that is empty, too long or not UTF-8.
func CheckText(name, s string, limit int) error {
	switch {
	case len(s) > limit:
		return Errorf(Invalid, "the %s is too long, over the limit of %s: put the material in a file and name the file instead", name, text.Size(int64(limit)))
	case strings.TrimSpace(strings.TrimPrefix(s, "\uFEFF")) == "":
		return Errorf(Invalid, "the %s is empty: write what the reader should know or do", name)
	case !utf8.ValidString(s) || strings.ContainsRune(s, 0):
		return Errorf(Invalid, "the %s is not valid UTF-8 text: convert it, or put it in a file and name the file instead", name)
	}
	return nil
}
