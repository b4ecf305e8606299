package testkit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/testkit/termtest"
)

// The keys that the CLIs are given. They open nothing.
const (
	GeminiKey    = "fake-gemini-key"
	AnthropicKey = "fake-anthropic-key"
	OpenAIKey    = "fake-openai-key"
)

// Home is a user who has signed in to each CLI and has trusted one project.
type Home struct {
	Dir     string // $HOME
	Project string // an empty folder
	// Env is the user's whole environment. None of it is inherited.
	Env []string

	t        testing.TB
	modelURL string
}

// NewHome makes a home whose CLIs use the model server at modelURL, and show no dialog, check for
// no update and send no telemetry. It is removed when the test ends.
func NewHome(t testing.TB, modelURL string) *Home {
	t.Helper()
	top := shortTempDir(t)
	return NewHomeAt(t, modelURL, filepath.Join(top, "home"), filepath.Join(top, "project"))
}

// NewHomeAt is NewHome for a home and a project at these paths, which may exist and are not removed.
func NewHomeAt(t testing.TB, modelURL, home, project string) *Home {
	t.Helper()
	h := &Home{Dir: home, Project: project, t: t, modelURL: modelURL}
	tmp := filepath.Join(filepath.Dir(home), "tmp")
	for _, dir := range []string{h.Dir, h.Project, tmp} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	h.Env = []string{
		"HOME=" + h.Dir, "TMPDIR=" + tmp, "PATH=" + filepath.Dir(Tool("node")) + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",
		// Shared between tests, this spares Node compiling the same bundles at every start.
		"NODE_COMPILE_CACHE=" + filepath.Join(root, ".tools", "node-cache"),
		"GEMINI_API_KEY=" + GeminiKey, "GOOGLE_GEMINI_BASE_URL=" + modelURL,
		"ANTHROPIC_API_KEY=" + AnthropicKey, "ANTHROPIC_BASE_URL=" + modelURL,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"OPENAI_API_KEY=" + OpenAIKey, "OPENAI_BASE_URL=" + modelURL + "/v1", "OPENAI_MODEL=scripted",
	}
	h.MergeJSON(".gemini/settings.json", `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
	h.MergeJSON(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, h.Project))
	h.MergeJSON(".claude.json", fmt.Sprintf(`{
		"hasCompletedOnboarding": true,
		"customApiKeyResponses": {"approved": [%q]},
		"projects": {%q: {"hasTrustDialogAccepted": true}}}`, AnthropicKey, h.Project))
	h.MergeJSON(".qwen/settings.json", `{
		"$version": 4,
		"security": {"auth": {"selectedType": "openai"}},
		"privacy": {"usageStatisticsEnabled": false},
		"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
		"ui": {"enableFollowupSuggestions": false, "autoModeAcknowledged": true},
		"general": {"enableAutoUpdate": false}}`)
	h.Write(".codex/config.toml", fmt.Sprintf(`model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
tui = {screen_reader_detection_done = true, show_tooltips = false}
sandbox_workspace_write.exclude_slash_tmp = true # where this home is
features = {plugins = false, apps = false, daemon_auto_start = false}

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects.%q]
trust_level = "trusted"
`, modelURL, h.Project))
	return h
}

// shortTempDir is a temporary folder with a short name. Unlike t.TempDir it does not fail the test when
// a CLI that is still exiting writes one more file.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "rig")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Logf("left behind: %v", err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// Getenv returns a variable of Env.
func (h *Home) Getenv(name string) string {
	for _, entry := range slices.Backward(h.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setenv sets a variable of Env. An empty value removes it.
func (h *Home) Setenv(name, value string) {
	h.Env = slices.DeleteFunc(h.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	if value != "" {
		h.Env = append(h.Env, name+"="+value)
	}
}

// Read returns a file under Dir, or "" if there is none.
func (h *Home) Read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join(h.Dir, name))
	if err != nil && !os.IsNotExist(err) {
		h.t.Fatal(err)
	}
	return string(data)
}

// Write replaces a file under Dir, making its folders.
func (h *Home) Write(name, text string) {
	h.t.Helper()
	path := filepath.Join(h.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

// MergeJSON sets the top-level keys of patch in a JSON file under Dir, which need not exist.
func (h *Home) MergeJSON(name, patch string) {
	h.t.Helper()
	merged := map[string]any{}
	for _, text := range []string{h.Read(name), patch} {
		if err := json.Unmarshal([]byte(text), &merged); err != nil && text != "" {
			h.t.Fatalf("%s: %v", name, err)
		}
	}
	data, err := json.MarshalIndent(merged, "", "  ")
	if err != nil {
		h.t.Fatal(err)
	}
	h.Write(name, string(data))
}

// Command prepares a command in Project with Env. A bare name is looked up on the PATH of Env,
// never on the test's own.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	h.t.Helper()
	if !strings.Contains(program, "/") {
		program = h.lookPath(program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = h.Project, slices.Clone(h.Env)
	return cmd
}

// Terminal starts Command in a terminal.
func (h *Home) Terminal(program string, args ...string) *termtest.Terminal {
	h.t.Helper()
	return termtest.Start(h.t, h.Command(program, args...))
}

func (h *Home) lookPath(name string) string {
	h.t.Helper()
	for _, dir := range filepath.SplitList(h.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	h.t.Fatalf("%s is not on the PATH of the test's user, %s", name, h.Getenv("PATH"))
	return ""
}
