package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/shim"
	"oyakata/internal/testkit/product"
)

// childScript stays until it is ended, and notes a SIGTERM in NAME.term.
const childScript = `#!/bin/sh
exec >/dev/null 2>&1
case $1 in
deaf) trap '' TERM ;;
tidy) trap 'sleep 0.2 && echo > $1.term; exit' TERM ;;
*) trap 'echo > $1.term; exit' TERM ;;
esac
echo $$ > $1.pid
[ $1 = stopped ] && kill -STOP $$
while :; do sleep 600 & wait; done
`

// treeScript starts a child for each way of escaping a process group or a SIGTERM.
const treeScript = `echo ran >> runs; echo $PPID > shim.pid
./child plain &
setsid ./child session &
(setsid ./child orphan &)
(env -i setsid ./child bare &)
./child stopped &
./child tidy &
setsid ./child deaf &
echo planted
`

var children = []string{"plain", "session", "orphan", "bare", "stopped", "tidy", "deaf"}

// tree is a running task with all of those children. Its leader exits when the file "finish" appears.
type tree struct {
	p       *product.Project
	id      string
	shim    process
	members map[string]process
}

func plant(p *product.Project, flags ...string) tree {
	p.T.Helper()
	p.Write("child", childScript)
	tr := tree{p: p, id: p.Shell(holdClock+treeScript+p.Gate("finish"), flags...), members: map[string]process{}}
	tr.shim = announced(p, "shim.pid")
	for _, name := range children {
		member := announced(p, name+".pid")
		tr.members[name] = member
		p.T.Cleanup(func() { member.signal(syscall.SIGKILL) })
	}
	product.Eventually(p.T, "a child to stop", func() bool { return mustLook(p, tr.members["stopped"].pid).state == "T" })
	// A process with no environment and no parent can be swept up only once its shim has seen it.
	product.Eventually(p.T, "the shim to note the tree", func() bool {
		noted, _ := os.ReadFile(filepath.Join(runDir(p, tr.id), "started"))
		return strings.Contains(string(noted), fmt.Sprintf(`"pid":%d,`, tr.members["bare"].pid))
	})
	return tr
}

// expectEnded checks that nothing is left of a tree whose end was set off at began, that SIGTERM
// came first, and that the child that ignored it was given the whole grace.
func (tr tree) expectEnded(began time.Time) {
	t := tr.p.T
	t.Helper()
	if took := time.Since(began); took < shim.Grace {
		t.Errorf("the tree was ended after %v, within the grace", took)
	}
	for name, member := range tr.members {
		if member.alive() {
			t.Errorf("the %s child is still running", name)
		}
		if name != "deaf" && tr.p.Read(name+".term") == "" {
			t.Errorf("the %s child did not get to finish handling SIGTERM", name)
		}
	}
	expectNoWorkers(tr.p)
	expectFile(tr.p, "runs", "ran\n")
}

func TestCancelEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	tr, began := plant(p), time.Now()
	p.Run("cancel", tr.id)
	tr.expectEnded(began)
	p.Expect(tr.id, api.Cancelled, "planted")
}

func TestTimeoutEndsTheWholeTreeWithNoHub(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	tr := plant(p, "--timeout", "2s")
	p.KillHub()
	began := time.Now()
	releaseClock(p, tr.id)
	awaitExit(p, tr.id)
	tr.expectEnded(began)
	if p.Status().Running {
		t.Error("something started a hub")
	}
	product.Contains(t, expectReview(p, tr.id, api.ReasonTimeout, "timed out after 2s").Error, "exit status 143", "planted")
}

func TestNormalExitEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	tr, began := plant(p), time.Now()
	p.Write("finish", "")
	p.Expect(tr.id, api.Done, "planted")
	tr.expectEnded(began)
}

func TestKilledShimIsLostAndItsTreeSwept(t *testing.T) {
	t.Parallel()
	for _, hub := range []string{"alive", "dead"} {
		t.Run("hub "+hub, func(t *testing.T) {
			t.Parallel()
			p := product.New(t, "recovery: {error: retry, timeout: retry, backoff: 0}")
			tr := plant(p)
			if hub == "dead" {
				p.KillHub()
			}
			began := time.Now()
			tr.shim.kill(p)
			task := expectReview(p, tr.id, api.ReasonLost, "its supervisor was killed")
			tr.expectEnded(began)
			product.Contains(t, task.Error, "planted")
			if task.Attempts != 1 || task.ExitCode != nil {
				t.Errorf("want one attempt and no exit status, got %+v", task)
			}
		})
	}
}

