package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

func newError(kind Kind, english string, args ...any) *Error {
	return &Error{Kind: kind, Message: phrase.Sprintf(english, args...)}
}

func interrupted(ctx context.Context) *Error {
	return &Error{Kind: Outage, Message: phrase.Sprintf("the request to the model was stopped: %v", ctx.Err()), cause: ctx.Err()}
}

// outage returns a retryable error about this server.
func (s *server) outage(english string, args ...any) *Error {
	e := newError(Outage, "the model server at %s %s", s.root, text.PhraseLine(phrase.Sprintf(english, args...), 400))
	e.retryable = true
	return e
}

// CauseOf returns the cause with which an agent reports a failure of its model, or "" if err is no such failure
// or only the operator can mend it.
func CauseOf(err error) string {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return ""
	case e.Kind == rateLimited:
		return api.CauseExhausted
	case e.Kind == NoCredits:
		return api.CauseNoCredits
	case e.noServer:
		return api.CauseNoServer
	case e.Retryable():
		return api.CauseOutage
	}
	return ""
}

// hasValue reports whether a JSON field has a value.
func hasValue(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

// parseErrorBody reads an error body, whose error is a string or an object. The label is its type and code.
func parseErrorBody(body []byte) (message, label string) {
	var outer struct {
		Error   json.RawMessage
		Message string
	}
	var inner struct {
		Message, Type string
		Code          json.RawMessage
	}
	if json.Unmarshal(body, &outer) == nil && json.Unmarshal(outer.Error, &message) != nil &&
		json.Unmarshal(outer.Error, &inner) == nil {
		message, label = inner.Message, inner.Type+" "+string(inner.Code)
	}
	return cmp.Or(message, outer.Message, string(body)), label
}

// classify turns a server's error response into an Error of the right Kind. The message counts for more than
// the status, since servers give 500 for bad requests, and an error inside a stream has the status 200.
func (s *server) classify(status int, body []byte) *Error {
	message, label := parseErrorBody(body)
	if len(s.key) >= 8 { // a shorter one is a placeholder, and may be an ordinary word
		message = strings.ReplaceAll(message, s.key, "[key]")
	}
	words := strings.ToLower(message + " " + label)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(words, p) })
	}
	e := newError(Mistake, "the model server at %s said: %s", s.root, cmp.Or(text.Line(message, 400), http.StatusText(status)))
	if status != http.StatusOK {
		e.Message = phrase.AgentWithStatus.With(e.Message, status)
	}
	switch {
	case status/100 == 3:
		e.Message = phrase.Sprintf("%s redirects elsewhere, which is not followed; give the model server's own URL", s.root)
	case has("cloud is disabled"):
		e.Kind = NoModel
		e.Message = phrase.Sprintf("%s; choose a model that runs on the server itself", e.Message)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e.Kind = refused
		e.Message = phrase.Sprintf("%s; give its URL, and its key in BASE_URL_API_KEY", e.Message)
	case status == http.StatusPaymentRequired, status == http.StatusBadRequest && has("credit balance is too low", "account is in good standing"):
		e.Kind = NoCredits
	case status == http.StatusTooManyRequests:
		e.Kind, e.retryable = rateLimited, true
	// This one quotes the model, whose words might match any of the others.
	case has("error parsing tool call", "failed to parse tool call", "failed to parse input", "tool_use_failed", "xml syntax error",
		"model produced output that does not match"),
		status == http.StatusOK && has("failed to parse json", "unexpected end of json input"): // Ollama's, in the stream
		e.Kind = BadCall
	case has("does not support tools", "requires --jinja", "--enable-auto-tool-choice"):
		e.Kind = NoTools
	case status == http.StatusRequestEntityTooLarge,
		has("context length", "context_length", "context size", "context_size", "context window", "tokens to keep", "prompt is too long", "prompt too long"):
		e.Kind = TooLong
	case status == http.StatusNotFound, has("model_not_found", "no models loaded"):
		e.Kind = NoModel
	case has("invalid format", "invalid json schema"):
	case has("requires more system memory"):
		e.Kind = Outage
		e.Message = phrase.Sprintf("%s; choose a smaller model or window", e.Message)
	case status == 529, has("overloaded", "server busy", "rate limit", "rate_limit"):
		e.Kind, e.retryable = rateLimited, true
	case status >= 500, status == http.StatusOK, status == http.StatusRequestTimeout:
		e.Kind, e.retryable = Outage, true
	}
	return e
}
