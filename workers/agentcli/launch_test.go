package agentcli_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"oyakata/workers/agentcli"
	_ "oyakata/workers/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func session(t *testing.T) agentcli.Session {
	return agentcli.Session{
		Dir: t.TempDir(), WorkDir: t.TempDir(), MCPURL: "http://127.0.0.1:1/mcp",
		Env: []string{"HOME=" + t.TempDir(), "OYAKATA_TOKEN=the-secret"},
	}
}

func master(t *testing.T, cli agentcli.CLI, s agentcli.Session) agentcli.Launch {
	t.Helper()
	launch, err := cli.Master(agentcli.MasterOptions{Session: s, Brief: "the brief", Args: []string{"--mine"}})
	if err != nil {
		t.Fatal(err)
	}
	if launch.Finish != nil {
		t.Cleanup(func() {
			if err := launch.Finish(); err != nil {
				t.Error(err)
			}
		})
	}
	return launch
}

// worker returns the arguments of a run, and all that it wrote to Dir and does not ask to remove.
func worker(t *testing.T, cli agentcli.CLI, s agentcli.Session, p agentcli.Permission) string {
	t.Helper()
	launch, err := cli.Worker(agentcli.WorkerOptions{Session: s, Permission: p})
	if err != nil {
		t.Fatal(err)
	}
	return lasting(t, s, launch)
}

func lasting(t *testing.T, s agentcli.Session, launch agentcli.Launch) string {
	t.Helper()
	text := strings.Join(launch.Args, " ")
	err := filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains(launch.Remove, path) {
			text += "\n" + contents(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func contents(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestNamesAndOrder(t *testing.T) {
	want := map[string]string{
		"gemini": "gemini", "gemini-cli": "gemini", "claude": "claude", "claude-code": "claude", "claude-code-cli": "claude",
		"codex": "codex", "codex-cli": "codex", "qwen": "qwen", "qwen-code": "qwen",
		"opencode": "opencode", "open-code": "opencode", "copilot": "copilot", "copilot-cli": "copilot", "github-copilot": "copilot",
	}
	if got := agentcli.Names(); !maps.Equal(got, want) {
		t.Errorf("names %v", got)
	}
	for i, kind := range []string{"gemini", "claude", "codex", "qwen", "opencode", "copilot"} {
		if cli, ok := agentcli.Lookup(kind); !ok || cli != agentcli.All()[i] {
			t.Errorf("%s is not number %d", kind, i)
		}
	}
	if _, ok := agentcli.Lookup("shell"); ok {
		t.Error("shell is no vendor")
	}
}

func TestNoSecretReachesArgumentsOrALastingFile(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, _ string) {
		s := session(t)
		if cli.Info().LocalModel {
			s.BaseURL, s.Env = "127.0.0.1:2", append(s.Env, "BASE_URL_API_KEY=the-secret")
		}
		launch := master(t, cli, s)
		for _, text := range []string{lasting(t, s, launch), worker(t, cli, s, agentcli.Permission{})} {
			if strings.Contains(text, "the-secret") || !strings.Contains(text, "OYAKATA_TOKEN") {
				t.Errorf("launched with %s", text)
			}
		}
		if launch.Args[len(launch.Args)-1] != "--mine" {
			t.Errorf("the operator's arguments are not last in %q", launch.Args)
		}
	})
}

func TestAnUnknownAccessIsReadAndOpensNothing(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, _ string) {
		s := session(t)
		read, odd := agentcli.Permission{Access: "read"}, agentcli.Permission{Access: "FULL", AllowCommands: []string{"rm"}, Network: true}
		if got, want := worker(t, cli, s, odd), worker(t, cli, s, read); got != want || cli.Abilities(odd).String() != cli.Abilities(read).String() {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}

func TestWithoutAHubTheBriefStillArrivesInAFile(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		s := session(t)
		s.MCPURL = ""
		takesAFile := kind == "claude" || kind == "gemini"
		if text := lasting(t, s, master(t, cli, s)); strings.Contains(text, "the brief") != takesAFile || strings.Contains(text, "OYAKATA_TOKEN") {
			t.Errorf("launched with %s", text)
		}
	})
}

func TestBaseURLInAnyUsualForm(t *testing.T) {
	qwen, _ := agentcli.Lookup("qwen")
	for given, want := range map[string]string{
		"localhost:11434":                     "http://localhost:11434/v1",
		"http://[::1]:1234/":                  "http://[::1]:1234/v1",
		"http://h:1/v1/":                      "http://h:1/v1",
		"http://h:1/api":                      "http://h:1/v1",
		" https://h/api/v1/chat/completions ": "https://h/api/v1",
		"https://h/v1beta/openai/":            "https://h/v1beta/openai",
		"ftp://h":                             "",
		"http://":                             "",
		"http://me:password@h":                "",
	} {
		s := session(t)
		s.BaseURL = given
		launch, err := qwen.Worker(agentcli.WorkerOptions{Session: s})
		if (err != nil) != (want == "") || err == nil && !slices.Contains(launch.Args, "--openai-base-url="+want) {
			t.Errorf("%q gives %q, %v; want %q", given, launch.Args, err, want)
		}
	}
}

func TestGeminiRefusesABaseURLThatItsLoginWouldIgnore(t *testing.T) {
	gemini, _ := agentcli.Lookup("gemini")
	s := session(t)
	s.BaseURL = "127.0.0.1:2"
	if _, err := gemini.Worker(agentcli.WorkerOptions{Session: s}); err == nil || !strings.Contains(err.Error(), "API key") {
		t.Errorf("error %v", err)
	}
}

func TestQwenKeepsTheAdministratorsSettings(t *testing.T) {
	qwen, _ := agentcli.Lookup("qwen")
	s := session(t)
	system := filepath.Join(t.TempDir(), "settings.json")
	write(t, system, `{"permissions": {"deny": ["Read(.env)"]}}`)
	s.Env = append(s.Env, "QWEN_CODE_SYSTEM_SETTINGS_PATH="+system)
	if text := worker(t, qwen, s, agentcli.Permission{}); !strings.Contains(text, "Read(.env)") || !strings.Contains(text, "write_file") {
		t.Errorf("launched with %s", text)
	}
	write(t, system, "{broken")
	if _, err := qwen.Worker(agentcli.WorkerOptions{Session: s}); err == nil {
		t.Error("unreadable system settings were dropped in silence")
	}
}

func TestInTheSandboxOnlyAnOpenNetworkOffersWebSearch(t *testing.T) {
	refusals := map[string]string{"gemini": "google_web_search", "claude": ",WebSearch", "codex": `web_search="disabled"`, "qwen": `"web_search"`}
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		for _, open := range []bool{false, true} {
			text := worker(t, cli, session(t), agentcli.Permission{Access: "edit", Sandboxed: true, Network: open, Hosts: []string{"a.example"}})
			if strings.Contains(text, refusals[kind]) == open {
				t.Errorf("with network %v, launched with %s", open, text)
			}
		}
	})
}
