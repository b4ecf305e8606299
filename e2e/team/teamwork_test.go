//go:build e2e

package team_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestAWorkerAsksAndTheMasterAnswers(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "")
		worker := tm.model.On("pick a database", model.Call("ask_master", model.Args{"text": "どのDB？"}),
			model.Func(func(r *model.Request) model.Step {
				if strings.Contains(r.LastResult(), "SQLiteで") {
					return model.Say("used SQLite")
				}
				return model.Say("no answer")
			}))
		master := tm.model.On("please delegate",
			model.Await("delegate", model.Call("delegate", model.Args{"worker": vendor, "access": "read", "prompt": "pick a database"})),
			model.Call("wait", model.Args{}),
			model.Call("reply", model.Args{"task_id": 1, "text": "SQLiteで"}),
			model.Call("wait", model.Args{}),
			model.Say("All reported."))
		term := tm.start(vendor)
		term.Submit("please delegate")
		term.WaitFor("All reported.")
		product.Contains(t, master.Last().Results[1], "waiting", "どのDB？")
		product.Contains(t, master.Last().Results[3], "used SQLite")
		product.Contains(t, worker.Last().Prompt, "call ask_master rather than guess")
	})
}

func TestTwoWorkersExchangeANote(t *testing.T) {
	tm := newTeam(t, "")
	once := func(words string, step model.Step) model.Step {
		return model.Func(func(r *model.Request) model.Step {
			for r.Context().Err() == nil && !strings.Contains(tm.Try("board").Out, words) {
			}
			return step
		})
	}
	first := tm.model.On("design the API", model.Call("post", model.Args{"text": "the port is 8123"}), once("using 8123", model.Call("read_board", model.Args{})))
	second := tm.model.On("write the client", once("the port is", model.Call("read_board", model.Args{})), model.Call("post", model.Args{"text": "using 8123", "to": "1"}))
	tm.Run("delegate", "-w", "gemini", "design the API")
	tm.Run("delegate", "-w", "claude", "write the client")
	tm.Run("wait")
	product.Contains(t, second.Last().Results[0], "the port is 8123")
	product.Contains(t, first.Last().Results[1], "using 8123")
}

func TestAFollowUpCarriesTheConversationAndTheWorktree(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "")
		tm.Sh("git init -q; git add .; git commit -qm first")

		tm.model.On("remember pineapple", model.Write(tm.path("one.txt"), "1\n"), model.Say("noted the fruit"))
		next := tm.model.On("and another", model.Write(tm.path("two.txt"), "2\n"), model.Say("added another"))
		id := tm.Run("delegate", "-w", vendor, "--workspace", "worktree", "remember pineapple")
		first := tm.Expect(id, api.Done, "noted the fruit")
		tm.Run("accept", id)
		tm.Run("reply", id, "and another")
		second := tm.Expect(id, api.Done, "added another")
		product.Contains(t, next.Last().Body, "remember pineapple", "noted the fruit")
		tm.Run("accept", id)
		if tm.Read("one.txt")+tm.Read("two.txt") != "1\n2\n" || second.Usage.Tokens() != 2*first.Usage.Tokens() {
			t.Errorf("files %s; usage %+v, then %+v", tm.Sh("ls"), first.Usage, second.Usage)
		}
	})
}

func TestACorrectionInterruptsAndResumesARunningAgent(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "")
		turn := tm.model.On("paint it red", model.Func(func(r *model.Request) model.Step {
			if strings.Contains(r.Body, "no, blue") {
				return model.Say("painted blue")
			}
			<-r.Context().Done()
			return model.Say("painted red")
		}))
		corrected := tm.model.On("no, blue", model.Say("painted blue"))
		id := tm.Run("delegate", "-w", vendor, "paint it red")
		product.Eventually(t, "the model to be asked", func() bool { return turn.Turns() > 0 })
		tm.Run("reply", id, "no, blue")
		tm.Expect(id, api.Done, "painted blue")
		product.Contains(t, corrected.Last().Body, "paint it red")
	})
}

func TestAnAgentIsFollowedUpOnAnInstructionThatItNeverRead(t *testing.T) {
	tm := newTeam(t, "")
	tm.model.On("write the parser", model.Func(func(*model.Request) model.Step {
		tm.Try("post", "--to", "1", "--kind", "instruction", "also handle CRLF")
		return model.Say("wrote it")
	}))
	followUp := tm.model.On("also handle CRLF", model.Say("handled CRLF too"))
	tm.Expect(tm.Run("delegate", "-w", "codex", "write the parser"), api.Done, "handled CRLF too")
	product.Contains(t, followUp.Last().Body, "wrote it")
}
