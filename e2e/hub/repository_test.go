package hub_test

import (
	"path/filepath"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const cloneAgain = `git clone -q --no-local . ../origin; here=$PWD; cd ..; rm -rf "$here"; git clone -q origin "$here"`

// deleteTaskFolders deletes every copy of the project's tasks.
const deleteTaskFolders = `rm -rf "$OYAKATA_STATE_DIR"/tasks/*/tree-*`

func TestWorkOutlivesTheRepository(t *testing.T) {
	t.Parallel()
	for name, loss := range map[string]string{
		"cloned again":      cloneAgain,
		"initialised again": "rm -rf .git; git init -q; git add .; git commit -qm again",
		"folders deleted":   deleteTaskFolders,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := committedProject(t)
			p.Sh("echo '*.log' > .gitignore; git add .; git commit -qm ignore; echo draft > untracked")
			accepted := p.Shell("sed -i s/^10$/accepted/ file; rm small; echo forced > kept.log; git add -f kept.log")
			replied := p.Shell("echo first > replied")
			needed := p.Shell("echo needed > needed")
			for _, id := range []string{accepted, replied, needed} {
				p.Expect(id, api.Done, "")
			}
			p.Run("stop")
			p.Sh(loss)
			p.Sh("sed -i s/^90$/later/ file")

			p.Run("gc", "--older-than", "0")
			dependant := p.Shell("cp needed dependant", "--after", needed)
			p.Expect(dependant, api.Done, "")
			p.Run("reply", replied, "git status --short && echo second >> replied")
			p.Expect(replied, api.Done, "replied")
			product.Contains(t, p.Run("diff", accepted), "+accepted", "+forced")
			for _, id := range []string{accepted, replied, dependant} {
				p.Run("accept", id)
			}
			product.Contains(t, p.Read("file"), "9\naccepted\n11\n", "later\n")
			if got := p.Sh("cat kept.log replied needed dependant; test ! -e small"); got != "forced\nfirst\nsecond\nneeded\nneeded" {
				t.Errorf("the files hold %q", got)
			}
			p.Run("gc", "--older-than", "0")
			if left := p.Sh("git for-each-ref refs/oyakata; git worktree list | sed 1d"); left != "" {
				t.Errorf("gc left: %s", left)
			}
		})
	}
}

func TestWorkOnAFileWhoseEditsWereLostWithTheProjectStillLands(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	id := p.Shell("sed -i s/^10$/theirs/ file")
	p.Expect(id, api.Done, "")
	p.Run("stop")
	p.Sh(cloneAgain)
	p.Run("accept", id)
	if got := p.Sh("grep '[a-z]' file"); got != "theirs" {
		t.Errorf("the file has %q", got)
	}
}

func TestUncommittedWorkStaysWhenTheRepositoryIsReplaced(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	id := p.Shell("git switch -c fix main; echo theirs > NOTES.md; echo work > result")
	p.Expect(id, api.Done, "")
	p.Sh("git clone -q --no-local . ../origin; rm -rf .git; mv ../origin/.git .")
	acceptOrResolve(t, p, id)
	product.Contains(t, p.Sh("cat file NOTES.md result"), "mine 1\n", "mine 50\n", "mine 100\n", "my notes\n", "theirs\n", "work")
}

func TestWorkThatCannotBeMergedIsNeverCalledMerged(t *testing.T) {
	t.Parallel()
	p := committedProject(t)
	id := p.Shell("echo work > result")
	p.Expect(id, api.Done, "")
	folder := p.Run("path", id)
	p.Sh(`rm -rf "$OYAKATA_STATE_DIR/merge"`)

	p.Fails(1, folder, "accept", id)
	p.Fails(1, folder, "diff", id)
	p.Expect(p.Shell("true", "--after", id), api.NeedsReview, "no record of the changes")
	p.Run("reply", id, "true")
	if task := p.Expect(id, api.NeedsReview, folder); task.Merged {
		t.Errorf("got %+v", task)
	}
	p.Sh("grep work '" + folder + "/result'")
	p.Run("retry", id)
	p.Wait(id)
	p.Run("accept", id)
}

func TestTasksFollowAMovedProject(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	done, replied := p.Shell("echo done > done"), p.Shell("echo first > replied")
	running := p.Shell("echo begun > \"$HOME/begun\"\n" + p.Gate("../moved") + "echo running > running")
	p.Wait(done)
	p.Wait(replied)
	p.AwaitFile("../begun")
	p.KillHub()
	p.Sh(`mv "$PWD" ../renamed`)
	p.Dir = filepath.Join(filepath.Dir(p.Dir), "renamed")
	p.Write("../moved", "")

	p.Expect(running, api.Done, "")
	p.Run("reply", replied, "echo second >> replied && git add . && git commit -qm work")
	p.Expect(replied, api.Done, "")
	fresh := p.Shell("echo fresh > fresh")
	joined := p.Shell("cat done fresh > joined", "--after", done, "--after", fresh)
	p.Expect(joined, api.Done, "")
	product.Contains(t, p.Run("diff", running), "+running")
	for _, id := range []string{running, replied, joined} {
		p.Run("accept", id)
	}
	if got := p.Sh("cat running replied joined NOTES.md"); got != "running\nfirst\nsecond\ndone\nfresh\nmy notes" {
		t.Errorf("the files hold %q", got)
	}
	p.Run("gc", "--older-than", "0")
	if left := p.Sh("git for-each-ref refs/oyakata; git worktree list | sed 1d"); left != "" {
		t.Errorf("gc left: %s", left)
	}
}

func TestACopyOfAProjectLeavesTheOriginalsTasksAlone(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	id := p.Shell("echo original > result")
	p.Expect(id, api.Done, "")
	const tasks = `find "$OYAKATA_STATE_DIR"/tasks/*/tree-* -type f -exec cksum {} + | sort; git for-each-ref; git worktree list`
	before := p.Sh(tasks)

	duplicate := product.New(t, "")
	p.Sh("cp -a . '" + duplicate.Dir + "'")
	own := duplicate.Shell("echo copy > result; git add result")
	duplicate.Expect(own, api.Done, "")
	duplicate.Run("accept", own)
	duplicate.Run("gc", "--older-than", "0")
	if duplicate.Read("result") != "copy\n" || p.Sh(tasks) != before {
		t.Fatalf("the copy has %q, and the original:\n%s", duplicate.Read("result"), p.Sh(tasks))
	}
	p.Run("accept", id)
	if p.Read("result") != "original\n" {
		t.Errorf("the original has %q", p.Read("result"))
	}
}
