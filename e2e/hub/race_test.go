package hub_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestARaceWakesTheMasterOnceAndAcceptingOneRejectsTheRest(t *testing.T) {
	p := cleanRepository(t, withCheck)
	p.Write("../author", "echo good > answer")
	p.Write("../rival", "echo bad > answer")
	p.Write("../third", p.Gate("../go")+"echo good > answer; seq 3 > extra")
	p.Serve()
	m := p.MCP(api.Master)
	equal(t, m.Call("delegate", product.Args{"worker": "author, rival,third", "prompt": "answer", "check": "good"}).Race.ID, 1)
	p.Expect("1", api.Done, "")
	equal(t, p.Expect("2", api.NeedsReview, "").Escalated, false)
	equal(t, p.Status().Unread, 0)
	equal(t, m.Call("wait", product.Args{"ids": []int{1, 2, 3}, "timeout_sec": 0}).TimedOut, true)
	p.Write("../go", "")
	p.Expect("3", api.Done, "")
	equal(t, p.Read("answer"), "")

	news := m.Call("get_tasks", nil).Text
	product.Contains(t, news, "TASK | WORKER | STATE | CHECK | REVIEW | DIFF | TIME | COST", "1 | author | done | passed | - | 1 file +1 -0",
		"2 | rival | needs_review | failed", "3 | third | done | passed | - | 2 files +4 -0", `"unread":0`)
	equal(t, strings.Count(news, "TASK |"), 1)

	product.Contains(t, p.Run("accept", "3"), "Rejected, as the rest of its race: task 1, task 2")
	for _, loser := range []string{"1", "2"} {
		equal(t, p.Expect(loser, api.Cancelled, "task 3 was accepted instead").Changes.State, "rejected")
	}
	p.Fails(1, "raced with task 3, which has been accepted", "accept", "1")
	p.Run("undo", "3")
	p.Run("accept", "1")
	equal(t, p.Read("answer")+p.Read("extra"), "good\n")
}

func TestAcceptingACandidateStopsThoseThatStillRun(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo good > answer")
	p.Write("../rival", `echo late > answer; echo > "$HOME/begun"; sleep 100`)
	equal(t, p.Run("delegate", "-w", "author,rival", "--key", "k", "answer"), "1\n2")
	equal(t, p.Run("delegate", "-w", "author,rival", "--key", "k", "answer"), "1\n2")
	p.AwaitFile("../begun")
	p.Expect("1", api.Done, "")
	p.Run("accept", "1")
	equal(t, p.Expect("2", api.Cancelled, "").Changes.State, "rejected")
}

func TestTheFirstToPassEndsARaceAndThePlanGoesOnFromIt(t *testing.T) {
	p := cleanRepository(t, withCheck+"check: good\n")
	p.Write("../rival", "sleep 100")
	p.Write("plan.yaml", "steps:\n  solve: {worker: [author, rival, third], first: true, prompt: answer}\n  copy: {worker: shell, after: solve, prompt: cp answer copy}\n")
	p.Write("../author", "exit 1")
	p.Write("../third", `until oyakata tasks 1 | grep -q needs_review; do sleep 0.05; done; echo good > answer`)
	product.Contains(t, p.Run("run", "plan.yaml"), "2 of 2 steps done", "solve was a race")
	p.Expect("2", api.Cancelled, "")
	product.Contains(t, p.Run("accept", "4"), "with those of task 3")
	equal(t, p.Read("copy"), "good\n")
}

func TestACandidateThatDoesNothingIsNotTheFirstToPass(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "true")
	p.Write("../rival", `until oyakata tasks 1 | grep -q done; do sleep 0.05; done; echo good > answer`)
	product.Contains(t, p.Run("delegate", "-w", "author,rival", "--first", "--wait", "answer"), "no changes", "1 file +1 -0")
}

func TestAStepAfterARaceWaitsForItsWinner(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo one > answer")
	p.Write("../rival", "echo two > answer")
	p.Write("plan.yaml", "steps:\n  solve: {worker: 'author,rival', prompt: answer}\n  show: {worker: shell, after: solve, prompt: cat answer}\n")
	product.Contains(t, p.Try("run", "plan.yaml").Err, "accept one task of its race")
	p.Run("accept", "2")
	p.Expect("3", api.Done, "two")
}

func TestARaceThatNobodyPassesGoesToTheOperator(t *testing.T) {
	p := cleanRepository(t, withCheck)
	p.Write("../author", "echo bad > answer")
	equal(t, p.Try("delegate", "-w", "author,author", "--check", "good", "--wait", "answer").Code, 1)
	equal(t, p.Task("1").Escalated && p.Task("2").Escalated, true)

	p.Fails(2, "would run the prompt as a script", "delegate", "-w", "author,shell", "x")
	p.Fails(2, "need private copies", "delegate", "-w", "author,rival", "--workspace", "shared", "x")
	p.Fails(2, "first is for a race", "delegate", "-w", "author", "--first", "x")
	p.Fails(2, "unknown worker", "delegate", "-w", "author,nobody", "x")
	equal(t, len(product.JSON[[]api.Task](p, "tasks")), 2)
}

func TestAWinnerThatIsNotInTheFilesCanBeReplaced(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "true")
	p.Write("../rival", "echo rival > answer")
	p.Write("../third", "echo third > answer")
	p.Run("delegate", "-w", "author,rival,third", "--wait", "answer")
	p.Fails(2, "name only one", "accept", "2", "3")
	p.Run("accept", "1") // which has changed nothing
	p.Run("accept", "2", "--branch", "b")
	p.Fails(1, "reject that first", "accept", "3")
	p.Fails(1, "`oyakata reject 2`", "undo", "2")
	product.Contains(t, p.Run("reject", "2"), "stays in git")
	p.Run("accept", "3")
	equal(t, p.Read("answer"), "third\n")

	p.Run("reply", "2", "again")
	p.Expect("2", api.Done, "")
	lacks(t, p.Run("tasks"), "is to be accepted")
}

func TestAStepAfterARaceForTheFirstDoesNotWaitForAnIdleCandidate(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("plan.yaml", "steps:\n  solve: {worker: [author, rival], first: true, prompt: answer}\n  copy: {worker: shell, after: solve, prompt: cp answer copy}\n")
	p.Write("../author", "true")
	p.Write("../rival", `until oyakata tasks 1 | grep -q done; do sleep 0.05; done; echo good > answer`)
	product.Contains(t, p.Run("run", "plan.yaml"), "2 of 2 steps done")
}

func TestTheMasterIsShownARaceUntilItIsDecided(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo author > answer")
	p.Write("../rival", "echo rival > answer")
	p.Run("delegate", "-w", "author,rival", "--wait", "answer")
	p.Serve()
	m := p.MCP(api.Master)
	m.Call("get_tasks", nil)
	product.Contains(t, m.Call("get_tasks", nil).Text, "2 | rival | done")
	lacks(t, m.Call("accept", product.Args{"task_id": 1}).Text+m.Call("get_tasks", nil).Text, "TASK |")
}
