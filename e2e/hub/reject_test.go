package hub_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// cleanRepository has a.js, b.js and numbers committed, with its settings.
func cleanRepository(t *testing.T, agentYAML string) *product.Project {
	t.Parallel()
	p := product.New(t, agentYAML)
	p.Sh(`git init -q -b main; echo a > a.js; echo b > b.js; seq 20 > numbers; echo /built > .gitignore; git add .; git commit -qm first`)
	return p
}

// finished delegates a script in a copy that waits for accept, and returns its id once it is done.
func finished(p *product.Project, script string, flags ...string) string {
	p.T.Helper()
	id := p.Shell(script, append([]string{"--workspace", "worktree"}, flags...)...)
	p.Expect(id, api.Done, "")
	return id
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func lacks(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(got, word) {
			t.Errorf("%q is in:\n%.3000s", word, got)
		}
	}
}

func TestRejectedWorkLeavesEveryListAndTakesItsDependantsWithIt(t *testing.T) {
	p := cleanRepository(t, "")
	base := finished(p, "echo base > base")
	builtOnIt := finished(p, "echo more > more", "--after", base)
	onlyLooked := finished(p, "cat base", "--after", base)
	running := p.Shell(`echo > "$HOME/begun"; sleep 100`, "--after", onlyLooked)
	queued := p.Shell("true", "--after", running)
	p.AwaitFile("../begun")
	before := p.Sh(everything)

	p.Fails(1, "`oyakata reject 1`", "cancel", base)
	p.Fails(1, "is still running", "reject", base, running)
	said := p.Run("reject", base)
	product.Contains(t, said, "task 1 is rejected", "`oyakata accept 1`", "task 2 depends on that work, and is now cancelled (rejected)", "task 4 depends", "task 5 depends")
	lacks(t, said, "task 3")
	p.Expect(queued, api.Cancelled, "task 1, which was rejected")
	if task := p.Task(base); task.Unmerged || task.Changes.State != "rejected" || p.Sh(everything) != before {
		t.Errorf("got %+v", task)
	}
	lacks(t, p.Run("tasks"), "to accept")
	p.Run("reject", base) // a second changes nothing
	product.Contains(t, p.Run("audit"), "reject")

	p.Fails(1, "was built on task 1, which was turned down", "accept", builtOnIt)
	product.Contains(t, p.Run("diff", base), "+base")
	p.Run("accept", base, builtOnIt)
	equal(t, p.Read("base")+p.Read("more"), "base\nmore\n")
	p.Expect(base, api.Done, "")
	p.Fails(1, "`oyakata undo 1`", "reject", base)
}

func TestRejectedWorkCanBeContinuedUntilGCRemovesIt(t *testing.T) {
	p := cleanRepository(t, "")
	continued, dropped := finished(p, "echo 1 > one"), finished(p, "echo 2 > two")
	p.Run("reject", continued, dropped)
	p.Run("reply", continued, "echo again >> one")
	if task := p.Expect(continued, api.Done, ""); !task.Unmerged {
		t.Fatalf("got %+v", task)
	}
	removed := product.JSON[api.Collected](p, "gc", "--older-than", "0")
	if len(removed.Tasks) != 1 || len(removed.Refs) != 0 {
		t.Errorf("gc removed %+v", removed)
	}
	lacks(t, p.Sh("git --git-dir="+p.State+"/merge/store.git for-each-ref"), "task-2-")
	p.Run("accept", continued)
	equal(t, p.Read("one")+p.Read("two"), "1\nagain\n")
}

func TestTheMasterRejectsWithCancel(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	base := finished(p, "echo base > base")
	finished(p, "echo more > more", "--after", base)
	p.Serve()
	m := p.MCP(api.Master)
	got := m.Call("cancel", product.Args{"task_id": base})
	equal(t, got.Changes.State, "rejected")
	product.Contains(t, got.Text, `"cancelled_dependants":[2]`, `"unread":0`)
	lacks(t, m.Call("get_tasks", nil).Text, "unmerged", "to_accept")
}

func TestCancelledWorkIsNotOfferedButCanBeTaken(t *testing.T) {
	p := cleanRepository(t, "")
	id := p.Shell(`echo half > half; echo > "$HOME/begun"; sleep 100`, "--workspace", "worktree")
	p.AwaitFile("../begun")
	lacks(t, p.Run("cancel", id)+p.Run("tasks"), "to accept")
	p.Run("accept", id)
	equal(t, p.Read("half"), "half\n")
}

func TestAcceptSaysWhoseWorkItBringsAndBringsNoneThroughAnIdleTask(t *testing.T) {
	p := cleanRepository(t, "")
	code := finished(p, "echo code > code")
	opinion := finished(p, "echo REJECT", "--after", code)
	equal(t, p.Task(opinion).Unmerged, false)
	p.Fails(1, "changed nothing, so nothing was landed. The changes that it saw are those of task 1", "accept", opinion)
	equal(t, p.Read("code"), "")

	tests := p.Shell("cat code > tests", "--after", opinion)
	equal(t, len(p.Expect(tests, api.Done, "").Changes.Includes), 1)
	product.Contains(t, p.Run("accept", tests), "with those of task 1")
	equal(t, p.Read("code")+p.Read("tests"), "code\ncode\n")
}

func TestTheMasterCannotTakeUpWhatTheOperatorHasRejected(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	theirs, its := finished(p, "touch theirs"), finished(p, "touch its")
	p.Run("reject", theirs)
	p.Serve()
	m := p.MCP(api.Master)
	m.Fails("the operator has rejected", "accept", product.Args{"task_id": theirs})
	m.Fails("the operator has rejected", "reply", product.Args{"task_id": theirs, "text": "true"})
	m.Call("cancel", product.Args{"task_id": its})
	m.Call("accept", product.Args{"task_id": its})
	p.Run("accept", theirs)
	equal(t, p.Sh("ls its theirs"), "its\ntheirs")
}
