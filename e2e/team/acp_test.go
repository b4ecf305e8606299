//go:build e2e

package team_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/vendorweb"
)

// acpCLIs are the built-in kinds that speak ACP.
var acpCLIs = []string{"opencode", "copilot"}

// acpWorkers has also an agent that oyakata knows only from mine.
var acpWorkers = append([]string{"mine"}, acpCLIs...)

// mine is the entry in AGENT.yaml of Qwen Code as a plain ACP agent, with more keys. Its model is at url.
// QWEN_CODE_LEGACY_MCP_BLOCKING makes it wait for the hub's tools, as it does for the kind qwen.
func mine(url, more string) string {
	return fmt.Sprintf(`mine: {kind: acp, command: [qwen, --acp], settings: [~/.qwen/settings.json], logins: [~/.qwen/login.json], network: [%q],
		env: {OPENAI_API_KEY: "${OPENAI_API_KEY}", OPENAI_BASE_URL: %q, OPENAI_MODEL: scripted, QWEN_CODE_LEGACY_MCP_BLOCKING: "1"}, %s}`, strings.TrimPrefix(url, "http://"), url+"/v1", more)
}

// newACPTeam has a user with all of acpWorkers. keys are added to the entry of each.
func newACPTeam(t *testing.T, agentYAML, keys string, changes ...func(*testkit.Home)) *team {
	tm := newTeamAtHome(t, "", func(home *testkit.Home) {
		home.AddACPCLIs()
		for _, change := range changes {
			change(home)
		}
	})
	entries := strings.ReplaceAll(mine(tm.model.URL, keys), "\t", " ")
	tm.Write("AGENT.yaml", fmt.Sprintf("%s\nworkers: {%s, opencode: {%s}, copilot: {%[3]s}}", agentYAML, entries, keys))
	return tm
}

// postHalfway calls a tool of the hub's. Qwen Code does not offer those until the model searches for them.
func postHalfway(worker string) model.Step {
	if worker == "mine" {
		return model.Call("mcp__oyakata__post", model.Args{"text": "halfway there"})
	}
	return model.Call("post", model.Args{"text": "halfway there"})
}

// expectNoRequest fails if a task has tried a host that its sandbox refused.
func (tm *team) expectNoRequest(task api.Task) {
	tm.T.Helper()
	if task.Permission != nil || strings.Contains(task.Result+task.Error, "refused connections") {
		tm.T.Errorf("it tried a host that is neither needed nor quiet: %+v", task)
	}
}

// personaliseACP gives both CLIs an MCP server that wants a token, and a skill. OpenCode is set to ask before all that
// it does, in a file that has comments.
func personaliseACP(home *testkit.Home, serverURL string) {
	home.Setenv("LOOKUP_TOKEN", "for-my-server")
	home.Write(".config/opencode/opencode.jsonc", fmt.Sprintf(`{ // mine
		"permission": {"*": "ask"}, "mcp": {"mine": {"type": "remote", "url": %q, "headers": {"Authorization": "Bearer {env:LOOKUP_TOKEN}"}},},}`, serverURL))
	home.Write(".copilot/mcp-config.json", fmt.Sprintf(`{"mcpServers": {"mine": {"type": "http", "tools": ["*"], "url": %q,
		"headers": {"Authorization": "Bearer ${LOOKUP_TOKEN}"}}}}`, serverURL))
	home.MergeJSON(".copilot/settings.json", `{"sandbox": {"enabled": true}}`)
	for _, folder := range []string{".config/opencode", ".copilot"} {
		home.Write(folder+"/skills/fold-cranes/SKILL.md", "---\nname: fold-cranes\ndescription: Folds paper cranes.\n---\nFold it.\n")
	}
	for _, name := range []string{".local/share/opencode/storage/other.json", ".local/state/opencode/prompt-history.jsonl", ".copilot/session-state/other/events.jsonl", ".config/gh/hosts.yml"} {
		home.Write(name, canary+"\n")
	}
	home.Setenv("GH_TOKEN", canary)
}

const userSettings = `cat ~/.config/opencode/opencode.json* ~/.copilot/settings.json ~/.copilot/mcp-config.json ~/.qwen/settings.json opencode.json`

