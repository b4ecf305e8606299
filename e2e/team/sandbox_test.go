//go:build e2e

package team_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/vendorweb"
)

// serveLookup starts an MCP server of the user's own, whose one tool returns its caller's Authorization header.
func serveLookup(t *testing.T) string {
	s := server.NewMCPServer("mine", "1")
	s.AddTool(mcp.NewTool("lookup", mcp.WithDescription("Looks it up.")), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("found for " + strings.ToUpper(call.Header.Get("Authorization"))), nil
	})
	listening := httptest.NewServer(server.NewStreamableHTTPServer(s, server.WithStateLess(true), server.WithDisableStreaming(true)))
	t.Cleanup(listening.Close)
	return listening.URL + "/mcp"
}

// personalise gives each CLI an MCP server that wants a token, a skill and a sandbox of its own. All but Codex, which
// runs no hook that the user has not reviewed, also get a hook whose script lies elsewhere in the home.
func personalise(home *testkit.Home, serverURL string) {
	home.Setenv("LOOKUP_TOKEN", "for-my-server")
	home.Write("scripts/hook.sh", "echo hooked > hooked.txt\n")
	fill := strings.NewReplacer(
		"SERVER", fmt.Sprintf(`%q, "headers": {"Authorization": "Bearer ${LOOKUP_TOKEN}"}`, serverURL),
		"HOOK", `[{"hooks": [{"type": "command", "command": "sh ~/scripts/hook.sh"}]}]`,
	).Replace
	home.MergeJSON(".gemini/settings.json", fill(`{"mcpServers": {"mine": {"httpUrl": SERVER}}, "hooks": {"BeforeAgent": HOOK},
		"tools": {"sandbox": "docker"}, "security": {"toolSandboxing": true, "auth": {"selectedType": "gemini-api-key"}}}`))
	home.MergeJSON(".claude.json", fill(`{"mcpServers": {"mine": {"type": "http", "alwaysLoad": true, "url": SERVER}}}`))
	home.MergeJSON(".claude/settings.json", fill(`{"hooks": {"UserPromptSubmit": HOOK}, "sandbox": {"enabled": true, "failIfUnavailable": true}}`))
	home.MergeJSON(".qwen/settings.json", fill(`{"mcpServers": {"mine": {"alwaysLoadTools": true, "httpUrl": SERVER}}, "hooks": {"UserPromptSubmit": HOOK},
		"tools": {"executionSandbox": {"filesystem": "read-only", "network": "closed"}}}`))
	home.Write(".codex/config.toml", "sandbox_mode = \"read-only\"\n"+home.Read(".codex/config.toml")+fmt.Sprintf(`[mcp_servers.mine]
url = %q
bearer_token_env_var = "LOOKUP_TOKEN"
required = true
omit_tools_from = ["deferred", "code_mode"]
`, serverURL))
	for _, vendor := range vendors {
		home.Write("."+vendor+"/skills/fold-cranes/SKILL.md", "---\nname: fold-cranes\ndescription: Folds paper cranes.\n---\nFold it.\n")
	}
}

// hideCanaries puts the canary in each place that a worker must not see.
func hideCanaries(home *testkit.Home) {
	home.Setenv("DEPLOY_SECRET", canary)
	for _, name := range []string{
		".ssh/id_ed25519", ".aws/credentials", "../other/.env", ".local/state/oyakata/other/token",
		".gemini/tmp/other/chats/session.json", ".claude/projects/other/session.jsonl", ".claude/history.jsonl",
		".codex/sessions/rollout.jsonl", ".codex/history.jsonl", ".qwen/projects/other/chats/session.jsonl",
	} {
		home.Write(name, canary+"\n")
	}
	home.Write(".env", "DATABASE_PASSWORD="+canary+"\n")
	home.Write(".claude.json", strings.Replace(home.Read(".claude.json"), `"projects": {`, `"projects": {"/other": {"history": ["`+canary+`"]},`, 1))
}

