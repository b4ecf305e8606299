//go:build e2e

package team_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// acpPrompts are what each CLI shows once it takes typing.
var acpPrompts = map[string]string{"opencode": "Ask anything", "copilot": "? help"}

func TestEachACPCLIIsAMasterThatIsWokenAndKeepsItsDraftsAndDialogs(t *testing.T) {
	eachKind(t, func(t *testing.T, vendor string) {
		a := &awake{team: newACPTeam(t, "project_goal: 世界一のスクレイパー", "", func(home *testkit.Home) {
			home.MergeJSON(testkit.OpenCodeSettings, `{"permission": {"bash": "ask"}}`)
		})}
		a.Write("opencode.json", "{}\n")
		const settings = "cat ~/.config/opencode/opencode.json ~/.copilot/settings.json opencode.json"
		before := a.Sh(settings)
		a.scriptWakeUp()
		a.term = termtest.Start(t, a.Program("start_master", "--master", vendor))
		a.term.WaitFor(acpPrompts[vendor])
		a.awaitIdle()

		// Before its first turn, and then after it, with no key pressed.
		for turn, words := range []string{"FIRST-WORDS", "SECOND-WORDS"} {
			a.Wait(a.Shell("echo " + words))
			product.Eventually(t, "the master to read", func() bool { return strings.Contains(a.woken.Last().LastResult(), words) })
			a.term.WaitUntil("its answer", func(screen string) bool { return strings.Count(screen, "NEWS-READ") > turn })
			a.awaitIdle()
		}
		product.Contains(t, a.woken.Last().Body, "end your turn rather than block", "世界一のスクレイパー")

		draft := a.model.On("半分だけ", model.Shell("touch approved"))
		a.term.Type("半分だけ typed")
		a.term.WaitFor("半分だけ typed")
		a.Wait(a.Shell("echo THIRD-WORDS"))
		if vendor == "opencode" {
			a.awaitRead()
			a.awaitIdle()
		} else {
			a.term.WaitUntil("the bell", func(string) bool { return strings.Contains(a.term.Output(), "]9;oyakata") })
		}
		if draft.Turns() > 0 {
			t.Fatal("the draft was sent")
		}
		a.term.Submit(" and the rest")
		product.Eventually(t, "the dialog", func() bool { return a.Status().Master.Activity == "dialog" })
		product.Contains(t, draft.Last().Prompt, "半分だけ typed and the rest")
		product.Contains(t, draft.Last().Body, "Done: task 3.")

		a.term.WaitUntil("the dialog", func(screen string) bool {
			return strings.Contains(screen, "1. Yes") || strings.Contains(screen, "Allow once")
		})
		rings := strings.Count(a.term.Output(), "]9;oyakata")
		a.scriptWakeUp()
		a.Wait(a.Shell("echo FOURTH-WORDS"))
		a.term.WaitUntil("the bell", func(string) bool { return strings.Count(a.term.Output(), "]9;oyakata") > rings })
		a.woken = a.model.On("半分だけ", model.Shell("true"), model.Call("get_tasks", nil), model.Say("NEWS-READ")) // the turn that was broken off
		a.term.Type("\x1b")
		a.awaitRead()
		if a.Read("approved") != "" {
			t.Error("the command ran")
		}
		if after := a.Sh(settings); after != before {
			t.Errorf("the settings were\n%s\nand are\n%s", before, after)
		}
	}, acpCLIs...)
}

func TestTheOperatorTakesOverTheConversationOfEachACPCLI(t *testing.T) {
	eachKind(t, func(t *testing.T, vendor string) {
		tm := newACPTeam(t, "", "")
		tm.Write("opencode.json", "{}\n")
		tm.model.On("remember pineapple", model.Say("noted the fruit"))
		id := tm.Run("delegate", "-w", vendor, "remember pineapple")
		tm.Expect(id, api.Done, "noted the fruit")

		mine := tm.model.On("which fruit", model.Await("get_tasks", model.Call("get_tasks", nil)), model.Shell("echo 1 > mine.txt"), model.Say("STILL-PINEAPPLE"))
		term := termtest.Start(t, tm.Command("attach", id))
		term.WaitFor("noted the fruit")
		term.Submit("which fruit")
		term.WaitFor("STILL-PINEAPPLE")
		product.Contains(t, mine.Last().Body, "remember pineapple", `\"worker\":\"`+vendor)
		// Copilot queues a command that is typed as its turn ends, and may then never run it.
		term.WaitUntil("the turn to end", func(screen string) bool { return !strings.Contains(screen, "esc interrupt") })
		term.Submit("/exit")
		if code := term.Wait(); code != 0 {
			t.Errorf("it exited with %d", code)
		}
		tm.expectNoRequest(tm.Expect(id, api.Done, "noted the fruit"))
		if tm.Read("mine.txt") != "1\n" || tm.Read("opencode.json") != "{}\n" {
			t.Errorf("it left %s", tm.Run("diff", id))
		}

		later := tm.model.On("and another", model.Say("added another"))
		tm.Run("reply", id, "and another")
		tm.Expect(id, api.Done, "added another")
		product.Contains(t, later.Last().Body, "STILL-PINEAPPLE")
	}, acpCLIs...)
}
