package llm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
)

const (
	defaultFirstToken = 10 * time.Minute
	defaultIdle       = 2 * time.Minute
	maxRetries        = 3
	maxRetryWait      = 5 * time.Second // between the tries of one request, in all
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
	options Options
	// silentDuringCalls is set for a server that says nothing while its model writes a call.
	silentDuringCalls bool
	// wasFailing says that the last request failed in a way that passes.
	wasFailing atomic.Bool
}

func (g *generator) Generate(ctx context.Context, request Request) (Response, error) {
	if len(request.Tools) > 0 && len(request.Schema) > 0 {
		return Response{}, newError(Mistake, "a request may have tools or a schema, not both")
	}
	var waited time.Duration
	for retries := 0; ; retries++ {
		r := &reply{}
		e := g.generateOnce(ctx, request, r)
		g.excuseOneRefusal(e)
		if e == nil {
			return r.response(), nil
		}
		if ctx.Err() != nil {
			return Response{}, interrupted(ctx)
		}
		pause := max(e.retryAfter, firstBackoff<<retries)
		waited += pause
		if !e.retryable || g.options.Once || retries == maxRetries || waited > maxRetryWait {
			if e.retryAfter >= time.Second {
				e.Message = phrase.Sprintf("%s; it asks for a wait of %s", e.Message, text.Span(e.retryAfter))
			}
			return Response{}, e
		}
		if request.OnRetry != nil {
			request.OnRetry(e)
		}
		if wait.Sleep(ctx, pause) != nil {
			return Response{}, interrupted(ctx)
		}
	}
}

// excuseOneRefusal takes how each request ended, which is nil for a success. A refusal of the key just after a
// failure that passes becomes an outage, since a gateway that is recovering may be refreshing its own token.
func (g *generator) excuseOneRefusal(e *Error) {
	afterFailure := g.wasFailing.Swap(e != nil && e.Retryable())
	if afterFailure && e != nil && e.Kind == refused {
		e.Kind, e.retryable = Outage, true
	}
}

// generateOnce sends the request once, and collects the reply in r. A timeout is not marked for a retry here,
// since that would take as long again.
func (g *generator) generateOnce(ctx context.Context, request Request, r *reply) *Error {
	first, idle := cmp.Or(g.options.FirstToken, defaultFirstToken), cmp.Or(g.options.Idle, defaultIdle)
	if g.options.Idle == 0 && g.silentDuringCalls && len(request.Tools) > 0 {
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
		e = newError(Outage, "the model at %s did not begin its reply within %v; a smaller model or prompt is quicker", g.root, first)
	default:
		e = newError(Outage, "the model at %s fell silent for %v in the middle of its reply", g.root, idle)
	}
	e.timedOut = true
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
		return newError(Outage, "the model at %s sent a reply of more than %s", g.root, text.Size(maxReply))
	case r.complete:
		return nil
	case err != nil:
		return g.outage("broke off its reply: %v", err)
	default:
		return g.outage("ended its reply before it was done")
	}
}
