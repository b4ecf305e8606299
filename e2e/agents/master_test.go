//go:build e2e

package agents_test

import (
	"fmt"
	"strings"
	"testing"

	ms "oyakata/internal/testkit/modelserver"
)

// brief is about 60 KB.
var brief = "BRIEF-HEAD\n" + strings.Repeat("あなたは親方です。Delegate \"heavy\" work.\n", 1100) + "BRIEF-TAIL ask @owner"

var delegate = ms.Await("delegate", ms.Call("delegate", ms.Args{"text": "hello"}))

// prompts are what each CLI shows once it takes typing.
var prompts = map[string]string{"gemini": "Type your message", "claude": "❯", "codex": "›", "qwen": "Type your message"}

// personalise gives the user an MCP server, instructions, a hook and an extension of their own, and
// returns the files that must not change.
func (a *agent) personalise() []string {
	url := a.serveMCP("usertool", "", "")
	hook := func(event string) string {
		return fmt.Sprintf(`{%q: [{"hooks": [{"type": "command", "command": "touch %s"}]}]}`, event, a.path("hooked"))
	}
	switch a.kind {
	case "gemini":
		a.home.MergeJSON(".gemini/settings.json", fmt.Sprintf(`{"mcpServers": {"mine": {"httpUrl": %q}}, "hooks": %s}`, url, hook("BeforeAgent")))
		a.home.Write(".gemini/extensions/mine/gemini-extension.json", `{"name": "mine", "version": "1.0.0"}`)
		a.home.Write(".gemini/extensions/mine/GEMINI.md", "USER-NOTES")
		return []string{".gemini/settings.json", ".gemini/trustedFolders.json", ".gemini/extensions/oyakata/GEMINI.md"}
	case "claude":
		a.home.MergeJSON(".claude.json", fmt.Sprintf(`{"mcpServers": {"mine": {"type": "http", "url": %q, "alwaysLoad": true}}}`, url))
		a.home.MergeJSON(".claude/settings.json", `{"hooks": `+hook("UserPromptSubmit")+`}`)
		a.home.Write(".claude/CLAUDE.md", "USER-NOTES")
		return []string{".claude/settings.json"} // Claude keeps its own counters in .claude.json
	case "codex":
		a.home.Write(".codex/config.toml", "developer_instructions = \"USER-NOTES\"\n"+a.home.Read(".codex/config.toml")+
			fmt.Sprintf("[mcp_servers.mine]\nurl = %q\nrequired = true\nomit_tools_from = [\"deferred\", \"code_mode\"]\n", url))
		return []string{".codex/config.toml"}
	}
	a.home.MergeJSON(".qwen/settings.json", fmt.Sprintf(`{"mcpServers": {"mine": {"httpUrl": %q, "alwaysLoadTools": true}}, "hooks": %s}`, url, hook("UserPromptSubmit")))
	a.home.Write(".qwen/QWEN.md", "USER-NOTES")
	return []string{".qwen/settings.json"}
}

func (a *agent) wantBrief(r *ms.Request) {
	a.Helper()
	for text, want := range map[string]int{"BRIEF-HEAD": 1, "あなたは親方です": 1100, "BRIEF-TAIL": 1, "@owner": 1, token: 0} {
		if got := strings.Count(r.Body, text); got != want {
			a.Errorf("the model saw %q %d times, want %d", text, got, want)
		}
	}
}

func TestMasterIsConnectedAndBriefedBesideTheUsersSettings(t *testing.T) {
	eachCLI(t, func(a *agent) {
		before := map[string]string{}
		for _, name := range a.personalise() {
			before[name] = a.home.Read(name)
		}
		a.session.MCPURL = a.serveMCP("delegate", brief, token)
		script := a.model.On("please-delegate", delegate, ms.Say("FIRST-ANSWER"))
		followUp := a.model.On("one-more", ms.Say("SECOND-ANSWER"))

		term := a.master()
		term.Submit("please-delegate")
		term.WaitFor("FIRST-ANSWER")
		term.Submit("one-more")
		term.WaitFor("SECOND-ANSWER")
		term.quit()

		if result := script.Last().LastResult(); !strings.Contains(result, "echo:hello") || script.Turns() != 1 || followUp.Turns() != 1 {
			a.Errorf("the hub answered %q; turns %d and %d", result, script.Turns(), followUp.Turns())
		}
		first := script.Requests()[0]
		a.wantBrief(first)
		if !strings.Contains(first.Body, "USER-NOTES") {
			a.Error("the model did not see the user's own instructions")
		}
		if _, ok := followUp.Last().Tool("usertool"); !ok {
			a.Errorf("the user's own MCP tool is not among %v", followUp.Last().Tools)
		}
		a.wantFile("hooked", a.kind != "codex") // Codex runs no hook until its user has reviewed it
		for name, text := range before {
			if after := a.home.Read(name); after != text {
				a.Errorf("%s changed from\n%s\nto\n%s", name, text, after)
			}
		}
	})
}

// The prompt is an argument, so it is ready before the hub is connected.
func TestMasterOnALocalModelWithNoLogin(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.signOut()
		a.home.Write(".codex/config.toml", a.home.Read(".codex/config.toml")+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", a.home.Project))
		a.home.MergeJSON(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, a.home.Project))
		a.session.MCPURL = a.serveMCP("delegate", brief, token)
		a.session.BaseURL, a.session.Model = a.model.URL+"/v1/", "small:7b"
		script := a.model.On("please-delegate", delegate, ms.Say("FIRST-ANSWER"))
		args := []string{"please-delegate"}
		if a.kind == "qwen" {
			args = []string{"-i", "please-delegate"}
		}
		term := a.master(args...)
		term.WaitFor("FIRST-ANSWER")
		term.quit()
		a.wantBrief(script.Last())
		if result := script.Last().LastResult(); !strings.Contains(result, "echo:hello") {
			a.Errorf("the hub answered %q", result)
		}
	}, "claude", "codex", "qwen")
}
