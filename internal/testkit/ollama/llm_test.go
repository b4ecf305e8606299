//go:build e2e

package ollama_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"oyakata/internal/llm"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/ollama"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	hello = []llm.Message{{Role: llm.User, Content: "hello"}}
	tools = []llm.Tool{{Name: "read", Description: "Reads a file.", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)}}
)

func connect(t *testing.T, o llm.Options) *llm.Model {
	t.Helper()
	m, err := llm.Connect(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantError(t *testing.T, err error, kind llm.Kind, words string) {
	t.Helper()
	var e *llm.Error
	if !errors.As(err, &e) || e.Kind != kind || !strings.Contains(e.Error(), words) {
		t.Fatalf("got %#v, want kind %d saying %q", err, kind, words)
	}
}

func TestRealOllama(t *testing.T) {
	s := ollama.Start(t)
	_, err := llm.Connect(t.Context(), llm.Options{URL: s.URL})
	wantError(t, err, llm.NoModel, "ollama pull gemma3")
	s.OneReply("caller", `<tool_call>{"name": "read", "arguments": {"path": "a.go"}}</tool_call>`, true)
	s.OneReply("talker", "<think>hm</think>\nこんにちは", false)

	t.Run("a tool call", func(t *testing.T) {
		m := connect(t, llm.Options{URL: s.URL + "/v1"})
		if m.Name != "caller:latest" || m.Provider != "ollama" || !m.Tools || m.Window != 16384 {
			t.Fatalf("connected to %+v", m)
		}
		first, err := m.Generate(t.Context(), llm.Request{Messages: hello, Tools: tools})
		if err != nil || len(first.Calls) != 1 || first.Calls[0].Name != "read" || first.Calls[0].Arguments != `{"path":"a.go"}` || first.OutputTokens == 0 {
			t.Fatalf("got %+v, %v", first, err)
		}
		history := []llm.Message{
			hello[0],
			{Role: llm.Assistant, Calls: []llm.Call{first.Calls[0], {ID: "bad", Name: "read", Arguments: `{"path":`}}},
			{Role: llm.ToolRole, CallID: first.Calls[0].ID, Name: "read", Content: strings.Repeat("x", 500)},
		}
		second, err := m.Generate(t.Context(), llm.Request{Messages: history, Tools: tools})
		if err != nil || second.InputTokens < first.InputTokens+500 {
			t.Fatalf("with the result in the history, got %+v, %v", second, err)
		}
	})
	t.Run("a tool call in OpenAI's protocol", func(t *testing.T) {
		m := connect(t, llm.Options{URL: s.URL, Provider: "openai", Model: "caller"})
		r, err := m.Generate(t.Context(), llm.Request{Messages: hello, Tools: tools})
		if err != nil || len(r.Calls) != 1 || r.Calls[0].Arguments != `{"path":"a.go"}` || r.InputTokens == 0 {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
	t.Run("a model without tools", func(t *testing.T) {
		m := connect(t, llm.Options{URL: s.URL, Model: "talker", Window: 1 << 20})
		if m.Tools || m.Window != ollama.Window {
			t.Fatalf("connected to %+v", m)
		}
		_, err := m.Generate(t.Context(), llm.Request{Messages: hello, Tools: tools})
		wantError(t, err, llm.NoTools, "does not support tools")
		if r, err := m.Generate(t.Context(), llm.Request{Messages: hello}); err != nil || r.Content != "こんにちは" || r.Cut {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
	t.Run("a schema", func(t *testing.T) {
		m := connect(t, llm.Options{URL: s.URL, Model: "talker"})
		request := llm.Request{Messages: hello, MaxTokens: 100,
			Schema: json.RawMessage(`{"type":"object","properties":{"action":{"enum":["finish"]}},"required":["action"]}`)}
		if r, err := m.Generate(t.Context(), request); err != nil || r.Content != `{"action":"finish"}` || r.Cut {
			t.Fatalf("got %+v, %v", r, err)
		}
		request.MaxTokens = 3
		if r, err := m.Generate(t.Context(), request); err != nil || !r.Cut {
			t.Fatalf("with three tokens, got %+v, %v", r, err)
		}
	})
	t.Run("an overlong prompt", func(t *testing.T) {
		m := connect(t, llm.Options{URL: s.URL, Model: "talker", Window: 2048})
		long := llm.Message{Role: llm.User, Content: strings.Repeat("word ", 1000)}
		for _, history := range [][]llm.Message{{long}, {long, {Role: llm.Assistant, Content: "yes"}, hello[0]}} {
			_, err := m.Generate(t.Context(), llm.Request{Messages: history})
			wantError(t, err, llm.TooLong, "context length")
		}
	})
	t.Run("a missing model", func(t *testing.T) {
		_, err := llm.Connect(t.Context(), llm.Options{Env: []string{"OLLAMA_HOST=" + s.URL}, Model: "absent:1b"})
		wantError(t, err, llm.NoModel, "ollama pull absent:1b")
		wantError(t, err, llm.NoModel, "talker:latest")
	})
}

// The scripted server stands in for Ollama elsewhere, so the client must take it for one.
func TestScriptedOllama(t *testing.T) {
	s := modelserver.New(t)
	s.On("hello", modelserver.Call("read", map[string]any{"path": "a.go"}), modelserver.Say("read it"))
	for provider, want := range map[string]string{"": "ollama", "openai": "openai"} {
		m := connect(t, llm.Options{URL: s.URL, Provider: provider})
		if m.Name != modelserver.LocalModel || m.Provider != want || !m.Tools {
			t.Fatalf("connected to %+v", m)
		}
		r, err := m.Generate(t.Context(), llm.Request{Messages: hello, Tools: tools})
		if err != nil || len(r.Calls) != 1 || r.Calls[0].Arguments != `{"path":"a.go"}` || r.InputTokens != modelserver.InputTokens {
			t.Fatalf("%s: got %+v, %v", want, r, err)
		}
		history := []llm.Message{hello[0], {Role: llm.Assistant, Calls: r.Calls}, {Role: llm.ToolRole, CallID: r.Calls[0].ID, Content: "x"}}
		r, err = m.Generate(t.Context(), llm.Request{Messages: history, Tools: tools})
		if err != nil || r.Content != "read it" {
			t.Fatalf("%s: got %+v, %v", want, r, err)
		}
	}
}
