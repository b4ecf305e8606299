package faults

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func expectAttempts(t *testing.T, task api.Task, want int) {
	t.Helper()
	if task.Attempts != want {
		t.Errorf("want %d attempts, got %+v", want, task)
	}
}

func TestFailuresGoToTheMasterByDefault(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve()
	failed, slow := p.Shell("seq 30; echo broken >&2; exit 3"), p.Shell("sleep 600", "--timeout", "100ms")
	expectAttempts(t, expectReview(p, failed, api.ReasonError, "(exit status 3)"), 1)
	expectAttempts(t, expectReview(p, slow, api.ReasonTimeout, "timed out after 100ms"), 1)
	product.Contains(t, p.Task(failed).Error, "29\n30")
	p.KillHub()
	p.Serve()
	master := p.MCP(api.Master)
	if unread := p.Status().Unread; unread != 2 {
		t.Errorf("the master has %d notices, want 2", unread)
	}
	if task := master.Call("accept", product.Args{"task_id": slow}); task.State != api.Done || task.AcceptedBy != "master" {
		t.Errorf("the master's accept gave %s", task.Text)
	}
}

func TestAutomaticRetriesBackOffAndRunOut(t *testing.T) {
	t.Parallel()
	p := product.New(t, "recovery: {error: retry, timeout: retry, retries: 2, backoff: 200ms}")
	hopeless, slow := p.Shell("echo ran >> runs; exit 1"), p.Shell("sleep 600", "--timeout", "100ms")
	flaky := p.Shell("[ -e tried ] || { echo > tried; echo first try; exit 1; }; echo second try")

	task := expectReview(p, hopeless, api.ReasonError, "after 3 tries")
	expectAttempts(t, task, 3)
	expectFile(p, "runs", "ran\nran\nran\n")
	// 200 ms and 400 ms, less at most a quarter of each.
	if took := task.FinishedAt.Sub(*task.StartedAt); took < 445*time.Millisecond {
		t.Errorf("three tries took only %v", took)
	}
	expectAttempts(t, expectReview(p, slow, api.ReasonTimeout, "after 3 tries"), 3)
	task = p.Expect(flaky, api.Done, "")
	if task.Result != "second try" || task.Error != "" || task.Attempts != 2 {
		t.Errorf("a task that passed on its second try: %+v", task)
	}
	product.Contains(t, p.Run("log", flaky), "first try", "attempt 2", "second try")

	p.Run("retry", hopeless) // which grants the automatic retries anew
	expectAttempts(t, expectReview(p, hopeless, api.ReasonError, "after 3 tries"), 6)
}

func TestFailureWithNoHubIsRetriedByTheNext(t *testing.T) {
	t.Parallel()
	p := product.New(t, "recovery: {error: retry, retries: 1, backoff: 100ms}")
	id := p.Shell("echo ran >> runs\n" + p.Gate("fail") + "exit 1")
	p.AwaitFile("runs")
	p.KillHub()
	p.Write("fail", "")
	awaitExit(p, id)
	expectAttempts(t, expectReview(p, id, api.ReasonError, "after 2 tries"), 2)
	expectFile(p, "runs", "ran\nran\n")
}

func TestRetryOnAnotherWorker(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {broken: {command: [./missing]}, echo: {command: [cat]}}")
	id := p.Run("delegate", "-w", "broken", "say this")
	expectReview(p, id, api.ReasonError, "was not found")
	p.Run("retry", id, "-w", "echo")
	if task := p.Expect(id, api.Done, "say this"); task.Worker != "echo" || task.Attempts != 2 || task.Error != "" || task.AcceptedBy != "" {
		t.Errorf("got %+v", task)
	}
	running := p.Shell("sleep 600")
	p.Fails(1, "still running", "retry", running)
	p.Fails(1, "is running", "accept", running)
}

func TestOnlyTheOperatorAcceptsAnEscalatedTask(t *testing.T) {
	t.Parallel()
	p := product.New(t, "available_workers: [shell, broken]\nworkers: {broken: {command: ['false']}}\nrecovery: {timeout: escalate_to_human}")
	p.Serve()
	id := p.Shell("sleep 600", "--timeout", "100ms")
	if task := expectReview(p, id, api.ReasonTimeout, ""); !task.Escalated {
		t.Fatalf("not escalated: %+v", task)
	}
	master := p.MCP(api.Master)
	master.Fails("only the operator", "accept", product.Args{"task_id": id})
	p.With("OYAKATA_TOKEN="+p.Run("token", "--role", "master")).Fails(4, "only the operator", "accept", id)

	// Making it fail in a way that is not escalated changes nothing.
	master.Call("retry", product.Args{"task_id": id, "worker": "broken"})
	p.Expect(id, api.NeedsReview, "")
	master.Fails("only the operator", "accept", product.Args{"task_id": id})

	if task := product.JSON[api.Task](p, "accept", id); task.State != api.Done || task.AcceptedBy != "operator" || task.Escalated {
		t.Errorf("the operator's accept gave %+v", task)
	}
}

func TestGCRemovesFinishedTasksByAge(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	running, old, cancelled := p.Shell(p.Gate("finish")+"echo spared"), p.Shell("echo old"), p.Shell("sleep 600")
	review, week, latest := p.Shell("exit 1"), p.Shell("echo a week old"), p.Shell("echo new")
	p.Run("cancel", cancelled)
	p.Try("wait", old, review, week, latest)
	p.Run("stop")
	const day = 24 * 3600 * 1000
	onBoard(p, fmt.Sprintf("UPDATE tasks SET finished_at = finished_at - %d * iif(id = %s, 8, 31) WHERE id BETWEEN %s AND %[2]s RETURNING id", day, week, old))

	expect := func(want []string, flags ...string) {
		t.Helper()
		if got := product.JSON[api.Collected](p, append([]string{"gc"}, flags...)...); fmt.Sprint(got.Tasks) != fmt.Sprint(want) || got.Bytes == 0 {
			t.Errorf("gc %v: got %+v, want %v", flags, got, want)
		}
		for _, id := range want {
			onDisk, listed := exists(filepath.Dir(runDir(p, id))), p.Try("tasks", id).Code == 0
			if dry := slices.Contains(flags, "--dry-run"); onDisk != dry || listed != dry {
				t.Errorf("after gc %v, task %s is on disk: %v, on the board: %v", flags, id, onDisk, listed)
			}
		}
	}
	expect([]string{old, cancelled}, "--dry-run")
	expect([]string{old, cancelled})
	expect([]string{week}, "--older-than", "7d")
	expect([]string{latest}, "--older-than", "0")
	expectReview(p, review, api.ReasonError, "")
	p.Write("finish", "")
	p.Expect(running, api.Done, "spared")
	if next := p.Shell("true"); number(t, next) <= number(t, latest) {
		t.Errorf("the id %s was used again", next)
	}
}
