package hub_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const (
	approves = "echo 'VERDICT: APPROVE'\n"
	rejects  = "echo 'answer:1: this is not good yet'; echo 'VERDICT: REJECT'\n"
)

func TestADependantIsGivenThePromptTheFilesAndTheDiff(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo the-new-line >> a.js; echo I-have-done-it")
	p.Write("../critic", "oyakata diff 1; oyakata diff 2 2>&1; true")
	first := p.Run("delegate", "-w", "author", "--workspace", "worktree", "the first prompt")
	finished(p, "touch unrelated")
	task := p.Expect(p.Run("delegate", "-w", "critic", "--after", first, "look at it"), api.Done, "+the-new-line")
	product.Contains(t, task.Result, "may not read diffs")
	product.Contains(t, p.Read("../told-3-1"), "the first prompt", "I-have-done-it", "modified a.js (+1 -0)", "+the-new-line")
}

func TestFindingsGoBackToTheAuthorUntilTheReviewerApproves(t *testing.T) {
	p := cleanRepository(t, agents+"limits: {concurrency: 1}\n")
	p.Write("../author", `[ $RUN = 2 ] && echo good > answer || echo bad > answer; echo I-have-answered`)
	p.Write("../critic", "touch scribble; if grep -q good answer; then "+approves+"else "+rejects+"fi")
	p.Serve()
	m := p.MCP(api.Master)
	m.Call("delegate", product.Args{"worker": "author", "prompt": "write the answer", "review": "critic", "fix": 1})
	task := p.Expect("1", api.Done, "I-have-answered")
	if task.Attempts != 2 || task.Review.Verdict != api.VerdictApprove || task.Review.Task != 3 || p.Task("3").ReviewOf != 1 {
		t.Errorf("got %+v with %+v", task, task.Review)
	}
	equal(t, p.Read("answer")+p.Sh("find . -name scribble"), "good\n")
	product.Contains(t, p.Read("../told-2-1"), "write the answer", "I-have-answered", "+bad", "VERDICT")
	product.Contains(t, p.Read("../told-1-2"), "answer:1: this is not good yet")
	product.Contains(t, p.Read("../told-3-1"), "The last review", "+good")
	equal(t, p.Status().Unread, 1) // the master hears of the author alone
	p.Fails(1, "changed nothing", "accept", "3")
}

func TestOnlyAnApprovalLetsWorkLand(t *testing.T) {
	for verdict, critic := range map[string]string{
		api.VerdictReject:     rejects,
		api.VerdictUnreadable: `cat "$HOME/told-2-1"`,
		api.VerdictFailed:     approves + "exit 1",
	} {
		t.Run(verdict, func(t *testing.T) {
			p := cleanRepository(t, agents)
			p.Write("../author", "echo bad > answer")
			p.Write("../critic", critic)
			task := p.Expect(p.Run("delegate", "-w", "author", "--review", "critic", "answer"), api.NeedsReview, "the review by critic")
			if task.Review.Verdict != verdict || task.Reason != api.ReasonValidation || p.Read("answer") != "" {
				t.Fatalf("got %+v with %+v", task, task.Review)
			}
			if verdict == api.VerdictReject {
				equal(t, task.Review.Findings[0], api.Finding{File: "answer", Line: 1, Text: "this is not good yet"})
			}
			equal(t, p.Status().Counts[api.NeedsReview], 1)
			p.Serve()
			m := p.MCP(api.Master)
			m.Fails("only the operator", "accept", product.Args{"task_id": 1})
			m.Call("cancel", product.Args{"task_id": 1})
			m.Fails("only the operator", "accept", product.Args{"task_id": 1})
			product.Contains(t, p.Run("accept", "1"), "Its reviewer had not approved it")
		})
	}
}

func TestAReviewEndsWithItsAuthorAndOutlivesTheHub(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo $RUN > answer-$OYAKATA_TASK_ID")
	p.Write("../critic", `echo > "$HOME/begun-$OYAKATA_TASK_ID"; `+p.Gate("../go")+approves)
	cancelled := p.Run("delegate", "-w", "author", "--review", "critic", "answer")
	p.AwaitFile("../begun-2")
	product.Contains(t, p.Run("tasks", cancelled), "running", "review by critic (task 2)")
	p.Run("cancel", cancelled)
	p.Expect("2", api.Cancelled, "")

	id := p.Run("delegate", "-w", "author", "--review", "critic", "answer")
	p.AwaitFile("../begun-4")
	p.Run("reply", id, "do it differently")
	p.AwaitFile("../begun-5")
	p.Expect("4", api.Cancelled, "")
	p.KillHub()
	p.Write("../go", "")
	equal(t, p.Expect(id, api.Done, "").Review.Task, 5)
	equal(t, p.Read("answer-1")+p.Read("answer-3"), "2\n")
	equal(t, len(product.JSON[[]api.Task](p, "tasks")), 5)
}

func TestAReviewThatCouldNotRunIsRefusedAtOnce(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Fails(2, "for the review: unknown worker", "delegate", "-w", "author", "--review", "critik", "x")
	p.Fails(2, "cannot review code", "delegate", "-w", "author", "--review", "shell", "x")
	p.Fails(2, "needs a private copy", "delegate", "-w", "author", "--review", "critic", "--workspace", "shared", "x")
	equal(t, p.Run("tasks"), "No tasks.")
}

func TestWhoeverWaitsForAnAuthorIsShownItsReviewersQuestion(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo good > answer")
	p.Write("../critic", "oyakata ask 'which standard?'; "+approves)
	id := p.Run("delegate", "-w", "author", "--review", "critic", "--workspace", "worktree", "answer")
	p.Fails(1, "`oyakata reply 2 ANSWER` answers: which standard?", "wait", id)
	p.Run("reply", "2", "any")
	p.Expect(id, api.Done, "")

	p.Sh("echo more > " + p.Run("path", id) + "/unseen")
	product.Contains(t, p.Run("accept", id), "It was edited after its review")
	equal(t, p.Task(id).Review.Outdated, true)
}
