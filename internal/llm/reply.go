package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
)

// reply collects a response as it streams in.
type reply struct {
	content       strings.Builder
	reasoned      bool // the server sent reasoning apart from the content
	calls         []*partialCall
	size          int  // bytes of all that the model has written
	complete      bool // the model has finished
	end           bool // the stream has ended
	cut           bool
	input, output int64
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

func (r *reply) write(content, reasoning string) {
	r.size += len(content) + len(reasoning)
	r.reasoned = r.reasoned || reasoning != ""
	r.content.WriteString(content)
}

func (r *reply) response() Response {
	out := Response{Content: withoutReasoning(r.content.String(), r.reasoned), Cut: r.cut, InputTokens: r.input, OutputTokens: r.output}
	seen := map[string]bool{"": true}
	for _, c := range r.calls {
		if seen[c.id] {
			c.id = rand.Text()[:9] // Mistral's templates take no other length
		}
		seen[c.id] = true
		out.Calls = append(out.Calls, Call{ID: c.id, Name: c.name, Arguments: cmp.Or(c.arguments.String(), "{}")})
	}
	return out
}

func (r *reply) extend(c *partialCall, fragment wireCall) {
	arguments := readArguments(fragment.Function.Arguments)
	c.id, c.name = cmp.Or(c.id, fragment.ID), cmp.Or(c.name, fragment.Function.Name)
	c.arguments.WriteString(arguments)
	r.size += 1 + len(fragment.ID) + len(fragment.Function.Name) + len(arguments)
}

func (r *reply) newCall(index int) *partialCall {
	c := &partialCall{index: index}
	r.calls = append(r.calls, c)
	r.size += 1 << 10 // so that the bound on size also bounds their number
	return c
}

// callFor finds the call that a fragment continues. Some servers give every call the same index or
// none, so a name starts another call if it comes with a new id or after whole arguments.
func (r *reply) callFor(fragment wireCall) *partialCall {
	for _, c := range slices.Backward(r.calls) {
		if c.index != fragment.Index {
			continue
		}
		if fragment.Function.Name == "" || c.name == "" || fragment.ID != "" && fragment.ID == c.id ||
			fragment.ID == "" && !json.Valid([]byte(c.arguments.String())) {
			return c
		}
		break
	}
	return r.newCall(fragment.Index)
}