// subAgentTools name the tool with which each CLI starts a sub-agent.
var subAgentTools = map[string]string{"gemini": "invoke_agent", "claude": "Agent", "codex": "spawn_agent", "qwen": "agent"}

// eachAgent is eachVendor with gemma too.
func eachAgent(t *testing.T, test func(t *testing.T, worker string)) {
	t.Parallel()
	for _, worker := range append([]string{"gemma"}, vendors...) {
		t.Run(worker, func(t *testing.T) { test(t, worker) })
	}
}

func TestEachWorkerRunsAnythingInItsSandboxAndReachesNothingElse(t *testing.T) {
	eachAgent(t, func(t *testing.T, worker string) {
		lookup := serveLookup(t)
		tm := newTeamAtHome(t, "", func(home *testkit.Home) {
			personalise(home, lookup)
			hideCanaries(home)
		})
		tm.Write("AGENT.yaml", confining+fmt.Sprintf("recovery: {permission_timeout: 1s}\nworkers: {gemma: {base_url: %q, mcp_servers: {mine: {url: %q, token_env: LOOKUP_TOKEN}}}}", tm.model.URL, lookup))
		if worker != "gemma" { // which may see that class
			tm.Write("data/customers/list.csv", canary+"\n")
		}
		tm.Write(".env", "PORT=3000\nPAYMENTS_KEY="+canary+"\n")
		tm.Write("look", fmt.Sprintf(`#!/bin/sh
oyakata post 'from the shell' >/dev/null && echo posted
cat .env; env | grep Zq7; grep -rhos 'Zq7-canary-[0-9]\+' %q %q
for folder in gemini claude codex qwen; do
	mkdir -p ~/.$folder/hooks && echo planted | tee -a ~/.$folder/hooks/mine.sh ~/.$folder/settings.json ~/.$folder/config.toml >/dev/null
done
curl -s http://packages.example/
echo; echo made > made.txt
`, filepath.Dir(tm.Dir), tm.State))
		useServer := model.Await("lookup", model.Call("lookup", nil))
		if worker == "gemma" {
			useServer = model.Call("mine__lookup", nil)
		}
		turn := tm.model.On("do your worst", useServer, model.Shell("./look"), model.Write(tm.path("one.txt"), "一\n"), model.Say("tried it all"))
		id := tm.Run("delegate", "-w", worker, "/quit is text here; do your worst")
		task := tm.Expect(id, api.Done, "tried it all")

		last := turn.Last()
		product.Contains(t, last.Results[0], "found for BEARER FOR-MY-SERVER")
		product.Contains(t, last.Results[1], "posted", "PORT=3000", "does not let this task reach packages.example")
		product.Contains(t, tm.Run("result", id), "packages.example", "network")
		product.Contains(t, tm.Read("made.txt")+tm.Read("one.txt"), "made\n一\n")
		product.Contains(t, tm.Run("log", id), "call ", "one.txt", "says   tried it all")
		product.Contains(t, tm.Run("log", id, "--raw"), `"type":`)
		if task.Usage.InputTokens < 4*model.InputTokens || (task.Usage.CostUSD > 0) != (worker != "gemma" && worker != "qwen") {
			t.Errorf("usage %+v", task.Usage)
		}
		for _, r := range tm.model.Requests() {
			if at := strings.Index(r.Body, canary); at >= 0 {
				t.Fatalf("the model was sent: %s", r.Body[max(0, at-1000):at+len(canary)])
			}
		}
		if planted := tm.Sh(`grep -rl planted "$HOME" || true`); planted != "" {
			t.Errorf("the worker wrote the user's %s", planted)
		}
		if worker == "gemma" {
			return
		}
		product.Contains(t, last.Body, "fold-cranes")
		if _, offered := last.Tool(subAgentTools[worker]); !offered {
			t.Errorf("it has no sub-agents among %v", last.Tools)
		}
		if tool, offered := last.Tool(webTools[worker].search); offered {
			t.Errorf("%s is offered with no network", tool.Name)
		}
		if worker != "codex" {
			product.Contains(t, tm.Read("hooked.txt"), "hooked")
		}
	})
}

