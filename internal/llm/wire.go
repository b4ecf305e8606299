package llm

import (
	"encoding/json"
	"strings"
)

type object = map[string]any

// wireTools returns the tools in the form that both protocols take.
func wireTools(tools []Tool) []object {
	out := make([]object, len(tools))
	for i, tool := range tools {
		out[i] = object{"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}}
	}
	return out
}

// wireArguments returns a call's arguments, or {} if they are not a JSON object, since servers refuse a
// history that has anything else.
func wireArguments(c Call) string {
	if arguments := strings.TrimSpace(c.Arguments); strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	return "{}"
}

// readArguments returns a call's arguments as text, whether the server sent a string or an object.
func readArguments(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) == nil {
		return s
	}
	return string(raw)
}

// wireCall is a call, or a fragment of one, in either protocol.
type wireCall struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
}