func TestShimToldToTerminateEndsItsTree(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell("trap 'exit 0' TERM; setsid sleep 600 & echo $PPID > shim.pid; wait")
	announced(p, "shim.pid").signal(syscall.SIGTERM)
	expectReview(p, id, api.ReasonLost, "as at a shutdown")
	expectNoWorkers(p)
}

// bystander starts a process outside any task that looks just like a task's child.
func bystander(p *product.Project) process {
	p.T.Helper()
	cmd := p.With("HOME=/", "OYAKATA_RUN=1-another").Program(filepath.Join(p.Dir, "child"), "bystander")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() })
	return announced(p, "bystander.pid")
}

func expectUntouched(p *product.Project, other process) {
	p.T.Helper()
	if now, _ := look(other.pid); !other.alive() || now.state == "T" || p.Read("bystander.term") != "" {
		p.T.Errorf("a bystander was signalled: %+v", now)
	}
}

// editMarks rewrites the file in which a task's shim names its boot and its processes.
func editMarks(p *product.Project, id string, edit func(string) string) {
	p.T.Helper()
	path := filepath.Join(runDir(p, id), "started")
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(edit(string(data))), 0o600)
	}
	if err != nil {
		p.T.Fatal(err)
	}
}

func noteOf(pid int, start string) string {
	return fmt.Sprintf("\n{\"processes\":[{\"pid\":%d,\"start\":%s}]}", pid, start)
}

func TestBystandersAreUntouched(t *testing.T) {
	t.Parallel()
	p, neighbour := product.New(t, ""), product.New(t, "")
	p.Write("child", childScript)
	other := bystander(p)
	theirs := neighbour.Shell("echo $PPID > shim.pid\n" + neighbour.Gate("finish") + "echo unharmed")
	announced(neighbour, "shim.pid")

	cancelled := p.Shell("./child plain")
	announced(p, "plain.pid")
	p.Run("cancel", cancelled)

	lost := p.Shell("echo $PPID > shim.pid; ./child session & wait")
	announced(p, "session.pid")
	p.KillHub()
	announced(p, "shim.pid").kill(p)
	// As if the bystander had been given the pid of an earlier member of the tree, and of the hub.
	editMarks(p, lost, func(marks string) string { return marks + noteOf(other.pid, "1") })
	p.Sh(fmt.Sprintf(`sed -i 's/"pid":[0-9]*/"pid":%d/' "$OYAKATA_STATE_DIR/hub.json"`, other.pid))
	product.Contains(t, p.Run("stop"), "No hub is running")
	expectReview(p, lost, api.ReasonLost, "were ended")
	p.Run("cancel", "--all")

	expectNoWorkers(p)
	expectUntouched(p, other)
	neighbour.Write("finish", "")
	neighbour.Expect(theirs, api.Done, "unharmed")
}

func TestRebootLosesWhatWasRunningAndRerunsNothing(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {concurrency: 3}\nrecovery: {error: retry, backoff: 0}")
	p.Write("child", childScript)
	running := p.Shell("echo ran >> runs; echo $PPID > running.pid; exec sleep 600")
	unsynced := p.Shell("echo ran >> runs; echo $PPID > unsynced.pid; exec sleep 600")
	finished := p.Shell("echo > began\n" + p.Gate("finish") + "echo in time")
	queued := p.Shell("echo after the reboot")
	shims := []process{announced(p, "running.pid"), announced(p, "unsynced.pid")}
	p.AwaitFile("began")
	p.KillHub()
	p.Write("finish", "")
	awaitExit(p, finished)
	for _, s := range shims {
		s.kill(p)
	}

	// After a reboot even a pid with its start time may be a stranger's, and a new folder may be gone.
	other := bystander(p)
	editMarks(p, running, func(marks string) string {
		return strings.ReplaceAll(marks, shim.BootID(), "earlier") + noteOf(other.pid, other.start)
	})
	if err := os.RemoveAll(runDir(p, unsynced)); err != nil {
		t.Fatal(err)
	}
	onBoard(p, "UPDATE attempts SET boot = 'earlier' RETURNING n")

	expectReview(p, running, api.ReasonLost, "the machine restarted")
	expectReview(p, unsynced, api.ReasonLost, "the machine restarted")
	p.Expect(finished, api.Done, "in time")
	p.Expect(queued, api.Done, "after the reboot")
	expectFile(p, "runs", "ran\nran\n")
	expectNoWorkers(p)
	expectUntouched(p, other)
}
