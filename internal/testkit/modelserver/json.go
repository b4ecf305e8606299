package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

// field follows keys into nested objects, giving nil where one is missing.
func field(v any, keys ...string) any {
	for _, key := range keys {
		o, _ := v.(object)
		v = o[key]
	}
	return v
}

func list(v any) []any {
	l, _ := v.([]any)
	return l
}

// text flattens a string, a content part or a list of parts.
func text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []any:
		parts := make([]string, len(v))
		for i, part := range v {
			parts[i] = text(part)
		}
		return strings.Join(parts, "\n")
	}
	if s, ok := field(v, "text").(string); ok {
		return s
	}
	return encode(v)
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("a script holds a value that is not JSON: %v", err))
	}
	return string(data)
}

// example makes the plainest value that fits a JSON schema.
func example(schema any) any {
	if choices := list(field(schema, "enum")); len(choices) > 0 {
		return choices[0]
	}
	switch strings.ToLower(text(field(schema, "type"))) {
	case "object":
		properties, _ := field(schema, "properties").(object)
		o := object{}
		for name, property := range properties {
			o[name] = example(property)
		}
		return o
	case "integer", "number":
		return 1
	case "boolean":
		return false
	case "array":
		return []any{}
	}
	return "scripted"
}

// A write fails only if the client has hung up, which is no error.
func sendJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(body))
}

func sendEvents(w http.ResponseWriter, events ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := text(field(event, "type")); name != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		data, ok := event.(string)
		if !ok {
			data = encode(event)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
}
