package hub_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestDependantsWaitSayWhyAndAreCancelledInTurn(t *testing.T) {
	t.Parallel()
	p := product.New(t, "checks: {exists: 'ls -d proof'}")
	first := p.Shell("echo 最初の結果", "--check", "EXISTS")
	second := p.Shell(`cat "$OYAKATA_BRIEF_FILE"`, "--after", first)
	third := p.Shell("true", "--after", second)
	task := p.Expect(first, api.NeedsReview, "check exists failed (exit status 2)")
	product.Contains(t, task.Error+p.Run("log", first), "proof", "── check exists ──")
	if task.Reason != api.ReasonValidation || !task.Escalated || task.Result != "最初の結果" {
		t.Errorf("got %+v", task)
	}
	p.Expect(second, api.Queued, "waiting for task 1 (needs_review)")
	p.Expect(third, api.Queued, "waiting for task 2 (queued)")
	as(p, api.Master).Fails(4, "only the operator", "accept", first)

	p.Run("reply", first, "touch proof; echo mended")
	p.Expect(third, api.Done, "")
	p.Expect(second, api.Done, "## Task 1: echo 最初の結果\n\nmended")

	root := p.Shell("sleep 60")
	left, right := p.Shell("true", "--after", root), p.Shell("true", "--after", root)
	last := p.Shell("true", "--after", left+","+right)
	p.Run("cancel", root)
	p.Expect(last, api.Cancelled, "which was cancelled")
	p.Fails(1, "would never start", "delegate", "-w", "shell", "--after", root, "true")
	p.Fails(2, "no task 99", "delegate", "-w", "shell", "--after", "99", "true")
	p.Fails(2, "did you mean exists", "delegate", "-w", "shell", "--check", "exist", "true")
}

func TestACheckIsSupervisedLikeAWorker(t *testing.T) {
	t.Parallel()
	p := product.New(t, "checks: {slow: 'echo $$ >> checked; until [ -e go ]; do sleep 0.02; done'}")
	id := p.Shell("echo >> ran", "--check", "slow")
	pid := p.AwaitFile("checked")
	p.Run("cancel", id)
	if product.Finish(p.Program("/bin/sh", "-c", "kill -0 "+pid)).Code == 0 {
		t.Error("the check outlived the cancel")
	}
	p.Sh("rm checked ran")
	p.Run("retry", id)
	p.AwaitFile("checked")
	p.KillHub()
	p.Write("go", "")
	p.Expect(id, api.Done, "")
	if p.Read("ran") != "\n" || strings.Count(p.Read("checked"), "\n") != 1 {
		t.Errorf("runs %q, checks %q", p.Read("ran"), p.Read("checked"))
	}
}

func TestATicketIsTheMastersOwnStep(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster+"limits: {concurrency: 1}")
	p.Serve()
	m := p.MCP(api.Master)
	first := m.Call("delegate", product.Args{"worker": "shell", "prompt": p.Gate("go")})
	ticket := m.Call("delegate", product.Args{"worker": "master", "prompt": "review it", "depends_on": []int64{first.ID}})
	last := fmt.Sprint(m.Call("delegate", product.Args{"worker": "shell", "prompt": "echo shipped", "depends_on": []any{fmt.Sprint(ticket.ID)}}).ID)
	m.Fails("still waits", "accept", product.Args{"task_id": ticket.ID})
	p.Write("go", "")
	p.Expect(last, api.Queued, "task 2 (running)")
	p.Expect(p.Shell("echo a slot is free"), api.Done, "free")
	if got := m.Call("accept", product.Args{"task_id": ticket.ID}); got.State != api.Done || got.AcceptedBy != "master" {
		t.Errorf("got %s", got.Text)
	}
	p.Expect(last, api.Done, "shipped")
}

func TestTheExamplePlanRunsWithNothingInstalled(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	example, err := os.ReadFile("../../docs/example-plan.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p.Write("plan.yaml", string(example))
	product.Contains(t, p.Run("run", "plan.yaml"), "[4/4] report (task 4): done · This project has 2 files, most often .yaml.", "4 of 4 steps done.")
}

func TestAPlanIsSubmittedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	const first = "steps:\n  - {name: a, worker: shell, prompt: touch ran}\n"
	for steps, words := range map[string]string{
		"  - {name: b, worker: shel, prompt: x}":                                                               "plan.yaml:3: step b: unknown worker",
		"  - {name: b, worker: shell, prompt: x, depends_on: [aa]}":                                            "plan.yaml:3: ",
		"  - {name: b, worker: shell, prompt: x, after: c}\n  - {name: c, worker: shell, prompt: x, after: b}": "plan.yaml:4: ",
	} {
		p.Write("plan.yaml", first+steps)
		p.Fails(2, words, "run", "plan.yaml")
	}
	if tasks := product.JSON[[]api.Task](p, "tasks"); len(tasks) > 0 {
		t.Fatalf("tasks were made: %+v", tasks)
	}
	p.Write("plan.yaml", first+"  - {name: b, worker: shell, prompt: exit 1}\n  - {name: c, worker: shell, prompt: x, after: b}")
	if o := p.Try("run", "plan.yaml"); o.Code != 1 || !strings.Contains(o.Out, "1 of 3 steps done") || !strings.Contains(o.Err, "waiting for task 2 (needs_review)") {
		t.Errorf("got %+v", o)
	}
}