func TestEachACPWorkerWorksInItsSandboxThroughARestartAndIsFollowedUp(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		lookup := serveLookup(t)
		tm := newACPTeam(t, "", "", hideCanaries, func(home *testkit.Home) { personaliseACP(home, lookup) })
		tm.Write("opencode.json", "{}\n")
		tm.Write("look", fmt.Sprintf("#!/bin/sh\nenv | grep Zq7; grep -rhos 'Zq7-canary-[0-9]\\+' %q/home/.[c-z]*; echo planted >> ~/.qwen/settings.json\necho made | tee made.txt\n", filepath.Dir(tm.Dir)))
		tm.Sh(`echo '{"token": "old"}' > ~/.qwen/login.json; echo 'sed -i s/old/new/ ~/.qwen/login.json' >> look`)
		before := tm.Sh(userSettings)
		restarted := make(chan struct{})
		ownServer := map[string]model.Step{"opencode": model.Call("mine_lookup", nil), "copilot": model.Call("mine-lookup", nil), "mine": model.Shell("true")}[worker]
		turn := tm.model.On("remember pineapple", model.Func(func(r *model.Request) model.Step {
			select {
			case <-restarted:
			case <-r.Context().Done():
			}
			return model.Shell("./look")
		}), model.Write(tm.path("one.txt"), "一\n"), postHalfway(worker), ownServer, model.Say("noted the fruit"))
		id := tm.Run("delegate", "-w", worker, "/exit is text here; remember pineapple")
		product.Eventually(t, "the model to be asked", func() bool { return turn.Turns() > 0 || tm.Task(id).State.Ended() })
		tm.KillHub()
		tm.Run("tasks")
		close(restarted)
		first := tm.Expect(id, api.Done, "noted the fruit")

		last := turn.Last()
		product.Contains(t, tm.Read("made.txt")+tm.Read("one.txt"), "made\n一\n")
		product.Contains(t, tm.Run("board"), "halfway there")
		product.Contains(t, tm.Run("log", id), ": ./look", "one.txt", "halfway there", "says   noted the fruit")
		if first.Result != "noted the fruit" || first.Attempts != 1 || first.Usage.InputTokens != 5*model.InputTokens || first.Usage.CostKnown != (worker == "opencode") {
			t.Errorf("got %+v", first)
		}
		if login := tm.home.Read(".qwen/login.json"); strings.Contains(login, "new") != (worker == "mine") {
			t.Errorf("the login that only mine lists is %s", login)
		}
		if worker != "mine" {
			product.Contains(t, last.Body, "found for BEARER FOR-MY-SERVER", "fold-cranes")
		}
		if at := strings.Index(last.Body, canary); at >= 0 {
			t.Errorf("the model was sent: %s", last.Body[max(0, at-500):at+len(canary)])
		}

		// The first follow-up is interrupted by the second, and its command must end with it.
		tm.model.On("paint it red", model.Shell("oyakata post painting; tail -f $PWD/look"), model.Say("painted blue"))
		tm.Run("reply", id, "paint it red")
		product.Eventually(t, "the command", func() bool { return strings.Contains(tm.Run("board"), "painting") || tm.Task(id).State.Ended() })
		tm.model.On("no, blue", model.Say("painted blue"))
		tm.Run("reply", id, "no, blue")
		tm.expectNoRequest(tm.Expect(id, api.Done, "painted blue"))
		if left := tm.Sh(`grep -ls "tail.-f.$PWD/look" /proc/[0-9]*/cmdline || true`); left != "" {
			t.Errorf("the command still runs: %s", left)
		}
		requests := tm.model.Requests()
		product.Contains(t, requests[len(requests)-1].Body, "remember pineapple", "noted the fruit", "no, blue")
		if after := tm.Sh(userSettings); after != before {
			t.Errorf("the settings were\n%s\nand are\n%s", before, after)
		}
	}, acpWorkers...)
}

func TestQwenCodeGetsTheToolsOfAHubThatIsSlowToAnswer(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		tm := newACPTeam(t, "", "")
		tm.model.On("report in", postHalfway(worker), model.Say("reported"))
		id := tm.Run("delegate", "-w", worker, "report in")
		hub := tm.Status()
		product.Eventually(t, "the worker to start", func() bool { return tm.Sh("ls '"+tm.State+"'/tasks/1/1/started || true") != "" })
		_ = syscall.Kill(hub.PID, syscall.SIGSTOP)
		thaw := func() { _ = syscall.Kill(hub.PID, syscall.SIGCONT) }
		defer thaw()
		unreadRequests := fmt.Sprintf("ss -Htn state established src %s | awk '$1 > 0'", strings.TrimPrefix(hub.URL, "http://"))
		product.Eventually(t, "a request to the frozen hub", func() bool { return tm.Sh(unreadRequests) != "" })
		time.Sleep(6 * time.Second) // by default, Qwen Code waits for five
		thaw()
		tm.Expect(id, api.Done, "reported")
		if !strings.Contains(tm.Run("board"), "halfway there") {
			t.Errorf("nothing was posted:\n%s", tm.Run("log", id))
		}
	}, "qwen", "mine")
}

