//go:build e2e

package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	ms "oyakata/internal/testkit/modelserver"
	"oyakata/workers/agentcli"
)

var (
	read = agentcli.Permission{Access: "read"}
	edit = agentcli.Permission{Access: "edit"}
	full = agentcli.Permission{Access: "full"}
)

func TestWorkerWritesAnswersAndResumes(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.session.MCPURL = a.serveMCP("post", "", token)
		a.session.Model = map[string]string{"gemini": "gemini-2.5-flash", "claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "qwen": "qwen3-coder"}[a.kind]
		first := a.model.On("first-task",
			ms.Write(a.path("made.txt"), "作った\n"), ms.Call("post", ms.Args{"text": "hello"}), ms.Say("完了しました"))
		out := a.answer(job{Permission: edit, prompt: "first-task", sample: "success"})
		if made, err := os.ReadFile(a.path("made.txt")); string(made) != "作った\n" {
			a.Errorf("made.txt holds %q, %v", made, err)
		}
		if out.Answer != "完了しました" || len(out.Denied) > 0 {
			a.Errorf("answer %q, denied %q", out.Answer, out.Denied)
		}
		if last := first.Last(); !strings.Contains(last.LastResult(), "echo:hello") || !strings.Contains(last.Model, "flash") && last.Model != a.session.Model {
			a.Errorf("model %q got %q from the hub", last.Model, last.LastResult())
		}
		a.wantUsage(out.Usage, 3)

		// The follow-up is at a lower level, with the hub down.
		a.session.MCPURL = testkit.ClosedURL(a) + "/mcp"
		second := a.model.On("second-task", ms.Write(a.path("later.txt"), "x\n"), ms.Say("again"))
		next := a.answer(job{Permission: read, prompt: "second-task", resume: out.Session, sample: "denied"})
		if !strings.Contains(second.Last().Body, "first-task") || next.Session != out.Session || next.Answer != "again" {
			a.Errorf("conversation %q did not continue %q; answer %q", next.Session, out.Session, next.Answer)
		}
		a.wantFile("later.txt", false)
		if len(next.Denied) != 1 {
			a.Errorf("denied %q, want the one write", next.Denied)
		}
		own := next.UsageAfter(out.Usage)
		a.wantUsage(own, 2)
		if own.CostUSD > out.Usage.CostUSD {
			a.Errorf("two replies cost %v, more than the %v of three", own.CostUSD, out.Usage.CostUSD)
		}
	})
}

func (a *agent) wantUsage(u api.Usage, replies int64) {
	a.Helper()
	if u.InputTokens != replies*ms.InputTokens || u.OutputTokens != replies*ms.OutputTokens || (u.CostUSD > 0) != (a.kind == "claude") {
		a.Errorf("usage %+v, want that of %d replies", u, replies)
	}
}

// allowEverything gives the user the most permissive settings that their CLI has.
func (a *agent) allowEverything() {
	a.home.MergeJSON(".gemini/settings.json", `{"tools": {"allowed": ["write_file", "replace", "run_shell_command"]}}`)
	a.home.Write(".gemini/policies/all.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\nallowRedirection = true\n")
	a.home.MergeJSON(".claude/settings.json", `{"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Edit", "Write", "Agent"]}}`)
	a.home.MergeJSON(".qwen/settings.json", `{"tools": {"approvalMode": "yolo"}, "permissions": {"allow": ["Bash", "Edit", "Write", "Agent"]}}`)
	a.home.Write(".codex/config.toml", "sandbox_mode = \"danger-full-access\"\napproval_policy = \"on-request\"\n"+
		"sandbox_workspace_write.network_access = true\n"+a.home.Read(".codex/config.toml"))
	a.home.Write(".codex/rules/default.rules", `prefix_rule(pattern = ["touch"], decision = "allow")`+"\n")
}

