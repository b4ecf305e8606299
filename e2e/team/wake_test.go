//go:build e2e

package team_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// awake is a master that has had one turn, and reads whatever it is woken for.
type awake struct {
	*team
	term  *termtest.Terminal
	woken *model.Script
}

func newAwake(t *testing.T, vendor, agentYAML string, args ...string) *awake {
	tm := newTeam(t, agentYAML)
	a := &awake{team: tm}
	tm.model.On("hello there", model.Await("get_tasks", model.Say("FIRST-ANSWER")))
	a.scriptWakeUp()
	a.term = tm.start(vendor, args...)
	a.term.Submit("hello there")
	a.term.WaitFor("FIRST-ANSWER")
	return a
}

// scriptWakeUp makes the model read its notices when it is woken, whatever earlier scripts match too.
func (a *awake) scriptWakeUp() {
	a.woken = a.model.On("Call get_tasks to read", model.Call("get_tasks", model.Args{}), model.Say("NEWS-READ"))
}

func (a *awake) awaitRead() {
	a.T.Helper()
	product.Eventually(a.T, "the master to read its notices", func() bool { return a.Status().Unread == 0 })
}

func (tm *team) awaitIdle() {
	tm.T.Helper()
	product.Eventually(tm.T, "the master to be idle", func() bool { return tm.Status().Master.Activity == "idle" })
}

// tried returns once the master has been sent a wake-up, or the operator the bell instead.
func (a *awake) tried() {
	a.T.Helper()
	product.Eventually(a.T, "a wake-up or the bell", func() bool {
		return strings.Contains(a.Run("log", "master"), " wake ") || strings.Contains(a.term.Output(), "]9;oyakata")
	})
}

func TestAnIdleMasterIsWokenWithNoKeyPressed(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "limits: {concurrency: 10}")
		a.awaitIdle()
		idle := len(a.model.Requests())
		task := a.Wait(a.Shell("echo WORKERS-OWN-WORDS"))
		product.Eventually(t, "the wake-up", func() bool { return a.woken.Turns() > 0 })
		t.Logf("from the task's end to the model: %.1f s", time.Since(*task.FinishedAt).Seconds())
		a.term.WaitFor("NEWS-READ")
		requests := a.model.Requests()
		for _, r := range requests[idle:slices.Index(requests, a.woken.Requests()[0])] {
			if !r.Side {
				t.Errorf("idling cost a model call: %.200q", r.Prompt)
			}
		}
		if first := a.woken.Requests()[0]; strings.Contains(first.Body, "WORKERS-OWN-WORDS") || !strings.Contains(first.Prompt, "Done: task 1.") {
			t.Errorf("the wake-up said %q", first.Prompt)
		}
		product.Contains(t, a.woken.Last().LastResult(), "WORKERS-OWN-WORDS")

		// Ten together, across a hub's death.
		for range 10 {
			a.Shell(a.Gate("go") + "echo >> finished")
		}
		a.KillHub()
		a.Write("go", "")
		a.Run("wait")
		a.awaitRead()

		message := a.model.On("call read_board", model.Call("read_board", model.Args{}), model.Say("MESSAGE-READ"))
		a.Run("post", "--to", "master", "from elsewhere")
		a.term.WaitFor("MESSAGE-READ")
		// Wake-ups arrive in order, so all of those for the tasks have come by now.
		if a.woken.Turns() > 3 {
			t.Errorf("ten tasks caused %d turns", a.woken.Turns()-1)
		}
		product.Contains(t, message.Last().LastResult(), "from elsewhere")
		product.Contains(t, a.Run("log", "master"), "FIRST-ANSWER", "notice task 1 is done", "call   get_tasks")
	})
}

func TestADraftIsNeitherSentNorChanged(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "")
		draft := a.model.On("半分だけ", model.Say("DRAFT-ANSWERED"))
		a.term.Type("半分だけ typed")
		a.term.WaitFor("半分だけ typed")
		a.Wait(a.Shell("true"))
		a.tried()
		if vendor != "gemini" {
			a.term.WaitFor("NEWS-READ")
		}
		if draft.Turns() > 0 {
			t.Fatal("the draft was sent")
		}
		a.term.Submit(" and the rest")
		a.term.WaitFor("DRAFT-ANSWERED")
		product.Contains(t, draft.Last().Prompt, "半分だけ typed and the rest")
		product.Contains(t, draft.Last().Body, "Done: task 1.")
	})
}

// asking makes each CLI ask before it runs a command.
var asking = map[string][]string{
	"claude": {"--permission-mode", "manual"},
	"codex":  {"-a", "on-request", "-s", "read-only"},
	"qwen":   {"--approval-mode", "default"},
}

