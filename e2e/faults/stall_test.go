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
			p := newRepository(t, "")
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
			// git gives the changed file to its filter, which holds it until it is told to go on.
			signals := &product.Project{T: t, Dir: t.TempDir()}
			signals.Write("filter", "#!/bin/sh\necho > '"+signals.Dir+"/held'\n"+signals.Gate("go")+"cat\n")
			defer signals.Write("go", "")
			p.Write(".git/info/attributes", "work filter=slow\n")
			p.Sh(`git config filter.slow.clean "'` + signals.Dir + `/filter'"`)
			inState(p, "echo more >> tasks/"+work+"/tree-1/work")
			busy := startClient(p, args...)
			signals.AwaitFile("held")

			p.Run("reply", asking, "this one")
			p.Expect(asking, api.Done, "this one")
			p.Write("again", "")
			p.Run("retry", failed)
			p.Expect(failed, api.Done, "")
			p.Run("reply", failed, "echo once more")
			p.Expect(failed, api.Done, "once more")

			signals.Write("go", "")
			busy.finish(p)
			p.Expect(failed, api.Done, "once more")
		})
	}
}
