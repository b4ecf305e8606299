package hub_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// dirtyRepository has a staged change, an unstaged one, an untracked file and a stash.
func dirtyRepository(t *testing.T, agentYAML string) *product.Project {
	p := product.New(t, agentYAML)
	p.Sh(`git init -q; seq 20 > numbers; echo old > staged; echo /secret.env > .gitignore; git add .; git commit -qm first
		echo stashed > staged; git stash -q
		echo new > staged; git add staged; sed -i s/^1$/mine/ numbers; echo 下書き > untracked; echo keep > secret.env`)
	return p
}

// gitState is all of the operator's that a task must not touch, but for the working files.
const gitState = "cksum .git/index .git/HEAD; git stash list; git for-each-ref refs/heads"

const everything = gitState + "; find . -name .git -prune -o -type f -exec cksum {} + | sort"

func TestADiamondInWorktreesMergesIntoADirtyTree(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "checks: {whole: 'grep left made && grep right numbers && touch artefact'}")
	p.Write("plan.yaml", `
workspace: worktree
worker: shell
steps:
  join:  {after: [left, right], check: whole, prompt: "cat made untracked staged > 結果"}
  left:  {after: base, prompt: "sed -i s/base/left/ made"}
  right: {after: base, prompt: "sed -i s/^10$/right/ numbers"}
  base:  {prompt: "grep mine numbers && echo base > made"}
`)
	before := p.Sh(everything)
	product.Contains(t, p.Run("run", "plan.yaml"), "4 of 4 steps done.\nTo merge join: oyakata diff 4, then oyakata accept 4")
	if p.Sh(everything) != before {
		t.Fatal("the operator's tree changed before any accept")
	}
	p.Serve()
	m := p.MCP(api.Master)
	product.Contains(t, m.Call("get_diff", product.Args{"task_id": 4}).Diff, "+++ b/結果", "+right")
	shared := p.Shell("cat 結果", "--after", "4", "--workspace", "shared")
	p.Expect(shared, api.Queued, "not yet accepted")

	p.Sh("sed -i s/^13$/later/ numbers")
	git := p.Sh(gitState)
	if got := m.Call("accept", product.Args{"task_id": 4}); !got.Merged || got.AcceptedBy != "master" {
		t.Errorf("got %s", got.Text)
	}
	p.Expect(shared, api.Done, "left\n下書き\nnew")
	product.Contains(t, p.Read("numbers"), "mine\n", "right\n", "later\n")
	if p.Sh(gitState) != git || p.Read("secret.env") != "keep\n" || p.Sh("ls") != "AGENT.yaml\nmade\nnumbers\nplan.yaml\nsecret.env\nstaged\nuntracked\n結果" || !p.Task("1").Merged {
		t.Errorf("after the accept: %s\n%+v", p.Sh("git status --short"), p.Task("1"))
	}
	p.Run("gc", "--older-than", "0")
	if left := p.Sh("git for-each-ref refs/oyakata; git worktree list | sed 1d"); left != "" {
		t.Errorf("gc left: %s", left)
	}
}

func TestAConflictChangesNothingAndAFollowUpResolvesIt(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: worktree")
	id := p.Shell("sed -i s/^10$/theirs/ numbers; echo extra > extra")
	p.Expect(id, api.Done, "")
	p.Sh("sed -i s/^10$/ours/ numbers")
	before := p.Sh(everything)
	p.Fails(1, "numbers", "accept", id)
	if p.Sh(everything) != before || p.Task(id).Merged {
		t.Fatal("a refused accept changed something")
	}
	p.Run("reply", id, `grep -A2 Conflicts "$OYAKATA_BRIEF_FILE"; sed -i -e '/^[<=>]\{7\}/d' -e /^ours/d -e s/theirs/both/ numbers`)
	p.Expect(id, api.Done, "conflict markers")
	p.Run("accept", id)
	product.Contains(t, p.Read("numbers"), "mine\n", "9\nboth\n11\n")
	if p.Read("extra") != "extra\n" {
		t.Error("the rest of the work is missing")
	}

	// It can go on after its accept, too.
	p.Run("reply", id, "echo more >> extra")
	if task := p.Expect(id, api.Done, ""); task.Merged || !task.Unmerged {
		t.Errorf("got %+v", task)
	}
	p.Run("accept", id)
	if p.Read("extra") != "extra\nmore\n" {
		t.Errorf("extra holds %q", p.Read("extra"))
	}
}

