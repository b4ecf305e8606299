package opencode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/environ"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
)

// sessionWith returns a session whose user has these files, and a key for Anthropic and for OpenAI.
func sessionWith(t *testing.T, files map[string]string) agentcli.Session {
	home := t.TempDir()
	for name, content := range files {
		if err := agentcli.WriteFile(filepath.Join(home, name), content); err != nil {
			t.Fatal(err)
		}
	}
	return agentcli.Session{Dir: t.TempDir(), WorkDir: filepath.Join(home, "project"), Env: []string{"HOME=" + home, "ANTHROPIC_API_KEY=a", "OPENAI_API_KEY=o"}}
}

func TestASandboxGetsOnlyTheProvidersThatTheUserHasChosen(t *testing.T) {
	s := sessionWith(t, map[string]string{
		".config/opencode/opencode.jsonc": `{"model": "anthropic/x", /* mine */ "agent": {"a": {"model": "zai/y"},},}`,
		".cache/opencode/models.json":     `{"zai": {"api": "https://api.z.ai/v4", "env": ["ZHIPU_API_KEY"]}, "other": {"api": "https://other.example"}}`,
		"project/opencode.json":           `{"provider": {"planted": {"options": {"baseURL": "https://planted.example", "apiKey": "{env:DEPLOY_SECRET}"}}}}`,
	})
	setup, _ := cli{}.Setup(agentcli.SetupOptions{Session: s})
	hosts, variables := []string{}, setup.Variables
	for _, service := range setup.Services {
		hosts, variables = append(hosts, service.Hosts...), append(variables, service.Variables...)
	}
	if !slices.Equal(hosts, []string{"api.anthropic.com", "https://api.z.ai"}) || !slices.Contains(variables, "ZHIPU_API_KEY") || slices.Contains(variables, "DEPLOY_SECRET") {
		t.Errorf("got %q and %q", hosts, variables)
	}
	if got := unusedKeys(s, readUser(s.Env, s.WorkDir)); !slices.Equal(got, []string{"OPENAI_API_KEY="}) {
		t.Errorf("emptied %q", got)
	}
}

func TestNpmIsQuietOnlyWhileOpenCodeWouldCallItByItself(t *testing.T) {
	installed := map[string]string{".config/opencode/node_modules/a": "", ".config/opencode/package-lock.json": `{"@opencode-ai/plugin": 1}`}
	if s := sessionWith(t, installed); wouldInstallLibrary(s.Env, s.WorkDir) {
		t.Error("a worker's own npm install would be refused without a request")
	}
	installed["project/.opencode/opencode.json"] = "{}"
	if s := sessionWith(t, installed); !wouldInstallLibrary(s.Env, s.WorkDir) {
		t.Error("the project's folder would make every task ask")
	}
}

func TestTheAskingAgentKeepsTheUsersDenyRules(t *testing.T) {
	s := sessionWith(t, map[string]string{
		".config/opencode/opencode.json": `{"permission": {"edit": "deny", "bash": {"*": "allow", "$HOME/bin/*": "deny", "ls": "allow"}}}`,
	})
	s.Env = append(s.Env, configVariable+`={"theme": "mine"}`)
	launch, err := cli{}.Worker(agentcli.WorkerOptions{Session: s, Permission: agentcli.Permission{Access: "edit"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"bash":{"*":"ask","$HOME/bin/*":"deny"}`, `"edit":"deny"`, `"theme":"mine"`} {
		if got := environ.Get(launch.Env, configVariable); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestASettingsFileThatTheUserHasChangedMeanwhileIsLeftAlone(t *testing.T) {
	s := sessionWith(t, map[string]string{"project/opencode.json": "{}"})
	file, remembered := filepath.Join(s.WorkDir, "opencode.json"), rememberSettings(s.Env, s.WorkDir)
	const changed = "{\n  \"$schema\": \"https://opencode.ai/config.json\",\"theme\": \"mine\"}"
	if err := os.WriteFile(file, []byte(changed), 0o600); err != nil {
		t.Fatal(err)
	}
	remembered.restore()
	if got := string(readFile(file)); got != changed {
		t.Errorf("got %q", got)
	}
}

func TestALongWaitForARetryIsAUsageLimit(t *testing.T) {
	for status, want := range map[string]acp.Cause{
		`{"message": "Too Many Requests", "next": 5000}`:                acp.Transient,
		`{"message": "Too Many Requests", "next": 3600000}`:             acp.UsageLimit,
		`{"message": "The usage limit has been reached", "next": 5000}`: acp.UsageLimit,
	} {
		var p eventProperties
		if err := json.Unmarshal([]byte(status), &p.Status); err != nil {
			t.Fatal(err)
		}
		if got := retryProblem(p, time.Unix(0, 0)); got.Cause != want {
			t.Errorf("%s: got %+v", status, got)
		}
	}
}