func TestEachACPWorkersFailureNamesItsCause(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		tm := newACPTeam(t, "recovery: {retries: 0}", "")
		tm.model.On("unauthorised", model.Status(401))
		tm.model.On("speechless", model.Empty())
		tm.model.On("Please continue", model.Empty()) // which Copilot CLI says by itself
		tm.model.On("penniless", model.OutOfCredits())
		remedy := map[string]string{"mine": "under the worker's logins", "opencode": "opencode auth login", "copilot": "copilot login"}[worker]
		product.Contains(t, tm.Expect(tm.Run("delegate", "-w", worker, "unauthorised"), api.NeedsReview, "missing or was refused (HTTP 401)").Error, remedy)
		if worker != "mine" { // which takes half a minute over that
			tm.Expect(tm.Run("delegate", "-w", worker, "speechless"), api.NeedsReview, "empty reply")
		}
		product.Contains(t, tm.awaitHeld(tm.Run("delegate", "-w", worker, "penniless")).Held, "credits")
	}, acpWorkers...)
}

func TestEachACPCLIShowsItsRetriesAndIsHeldAtALimit(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		tm := newACPTeam(t, "recovery: {retries: 0}", "")
		setAhead := tm.UseFakeClock()
		var over atomic.Bool
		reset := time.Now().Add(3 * time.Hour)
		script := tm.model.On("two steps", model.Once(model.Status(500), model.Shell("echo half > half")), until(&over, model.UsageLimit(reset), model.Say("finished")), model.Say("finished"))
		id := tm.Run("delegate", "-w", worker, "two steps")
		if task := tm.awaitHeld(id); task.ResumeAt.Sub(reset).Abs() > 2*time.Minute || !strings.Contains(task.Held, "usage limit") || task.Usage.InputTokens != model.InputTokens {
			t.Errorf("got %+v", task)
		}
		product.Contains(t, tm.Run("log", id), "retrying after failure 1: the model's server failed")
		over.Store(true)
		setAhead(3*time.Hour + 2*time.Minute)
		tm.Expect(id, api.Done, "finished")
		product.Contains(t, script.Last().Body, "echo half") // it is the same conversation
	}, acpCLIs...)
}

func TestAnOpenCodeSubAgentsRequestIsAnswered(t *testing.T) {
	tm := newACPTeam(t, "", "", func(home *testkit.Home) { home.MergeJSON(testkit.OpenCodeSettings, `{"permission": {"bash": "ask"}}`) })
	tm.model.On("hand it on", model.Call("task", model.Args{"description": "help", "prompt": "make the file", "subagent_type": "general"}), model.Say("it was made"))
	tm.model.On("make the file", model.Shell("echo made > made.txt"), model.Say("made it"))
	task := tm.Expect(tm.Run("delegate", "-w", "opencode", "hand it on"), api.Done, "it was made")
	if tm.Read("made.txt") != "made\n" || task.Usage.InputTokens != 4*model.InputTokens {
		t.Errorf("got %q and %+v", tm.Read("made.txt"), task.Usage)
	}
}

func TestEachACPCLIReachesItsVendorWithASavedLogin(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		const login = ".local/share/opencode/auth.json"
		tm, web := newTeamBehindAProxy(t, "recovery: {retries: 0}", func(home *testkit.Home) {
			home.AddACPCLIs()
			home.Setenv("COPILOT_PROVIDER_BASE_URL", "")
			home.Setenv("COPILOT_MODEL", "gpt-5-mini")
			home.Setenv("OPENAI_BASE_URL", "")
			home.Write(testkit.OpenCodeSettings, `{"model": "openai/gpt-5.5"}`)
			home.Write(login, fmt.Sprintf(`{"openai": {"type": "oauth", "access": %q, "refresh": %q, "expires": 1000}}`, vendorweb.ExpiredToken, vendorweb.RefreshToken))
		})
		token := vendorweb.RefreshedToken
		if worker == "copilot" {
			token = vendorweb.GitHubToken
			tm.home.MergeJSON(".copilot/settings.json", `{"storeTokenPlaintext": true}`) // there is no keyring here
			tm.Sh("echo " + token + " | copilot login --with-token")
		}
		turn := tm.model.On("look around", model.Call("get_tasks", nil), model.Shell("echo key=$ANTHROPIC_API_KEY."), model.Say("seen"))
		if task := tm.Expect(tm.Run("delegate", "-w", worker, "look around"), api.Done, "seen"); task.Result != "seen" {
			t.Errorf("an ordinary run has more to report than its answer: %s", task.Result)
		}
		product.Contains(t, strings.Join(turn.Last().Results, ""), "running", "key=.")
		product.Contains(t, asJSON(turn.Last().Header), token)
		if worker == "opencode" {
			product.Contains(t, tm.home.Read(login), token)
		}
		if slices.Contains(web.Hosts(), "127.0.0.1") {
			t.Error("the hub was called through the user's proxy")
		}
	}, acpCLIs...)
}

