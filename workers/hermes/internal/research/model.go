package research

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
)

const (
	// mostMaterial bounds, in tokens, the passages or findings in one request: on a CPU each
	// thousand takes seconds, and small models lose their way in more.
	mostMaterial = 6000
	// overhead is the room kept for the instructions.
	overhead = 450
	// temperature is low, since quotations must be copied exactly.
	temperature = 0.2
)

// firstBackoff doubles with each retry.
var firstBackoff = 500 * time.Millisecond

// question is one thing to ask the model.
type question struct {
	name   string
	system string
	// user writes the request with about this many tokens of material.
	user func(room int) string
	// schema is nil for prose. usable then takes the reply, and reports whether it could.
	schema json.RawMessage
	usable func(reply string) bool
}

func (r *researcher) connect(ctx context.Context) error {
	s := r.set
	o := llm.Options{
		URL: s.APIBase, Provider: s.Provider, Model: s.Model, Window: s.Context, Env: r.Env, LocalOnly: r.LocalOnly,
		FirstToken: cmp.Or(s.FirstToken, 10*s.Timeout), Idle: s.Timeout, Once: true,
	}
	err := r.retrying(ctx, func() (err error) {
		r.model, err = llm.Connect(ctx, o)
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.NoModel && !e.Passing() && r.AnyModel {
			o.Model = ""
			r.model, err = llm.Connect(ctx, o)
		}
		return err
	})
	if err == nil {
		r.log.Info("", "component", "OLLAMA", "model", r.model.Name, "url", r.model.URL, "window", r.model.Window)
	}
	return err
}

// retrying tries again, up to ollama.retry times, what may pass.
func (r *researcher) retrying(ctx context.Context, try func() error) error {
	for retry := 1; ; retry++ {
		err := try()
		e, ours := errors.AsType[*llm.Error](err)
		if !ours || ctx.Err() != nil {
			return err
		}
		if !e.Passing() || retry > r.set.Retry {
			return &home.ToolError{Err: err}
		}
		r.log.Error("", "component", "OLLAMA", "reason", e.Message, "retry", retry)
		r.tell(phrase.HermesRetryingModel.With(retry, r.set.Retry, e.Message))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(firstBackoff << min(retry-1, 6)):
		}
	}
}

// replyRoom is kept for a reply, reasoning included.
func (r *researcher) replyRoom() int { return min(r.model.Window/4, 8192) }

// share cuts s to about a part of the window.
func (r *researcher) share(s string, parts int) string {
	for limit := max(r.model.Window/parts, 32); llm.Tokens(s) > limit; {
		s = text.Head(s, len(s)*4/5)
	}
	return s
}

// ask reports whether the model gave a usable reply. One that is not is asked for once more, without
// the constraint, which some models and servers cannot meet.
func (r *researcher) ask(ctx context.Context, q question) (bool, error) {
	room := min(r.model.Window-r.replyRoom()-overhead-llm.Tokens(r.subject()), mostMaterial)
	for tries, constrained := 0, q.schema != nil; tries < 2; {
		request := llm.Request{MaxTokens: r.replyRoom(), Temperature: new(temperature), Messages: []llm.Message{
			{Role: llm.System, Content: q.system}, {Role: llm.User, Content: q.user(room)},
		}}
		if constrained && r.set.ToolCalling && r.model.Tools {
			request.Tools = []llm.Tool{{Name: q.name, Description: r.words.tool, Schema: q.schema}}
			request.Messages[0].Content += "\n" + r.words.callIt + q.name
		} else if constrained {
			request.Schema = q.schema
		}
		var reply llm.Response
		err := r.retrying(ctx, func() (err error) {
			reply, err = r.model.Generate(ctx, request)
			return err
		})
		e, _ := errors.AsType[*llm.Error](err)
		switch {
		case err == nil:
			if q.usable(r.received(q, reply)) {
				return true, nil
			}
		case e == nil:
			return false, err
		case e.Kind == llm.TooLong && room > 200:
			room /= 2
			continue
		case e.Kind == llm.TooLong:
			return false, &home.ToolError{Err: errors.New(e.Message + ". " + r.model.Raise)}
		case e.Kind == llm.NoTools && request.Tools != nil:
			r.model.Tools = false
			r.log.Warn("the model takes no tools, so JSON mode is used", "component", "OLLAMA")
			continue
		case !constrained || e.Kind != llm.Mistake && e.Kind != llm.BadCall:
			return false, err
		}
		tries, constrained = tries+1, false
		r.log.Warn("the reply could not be used", "component", "LLM", "request", q.name, "try", tries)
	}
	return false, nil
}

// received counts and logs a reply, and returns its text.
func (r *researcher) received(q question, reply llm.Response) string {
	r.used.InputTokens += reply.InputTokens
	r.used.OutputTokens += reply.OutputTokens
	content := reply.Content
	for _, call := range reply.Calls {
		content += "\n" + call.Arguments
	}
	r.log.Info("", "component", "LLM", "request", q.name, "input_tokens", reply.InputTokens, "output_tokens", reply.OutputTokens, "cut", reply.Cut)
	r.log.Debug("", "component", "LLM", "request", q.name, "reply", text.Clip(content, 4000))
	if reply.Cut && q.schema == nil { // drop the broken sentence
		if end := max(strings.LastIndex(content, ". ")+1, strings.LastIndex(content, "\n"), strings.LastIndex(content, "。")+len("。")); end > len(content)/2 {
			content = text.Head(content, end)
		}
		r.Notes = appendNew(r.Notes, phrase.HermesDraftCutShort.In(r.set.Language))
	}
	return content
}
