package llm

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"oyakata/internal/text"
)

const (
	defaultFirstToken = 10 * time.Minute
	defaultIdle       = 2 * time.Minute
	maxRetries        = 3
	maxWaiting        = 5 * time.Second // between the attempts at one request, in all
)

// firstBackoff doubles with each retry.
var firstBackoff = 300 * time.Millisecond

// protocol is one way of asking for a reply and streaming it.
type protocol interface {
	request(Request) (url string, body any)
	// read adds one line of the stream to the reply.
	read(line []byte, into *reply) *Error
}

// generator is what the protocols share: timeouts, bounds and retries.
type generator struct {
	*server
	protocol
	firstToken, idle time.Duration // 0: the default
	once             bool
	// holdsCalls is set for a server that says nothing while its model writes a call.
	holdsCalls bool
	// untagged is set once the model has been seen to reason without an opening tag.
	untagged atomic.Bool
}

// reply is a response in the making.
type reply struct {
	content       answer
	calls         []*partialCall
	size          int  // of all that the model has written
	complete, end bool // the model has finished; the stream has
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
	r.content.separated = r.content.separated || reasoning != ""
	r.content.add(content)
}

func (r *reply) response() Response {
	out := Response{Content: r.content.finish(), Cut: r.cut, InputTokens: r.input, OutputTokens: r.output}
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

func (g *generator) Generate(ctx context.Context, request Request) (Response, error) {
	if len(request.Tools) > 0 && len(request.Schema) > 0 {
		return Response{}, fail(Mistake, "a request may have tools or a schema, not both")
	}
	var waited time.Duration
	for retries := 0; ; retries++ {
		r := &reply{content: answer{emit: request.OnText, hold: g.untagged.Load()}}
		e := g.attempt(ctx, request, r)
		if e == nil {
			response := r.response()
			if r.content.untagged {
				g.untagged.Store(true)
			}
			return response, nil
		}
		if ctx.Err() != nil {
			return Response{}, interrupted(ctx)
		}
		wait := max(e.after, firstBackoff<<retries)
		waited += wait
		if !e.again || g.once || retries == maxRetries || waited > maxWaiting || r.content.shown && request.OnRetry == nil {
			if e.after >= time.Second {
				e.Message += "; it asks for a wait of " + text.Span(e.after)
			}
			return Response{}, e
		}
		if request.OnRetry != nil {
			request.OnRetry(e)
		}
		select {
		case <-ctx.Done():
			return Response{}, interrupted(ctx)
		case <-time.After(wait):
		}
	}
}

// attempt sends the request once. Silence is not worth a retry, which would take as long again.
func (g *generator) attempt(ctx context.Context, request Request, r *reply) *Error {
	first, idle := cmp.Or(g.firstToken, defaultFirstToken), cmp.Or(g.idle, defaultIdle)
	if g.idle == 0 && g.holdsCalls && len(request.Tools) > 0 {
		idle = max(idle, first)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(first, cancel)
	defer timer.Stop()
	e := g.stream(ctx, request, r, func() { timer.Reset(idle) })
	switch {
	case e == nil || ctx.Err() == nil:
		return e
	case r.size == 0:
		e = fail(Outage, "the model at %s did not begin its reply within %v; a smaller model or prompt is quicker", g.root, first)
	default:
		e = fail(Outage, "the model at %s fell silent for %v in the middle of its reply", g.root, idle)
	}
	e.silent = true
	return e
}

// stream calls progress whenever the model has written more. Keep-alives are not progress.
func (g *generator) stream(ctx context.Context, request Request, r *reply, progress func()) *Error {
	url, payload := g.request(request)
	body, e := g.open(ctx, url, payload)
	if e != nil {
		return e
	}
	defer body.Close()
	limited := &io.LimitedReader{R: body, N: maxStream}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxReply)
	for !r.end && r.size <= maxReply && lines.Scan() {
		before := r.size
		if e := g.read(lines.Bytes(), r); e != nil {
			return e
		}
		if r.size > before {
			progress()
		}
	}
	switch err := lines.Err(); {
	case r.size > maxReply || limited.N == 0 || errors.Is(err, bufio.ErrTooLong):
		return fail(Outage, "the model at %s sent a reply of more than %s", g.root, text.Size(maxReply))
	case r.complete:
		return nil
	case err != nil:
		return g.broken("broke off its reply: %v", err)
	default:
		return g.broken("ended its reply before it was done")
	}
}

type object = map[string]any

// wireTools is the same in both protocols.
func wireTools(tools []Tool) []object {
	out := make([]object, len(tools))
	for i, tool := range tools {
		schema := tool.Schema
		if len(schema) == 0 {
			schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		out[i] = object{"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": schema}}
	}
	return out
}

// wireArguments is a JSON object, since servers refuse a history that has anything else.
func wireArguments(c Call) string {
	if arguments := strings.TrimSpace(c.Arguments); strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	return "{}"
}

// readArguments takes them as a string or as an object, whichever the server sends.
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
