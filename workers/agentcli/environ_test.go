package agentcli_test

import (
	"slices"
	"strings"
	"testing"

	"oyakata/workers"
	"oyakata/workers/agentcli"
)

func TestEachKindKeepsOnlyItsOwnKeys(t *testing.T) {
	common := []string{"HOME=" + t.TempDir(), "GITHUB_TOKEN=x", "CODEX_HOME=/c", "CLAUDE_CONFIG_DIR=/d", "GEMINI_CLI_HOME=/g", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=9"}
	keys := map[string][]string{
		"gemini": {"GEMINI_API_KEY=x", "GOOGLE_API_KEY=x"},
		"claude": {"ANTHROPIC_API_KEY=x", "ANTHROPIC_AUTH_TOKEN=x", "CLAUDE_CODE_OAUTH_TOKEN=x"},
		"codex":  {"OPENAI_API_KEY=x", "CODEX_API_KEY=x"},
		"qwen":   {"DASHSCOPE_API_KEY=x", "QWEN_CUSTOM_API_KEY_A=x"},
		"shell":  nil,
	}
	marks := []string{"CLAUDECODE=1", "GEMINI_CLI=1", "CODEX_THREAD_ID=1", "QWEN_CODE=1"}
	env := slices.Concat(common, marks, keys["gemini"], keys["claude"], keys["codex"], keys["qwen"])
	for kind, own := range keys {
		if got, want := (workers.Worker{Kind: kind}).Environ(env), slices.Concat(common, own); !slices.Equal(got, want) {
			t.Errorf("%s gets %q, want %q", kind, got, want)
		}
	}
}

func TestQwenGetsOpenAIsKeyOnlyWithAnEndpoint(t *testing.T) {
	env := []string{"HOME=" + t.TempDir(), "OPENAI_API_KEY=x", "OPENAI_BASE_URL=http://127.0.0.1:1/v1"}
	if got := (workers.Worker{Kind: "qwen"}).Environ(env); !slices.Equal(got, env) {
		t.Errorf("got %q", got)
	}
}

func TestAKeyNamedInTheCLIsOwnSettingsIsKept(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/.codex/config.toml", `env_key = "GEMINI_API_KEY"`)
	env := []string{"HOME=" + home, "GEMINI_API_KEY=x", "ANTHROPIC_API_KEY=x"}
	if got := (workers.Worker{Kind: "codex"}).Environ(env); !slices.Equal(got, env[:2]) {
		t.Errorf("got %q", got)
	}
}

func TestAMastersLaunchSettingsAreUndone(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		s := session(t)
		s.Env = append(s.Env, "GEMINI_CLI_HOME="+t.TempDir())
		want := slices.Sorted(slices.Values(slices.Delete(slices.Clone(s.Env), 1, 2))) // without the master's token
		for range 2 {                                                                  // a master started from inside another
			s.Env = append(s.Env, master(t, cli, s).Env...)
			s.Dir = t.TempDir()
		}
		if got := slices.Sorted(slices.Values((workers.Worker{Kind: kind}).Environ(s.Env))); !slices.Equal(got, want) {
			t.Errorf("got\n%s", strings.Join(got, "\n"))
		}
	})
}
