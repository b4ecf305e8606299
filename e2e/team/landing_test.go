//go:build e2e

package team_test

import (
	"strings"
	"sync"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

var hubKills sync.Mutex

// killingTheHub kills the hub while a CLI waits for the model, and then plays a step.
func (tm *team) killingTheHub(step model.Step) model.Step {
	return model.Func(func(*model.Request) model.Step {
		hubKills.Lock()
		defer hubKills.Unlock()
		tm.Run("tasks") // which starts one, if the last kill has left none
		tm.KillHub()
		return step
	})
}

func TestAFeatureOverThreeVendorsLandsOnABranchThoughTheHubIsKilledAtEachStep(t *testing.T) {
	tm := newTeam(t, "check: test\nchecks: {test: 'echo \"looking for bugs\"; ! grep -rn BUG src'}")
	tm.Sh("git init -q -b main; mkdir -p src; seq 9 > src/shared.txt; git add -A; git commit -qm first; sed -i s/1/mine/ src/shared.txt")
	scripts := []*model.Script{
		tm.model.On("write the server", model.Shell("echo server > src/server.txt; git add -A; git commit -qm 'Add the server'"), tm.killingTheHub(model.Say("The server is written."))),
		tm.model.On("write the client", model.Shell("echo BUG > src/client.txt; sed -i s/9/client/ src/shared.txt"), tm.killingTheHub(model.Say("The client is written."))),
		tm.model.On("write the manual", model.Shell("echo nonsense > manual.txt"), tm.killingTheHub(model.Say("The manual is written."))),
		tm.model.On("failed its check", model.Shell("echo client > src/client.txt"), tm.killingTheHub(model.Say("The client is mended."))),
		tm.model.On("as a careful colleague", model.Shell("cat src/client.txt; touch scribble"), tm.killingTheHub(model.Say("VERDICT: APPROVE"))),
	}
	tm.Write("../plan.yaml", `
workspace: worktree
steps:
  server: {worker: claude, prompt: write the server}
  client: {worker: codex, prompt: write the client, fix: 1, review: qwen, title: Add the client}
  manual: {worker: gemini, prompt: write the manual}
`)
	product.Contains(t, tm.Run("run", "../plan.yaml"), "3 of 3 steps done")
	mending, review := scripts[3].Last(), scripts[4].Last()
	product.Contains(t, mending.Prompt, "looking for bugs", "src/client.txt:1:BUG")
	product.Contains(t, strings.Join(mending.UserTexts, "\n"), "write the client") // it is the same conversation
	product.Contains(t, review.Prompt+review.LastResult(), "write the client", "The client is mended.", "+client")
	for i, script := range scripts {
		if script.Turns() != 1 {
			t.Errorf("script %d ran %d times", i, script.Turns())
		}
	}

	tm.Run("reject", "3")
	tm.KillHub()
	tm.Run("accept", "1", "--branch", "feature")
	tm.KillHub()
	tm.Run("accept", "2", "--branch", "feature")
	want := "Add the client\nsrc/client.txt\nsrc/shared.txt\nAdd the server\nsrc/server.txt\n M src/shared.txt"
	if got := tm.Sh("git log --format=%s --name-only main..feature | grep .; git status --short; ! git grep -e mine -e BUG feature -- src"); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := tm.Run("tasks"); strings.Contains(got, "to accept") || tm.Task("2").Attempts != 2 {
		t.Errorf("got\n%s", got)
	}
}

func TestAMasterIsWokenOnceForARaceAndAcceptsTheBest(t *testing.T) {
	tm := newTeam(t, "check: test\nchecks: {test: grep 42 answer}")
	tm.model.On("find the answer", model.Shell(`if [ "$OYAKATA_TASK_ID" = 2 ]; then echo 42; else echo 41; fi > answer`), model.Say("found"))
	tm.model.On("please race", model.Await("delegate", model.Call("delegate", model.Args{"worker": "codex,gemini,qwen", "prompt": "find the answer"})), model.Say("They are racing."))
	woken := tm.model.On("Call get_tasks to read", model.Call("get_tasks", model.Args{}), model.Call("accept", model.Args{"task_id": 2}), model.Say("The best has landed."))
	term := tm.start("claude")
	term.Submit("please race")
	term.WaitFor("The best has landed.")
	product.Contains(t, woken.Last().Results[0], "1 | codex | needs_review | failed", "2 | gemini | done | passed", "3 | qwen | needs_review | failed")
	if woken.Turns() != 1 || tm.Read("answer") != "42\n" || tm.Task("3").Changes.State != "rejected" {
		t.Errorf("woken %d times, with\n%s", woken.Turns(), tm.Run("tasks"))
	}
}

func TestEachWorkerRunsTheModelThatItsTaskChose(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "workers: {"+vendor+": {models: [Quick-1, deep-2]}}")
		turn := tm.model.On("think hard", model.Say("thought"))
		tm.Fails(2, "did you mean deep-2", "delegate", "-w", vendor, "--model", "deep-3", "think hard")
		task := tm.Expect(tm.Run("delegate", "-w", vendor, "--model", "Quick-1", "think hard"), api.Done, "thought")
		if got := turn.Last(); got.Model != "Quick-1" || task.Model != "Quick-1" || strings.Contains(got.Prompt, "read_board") {
			t.Errorf("the model is %q, and its prompt:\n%s", got.Model, got.Prompt)
		}
		tm.Run("post", "the port is 8123")
		tm.Expect(tm.Run("delegate", "-w", vendor, "think hard"), api.Done, "thought")
		if got := turn.Last(); got.Model == "Quick-1" || !strings.Contains(got.Prompt, "read_board before you start") {
			t.Errorf("the model is %q, and its prompt:\n%s", got.Model, got.Prompt)
		}
	})
}
