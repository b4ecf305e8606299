package gemma

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/workers/gemma/internal/written"
)

// finish is the action that stands for an answer, for a model that writes actions.
const finish = "finish"

const badCall = "Your tool call could not be read. Send it again: one call, with its arguments as valid JSON."

// reply is what a model's response amounts to: calls, an answer, or something unusable.
type reply struct {
	text       string
	calls      []llm.Call
	problem    phrase.Phrase // why it is unusable, for the log
	correction string        // what the model is told about that
}

func (a *agent) interpret(response llm.Response) reply {
	r := reply{text: strings.TrimSpace(response.Content), calls: response.Calls}
	offered := func(name string) bool { return a.tool(name) != nil || !a.takesTools && name == finish }
	if len(r.calls) == 0 {
		var calls []written.Call
		r.text, calls = written.Recover(r.text, offered)
		for _, call := range calls {
			r.calls = append(r.calls, llm.Call{ID: rand.Text()[:9], Name: call.Name, Arguments: call.Arguments}) // Mistral's templates take no other length
		}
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
		r.problem = phrase.Sprintf("it was cut off at the limit on its length")
		r.correction = "Your reply was too long and was cut off. Take a smaller step, and keep it short."
	case r.text == "" || written.OnlyTokens(r.text):
		r.problem = phrase.Sprintf("it was empty")
		r.correction = "Your reply was empty. Call one of your tools, or give your final answer."
	case written.LooksLikeCall(r.text, offered):
		r.problem = phrase.Sprintf("it held a call that could not be read, or to a tool that was not offered")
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
