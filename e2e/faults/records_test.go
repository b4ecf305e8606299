package faults

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// recordsOf is a line of sh that sets $task to its task's folder, and $run to that of its first attempt.
const recordsOf = `task="${OYAKATA_PROMPT_FILE%/*/*}"; run="$task/1"` + "\n"

func TestAWorkerMayRemoveTheFolderOfItsPrompt(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {tidy: {kind: command, command: [./tidy]}}")
	p.Write("tidy", "#!/bin/sh\necho ran >> runs\nrm -rf \"$(dirname \"$OYAKATA_PROMPT_FILE\")\"\necho tidied\n")
	expectAttempts(t, p.Expect(p.Run("delegate", "-w", "tidy", "go"), api.Done, "tidied"), 1)
	expectFile(p, "runs", "ran\n")
}

func TestAnAttemptWhoseRecordsAreRemovedIsLostAndNotRunAgain(t *testing.T) {
	t.Parallel()
	for _, removal := range []string{`rm -rf "$run"`, `rm -rf "$task"`, `rm "$run"/*`, `rm "$run/started"`, `rm "$run/lock"`, `rm "$run/control"`, `mv "$run" "$task/moved"`} {
		for _, then := range []string{"exits", "goes on", "goes on with no hub"} {
			t.Run(removal+" and "+then, func(t *testing.T) {
				t.Parallel()
				p := product.New(t, "")
				rest := "echo > removed; setsid sleep 600 & wait"
				if then == "exits" {
					rest = "echo > removed"
				}
				id := p.Shell(recordsOf + "echo ran >> runs\n" + p.Gate("go") + "trap 'echo > removed' EXIT TERM\n" + removal + "\n" + rest)
				p.AwaitFile("runs")
				if then == "goes on with no hub" {
					p.KillHub()
				}
				p.Write("go", "")
				p.AwaitFile("removed")
				expectAttempts(t, expectReview(p, id, api.ReasonLost, "was not run again"), 1)
				expectNoWorkers(p)
				expectFile(p, "runs", "ran\n")
			})
		}
	}
}

func TestWhatIsRemovedWhileThereIsNoHubIsLost(t *testing.T) {
	t.Parallel()
	for _, removal := range []string{"tasks", "tasks/1/1", "tasks/1/1/exit.json", "tasks/1/1/output.0"} {
		p := product.New(t, "")
		id := p.Shell("echo ran | tee -a runs\n" + p.Gate("go"))
		p.AwaitFile("runs")
		p.KillHub()
		p.Write("go", "")
		awaitExit(p, id)
		inState(p, "rm -r "+removal)
		expectReview(p, id, api.ReasonLost, "removed")
		expectFile(p, "runs", "ran\n")
	}
}

func TestACheckRunsAtMostOnceWhateverIsRemoved(t *testing.T) {
	t.Parallel()
	for _, removal := range []string{"tasks/1/1-check", "tasks/1/1"} {
		p := product.New(t, "checks: {slow: 'echo ran >> checks; sleep 600'}")
		id := p.Shell("echo ran >> runs", "--check", "slow")
		p.AwaitFile("checks")
		p.KillHub()
		inState(p, "rm -r "+removal)
		expectReview(p, id, api.ReasonLost, "removed")
		expectNoWorkers(p)
		expectFile(p, "runs", "ran\n")
		expectFile(p, "checks", "ran\n")
	}
}

func TestAPermanentErrorEndsTheAttemptAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {concurrency: 1}\nrecovery: {error: retry, backoff: 0}")
	id := p.Shell("echo ran >> runs; setsid sleep 600 & wait")
	next := p.Shell("echo next")
	p.AwaitFile("runs")
	p.KillHub()
	inState(p, "rm tasks/1/1/lock; ln -s lock tasks/1/1/lock")
	expectAttempts(t, expectReview(p, id, api.ReasonError, "too many levels of symbolic links"), 1)
	p.Expect(next, api.Done, "next")
	expectNoWorkers(p)
	p.Run("cancel", id)
	p.Expect(id, api.Cancelled, "")
	expectFile(p, "runs", "ran\n")
}

func TestAnEndingThatTheBoardRefusesEndsTheAttempt(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {concurrency: 1}\nhooks: [{on: ['*'], run: 'cat >> heard'}]")
	id := p.Shell(p.Gate("go") + "echo a result")
	p.Shell("echo its request is made unreadable")
	next := p.Shell("true")
	p.Run("stop")
	changeBoard(p, `CREATE TRIGGER refuse BEFORE INSERT ON results BEGIN SELECT raise(ABORT, 'no results here'); END;
		UPDATE requests SET delegation = 'not JSON' WHERE task_id = 2;
		INSERT INTO messages (id, time, kind, author, from_task, recipient, answers, text, files, unread) VALUES (99, 1, 'note', '', 0, 0, 0, '', 'not JSON', 0);
		INSERT INTO events (type, time, task_id, trace_id, reason, message_id) VALUES ('board.posted', 1, 0, '', '', 99);`)
	p.Write("go", "")
	expectReview(p, id, api.ReasonError, "no results here")
	product.Eventually(t, "the hooks to get past the event that cannot be read", func() bool {
		return strings.Contains(p.Read("heard"), "it could not be started")
	})
	product.Eventually(t, "the last task to end", func() bool { return p.Task(next).State.Ended() })
}
