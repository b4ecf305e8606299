package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestAStalledLogHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for _, stalled := range []string{"stderr", "hub.log"} {
		t.Run(stalled, func(t *testing.T) {
			t.Parallel()
			p := product.New(t, "limits: {concurrency: 1}")
			serve, log := p.Command("serve"), filepath.Join(p.State, "hub.log")
			if stalled == "stderr" {
				serve.Stderr = product.FullPipe(t)
			} else {
				p.Sh(`mkdir -p "$OYAKATA_STATE_DIR"; mkfifo "$OYAKATA_STATE_DIR/hub.log"`)
				defer func() { _ = os.Remove(log) }()
			}
			if err := serve.Start(); err != nil {
				t.Fatal(err)
			}
			product.Eventually(t, "the hub", func() bool { return p.Status().PID == serve.Process.Pid })
			const tasks = 400
			master := p.MCP(api.Master)
			running := p.Shell("sleep 600")
			for range tasks {
				master.Call("post", product.Args{"text": "a line for the log"})
			}
			p.Run("cancel", running)
			_ = serve.Process.Signal(syscall.SIGTERM)
			if err := serve.Wait(); err != nil {
				t.Fatalf("after SIGTERM: %v", err)
			}
			if stalled == "stderr" {
				data, _ := os.ReadFile(log)
				if got := strings.Count(string(data), api.EventPosted); got != tasks {
					t.Errorf("hub.log has %d of the %d posts", got, tasks)
				}
				product.Contains(t, string(data), "task.cancelled", "hub stopped")
			}
		})
	}
}

func TestOnlyItsOwnTaskWaitsForASlowGit(t *testing.T) {
	t.Parallel()
	for _, slow := range []string{"accept", "gc"} {
		t.Run(slow, func(t *testing.T) {
			t.Parallel()
			p, git := withSlowGit(newRepository(t, ""))
			work := p.Shell("echo work > work; exit 1", "--workspace", "worktree")
			p.Expect(work, api.NeedsReview, "")
			failed := p.Shell("test -e again")
			p.Expect(failed, api.NeedsReview, "")
			asking := p.Shell("oyakata ask 'which?'")
			p.Expect(asking, api.Waiting, "")
			args := []string{"accept", work}
			if slow == "gc" {
				p.Run("cancel", work)
				args = []string{"gc", "--older-than", "0s"}
			}
			git.Write("hold", "merge-tree\nrepack\n")
			defer git.Write("go", "")
			busy := startClient(p, args...)
			git.AwaitFile("held")

			p.Run("reply", asking, "this one")
			p.Expect(asking, api.Done, "this one")
			p.Write("again", "")
			p.Run("retry", failed)
			p.Expect(failed, api.Done, "")
			p.Run("reply", failed, "echo once more")
			p.Expect(failed, api.Done, "once more")

			git.Write("go", "")
			busy.finish(p)
			p.Expect(failed, api.Done, "once more")
		})
	}
}

// withSlowGit returns the project with a git that stops at the commands listed in the file hold of the second
// result. It then writes held there, and waits for go.
func withSlowGit(p *product.Project) (_, git *product.Project) {
	git = &product.Project{T: p.T, Dir: p.T.TempDir()}
	git.Write("hold", "")
	git.Write("git", "#!/bin/sh\nif printf '%s\\n' \"$@\" | grep -qxFf '"+git.Dir+"/hold'; then\necho > '"+git.Dir+"/held'\n"+git.Gate("go")+
		"fi\nexec '"+p.Sh("command -v git")+"' \"$@\"\n")
	return p.With("PATH=" + git.Dir + ":" + p.Sh("echo $PATH")), git
}

func TestPreparingObeysTimeoutAndCancelAndSurvivesTheHub(t *testing.T) {
	t.Parallel()
	p, git := withSlowGit(newRepository(t, "workspace: worktree"))
	git.Write("hold", "ls-files\n")
	defer git.Write("go", "")
	if task := p.Expect(p.Shell("true", "--timeout", "1s"), api.NeedsReview, "still being prepared"); task.Reason != api.ReasonTimeout {
		t.Errorf("it ended as %s", task.Reason)
	}
	prepare := func() string {
		git.Write("held", "")
		id := p.Shell(`echo ran >> "$HOME/runs"; echo work > work`)
		git.AwaitFile("held")
		return id
	}
	cancelled := prepare()
	p.Run("cancel", cancelled)
	p.Expect(cancelled, api.Cancelled, "")

	id := prepare()
	p.KillHub()
	git.Write("go", "")
	p.Expect(id, api.Done, "")
	p.Run("accept", id)
	if got := p.Read("../runs") + p.Read("work"); got != "ran\nwork\n" {
		t.Errorf("got %q", got)
	}
}
