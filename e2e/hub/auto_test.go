package hub_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// These tests hold with and without a sandbox, so they signal through files outside the project.

func TestChangesLandWhenTheTaskIsDoneAndCanBeUndone(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: auto\nchecks: {whole: 'test -e made && touch artefact'}")
	before, git := p.Sh(everything), p.Sh(gitState+"; git for-each-ref; git worktree list; find .git/objects -type f | sort")
	id := p.Shell("git status --short; sed -i s/^10$/theirs/ numbers; echo made > made; echo x >> secret.env", "--check", "whole")
	after := p.Shell("cat made", "--after", id, "--workspace", "shared")
	task := p.Expect(id, api.Done, " M numbers\nM  staged\n?? untracked")
	p.Expect(after, api.Done, "made")
	if c := task.Changes; c.State != "landed" || !task.Merged || strings.Join(c.Files, " ") != "made numbers" || strings.Join(c.LeftOut, " ") != "secret.env" {
		t.Errorf("got %+v", c)
	}
	product.Contains(t, p.Try("result", id).Err, "left out", "secret.env")
	product.Contains(t, p.Sh(`cat "$(oyakata path `+id+`)/secret.env"`), "x")
	product.Contains(t, p.Run("diff", id), "+theirs", "+made")
	if p.Read("secret.env") != "keep\n" || p.Sh("test -e artefact || echo none") != "none" {
		t.Error("an ignored file or the check's output has landed")
	}

	p.Sh("sed -i s/^15$/later/ numbers")
	p.Serve()
	if got := p.MCP(api.Master).Call("undo", product.Args{"task_id": 1}); !strings.Contains(got.Text, `"state":"undone"`) {
		t.Errorf("got %s", got.Text)
	}
	p.Run("undo", id) // a second changes nothing
	product.Contains(t, p.Run("tasks", id), "done (undone)")
	p.Sh("sed -i s/^later$/15/ numbers")
	if p.Sh(everything) != before {
		t.Errorf("after the undo: %s", p.Sh("git status --short"))
	}
	p.Run("accept", id)
	product.Contains(t, p.Read("numbers")+p.Read("made"), "mine", "theirs", "made")
	p.Sh("sed -i s/theirs/ours/ numbers")
	p.Fails(1, "was not undone, and nothing was changed: conflict in numbers", "undo", id)
	p.Fails(1, "no snapshot to go back to", "undo", after)
	if got := p.Sh(gitState + "; git for-each-ref; git worktree list; find .git/objects -type f | sort"); got != git {
		t.Errorf("the repository was changed:\n%s", got)
	}
}

func TestOfTwoTasksThatChangeOneLineTheSecondNeedsReview(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: auto")
	second := p.Shell(`echo > "$HOME/begun"; ` + p.Gate("../go") + "test ! -e first && sed -i s/^10$/second/ numbers; echo extra > extra")
	p.AwaitFile("../begun")
	p.Expect(p.Shell("sed -i s/^10$/first/ numbers; touch first"), api.Done, "")
	before := p.Sh(everything)
	p.Write("../go", "")
	if task := p.Expect(second, api.NeedsReview, "conflict in numbers"); task.Reason != api.ReasonConflict || p.Sh(everything) != before {
		t.Fatalf("got %+v", task)
	}
	p.Run("reply", second, "true")
	p.Expect(second, api.NeedsReview, "the conflict markers are still there")
	p.Run("reply", second, keepBothSides)
	p.Expect(second, api.Done, "")
	product.Contains(t, p.Read("numbers")+p.Read("extra"), "mine\n", "second\nfirst\n", "extra")
}

func TestChangesThatRevertUncommittedWorkWaitForAccept(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: auto")
	before := p.Sh(everything)
	wipe := p.Shell("git checkout -- .; git clean -fd")
	next := p.Shell("test ! -e untracked && touch next", "--after", wipe)
	p.Expect(wipe, api.Done, "undo or delete uncommitted work in numbers, untracked")
	p.Expect(next, api.Done, "wait for accept")
	if p.Sh(everything) != before {
		t.Fatal("something landed")
	}
	p.Run("accept", wipe)
	p.Sh("test ! -e untracked; test ! -e next")
	p.Run("undo", wipe)
	if p.Sh(everything) != before {
		t.Error("the undo did not bring the work back")
	}
}

func TestFailedWorkDoesNotLandAndAScriptInPlaceHasASnapshot(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workers: {wiper: {command: [git, clean, -fd]}}")
	before := p.Sh(everything)
	failed := p.Shell("touch half; false", "--workspace", "auto")
	p.Expect(failed, api.NeedsReview, "")
	p.Fails(1, "have not landed", "undo", failed)

	id := p.Run("delegate", "-w", "wiper", "go")
	if task := p.Expect(id, api.Done, "Removing untracked"); task.Workspace != api.Shared || p.Run("path", id) != p.Dir {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, p.Run("diff", id), "-下書き")
	p.Run("undo", id)
	if p.Sh(everything) != before {
		t.Errorf("after the undo: %s", p.Sh("git status --short"))
	}
}

func TestTheSetupRunsOnceInEachNewCopy(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, `setup: 'test ! -e "$HOME/broken" || { echo no luck; exit 3; }; echo generating; echo x >> generated'`)
	id := worktreeTask(p, "cp generated made")
	p.Run("reply", id, "wc -l < generated")
	p.Expect(id, api.Done, "1")
	product.Contains(t, p.Run("log", id), "generating\n\n── shell ──")
	p.Run("accept", id)
	p.Sh("test -e made; test ! -e generated")
	p.Expect(p.Shell("test ! -e generated"), api.Done, "")

	p.Write("../broken", "")
	p.Expect(p.Shell("echo ran", "--workspace", "auto"), api.NeedsReview, "the setup failed (exit status 3)\nLast output:\nno luck")
}

func TestUndoSaysThatAFollowUpStillWaits(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: auto")
	id := p.Shell("echo first > first")
	p.Expect(id, api.Done, "")
	p.Run("reply", id, "echo second > second; exit 1")
	p.Expect(id, api.NeedsReview, "exit status 1")
	product.Contains(t, p.Run("undo", id), "its follow-up's still wait", "lands only those")
	p.Run("accept", id)
	if p.Read("first") != "" || p.Read("second") != "second\n" {
		t.Errorf("after the accept: %s", p.Sh("git status --short"))
	}
}
