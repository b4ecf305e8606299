package api

import (
	"bytes"
	"errors"
	"iter"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Decode reads a request, which is a JSON object or nothing, into the struct that v points to. It
// refuses invalid UTF-8 and arguments that the struct lacks, at any depth. Every error has the code Invalid.
func Decode(data []byte, v any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	err := json.Unmarshal(data, v, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
			return Errorf(Invalid, "the request is not valid UTF-8: convert the text to UTF-8 and send it again")
		}
		return Errorf(Invalid, "the arguments must be one JSON object: %v", err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.GoType != nil {
		return explain(wrong)
	}
	return Errorf(Invalid, "%v", err)
}

// explain says which argument does not fit the request's type, and what would.
func explain(wrong *json.SemanticError) error {
	if errors.Is(wrong, json.ErrUnknownName) {
		var known []string
		for name := range Fields(wrong.GoType) {
			known = append(known, name)
		}
		return Errorf(Invalid, "unknown argument %s", text.Choose(wrong.JSONPointer.LastToken(), known))
	}
	got := map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}[wrong.JSONKind]
	if wrong.JSONKind == '0' && len(wrong.JSONValue) > 0 {
		got += " " + text.Head(string(wrong.JSONValue), 40)
	}
	if wrong.JSONPointer == "" {
		return Errorf(Invalid, "the arguments must be one JSON object, not %s", got)
	}
	path := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
	if wrong.GoType == reflect.TypeFor[[]byte]() {
		return Errorf(Invalid, "%s takes a string in base64", path)
	}
	return Errorf(Invalid, "%s takes %s, not %s", path, describe(wrong.GoType), got)
}

// Fields yields the fields of a struct that JSON carries, embedded ones included, with their JSON names.
func Fields(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" && !yield(name, field) {
				return
			}
		}
	}
}

func describe(t reflect.Type) phrase.Fixed {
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

// CheckText refuses a text, called name in the error, that is empty, too long or not UTF-8.
func CheckText(name phrase.Fixed, s string, limit int) error {
	switch {
	case len(s) > limit:
		return Errorf(Invalid, "the %s is too long, over the limit of %s: put the material in a file and name the file instead", name, text.SizeWords(int64(limit)))
	case strings.TrimSpace(strings.TrimPrefix(s, "\uFEFF")) == "":
		return Errorf(Invalid, "the %s is empty: write what is to be known or done", name)
	case !utf8.ValidString(s) || strings.ContainsRune(s, 0):
		return Errorf(Invalid, "the %s is not valid UTF-8 text: convert it, or put it in a file and name the file instead", name)
	}
	return nil
}
