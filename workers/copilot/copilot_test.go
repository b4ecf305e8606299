package copilot

import (
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// The lines are those of Copilot CLI 1.0.102.
func TestOnlyTheBarePromptIsEmpty(t *testing.T) {
	const rule, footer = "────────────────────", " ← open sidebar · Interactive · Manual Approval · / commands · ? help · tab next tab   m"
	empty := []string{" /project", rule, "❯", rule, footer, ""}
	if !(&companion{}).PromptIsEmpty(empty) {
		t.Error("the empty prompt is not taken for empty")
	}
	for _, other := range [][]string{
		{rule, "❯ draft", rule, " Interactive · Manual Approval · @ files · # issues   m"},
		{rule, "! Execute shell command", rule, " ← open sidebar · Shell · Manual Approval · / commands · tab next tab · esc exit shell mode m"},
		{rule, "❯", rule, " ◉ Working esc esc interrupt"},
		{"╭" + rule + "╮", "│ " + rule + " │", "│ Do you want to run this command? │", "│ ❯ 1. Yes │", "╰" + rule + "╯"},
	} {
		if c := (&companion{}); c.PromptIsEmpty(other) || c.PromptIsEmpty(append(empty, other...)) {
			t.Errorf("%q is taken for empty, alone or below a quotation of the empty prompt", other)
		}
	}
}

func TestABaseURLGetsNoLoginAndNoOtherProvidersKey(t *testing.T) {
	home := t.TempDir()
	state := filepath.Join(home, ".copilot", "config.json")
	if err := agentcli.WriteFile(state, "// managed\n"+`{"authTokens": {"https://github.com:user": {"token": "gho_mine"}}}`); err != nil {
		t.Fatal(err)
	}
	s := agentcli.Session{Dir: t.TempDir(), Env: []string{"HOME=" + home, "COPILOT_PROVIDER_API_KEY=cloud", "COPILOT_PROVIDER_BEARER_TOKEN=cloud"}, BaseURL: "127.0.0.1:1234", Model: "m"}
	setup, err := cli{}.Setup(agentcli.SetupOptions{Session: s})
	if err != nil || len(setup.Rewritten[state]) > 0 {
		t.Errorf("got %v, %v", setup.Rewritten, err)
	}
	launch, err := cli{}.Worker(agentcli.WorkerOptions{Session: s})
	if env := strings.Join(environ.Set(s.Env, launch.Env...), " "); err != nil || strings.Contains(env, "cloud") || !strings.Contains(env, "=http://127.0.0.1:1234/v1") {
		t.Errorf("got %s, %v", env, err)
	}
}

func TestALoginInAKeyringGetsARemedy(t *testing.T) {
	if serviceOf([]string{"GH_TOKEN=broad"}, nil).KeyringRemedy == "" || serviceOf([]string{tokenVariable + "=narrow"}, nil).KeyringRemedy != "" {
		t.Error("only a token that reaches the sandbox should do")
	}
}
