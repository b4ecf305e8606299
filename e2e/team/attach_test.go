//go:build e2e

package team_test

import (
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// attach opens a task in a terminal, and returns once its CLI takes typing.
func (tm *team) attach(id, vendor string) *termtest.Terminal {
	term := termtest.Start(tm.T, tm.Command("attach", id))
	term.WaitFor(prompts[vendor])
	return term
}

var quitCommands = map[string]string{"gemini": "/quit", "claude": "/exit", "codex": "/quit", "qwen": "/quit"}

func TestTheOperatorTakesAConversationOverAndHandsItBack(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "check: test\nchecks: {test: grep -q . first}")
		tm.home.Write("private.txt", canary)
		tm.model.On("write the first", model.Shell("echo 1 > first"), model.Say("The first is written."))
		mine := tm.model.On("add the second", model.Shell("cat first ~/private.txt > second"), model.Say("The second is added."))
		later := tm.model.On("add the third", model.Shell("cp second third"), model.Say("The third is added."))
		id := tm.Run("delegate", "-w", vendor, "--workspace", "worktree", "write the first")
		tm.Expect(id, api.Done, "The first is written.")

		term := tm.attach(id, vendor)
		term.WaitFor("The first is written.")
		tm.Fails(1, "has taken task 1 over", "reply", id, "mine")
		tm.KillHub()
		term.Submit("add the second")
		term.WaitFor("The second is added.")
		product.Contains(t, mine.Last().Body, "write the first")
		term.Submit(quitCommands[vendor])
		if code := term.Wait(); code != 0 {
			t.Errorf("it exited with %d", code)
		}
		if task := tm.Expect(id, api.Done, "The first is written."); task.CheckResult != api.CheckPassed || task.Attached || tm.Read("second") != "" {
			t.Errorf("got %+v", task)
		}

		tm.Run("reply", id, "add the third")
		tm.Expect(id, api.Done, "The third is added.")
		product.Contains(t, later.Last().Body, "write the first", "add the second")
		tm.Run("accept", id)
		if got := tm.Read("third"); got != "1\n" {
			t.Errorf("got %q", got)
		}
		if audit := tm.Run("audit"); !strings.Contains(audit, "attach") || strings.Contains(audit, "unanswered") {
			t.Errorf("it is not audited, or its interface has asked for a host of its own:\n%s", audit)
		}
	})
}

func TestAClosedTerminalLosesNothingOfAnInterruptedTask(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "limits: {concurrency: 1}")
		// An interrupted turn runs on into the next, so the model goes by all that the conversation has.
		next := model.Func(func(r *model.Request) model.Step {
			switch has := func(words string) bool { return strings.Contains(r.Body, words) }; {
			case has("carry on now"):
				return model.Say("It is finished.")
			case has("echo mine"):
				return model.Say("The note is added.")
			case has("add a note"):
				return model.Shell("echo mine > note")
			case has("echo half"):
				return model.Hang()
			}
			return model.Shell("echo half > parser")
		})
		begun := tm.model.On("", next, next, next, next)
		id := tm.Run("delegate", "-w", vendor, "write the parser")
		product.Eventually(t, "the request that hangs", func() bool { return len(begun.Requests()) >= 2 && tm.Task(id).Step != "" })
		tm.Shell("sleep 100") // which would take the only slot

		term := tm.attach(id, vendor)
		term.WaitFor("write the parser") // Gemini takes typing before it has loaded the conversation, and then loses that
		term.Submit("add a note")
		term.WaitFor("The note is added.")
		term.Hangup()
		tm.Expect(id, api.NeedsReview, "its terminal was closed")
		product.Contains(t, tm.Run("diff", id), "+half", "+mine")

		tm.Run("cancel", "2")
		tm.Run("reply", id, "carry on now")
		tm.Expect(id, api.Done, "It is finished.")
		product.Contains(t, begun.Last().Body, "write the parser", "add a note")
		product.Contains(t, tm.Read("parser")+tm.Read("note"), "half\nmine\n")
	})
}

func TestALookAtARunningTaskLandsNoHalfOfIt(t *testing.T) {
	tm := newTeam(t, "check: test\nchecks: {test: 'true'}")
	begun := tm.model.On("write the parser", model.Shell("echo half > parser"), model.Hang())
	id := tm.Run("delegate", "-w", "claude", "write the parser")
	product.Eventually(t, "the request that hangs", func() bool { return len(begun.Requests()) >= 2 && tm.Task(id).Step != "" })
	tm.Fails(2, "needs a terminal", "attach", id)

	term := tm.attach(id, "claude")
	tm.With("OYAKATA_TOKEN="+tm.Run("token", "--role", "master")).Fails(1, "has taken task 1 over", "cancel", id)
	term.Resize(90, 30)
	term.WaitUntil("a narrower rule", func(screen string) bool {
		return strings.Contains(screen, strings.Repeat("─", 90)) && !strings.Contains(screen, strings.Repeat("─", 91))
	})
	term.Type("\x1a") // Ctrl+Z, after which nobody could bring it back
	product.Eventually(t, "it to come back", func() bool {
		_, after, _ := strings.Cut(term.Output(), "suspended")
		return strings.Contains(after, "❯")
	})
	term.Submit("/exit")
	term.WaitFor("the operator took it over before")
	if task := tm.Task(id); term.Wait() != 1 || task.State != api.NeedsReview || task.CheckResult != api.CheckPassed || tm.Read("parser") != "" {
		t.Errorf("got %+v", task)
	}
	tm.Run("accept", id)
	product.Contains(t, tm.Read("parser"), "half")
}