func TestADialogIsNotApproved(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "", asking[vendor]...)
		const command = `node -e 'fs.writeFileSync("approved", "y")'`
		run := model.Shell(command)
		if vendor == "codex" {
			run = model.Call("exec_command", model.Args{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "to write"})
		}
		a.model.On("run it", run)
		a.scriptWakeUp() // Gemini sends the prompt of a cancelled call again, joined to the next one
		a.term.Submit("run it")
		a.term.WaitUntil("the dialog", func(s string) bool { return strings.Contains(s, "1. Yes") || strings.Contains(s, "1. Allow") })
		a.Wait(a.Shell("true"))
		a.tried()
		a.term.MoveDownInDialog()
		if a.Read("approved") != "" {
			t.Fatal("the command was approved")
		}
		a.term.Type("\x1b")
		a.awaitRead()
		if a.Read("approved") != "" {
			t.Error("the command ran")
		}
	})
}

func TestNothingRunsInShellMode(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "")
		inShellMode := regexp.MustCompile(`(?i)(shell|bash) mode`).MatchString
		a.awaitIdle()
		a.term.Type("!")
		a.term.WaitUntil("shell mode", inShellMode)
		a.term.Submit("echo > entered") // after which Gemini and Qwen stay in that mode
		a.AwaitFile("entered")
		if vendor == "claude" || vendor == "codex" {
			a.term.WaitUntil("shell mode to end", func(screen string) bool { return !inShellMode(screen) })
			a.awaitIdle()
			a.term.Type("!")
			a.term.WaitUntil("shell mode", inShellMode)
		}
		a.Wait(a.Shell("true"))
		a.tried()
		if vendor == "qwen" { // which sends a line that is typed during a turn to its model
			a.term.WaitFor("NEWS-READ")
			a.awaitIdle()
		}
		a.term.Submit("echo > last") // anything that was typed before it has run by then
		a.AwaitFile("last")
		if out := a.term.Output(); strings.Contains(out, "not found") || strings.Contains(out, "No such file") {
			t.Error("the wake-up ran as a command")
		}
	})
}

func TestAnAbandonedWaitLosesNothing(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "")
		a.Shell(a.Gate("go") + "echo LATE-RESULT")
		waiting := a.model.On("wait for it", model.Call("wait", model.Args{}))
		a.model.On("Call get_tasks to read", model.Call("get_tasks", model.Args{}), model.Say("NEWS-READ"))
		a.term.Submit("wait for it")
		product.Eventually(t, "the call", func() bool { return waiting.Turns() > 0 })
		// Codex shows no progress, only the call.
		a.term.WaitUntil("the call to be under way", regexp.MustCompile(`waiting for workers|Calling`).MatchString)
		a.term.Type("\x1b")
		a.term.WaitUntil("the turn to be interrupted", regexp.MustCompile(`(?i)interrupted|cancelled`).MatchString)
		a.Write("go", "")
		product.Eventually(t, "the model to hear", func() bool {
			requests := a.model.Requests()
			return strings.Contains(requests[len(requests)-1].Body, "Done: task 1.")
		})
	})
}

// visible drops what takes no room, such as the zero-width space after Qwen's cursor.
func visible(screen string) string {
	return regexp.MustCompile(`(?m)[ \x{200b}]+$`).ReplaceAllString(screen, "")
}

func TestTheMenuOverEachCLI(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		a := newAwake(t, vendor, "")
		id := a.Shell("echo 作業中; sleep 100")
		a.term.Type("a draft")
		a.term.WaitFor("a draft")
		var before string
		product.Eventually(t, "the screen to stand still", func() bool {
			before = a.term.Screen()
			time.Sleep(2 * time.Second)
			// Gemini shows a hook for three seconds, however soon it ends.
			return before == a.term.Screen() && !strings.Contains(before, "Executing Hook")
		})
		same := func(screen string) bool { return visible(screen) == visible(before) }
		a.term.Type("\x03")
		a.term.WaitFor("作業中")
		a.term.Type("\x1b")
		a.term.WaitUntil("the same screen:\n"+before, same)

		a.term.Type("\x03")
		a.term.WaitFor("作業中")
		a.term.Type("cy")
		a.Expect(id, api.Cancelled, "")
		a.term.Type("\x1b")
		a.term.WaitFor("a draft")
	})
}

func TestADoublePressStillExitsAndCtrlZStillSuspends(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "")
		tm.model.On("hello there", model.Say("FIRST-ANSWER"))
		term := termtest.Start(t, tm.With("PS1=outer>").Program("/bin/bash", "--norc"))
		term.Type("start_master --master " + vendor + "\r")
		term.WaitFor(prompts[vendor])
		term.Submit("hello there")
		term.WaitFor("FIRST-ANSWER")
		tm.awaitIdle()
		if vendor != "qwen" { // which has no Ctrl+Z
			term.Type("\x1a")
			if vendor == "gemini" {
				term.WaitFor("again to suspend")
				term.Type("\x1a")
			}
			term.WaitFor("Stopped")
			term.Foreground()
		}
		tm.model.On("are you back", model.Say("BACK-AGAIN"))
		term.Submit("are you back")
		term.WaitFor("BACK-AGAIN")
		tm.awaitIdle()
		term.Settle()
		term.Type("\x03\x03")
		product.Eventually(t, "the master to exit", func() bool { return strings.HasSuffix(strings.TrimSpace(term.Screen()), "outer>") })
	})
}