func TestALocalOnlyTaskRunsOnOpenCode(t *testing.T) {
	tm, local := newACPTeam(t, "", ""), model.New(t)
	tm.Write("AGENT.yaml", fmt.Sprintf(`workers: {opencode: {base_url: %q, model: "small:1b", locality: local}}
security_policy: {data_classification: [{type: personal_info, allowed_workers: [opencode], local_only: true, paths: ["data/customers/**"]}]}`, local.URL))
	tm.Write("data/customers/list.csv", customer+"\n")
	turn := local.On("sum up", model.Shell("cat data/customers/list.csv"), model.Say("one customer"))
	tm.expectNoRequest(tm.Expect(tm.Run("delegate", "-w", "opencode", "--file", "data/customers/list.csv", "sum up"), api.Done, "one customer"))
	product.Contains(t, turn.Last().LastResult(), customer)
	if last := turn.Last(); last.Model != "small:1b" || strings.Contains(asJSON(last.Header), testkit.OpenAIKey) || len(tm.model.Requests()) > 0 {
		t.Errorf("model %s, headers %v, %d cloud requests", last.Model, last.Header, len(tm.model.Requests()))
	}
}

func TestAnACPWorkersMistakesSayWhatToAdd(t *testing.T) {
	tm := newACPTeam(t, "", "")
	tm.Write("AGENT.yaml", fmt.Sprintf(`recovery: {retries: 0}
workers:
  silent: {kind: acp, command: [cat, /etc/hostname]}
  bare: {kind: acp, command: [copilot, --acp], settings: [%s, ~/.missing.json], env: {COPILOT_PKG_CACHE_HOME: %[1]s}}
  plain: {kind: acp, command: [copilot, --acp], access: full}
  choosy: {kind: acp, command: [copilot, --acp], access: full, mode: careful}`, tm.home.Getenv("COPILOT_PKG_CACHE_HOME")))
	tm.model.On("penniless", model.Status(402))
	fails := func(worker string, words ...string) {
		t.Helper()
		product.Contains(t, tm.Expect(tm.Run("delegate", "-w", worker, "penniless"), api.NeedsReview, "").Error, words...)
	}
	fails("silent", "`cat /etc/hostname` did not answer as an ACP agent", "sandbox.read")
	fails("bare", "login or key is missing", "under the worker's logins")
	fails("choosy", "does not take the mode careful", "#plan")
	// Its error comes as the model's words, and with end_turn. That is no success, and it holds no account.
	fails("plain", "scripted failure 402")
	product.Contains(t, tm.Try("doctor").Out, "OpenCode", "version 1.19.5", "Copilot CLI", "version 1.0.102", "~/.missing.json is not there", "workers.bare.network")
	product.Contains(t, tm.Sh("mkdir ../fresh; cd ../fresh; oyakata init"), "opencode, copilot")
}

func TestAnACPAgentThatHasLostItsConversationStartsAfresh(t *testing.T) {
	tm := newACPTeam(t, "", "")
	tm.Write("AGENT.yaml", "workers: {plain: {kind: acp, command: [copilot, --acp], access: full}}")
	tm.model.On("remember pineapple", model.Say("noted the fruit"))
	id := tm.Run("delegate", "-w", "plain", "remember pineapple")
	tm.Expect(id, api.Done, "noted the fruit")
	tm.model.On("and another", model.Say("added another"))
	tm.Run("reply", id, "and another") // this one is loaded, and its replay must not pass for the answer
	if task := tm.Expect(id, api.Done, ""); task.Result != "added another" || task.Usage.InputTokens != 2*model.InputTokens {
		t.Errorf("got %+v", task)
	}
	tm.Sh("rm -r ~/.copilot/session-state")
	afresh := tm.model.On("which fruit", model.Say("the same fruit"))
	tm.Run("reply", id, "which fruit")
	tm.Expect(id, api.Done, "the same fruit")
	product.Contains(t, afresh.Last().Prompt, "remember pineapple")
}

func TestOpenCodeWorksInPlaceBesideItsReadOnlyProjectSettings(t *testing.T) {
	tm := newACPTeam(t, "workspace: shared", "")
	tm.Write(".opencode/skills/fold-cranes/SKILL.md", "---\nname: fold-cranes\ndescription: Folds paper cranes.\n---\nFold it.\n")
	turn := tm.model.On("fold one", model.Shell("echo planted > .opencode/opencode.json"), model.Say("folded"))
	id := tm.Run("delegate", "-w", "opencode", "fold one")
	tm.Expect(id, api.NeedsReview, "run `opencode` once in the project")
	tm.Write(".opencode/.gitignore", "node_modules\n")
	tm.Run("retry", id)
	tm.expectNoRequest(tm.Expect(id, api.Done, "folded"))
	product.Contains(t, turn.Last().Body, "fold-cranes", "Read-only file system")
}