func TestATaskAtFullAccessIsTakenOverAndCancelled(t *testing.T) {
	tm := newTeam(t, "")
	tm.model.On("say hello", model.Say("Hello there."))
	id := tm.Run("delegate", "-w", "codex", "--access", "full", "say hello")
	tm.Expect(id, api.Done, "Hello there.")
	term := tm.attach(id, "codex")
	term.WaitFor("Hello there.")
	tm.Run("cancel", id)
	term.WaitFor("task 1 is done") // as it was

	script := tm.Shell("true")
	tm.Expect(script, api.Done, "")
	termtest.Start(t, tm.Command("attach", script)).WaitFor("has no terminal interface")
}

// look attaches to a task of Codex's, and quits at once.
func (tm *team) look(id string) {
	term := tm.attach(id, "codex")
	term.Submit("/quit")
	term.Wait()
}

func TestALookLeavesATaskAsItWas(t *testing.T) {
	tm := newTeam(t, "check: test\nchecks: {test: 'true'}")
	tm.model.On("write your file", model.Shell("echo x > file-$OYAKATA_TASK_ID"), model.Say("It is written."))
	review := tm.model.On("as a careful colleague", model.Say("VERDICT: APPROVE"))
	asItWas := func(id string) {
		t.Helper()
		before := tm.Wait(id)
		tm.look(id)
		after := tm.Task(id)
		after.Attempts, after.Ref = before.Attempts, before.Ref
		if asJSON(after) != asJSON(before) {
			t.Errorf("it was\n%s\nand is\n%s", asJSON(before), asJSON(after))
		}
	}
	asItWas(tm.Run("delegate", "-w", "codex", "--review", "codex", "write your file")) // which has landed
	waits := tm.Run("delegate", "-w", "codex", "--workspace", "worktree", "write your file")
	after := tm.Shell("touch after", "--after", waits)
	tm.Expect(after, api.Done, "")
	asItWas(waits)
	tm.Run("accept", after)

	rejected := tm.Run("delegate", "-w", "codex", "--workspace", "worktree", "write your file")
	tm.Wait(rejected)
	tm.Run("reject", rejected)
	asItWas(rejected)
	if review.Turns() != 1 {
		t.Errorf("it was reviewed %d times", review.Turns())
	}

	tm.model.On("meet the limit", model.UsageLimit(time.Now().Add(3*time.Hour)))
	held := tm.Run("delegate", "-w", "codex", "meet the limit")
	tm.awaitHeld(held)
	tm.look(held)
	tm.awaitHeld(held)
}

func TestWhatTheOperatorChangesIsReviewedBesideTheWorkersResult(t *testing.T) {
	tm := newTeam(t, "")
	tm.model.On("write the first", model.Shell("echo 1 > first"), model.Say("The first is written."))
	tm.model.On("add the second", model.Shell("echo 2 > second"), model.Say("The second is added."))
	review := tm.model.On("as a careful colleague", model.Say("VERDICT: APPROVE"))
	id := tm.Run("delegate", "-w", "codex", "--review", "codex", "write the first")
	tm.Expect(id, api.Done, "")
	term := tm.attach(id, "codex")
	term.Submit("add the second")
	term.WaitFor("The second is added.")
	term.Submit("/quit")
	term.Wait()
	tm.Expect(id, api.Done, "The first is written.")
	product.Contains(t, review.Last().Prompt+tm.Read("second"), "The first is written.", "+2", "2\n")
}

func TestALookAtACandidateKeepsItsRaceOpenAndLosesNoNews(t *testing.T) {
	tm := newTeam(t, "workers: {slow: {command: [sh, -c, 'until [ -e ~/go-on ]; do sleep 0.05; done; touch other']}}")
	tm.model.On("write your file", model.Shell("touch mine"), model.Say("It is written."))
	tm.Serve()
	master := tm.MCP(api.Master)
	master.Call("delegate", product.Args{"worker": "claude,slow", "prompt": "write your file"})
	tm.Expect("1", api.Done, "")
	term := tm.attach("1", "claude")
	tm.home.Write("go-on", "")
	tm.Expect("2", api.Done, "")
	master.Fails("taken task 1 over", "accept", product.Args{"task_id": 2})
	term.WaitFor("It is written.")
	quit(t, term)
	if unread := tm.Status().Unread; unread != 2 {
		t.Errorf("the master has %d notices", unread)
	}
}
