package gemma

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/text"
)

// finish is the action that stands for an answer, for a model that writes actions.
const finish = "finish"

const badCall = "Your tool call could not be read. Send it again: one call, with its arguments as valid JSON."

// reply is what a model's response amounts to: calls, an answer, or something unusable.
type reply struct {
	text       string
	calls      []llm.Call
	problem    string // why it is unusable, for the log
	correction string // what the model is told about that
}

func (a *agent) interpret(response llm.Response) reply {
	r := reply{text: strings.TrimSpace(response.Content), calls: response.Calls}
	if len(r.calls) == 0 {
		r.text, r.calls = recoverCalls(r.text, func(name string) bool { return a.tool(name) != nil || !a.takesTools && name == finish })
	}
	if n := len(r.calls); !a.takesTools && n > 0 && r.calls[n-1].Name == finish {
		var arguments struct{ Answer string }
		_ = json.Unmarshal([]byte(r.calls[n-1].Arguments), &arguments) // an empty answer is corrected below
		r.calls = r.calls[:n-1]
		if n == 1 {
			r.text = strings.TrimSpace(arguments.Answer)
		}
	}
	switch {
	case len(r.calls) > 0:
	case response.Cut:
		r.problem = "it was cut off at the limit on its length"
		r.correction = "Your reply was too long and was cut off. Take a smaller step, and keep it short."
	case r.text == "":
		r.problem = "it was empty"
		r.correction = "Your reply was empty. Call one of your tools, or give your final answer."
	case brokenCall().MatchString(r.text):
		r.problem = "it held a call that could not be read, or to a tool that was not offered"
		r.correction = badCall + " Your tools are: " + strings.Join(a.toolNames(), ", ") + "."
	}
	return r
}

func (a *agent) toolNames() (names []string) {
	for _, t := range a.tools {
		names = append(names, t.Name)
	}
	return names
}

var (
	// brokenCall matches a reply in which the model has tried to write a call as text.
	brokenCall = text.Regexp("(?m)^\\s*(<tool_call>|<function=|\\[TOOL_REQUEST\\])|\\A(```\\w*\\s*)?\\{\\s*\"(name|tool)\"\\s*:[^{}]*\"(arguments|parameters)\"")
	tagged     = text.Regexp(`(?s)<function=([\w.-]+)>(.*?)</function>`)
	parameter  = text.Regexp(`(?s)<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>`)
	// wrapping matches the tags and code fences that remain once a call has been taken out of a reply.
	wrapping = text.Regexp("</?tool_calls?>|\\[/?(END_)?TOOL_(REQUEST|CALLS)\\]|```\\w*[\\s\\[\\],]*```")
)

// recoverCalls finds the calls that a model wrote as text. Only whole calls to an offered tool count.
func recoverCalls(content string, offered func(string) bool) (rest string, calls []llm.Call) {
	var kept strings.Builder
	// Read from left to right, so that what looks like a call inside a call's arguments is left alone.
	for at := 0; at < len(content); {
		name, arguments, n := callAt(content[at:])
		if n > 0 && offered(name) {
			calls = append(calls, llm.Call{ID: "call_" + rand.Text()[:12], Name: name, Arguments: arguments})
		} else {
			n = max(n, 1)
			kept.WriteString(content[at : at+n])
		}
		at += n
	}
	if calls == nil {
		return content, nil
	}
	return strings.Trim(wrapping().ReplaceAllString(kept.String(), ""), " \t\r\n[],"), calls
}

// callAt reads a call at the start of s. n is its length in bytes, or 0 if there is none.
func callAt(s string) (name, arguments string, n int) {
	if strings.HasPrefix(s, "<function=") {
		match := tagged().FindStringSubmatch(s)
		if match == nil || !strings.HasPrefix(s, match[0]) {
			return "", "", 0
		}
		if body := strings.TrimSpace(match[2]); strings.HasPrefix(body, "{") {
			return match[1], body, len(match[0])
		}
		values := map[string]string{}
		for _, p := range parameter().FindAllStringSubmatch(match[2], -1) {
			values[p[1]] = p[2]
		}
		encoded, _ := json.Marshal(values)
		return match[1], string(encoded), len(match[0])
	}
	if s[0] != '{' {
		return "", "", 0
	}
	var written struct {
		Name, Tool            string
		Arguments, Parameters json.RawMessage
	}
	decoder := json.NewDecoder(strings.NewReader(s))
	if decoder.Decode(&written) != nil {
		return "", "", 0
	}
	name, arguments = cmp.Or(written.Name, written.Tool), cmp.Or(string(written.Arguments), string(written.Parameters))
	if name == "" || arguments == "" {
		return "", "", 0
	}
	return name, arguments, int(decoder.InputOffset())
}
