package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// Param is one argument. Type is string, integer or boolean.
type Param struct {
	Name, Type, description string
	Required                bool
	takesLines              bool // a list of strings stands for those lines, each with its line break
}

// Args holds validated arguments. One that was not given is its zero value.
type Args map[string]any

// String returns a string argument.
func (a Args) String(name string) string {
	if lines, ok := a[name].(lineList); ok {
		return string(lines)
	}
	s, _ := a[name].(string)
	return s
}

// lineList is a string that was given as a list of its lines.
type lineList string

func (a Args) integer(name string) int { n, _ := a[name].(int); return n }

func (a Args) boolean(name string) bool { b, _ := a[name].(bool); return b }

type runFunc = func(ctx context.Context, args Args) (string, error)

// Define makes a tool that validates its arguments. It forgives slips whose
// meaning is plain, and refuses unknown arguments, which might have asked for
// something other than what run does.
func Define(name, description string, params []Param, run runFunc) Tool {
	return define(name, description, params, run, false)
}

func define(name, description string, params []Param, run runFunc, lenient bool) Tool {
	return Tool{Name: name, Description: description, Schema: schema(params), Run: func(ctx context.Context, arguments string) (string, error) {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		args, unknown, err := parse(arguments, params)
		extra := text.Line(strings.Join(unknown, ", "), 40)
		if err == nil && len(unknown) > 0 && !lenient {
			err = fmt.Errorf("there is no argument %s", extra)
		}
		if err != nil {
			return "", fmt.Errorf("%w. Nothing was done. Call %s with %s", err, name, usage(params))
		}
		out, err := run(ctx, args)
		if err == nil && len(unknown) > 0 {
			out += "\n[ignored arguments: " + extra + "]"
		}
		return out, err
	}}
}

// schema returns the JSON Schema of params. It keeps the order of params, which models tend to follow.
func schema(params []Param) json.RawMessage {
	var properties, required []string
	for _, p := range params {
		property := quote(p.Name) + `:{"type":` + quote(p.Type)
		if p.description != "" {
			property += `,"description":` + quote(p.description)
		}
		properties = append(properties, property+"}")
		if p.Required {
			required = append(required, quote(p.Name))
		}
	}
	s := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if required != nil {
		s += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return json.RawMessage(s + "}")
}

func quote(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}

func usage(params []Param) string {
	var parts []string
	for _, p := range params {
		kind := p.Type
		if !p.Required {
			kind = "optional " + kind
		}
		parts = append(parts, fmt.Sprintf("%q: <%s>", p.Name, kind))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// parse returns the arguments that params name, and the names of any others.
func parse(arguments string, params []Param) (args Args, unknown []string, err error) {
	fields, err := parseObject(arguments, params)
	if err != nil {
		return nil, nil, err
	}
	args = Args{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		raw := string(fields[key])
		if raw == "null" {
			continue
		}
		p, ok := findParam(params, key)
		if !ok {
			// Models add these keys out of habit from other agents' tools. They ask for nothing.
			if !slices.Contains([]string{"description", "explanation", "instruction", "reason", "thought"}, key) {
				unknown = append(unknown, key)
			}
			continue
		}
		if raw == `""` && p.Type != "string" {
			continue
		}
		value, ok := convert(raw, p)
		if !ok {
			return nil, nil, fmt.Errorf("%s must be of type %s", p.Name, p.Type)
		}
		if earlier, ok := args[p.Name]; ok && earlier != value {
			return nil, nil, fmt.Errorf("%s was given twice", p.Name)
		}
		args[p.Name] = value
	}
	for _, p := range params {
		if _, ok := args[p.Name]; p.Required && !ok {
			return nil, nil, fmt.Errorf("%s is missing", p.Name)
		}
	}
	return args, unknown, nil
}

// parseObject returns the fields of a JSON object. It unwraps one that the model has encoded twice, or
// has put inside another under a key such as "arguments".
func parseObject(s string, params []Param) (map[string]json.RawMessage, error) {
	for range 4 {
		if s = strings.TrimSpace(s); s == "" {
			return nil, nil
		}
		data := escapeControls(s)
		if s[0] == '"' && json.Unmarshal(data, &s) == nil {
			continue
		}
		var fields map[string]json.RawMessage
		if json.Unmarshal(data, &fields) != nil {
			break
		}
		s = ""
		for _, key := range []string{"arguments", "args", "parameters", "properties", "input"} {
			if _, own := findParam(params, key); !own && len(fields) == 1 && fields[key] != nil {
				s = string(fields[key])
			}
		}
		if s == "" {
			return fields, nil
		}
	}
	return nil, errors.New("the arguments are not one valid JSON object")
}

// escapeControls repairs newlines and tabs written raw inside JSON strings.
func escapeControls(s string) []byte {
	out := make([]byte, 0, len(s))
	inside, escaped := false, false
	for _, c := range []byte(s) {
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = inside
		case c == '"':
			inside = !inside
		case inside && c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
			continue
		}
		out = append(out, c)
	}
	return out
}

// findParam returns the parameter that key names, in any letter case or by an alias.
func findParam(params []Param, key string) (Param, bool) {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	key = fold.Replace(strings.ToLower(key))
	i := slices.IndexFunc(params, func(p Param) bool { return fold.Replace(strings.ToLower(p.Name)) == key })
	if i < 0 {
		i = slices.IndexFunc(params, func(p Param) bool { return slices.Contains(strings.Fields(aliases[p.Name]), key) })
	}
	if i < 0 {
		return Param{}, false
	}
	return params[i], true
}

// aliases holds the names that other agents' tools give a parameter, and that models therefore use,
// in lower case and without separators.
var aliases = map[string]string{
	"path":    "filepath filename file absolutepath dir dirpath directory folder",
	"content": "contents text filetext data body",
	"old":     "oldstring oldstr oldtext oldcontent search find",
	"new":     "newstring newstr newtext newcontent replace replacement",
	"all":     "replaceall",
	"command": "cmd script",
	"pattern": "query regex regexp search",
	"offset":  "start startline line",
	"limit":   "lines count maxlines",
	"url":     "uri link",
	"text":    "message content body",
}

// convert reads a JSON value as the parameter's type. A number or a boolean may be in quotes.
func convert(raw string, p Param) (any, bool) {
	var lines []string
	if p.takesLines && json.Unmarshal([]byte(raw), &lines) == nil {
		return lineList(strings.Join(append(lines, ""), "\n")), true
	}
	s := raw
	nested := raw[0] == '{' || raw[0] == '['
	if raw[0] == '"' && json.Unmarshal([]byte(raw), &s) != nil {
		return nil, false
	}
	switch p.Type {
	case "integer":
		n, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(s), "#"), 64)
		return int(n), err == nil && n == math.Trunc(n) && math.Abs(n) <= math.MaxInt32
	case "boolean":
		b, err := strconv.ParseBool(strings.TrimSpace(s))
		return b, err == nil
	}
	return s, !nested
}
