//go:build e2e

// Package local_test runs the built-in agent against a real Ollama.
package local_test

import (
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/ollama"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Run(func() int { return testkit.Run(m.Run) })) }

func TestTheAgentOnARealOllama(t *testing.T) {
	server := ollama.Start(t)
	p := product.New(t, "").With("OLLAMA_HOST=" + server.URL)
	p.Fails(3, "ollama pull", "gemma", "hello")

	// Each of these models has only one thing to say.
	server.OneReply("caller", `<tool_call>{"name": "shell", "arguments": {"command": "echo ran > made; touch ../escaped"}}</tool_call>`, true)
	server.OneReply("gemma-plain", `{"tool": "finish", "arguments": {"answer": "no tools needed"}}`, false)

	t.Run("with nothing configured it prefers Gemma, which here has no tools", func(t *testing.T) {
		product.Contains(t, p.Run("doctor"), "local, edit access: gemma-plain")
		task := p.Expect(p.Run("delegate", "-w", "gemma", "hello"), api.Done, "no tools needed")
		if task.Locality != api.Local || task.Usage.InputTokens == 0 || p.Status().Spend.Tokens != 0 {
			t.Errorf("got %+v, and a spend of %+v", task, p.Status().Spend)
		}
		product.Contains(t, p.MCP(api.Master).Hello.Instructions, "- gemma (local")
	})
	t.Run("a tool call runs in the sandbox", func(t *testing.T) {
		o := p.Try("gemma", "-m", "caller", "go")
		product.Contains(t, o.Err, "round in circles")
		if _, err := os.Stat(p.Dir + "/../escaped"); p.Read("made") != "ran\n" || err == nil {
			t.Errorf("made holds %q; outside the workspace: %v\n%s", p.Read("made"), err, o.Err)
		}
	})
	t.Run("an overlong prompt is not cut", func(*testing.T) {
		// A byte is a token to these models, so this passes the agent's estimate and is refused by the server.
		p.Fails(1, "window", "gemma", "-m", "caller", "--context", "8192", strings.Repeat("word ", 2000))
	})
	t.Run("a missing model", func(*testing.T) {
		p.Write("AGENT.yaml", "workers: {gemma: {model: 'gpt-oss:20b', base_url: '"+strings.TrimPrefix(server.URL, "http://")+"/v1'}}")
		p.Run("reload")
		product.Contains(t, p.Expect(p.Run("delegate", "-w", "gemma", "hello"), api.NeedsReview, "ollama pull gpt-oss:20b").Error, "gemma-plain")
		if o := p.Try("doctor"); o.Code != 3 || !strings.Contains(o.Out, "ollama pull gpt-oss:20b") {
			t.Errorf("doctor: %+v", o)
		}
	})
}
