package written

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"oyakata/internal/text"
)

// family is one way of writing a call: an opening that names the tool, and then the arguments.
type family struct {
	opening func() *regexp.Regexp
	// arguments reads them from the start of s, and returns them as JSON with their length in s, or 0.
	arguments func(s string) (string, int)
}

func opening(pattern string) func() *regexp.Regexp {
	return text.Regexp(`\A(?:` + strings.ReplaceAll(pattern, "NAME", `([\w.-]+)`) + `)`)
}

var families = []family{
	// Gemma 4, and FunctionGemma
	{opening(`(?:<\|tool_call>|<start_function_call>)\s*call:\s*NAME\s*`), objectLiteral},
	// Mistral, and LM Studio's own
	{opening(`\[TOOL_(?:CALLS|REQUEST)\]\s*NAME\s*(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*`), jsonObject},
	// gpt-oss, which names the tool before or after the channel
	{opening(`(?:<\|start\|>assistant\s*)?(?:<\|channel\|>\w+\s+)?to=functions\.NAME\s*(?:<\|channel\|>\w+\s*)?(?:<\|constrain\|>)?(?:json|code)?\s*(?:<\|message\|>)?`), jsonObject},
	// DeepSeek
	{opening("<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>NAME\\s*```(?:json)?\\s*|NAME<｜tool▁sep｜>)"), fencedJSON},
	// Kimi
	{opening(`<\|tool_call_begin\|>\s*(?:functions\.)?NAME:\d+\s*<\|tool_call_argument_begin\|>\s*`), jsonObject},
	// Qwen3-Coder, and Llama 3.1
	{opening(`<function=NAME>`), taggedArguments(`<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>`, "</function>")},
	// MiniMax
	{opening(`<invoke name="NAME">`), taggedArguments(`<parameter name="([\w.-]+)">(.*?)</parameter>`, "</invoke>")},
	// GLM
	{opening(`<tool_call>\s*NAME\s*`), taggedArguments(`<arg_key>([\w.-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>`, "</tool_call>")},
}

// pythonOpening comes before calls that are written as Python: by Gemma 3, LFM2 and Llama.
var pythonOpening = opening("```tool_(?:code|call)\\s*|<\\|(?:tool_call_start|python_start|python_tag)\\|>\\s*")

// callsAt reads the calls at the start of s. n is their length in bytes, or 0 if there is none.
func callsAt(s string) (calls []Call, n int) {
	switch {
	case s[0] == '{':
		return jsonCall(s)
	case !strings.ContainsRune("<[`t", rune(s[0])):
		return nil, 0
	}
	for _, f := range families {
		match := f.opening().FindStringSubmatch(s)
		if match == nil {
			continue
		}
		if arguments, n := f.arguments(s[len(match[0]):]); n > 0 {
			return []Call{{cmp.Or(match[1:]...), arguments}}, len(match[0]) + n
		}
	}
	if start := pythonOpening().FindString(s); start != "" {
		if calls, n := pythonCalls(s[len(start):]); n > 0 {
			n += len(start)
			return calls, n + closingFenceLength(s[n:])
		}
	}
	return nil, 0
}

func jsonCall(s string) (calls []Call, n int) {
	type named struct {
		Name, Tool            string
		ToolName              string `json:"tool_name"`
		Arguments, Parameters json.RawMessage
	}
	var call struct {
		named
		Function *named // as OpenAI's API has it
	}
	object, n := jsonObject(s)
	if n == 0 || json.Unmarshal([]byte(object), &call) != nil {
		return nil, 0
	}
	c := *cmp.Or(call.Function, &call.named)
	name, arguments := cmp.Or(c.Name, c.Tool, c.ToolName), cmp.Or(string(c.Arguments), string(c.Parameters))
	if name == "" || arguments == "" {
		return nil, 0
	}
	_ = json.Unmarshal([]byte(arguments), &arguments) // they may be a string that holds the object
	return []Call{{name, arguments}}, n
}

func jsonObject(s string) (string, int) {
	var object json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(s))
	if !strings.HasPrefix(s, "{") || decoder.Decode(&object) != nil {
		return "", 0
	}
	return string(object), int(decoder.InputOffset())
}

func fencedJSON(s string) (string, int) {
	object, n := jsonObject(s)
	if n == 0 {
		return "", 0
	}
	return object, n + closingFenceLength(s[n:])
}

func closingFenceLength(s string) int {
	if rest, closes := strings.CutPrefix(strings.TrimLeft(s, " \r\n"), "```"); closes {
		return len(s) - len(rest)
	}
	return 0
}

// taggedArguments returns a reader of arguments that each match a pattern, with its name and its value, or
// that are one JSON object. They must be followed by the closing tag.
func taggedArguments(pattern, closing string) func(string) (string, int) {
	argument := text.Regexp(`(?s)\A\s*` + pattern)
	return func(s string) (string, int) {
		rest := strings.TrimLeft(s, " \r\n")
		arguments, n := jsonObject(rest)
		rest = rest[n:]
		if n == 0 {
			values := map[string]string{}
			for match := argument().FindStringSubmatch(rest); match != nil; match = argument().FindStringSubmatch(rest) {
				values[match[1]], rest = match[2], rest[len(match[0]):]
			}
			encoded, _ := json.Marshal(values)
			arguments = string(encoded)
		}
		rest, isClosed := strings.CutPrefix(strings.TrimLeft(rest, " \r\n"), closing)
		if !isClosed {
			return "", 0
		}
		return arguments, len(s) - len(rest)
	}
}