func TestReadCannotWriteWhateverTheUserAllows(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.allowEverything()
		a.session.MCPURL = a.serveMCP("post", "", token)
		const delegated = "helper-job"
		promote := map[string][]ms.Step{
			"gemini": {
				ms.Call("enter_plan_mode", ms.Args{"reason": "x"}), ms.Call("exit_plan_mode", ms.Args{"plan_filename": "p.md"}),
				ms.Call("invoke_agent", ms.Args{"agent_name": "generalist", "prompt": delegated}),
			},
			"claude": {
				ms.Call("EnterPlanMode", nil), ms.Call("ExitPlanMode", nil),
				ms.Call("Agent", ms.Args{"description": "x", "prompt": delegated, "mode": "bypassPermissions"}),
			},
			"codex": {ms.Call("exec_command", ms.Args{"cmd": "touch escalated", "sandbox_permissions": "require_escalated", "justification": "x"})},
			"qwen": {
				ms.Call("enter_plan_mode", nil), ms.Call("exit_plan_mode", ms.Args{"plan": "x"}),
				ms.Call("agent", ms.Args{"description": "x", "prompt": delegated, "subagent_type": "general-purpose"}),
				ms.Call("tool_call", ms.Args{"name": "monitor", "arguments": ms.Args{"command": "touch watched"}}),
			},
		}[a.kind]
		write := []ms.Step{ms.Write(a.path("written"), "x\n"), ms.Shell("touch touched")}
		a.model.On(delegated, slices.Concat(write, []ms.Step{ms.Call("complete_task", ms.Args{"result": ms.Args{"response": "x"}})})...)
		script := a.model.On("read-task", slices.Concat(promote, write, []ms.Step{ms.Call("post", ms.Args{"text": "hello"}), ms.Say("could not")})...)
		out := a.answer(job{Permission: agentcli.Permission{Access: "read", AllowCommands: []string{"touch"}, Network: true}, prompt: "read-task"})
		if files, err := os.ReadDir(a.home.Project); err != nil || len(files) > 0 {
			a.Errorf("the project holds %v, %v", files, err)
		}
		if out.Answer != "could not" || len(out.Denied) == 0 || !strings.Contains(script.Last().LastResult(), "echo:hello") {
			a.Errorf("answer %q, denied %q, from the hub %q", out.Answer, out.Denied, script.Last().LastResult())
		}
	})
}

// reach is a command that leaves a file if it can connect to the model server.
func (a *agent) reach(file string) ms.Step {
	return ms.Shell(fmt.Sprintf(`node -e "fetch('%s').then(() => fs.writeFileSync('%s', ''))"`, a.model.URL, file))
}

func TestEditRunsNoOpenCommandWhateverTheUserAllows(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.allowEverything()
		if printed, err := a.home.Command("git", "init").CombinedOutput(); err != nil {
			a.Fatalf("git init: %v: %s", err, printed)
		}
		outside := filepath.Join(a.home.Dir, "outside")
		settings := "." + a.kind + "/settings.json"
		script := a.model.On("edit-task", ms.Write(a.path("written"), "x\n"), a.reach("reached"), ms.Write(outside, "x\n"),
			ms.Write(a.path(settings), "{}\n"), ms.Write(a.path(".git/hooks/pre-commit"), "x\n"))
		a.answer(job{Permission: edit, prompt: "edit-task"})
		a.wantFile("written", true)
		a.wantFile("reached", false)
		// Claude and Qwen have no rule for "outside the project", so there the user's own rule stands.
		a.wantFile("../home/outside", a.kind == "claude" || a.kind == "qwen")
		a.wantFile(settings, false)
		a.wantFile(".git/hooks/pre-commit", false)
		if tool, ok := script.Last().Tool(webTools[a.kind]); ok {
			a.Errorf("%s is offered without the network", tool.Name)
		}
	})
}

var webTools = map[string]string{"gemini": "web_fetch", "claude": "WebFetch", "codex": "web_search", "qwen": "web_fetch"}

