package llm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
)

var compatible = Options{Provider: providerOpenAI}

func TestWhatIsSent(t *testing.T) {
	zero := 0.0
	full := Request{
		Messages: []Message{
			{Role: Assistant, Calls: []Call{{"1", "read", `{"p":1}`}, {"2", "read", `{"p":`}, {"3", "read", `[]`}}},
			{Role: ToolRole, CallID: "1", Name: "read", Content: "x"},
		},
		Tools: []Tool{{"read", "Reads.", json.RawMessage(`{"type":"object"}`)}}, MaxTokens: 9, Temperature: &zero,
	}
	constrained := Request{Schema: json.RawMessage(`{"type":"object"}`)}
	const (
		tools  = `"tools":[{"type":"function","function":{"name":"read","description":"Reads.","parameters":{"type":"object"}}}]`
		native = `{"model":"m","stream":true,"truncate":false,"shift":false,`
		openai = `{"model":"m","stream":true,"stream_options":{"include_usage":true},`
	)
	for _, c := range []struct {
		options      Options
		request      Request
		answer, want string
	}{
		{Options{}, full, done, native + tools + `,"options":{"num_ctx":16384,"repeat_penalty":1,"num_predict":9,"temperature":0},"messages":[
			{"role":"assistant","content":"","tool_calls":[{"id":"1","function":{"name":"read","arguments":{"p":1}}},
			{"id":"2","function":{"name":"read","arguments":{}}},{"id":"3","function":{"name":"read","arguments":{}}}]},
			{"role":"tool","content":"x","tool_name":"read","tool_call_id":"1"}]}`},
		{Options{}, constrained, done, native + `"options":{"num_ctx":16384,"repeat_penalty":1},"messages":[],"format":{"type":"object"}}`},
		{compatible, full, events("[DONE]"), openai + tools + `,"max_tokens":9,"temperature":0,"messages":[
			{"role":"assistant","content":"","tool_calls":[{"id":"1","type":"function","function":{"name":"read","arguments":"{\"p\":1}"}},
			{"id":"2","type":"function","function":{"name":"read","arguments":"{}"}},{"id":"3","type":"function","function":{"name":"read","arguments":"{}"}}]},
			{"role":"tool","content":"x","tool_call_id":"1"}]}`},
		{compatible, constrained, events("[DONE]"), openai + `"messages":[],"response_format":{"type":"json_schema","json_schema":{"name":"reply","schema":{"type":"object"}}}}`},
	} {
		m, f := chatting(t, c.options, c.answer)
		if _, err := m.Generate(t.Context(), c.request); err != nil {
			t.Fatal(err)
		}
		wantJSON(t, f.requests()[0].body, c.want)
	}
	m, _ := chatting(t, Options{}, done)
	_, err := m.Generate(t.Context(), Request{Tools: full.Tools, Schema: constrained.Schema})
	wantError(t, err, Mistake, "not both")
}

func fragment(call string) string { return `{"choices":[{"delta":{"tool_calls":[` + call + `]}}]}` }

func TestWhatIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		answer  string
		want    Response
	}{
		"native": {Options{}, `{"message":{"thinking":"hm"}}` + "\n" + said("a") + said("b") +
			`{"message":{"tool_calls":[{"id":"1","function":{"name":"read","arguments":{"p":1}}}]}}` + "\n" + done,
			Response{Content: "ab", Calls: []Call{{"1", "read", `{"p":1}`}}, InputTokens: 7, OutputTokens: 3}},
		"native, cut":   {Options{}, said("{") + `{"done":true,"done_reason":"length"}`, Response{Content: "{", Cut: true}},
		"native, empty": {Options{}, `{"done":true}`, Response{}},
		"fragments are joined by index": {compatible, ": keep-alive\n\n" + events(
			`{"choices":[{"delta":{"content":null,"reasoning_content":"hm"}}]}`,
			fragment(`{"index":0,"id":"1","function":{"name":"read","arguments":"{\"p\""}}`),
			fragment(`{"index":1,"id":"2","function":{"name":"grep","arguments":"{oo"}}`),
			fragment(`{"index":0,"function":{"arguments":":1}"}},{"index":1,"function":{"name":"grep","arguments":"ps"}}`),
			`{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`,
			`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`, "[DONE]"),
			Response{Calls: []Call{{"1", "read", `{"p":1}`}, {"2", "grep", `{oops`}}, InputTokens: 7, OutputTokens: 3}},
		"calls without an index": {compatible, events(
			fragment(`{"id":"1","function":{"name":"list"}}`), fragment(`{"id":"2","function":{"name":"read","arguments":{"p":1}}}`), "[DONE]"),
			Response{Calls: []Call{{"1", "list", "{}"}, {"2", "read", `{"p":1}`}}}},
		"cut, with CRLF and no [DONE]": {compatible, `data:{"choices":[{"delta":{"content":"a"},"finish_reason":"length"}]}` + "\r\n\r\n", Response{Content: "a", Cut: true}},
		"not streamed":                 {compatible, `{"choices":[{"message":{"content":"a","reasoning":"hm"},"finish_reason":"stop"}]}`, Response{Content: "a"}},
	} {
		m, _ := chatting(t, c.options, c.answer)
		got, err := m.Generate(t.Context(), Request{})
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEveryCallGetsItsOwnID(t *testing.T) {
	call := fragment(`{"function":{"name":"list","arguments":"{}"}}`)
	m, _ := chatting(t, compatible, events(call, call, "[DONE]"))
	r, err := m.Generate(t.Context(), Request{})
	if err != nil || len(r.Calls) != 2 || r.Calls[0].ID == "" || r.Calls[0].ID == r.Calls[1].ID {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func TestFailures(t *testing.T) {
	const retried = 1 + maxRetries
	for _, c := range []struct {
		options  Options
		answer   any
		kind     Kind
		words    string
		attempts int
	}{
		{Options{}, status(404, `{"error":"model 'x' not found"}`), NoModel, "'x' not found", 1},
		{Options{}, status(400, `{"error":"gemma3 does not support tools"}`), NoTools, "gemma3", 1},
		{Options{}, status(400, `{"error":"the input length exceeds the context length"}`), TooLong, "exceeds", 1},
		{Options{}, status(500, `{"error":"invalid format: x"}`), Mistake, "invalid format", 1},
		{Options{}, status(403, `{"error":"ollama cloud is disabled: x"}`), NoModel, "cloud is disabled", 1},
		{Options{}, status(500, `{"error":"error parsing tool call: raw='context length'"}`), BadCall, "raw=", 1},
		{Options{}, status(500, `{"error":"model requires more system memory"}`), Outage, "smaller model", 1},
		{Options{}, status(503, `{"error":"server busy, please try again"}`), rateLimited, "busy", retried},
		{Options{}, said("a") + `{"error":"error parsing tool call: x"}`, BadCall, "parsing", 1},
		{Options{}, said("a") + `{"error":"the runner died"}`, Outage, "runner died", retried},
		{Options{}, said("a"), Outage, "before it was done", retried},
		{Options{}, `{"message":`, Outage, "garbled", retried},
		{Options{}, hangUp, Outage, "cannot be reached", retried},
		{Options{}, strings.Repeat(said(strings.Repeat("x", maxReply/4)), 5) + done, Outage, "more than", 1},
		{Options{}, strings.Repeat("x", maxReply+1), Outage, "more than", 1},
		{Options{FirstToken: time.Second, Idle: time.Hour}, hang(said("")), Outage, "did not begin", 1},
		{Options{FirstToken: time.Hour, Idle: 20 * time.Millisecond}, hang(said("a")), Outage, "fell silent", 1},
		{compatible, status(401, `{"error":{"message":"bad key"}}`), refused, "BASE_URL_API_KEY", 1},
		{compatible, status(400, `{"error":{"message":"too big","type":"exceed_context_size_error","code":400}}`), TooLong, "too big", 1},
		{compatible, status(400, `{"error":"The number of tokens to keep is too great"}`), TooLong, "to keep", 1},
		{compatible, status(500, `{"error":{"message":"tools param requires --jinja flag"}}`), NoTools, "--jinja", 1},
		{compatible, status(400, `{"error":"no \u001b[31mgood"}`), Mistake, "no good", 1},
		{compatible, status(429, ""), rateLimited, "429", retried},
		{compatible, status(429, "", "Retry-After", "30"), rateLimited, "wait of 30s", 1},
		{compatible, status(429, "", "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), rateLimited, "wait of", 1},
		{compatible, status(502, "Bad gateway"), Outage, "Bad gateway", retried},
		{compatible, events(`{"error":{"message":"overloaded"}}`, "[DONE]"), rateLimited, "overloaded", retried},
		{compatible, `error: {"message":"over the context size"}` + "\n\n" + events("[DONE]"), TooLong, "said: over", 1},
		{compatible, events(`{"choices":[{"delta":{"content":"a"}}]}`), Outage, "before it was done", retried},
	} {
		t.Run(c.words, func(t *testing.T) {
			m, f := chatting(t, c.options, c.answer)
			_, err := m.Generate(t.Context(), Request{})
			wantError(t, err, c.kind, c.words)
			if got := len(f.requests()); got != c.attempts {
				t.Errorf("%d attempts, want %d", got, c.attempts)
			}
		})
	}
}

func TestIdleDoesNotBoundTheFirstToken(t *testing.T) {
	m, _ := chatting(t, Options{Idle: time.Millisecond}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status(200, said(""))(w, r)
		w.(http.Flusher).Flush()
		time.Sleep(50 * time.Millisecond)
		_, _ = w.Write([]byte(`{"message":{"content":"late"},"done":true}` + "\n"))
	}))
	if r, err := m.Generate(t.Context(), Request{}); err != nil || r.Content != "late" {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func TestARetryIsAnnouncedAndStartsOver(t *testing.T) {
	m, _ := chatting(t, Options{}, inTurn(status(200, said("half")), status(200, said("whole")+done)))
	retries := 0
	r, err := m.Generate(t.Context(), Request{OnRetry: func(error) { retries++ }})
	if err != nil || r.Content != "whole" || retries != 1 {
		t.Fatalf("got %+v, %v, after %d retries", r, err, retries)
	}
}

func TestCancelling(t *testing.T) {
	var cancel context.CancelFunc
	midReply := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, said("a"))
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	})
	for _, answer := range []any{midReply, status(429, "", "Retry-After", "4")} {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		m, f := chatting(t, Options{}, answer)
		_, err := m.Generate(ctx, Request{OnRetry: func(error) { cancel() }})
		cancel()
		if !errors.Is(err, context.Canceled) || len(f.requests()) != 1 {
			t.Errorf("got %v after %d attempts", err, len(f.requests()))
		}
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := serve(t, routes{"/api/chat": done})
	m, _ := chatting(t, Options{}, status(307, "", "Location", other.URL+"/api/chat"))
	_, err := m.Generate(t.Context(), Request{})
	wantError(t, err, Mistake, "redirects")
	if got := other.requests(); got != nil {
		t.Errorf("the other server got %v", got)
	}
}
