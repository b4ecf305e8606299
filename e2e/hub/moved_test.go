package hub_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// at returns p's user in another folder, with state folders in their default place.
func at(p *product.Project, dir string) *product.Project {
	there := p.With("OYAKATA_STATE_DIR=")
	there.Dir = dir
	p.T.Cleanup(func() {
		there.Try("cancel", "--all")
		there.Try("stop")
	})
	return there
}

func move(p *product.Project, to string) *product.Project {
	p.T.Helper()
	if err := os.Rename(p.Dir, to); err != nil {
		p.T.Fatal(err)
	}
	return at(p, to)
}

func TestAMovedProjectKeepsItsTasksAndACopyGetsItsOwn(t *testing.T) {
	t.Parallel()
	for _, hubRuns := range []bool{true, false} {
		p := product.New(t, "checks: {here: 'test -e file'}")
		p = at(p, p.Dir)
		base := filepath.Dir(p.Dir)
		p.Sh("git init -q; echo one > file; git add .; git commit -qm first")
		toAccept := p.Shell("echo two >> file", "--workspace", "worktree")
		p.Expect(toAccept, api.Done, "")
		finishing := p.Shell("echo > started; until [ -e go ]; do sleep 0.02; done", "--check", "here")
		next := p.Shell("pwd -P", "--after", finishing)
		endless := p.Shell("echo $$ > pid; exec sleep 600")
		p.AwaitFile("started")
		pid := p.AwaitFile("pid")
		if !hubRuns {
			p.Run("stop")
		}

		p.Sh("cp -a . ../copy")
		moved := move(p, filepath.Join(base, "renamed"))
		copied := at(p, filepath.Join(base, "copy"))
		if tasks := product.JSON[[]api.Task](copied, "tasks"); len(tasks) != 0 {
			t.Errorf("the copy has %d tasks", len(tasks))
		}
		moved.Write("go", "")
		moved.Expect(finishing, api.Done, "")
		moved.Expect(next, api.Done, "/renamed")
		product.Contains(t, moved.Run("cancel", "--all"), "Stopped 1 running task")
		moved.Expect(endless, api.Cancelled, "")
		moved.Sh("! kill -0 " + pid + " 2>/dev/null || exit 1")
		moved.Run("accept", toAccept)
		if got := moved.Read("file") + copied.Read("file"); got != "one\ntwo\none\n" {
			t.Errorf("the project and its copy hold %q", got)
		}
	}
}

func TestAHubFollowsItsProjectWithNoCommand(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p = at(p, p.Dir)
	p.Serve()
	pid := p.Status().PID
	first := p.Shell("echo > started; until [ -e go ]; do sleep 0.02; done")
	p.Shell("pwd -P > where", "--after", first)
	p.AwaitFile("started")
	moved := move(p, filepath.Join(t.TempDir(), "elsewhere"))
	p.Write("a stranger at the old path", "")
	moved.Write("go", "")
	product.Contains(t, moved.AwaitFile("where"), "/elsewhere")
	if s := moved.Status(); s.PID != pid || filepath.Base(s.Project) != "elsewhere" {
		t.Errorf("got %+v, want the same hub in the new folder", s)
	}
}

func TestAnEmptyGitFolderMakesNoProject(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Sh("rm AGENT.yaml; mkdir ../.git")
	if got := p.Status().Project; filepath.Base(got) != filepath.Base(p.Dir) {
		t.Errorf("the project is %s", got)
	}
}

func TestANewCloneAtAProjectsPathKeepsItsTasksAndAnotherProjectThereGetsNone(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p = at(p, p.Dir)
	p.Sh("git init -q; git add .; git commit -qm first")
	p.Expect(p.Shell("echo first"), api.Done, "first")
	p.Run("stop")
	archived := move(p, filepath.Join(t.TempDir(), "archived"))

	p.Write("AGENT.yaml", "project_goal: another")
	p.Sh("git init -q; git add .; git commit -qm another")
	p.Expect(p.Shell("echo second"), api.Done, "second")
	equal(t, len(product.JSON[[]api.Task](p, "tasks")), 1)
	archived.Expect("1", api.Done, "first")

	archived.Run("stop")
	archived.Sh("git clone -q . ../clone; cd ..; rm -rf archived; mv clone archived")
	archived.Expect("1", api.Done, "first")
}

func TestARunningHubDoesNotServeAnotherProjectAtItsPath(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p = at(p, p.Dir)
	p.Sh("git init -q; git add .; git commit -qm first")
	p.Serve()
	p.Expect(p.Shell("echo first"), api.Done, "first")
	first := p.Status()
	p.Sh(`mkdir ../other; cd ../other; touch AGENT.yaml; git init -q; git add .; git commit -qm another; rm -rf "$OLDPWD"; mv ../other "$OLDPWD"`)
	product.Eventually(t, "the hub to leave", func() bool {
		_, err := os.Stat(filepath.Join("/proc", strconv.Itoa(first.PID), "fd", "0"))
		return err != nil
	})
	equal(t, len(product.JSON[[]api.Task](p, "tasks")), 0)
}