func TestNoEndingLosesUnacceptedWork(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: worktree")
	begin := func(name, then string) string {
		id := p.Shell("echo " + name + " > work; echo $PPID > \"$HOME/" + name + "\"; " + then)
		p.AwaitFile("../" + name)
		return id
	}
	cancelled, crashed, retried, done := begin("cancelled", "sleep 60"), begin("crashed", "sleep 60"), begin("retried", "false"), begin("done", "true")
	product.Contains(t, p.Run("diff", cancelled), "+cancelled")
	p.Run("cancel", cancelled)
	p.KillHub()
	p.Sh("kill -9 $(cat ../crashed)") // the task's own shim
	p.Expect(crashed, api.NeedsReview, "lost")
	p.Wait(done)
	firstTry := p.Wait(retried).Ref
	p.Run("retry", retried)
	p.Wait(retried)
	p.Run("cancel", retried)
	refs := map[string]string{p.Task(cancelled).Ref: "cancelled", p.Task(crashed).Ref: "crashed", firstTry: "retried", p.Task(done).Ref: "done"}

	product.Contains(t, p.Run("gc", "--older-than", "0"), "Removed 2 tasks", "stays at refs/oyakata/")
	for ref, want := range refs {
		if got := p.Sh(`git --git-dir "$OYAKATA_STATE_DIR/merge/store.git" show ` + ref + ":work"); got != want {
			t.Errorf("%s holds %q, want %q", ref, got, want)
		}
	}
	p.Run("accept", done)
	if p.Read("work") != "done\n" || len(refs) != 4 {
		t.Errorf("work holds %q; refs %v", p.Read("work"), refs)
	}
}

func TestAWorktreeNeedsNoRepositoryAndNoCommit(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	for _, name := range []string{"outside git", "before a commit"} {
		p.Run("accept", worktreeTask(p, "touch '"+name+"'"))
		p.Sh("test -e '" + name + "'; git init -q")
	}
	p.Fails(1, "shared workspace", "diff", p.Shell("true"))
}

func hubLog(p *product.Project) string {
	data, _ := os.ReadFile(filepath.Join(p.State, "hub.log"))
	return string(data)
}

func TestFileChangesReachTheBoardAndWakeNobody(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	p.Serve()
	product.Eventually(t, "the watcher", func() bool { return strings.Count(hubLog(p), "watching the project") == 2 })
	p.Sh("mv numbers 数字; rm untracked; echo x > secret.env; mkdir src; echo x > src/new.go")
	product.Eventually(t, "a digest", func() bool { return strings.Contains(p.Run("board"), "src/new.go") })
	board := p.Run("board")
	product.Contains(t, board, "deleted: untracked", "moved: numbers -> 数字")
	if strings.Contains(board, "secret.env") || p.Status().Unread > 0 {
		t.Errorf("%d notices, and the board:\n%s", p.Status().Unread, board)
	}
}

func TestWorkBuiltOnARunThatWasTakenBackIsNotMerged(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	first := p.Shell("echo one > a", "--workspace", "worktree")
	ticket := p.Run("delegate", "-w", "master", "--after", first, "review it")
	second := p.Shell("cp a b", "--after", ticket)
	p.Wait(second)
	p.Run("accept", ticket)
	p.Expect(second, api.Done, "")
	p.Run("reply", first, "echo two > a")
	p.Wait(first)
	p.Fails(1, "accept task 1 first, or retry task 3", "accept", second)
	p.Run("reply", first, "rm a")
	p.Wait(first)
	p.Fails(1, "would bring that back: retry task 3", "accept", second)
	p.Run("reply", first, "echo three > a")
	p.Wait(first)
	p.Run("accept", first)
	p.Run("accept", second)
	if p.Read("a")+p.Read("b") != "three\none\n" {
		t.Errorf("a holds %q, b %q", p.Read("a"), p.Read("b"))
	}
}

func TestOnlyTheOperatorTakesUncheckedWorkAndMayMendItFirst(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "workspace: worktree\nchecks: {slow: 'pwd > $WHERE; sleep 60'}")
	p = p.With("WHERE=" + filepath.Join(p.State, "where"))
	id := p.Shell("echo wrong > work", "--check", "slow")
	product.Eventually(t, "the check", func() bool { return p.Sh(`cat "$WHERE" || true`) != "" })
	master := as(p, api.Master)
	master.Run("cancel", id)
	master.Fails(4, "has not passed its check", "accept", id)
	p.Sh(`echo right > "$(oyakata path ` + id + `)/work"`)
	product.Contains(t, p.Run("diff", id), "+right")
	p.Run("accept", id)
	if p.Read("work") != "right\n" {
		t.Errorf("work holds %q", p.Read("work"))
	}
}