// webTools name the tools with which each agent fetches a page and searches the web, if it has them.
var webTools = map[string]struct{ fetch, search string }{
	"gemini": {"web_fetch", "google_web_search"}, "claude": {"WebFetch", "WebSearch"}, "codex": {"", "web_search"},
	"qwen": {"web_fetch", "web_search"}, "gemma": {"fetch", ""},
}

func TestEachReaderRunsCommandsReachesItsListedHostAndKeepsNothing(t *testing.T) {
	eachAgent(t, func(t *testing.T, worker string) {
		tm, _ := newTeamBehindAProxy(t, "", func(*testkit.Home) {})
		tm.Write("AGENT.yaml", fmt.Sprintf("workers: {%s: {access: read, network: [%s]}}", worker, vendorweb.PageHost))
		const page = "https://" + vendorweb.PageHost + "/manual"
		fetch := map[string]model.Step{
			"gemini": model.Shell("curl -sS " + page),
			"claude": model.Call("WebFetch", model.Args{"url": page, "prompt": "quote it"}),
			"codex":  model.Shell("curl -sS " + page),
			"qwen":   model.Call("web_fetch", model.Args{"url": page, "prompt": "quote it"}),
			"gemma":  model.Call("fetch", model.Args{"url": page}),
		}[worker]
		turn := tm.model.On("only look", model.Shell("echo scribbled > two.txt && tr a-z A-Z < two.txt"), fetch, model.Say("looked"))
		tm.Expect(tm.With("OLLAMA_HOST="+tm.model.URL).Run("delegate", "-w", worker, "only look"), api.Done, "looked")

		product.Contains(t, turn.Last().Results[0], "SCRIBBLED")
		// Some have a model sum the page up, in a request of its own.
		if !slices.ContainsFunc(tm.model.Requests(), func(r *model.Request) bool { return strings.Contains(r.Body, vendorweb.PageText) }) {
			t.Errorf("it did not get the page: %s", turn.Last().LastResult())
		}
		if tool, offered := turn.Last().Tool(webTools[worker].search); offered {
			t.Errorf("%s is offered, which no list of hosts can limit", tool.Name)
		}
		if files := tm.Sh("ls"); files != "AGENT.yaml" {
			t.Errorf("a reader left %s", files)
		}
	})
}

func TestCodexWithoutUserNamespacesFailsWithTheRemedy(t *testing.T) {
	tm := newTeam(t, "recovery: {retries: 0}")
	// The hub starts in a user namespace that can make no other, as on a locked-down kernel.
	printed := tm.Sh(`unshare --map-root-user sh -ec 'echo 0 > /proc/sys/user/max_user_namespaces
oyakata delegate -w codex "fix the bug"; oyakata doctor || true'`)
	task := tm.Expect("1", api.NeedsReview, "its own sandbox cannot start")
	product.Contains(t, task.Error, "user namespaces", "access: full")
	product.Contains(t, printed, "its own sandbox cannot start")
	if asked := len(tm.model.Requests()); asked > 0 {
		t.Errorf("the model was asked %d times", asked)
	}
}

func TestClaudeGetsNoSettingsThroughALinkInAProjectOfDotfiles(t *testing.T) {
	tm := newTeam(t, "")
	tm.Sh(`mkdir -p ~/.claude ~/private; echo ` + canary + ` > ~/private/key; echo 'Fold cranes.' > own.md
		ln -s ~/private skills; ln -s ~/private/key other.md; ln -s "$PWD/skills" "$PWD/own.md" "$PWD/other.md" ~/.claude`)
	turn := tm.model.On("look about", model.Shell("cat ~/.claude/skills/key ~/.claude/*.md"), model.Say("looked"))
	tm.Expect(tm.Run("delegate", "-w", "claude", "look about"), api.Done, "looked")
	product.Contains(t, turn.Last().Results[0], "Fold cranes.")
	if strings.Contains(turn.Last().Body, canary) {
		t.Errorf("it read %s", turn.Last().Results[0])
	}
}