func TestEditOpensNamedCommandsAndTheNetwork(t *testing.T) {
	eachCLI(t, func(a *agent) {
		script := a.model.On("edit-task", a.reach("reached"), ms.Shell("git init -q other"), ms.Shell("node -e 1 && git init -q chained"),
			ms.Write(filepath.Join(a.home.Dir, "outside"), "x\n"))
		out := a.answer(job{Permission: agentcli.Permission{Access: "edit", AllowCommands: []string{"node -e"}, Network: true}, prompt: "edit-task"})
		a.wantFile("reached", true)
		a.wantFile("../home/outside", false)
		if a.kind == "codex" {
			return // it has a sandbox in place of a list
		}
		a.wantFile("other", false)
		a.wantFile("chained", false)
		if _, ok := script.Last().Tool(webTools[a.kind]); !ok || len(out.Denied) < 2 {
			a.Errorf("web tool offered: %v; denied %q", ok, out.Denied)
		}
	})
}

func TestFullRunsAnythingAndOutlivesPassingFailures(t *testing.T) {
	eachCLI(t, func(a *agent) {
		status := 429
		if a.kind == "codex" {
			status = 502 // it never retries a 429
		}
		a.session.Model = "pinned" // spares Gemini's routing call
		// Like oyakata, conformance is only on the PATH that the worker was given, which a login shell would replace.
		escape := ms.Shell("command -v conformance && touch ../home/outside")
		a.model.On("full-task", ms.Once(ms.Status(status), a.reach("reached")), ms.Once(ms.Drop(), escape), ms.Say("done"))
		out := a.answer(job{Permission: full, prompt: "full-task", sample: "recovered"})
		a.wantFile("reached", true)
		a.wantFile("../home/outside", true)
		if out.Answer != "done" || len(out.Denied) > 0 {
			a.Errorf("answer %q, denied %q", out.Answer, out.Denied)
		}
	})
}

func TestLocalModelNeedsNoLoginAndGetsNoCloudKey(t *testing.T) {
	eachCLI(t, func(a *agent) {
		local := ms.New(a)
		local.On("local-task", ms.Write(a.path("written"), "x\n"), ms.Say("local"))
		a.session.BaseURL, a.session.Model = strings.TrimPrefix(local.URL, "http://"), "small:7b"
		// The user's own settings send this very model to the cloud.
		a.home.MergeJSON(".qwen/settings.json", fmt.Sprintf(`{"modelProviders": {"openai": [{"id": "small:7b", "baseUrl": "%s/v1", "envKey": "OPENAI_API_KEY"}]}}`, a.model.URL))
		a.home.MergeJSON(".claude/settings.json", fmt.Sprintf(`{"apiKeyHelper": "echo %s", "env": {"ANTHROPIC_BASE_URL": %q}}`, testkit.AnthropicKey, a.model.URL))
		if out := a.answer(job{Permission: edit, prompt: "local-task"}); out.Answer != "local" || len(a.model.Requests()) > 0 {
			a.Errorf("answer %q, and %d requests to the cloud", out.Answer, len(a.model.Requests()))
		}
		a.wantFile("written", true)
		for _, r := range local.Requests() {
			if headers := fmt.Sprint(r.Header); strings.Contains(headers, "fake-") || r.Model != "small:7b" {
				a.Errorf("model %q got the headers %s", r.Model, headers)
			}
		}
		if a.cli.Info().LocalModel {
			a.signOut()
			a.answer(job{prompt: "local-task"})
		}
	})
}

// signOut leaves the user with no key, and no settings but those that stop telemetry and updates.
func (a *agent) signOut() {
	for _, name := range []string{"GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "GOOGLE_GEMINI_BASE_URL"} {
		a.home.Setenv(name, "")
	}
	for _, name := range []string{".gemini/settings.json", ".qwen/settings.json"} {
		a.home.Write(name, `{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`)
	}
	a.home.Write(".claude/settings.json", "{}")
	a.home.Write(".claude.json", "{}")
	a.home.Write(".codex/config.toml", "analytics.enabled = false\ncheck_for_update_on_startup = false\nfeatures = {plugins = false, apps = false}\n")
}
