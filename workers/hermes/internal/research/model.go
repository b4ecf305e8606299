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
	"oyakata/internal/wait"
	"oyakata/workers/hermes/internal/home"
)

const (
	// maxMaterial bounds, in tokens, the passages or findings in one request: on a CPU each
	// thousand takes seconds, and small models lose their way in more.
	maxMaterial = 6000
	// instructionTokens is the room kept for the instructions.
	instructionTokens = 450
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
	user   func(room int) string
	schema json.RawMessage // nil for prose
	// accept reads the reply, and reports whether it was usable.
	accept func(reply string) bool
}

func (r *researcher) connect(ctx context.Context) error {
	s := r.settings
	o := llm.Options{
		URL: s.APIBase, Provider: s.Provider, Model: s.Model, Window: s.Context, Env: r.Env, LocalOnly: r.LocalOnly, Proxied: r.Proxied,
		FirstToken: cmp.Or(s.FirstToken, 10*s.Timeout), Idle: s.Timeout, Once: true,
	}
	err := r.withRetries(ctx, func() (err error) {
		r.model, err = llm.Connect(ctx, o)
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.NoModel && !e.Retryable() && r.AnyModel {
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

// withRetries calls try again after a retryable error of the model server, up to ollama.retry times. It
// returns the server's last error as a *home.ToolError.
func (r *researcher) withRetries(ctx context.Context, try func() error) error {
	for retry := 1; ; retry++ {
		err := try()
		e, ours := errors.AsType[*llm.Error](err)
		if !ours || ctx.Err() != nil {
			return err
		}
		if !e.Retryable() || retry > r.settings.Retry {
			return &home.ToolError{Err: err}
		}
		r.log.Error("", "component", "OLLAMA", "reason", e.Message, "retry", retry)
		r.progress(phrase.HermesRetryingModel.With(retry, r.settings.Retry, e.Message))
		if err := wait.Sleep(ctx, firstBackoff<<min(retry-1, 6)); err != nil {
			return err
		}
	}
}

// replyTokens is the part of the window that is kept for a reply, reasoning included.
func (r *researcher) replyTokens() int { return min(r.model.Window/4, 8192) }

// clipToWindow shortens s until it takes at most 1/parts of the model's window.
func (r *researcher) clipToWindow(s string, parts int) string {
	for limit := max(r.model.Window/parts, 32); llm.Tokens(s) > limit; {
		s = text.Head(s, len(s)*4/5)
	}
	return s
}

// ask puts a question to the model, and reports whether q.accept took a reply. After an unusable reply it asks
// once more without the schema, which some models and servers cannot follow. A request that is too long is
// sent again with less material.
func (r *researcher) ask(ctx context.Context, q question) (bool, error) {
	room := min(r.model.Window-r.replyTokens()-instructionTokens-llm.Tokens(r.topicPrompt()), maxMaterial)
	for tries, constrained := 0, q.schema != nil; tries < 2; {
		request := llm.Request{MaxTokens: r.replyTokens(), Temperature: new(temperature), Messages: []llm.Message{
			{Role: llm.System, Content: q.system}, {Role: llm.User, Content: q.user(room)},
		}}
		if constrained && r.settings.ToolCalling && r.model.Tools {
			request.Tools = []llm.Tool{{Name: q.name, Description: r.prompts.tool, Schema: q.schema}}
			request.Messages[0].Content += "\n" + r.prompts.callIt + q.name
		} else if constrained {
			request.Schema = q.schema
		}
		var reply llm.Response
		err := r.withRetries(ctx, func() (err error) {
			reply, err = r.model.Generate(ctx, request)
			return err
		})
		e, _ := errors.AsType[*llm.Error](err)
		switch {
		case err == nil:
			if q.accept(r.recordReply(q, reply)) {
				return true, nil
			}
		case e == nil:
			return false, err
		case e.Kind == llm.TooLong && room > 200:
			room /= 2
			continue
		case e.Kind == llm.TooLong:
			return false, &home.ToolError{Err: phrase.Errorf("%s. %s", e.Message, r.model.Raise)}
		case e.Kind == llm.NoTools && request.Tools != nil:
			r.model.Tools = false
			r.log.Warn("the model takes no tools, so JSON mode is used", "component", "OLLAMA")
			continue
		case !constrained || e.Kind != llm.Mistake && e.Kind != llm.BadCall:
			return false, err
		}
		tries++
		constrained = false
		r.log.Warn("the reply could not be used", "component", "LLM", "request", q.name, "try", tries)
	}
	return false, nil
}

// recordReply adds a reply's tokens to the usage, logs it, and returns its text. Prose that was cut short
// loses its unfinished sentence.
func (r *researcher) recordReply(q question, reply llm.Response) string {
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
		r.Notes = appendNew(r.Notes, phrase.HermesDraftCutShort.In(r.settings.Language))
	}
	return content
}
