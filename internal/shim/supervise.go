package shim

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"oyakata/internal/drain"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
)

const (
	sampleEvery = 200 * time.Millisecond
	// maxRecorded bounds the processes in the started file.
	maxRecorded = 20000
	// drainTimeout bounds waiting on a pipe that something outside the tree still holds open.
	drainTimeout = 2 * time.Second
	// maxInPipe is the most that an unprivileged process can make a pipe hold.
	maxInPipe = 1 << 20
)

// tree is the running worker and all its descendants.
type tree struct {
	claimed  *claimed
	limits   Limits
	activity *activity
	terminal *os.File // nil unless it runs on one
	leader   int
	exited   chan struct{}      // closed when the leader has been reaped
	status   syscall.WaitStatus // the leader's, once exited is closed
	empty    chan struct{}      // closed when no descendant is left
	recorded map[process]bool   // those in the started file
}

// supervise runs spec to its end, and returns once nothing of it is left. It calls launched once the
// worker is under way or never will be.
func supervise(spec Spec, streams streams, c *claimed, log *runlog.Writer, signals <-chan os.Signal, launched func()) Exit {
	if _, err := os.Stat(spec.EmergencyStop); err == nil {
		launched()
		return Exit{Stop: StopEmergency}
	}
	t := &tree{claimed: c, limits: spec.Limits, exited: make(chan struct{}), empty: make(chan struct{}), recorded: map[process]bool{}}
	t.activity = newActivity(spec.Dir, spec.Limits.Stall)
	awaitOutput, err := t.start(spec, streams, log)
	launched()
	if err != nil {
		return Exit{Error: err.Error()}
	}
	go t.reap()

	exit := t.watch(signals)
	if exit.Stop == "" && t.terminalClosed() { // a program may take that for a request to quit
		exit.Stop = StopHangup
	}
	grace := Grace
	if exit.Stop == StopMemory || exit.Stop == StopProcesses {
		grace = 0 // a runaway would only grow
	}
	if spec.KillLeader && exit.Stop != "" {
		t.killLeader()
	}
	if left := t.end(grace); left > 0 {
		exit.Error = fmt.Sprintf("%d of its processes could not be killed: they run as another user, or are stuck in the kernel", left)
	}
	if t.leaderExited() {
		exit.Code = new(t.status.ExitStatus())
		if t.status.Signaled() {
			exit.Code, exit.Signal = new(128+int(t.status.Signal())), t.status.Signal().String()
		}
	}
	awaitOutput()
	return exit
}

// streams are the pipes for a leader's stdin, stdout and stderr, or the reason why there are none.
type streams struct {
	ours, theirs [3]*os.File
	err          error
}

func openStreams() (s streams) {
	for i := range s.ours {
		if s.ours[i], s.theirs[i], s.err = os.Pipe(); s.err != nil {
			return s
		}
	}
	s.ours[0], s.theirs[0] = s.theirs[0], s.ours[0]
	return s
}

// start launches the leader in a session of its own. awaitOutput waits for the last of its output.
func (t *tree) start(spec Spec, streams streams, log *runlog.Writer) (awaitOutput func(), err error) {
	if streams.err != nil {
		return nil, streams.err
	}
	ours, theirs := streams.ours, streams.theirs
	err = t.startLeader(spec, theirs)
	for _, f := range theirs {
		_ = f.Close()
	}
	if err != nil {
		return nil, errors.Join(err, t.closeTerminal())
	}
	go func() {
		_, _ = io.WriteString(ours[0], spec.Stdin) // a worker need not read its input
		_ = ours[0].Close()
	}()
	var copying sync.WaitGroup
	for i, pipe := range ours[1:] {
		copying.Go(func() {
			copyRedacted(&drain.Reader{File: pipe, Late: maxInPipe}, spec.Secrets, func(data []byte) {
				log.Write(i == 1, data)
				t.activity.printed.Store(true)
				t.claimed.announceOutput()
			})
		})
	}
	return func() {
		for _, pipe := range ours[1:] {
			_ = pipe.SetReadDeadline(time.Now().Add(drainTimeout))
		}
		copying.Wait()
		for _, pipe := range ours {
			_ = pipe.Close()
		}
		_ = t.closeTerminal()
	}, nil
}

// startLeader starts the leader on the spec's terminal, or else on the pipes.
func (t *tree) startLeader(spec Spec, stdio [3]*os.File) (err error) {
	attributes := leaderAttributes(spec)
	if spec.Terminal.Device != "" {
		if t.terminal, err = spec.Terminal.open(); err != nil {
			return err
		}
		stdio, attributes.Setctty = [3]*os.File{t.terminal, t.terminal, t.terminal}, true
	}
	t.leader, err = syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{
		Dir:   spec.WorkDir,
		Env:   append(spec.Env, runVariable+"="+t.claimed.runID),
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		Sys:   attributes,
	})
	if err != nil {
		return startError(spec, err)
	}
	return nil
}

func startError(spec Spec, err error) error {
	if _, statErr := os.Stat(spec.WorkDir); statErr != nil {
		return phrase.Errorf("it could not be started in its folder: %w", statErr)
	}
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return phrase.Errorf("%s could not be started (%w): check that it exists, and that a script's first line names its interpreter, with no carriage return", spec.Path, err)
	}
	return phrase.Errorf("%s could not be started: %w", spec.Path, err)
}

// reap collects the leader and every orphan that it leaves.
func (t *tree) reap() {
	defer close(t.empty)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			awaitGroup(t.leader)
			return
		case pid == t.leader && !t.leaderExited(): // a later orphan may be given the same pid
			t.status = status
			close(t.exited)
		}
	}
}

func (t *tree) leaderExited() bool {
	select {
	case <-t.exited:
		return true
	default:
		return false
	}
}

// watch returns why the tree must be stopped, or the zero Exit once the leader has exited by itself.
func (t *tree) watch(signals <-chan os.Signal) Exit {
	clock := newClock(t.limits.Timeout)
	sample := time.NewTicker(sampleEvery)
	defer sample.Stop()
	var exit Exit
	for exit.Stop == "" {
		select {
		case <-t.exited:
		case <-clock.expired():
			exit = Exit{Stop: StopTimeout, Detail: phrase.Text(t.limits.Timeout.String())}
		case s := <-signals:
			exit = Exit{Stop: StopSignal, Detail: phrase.Text(s.String())}
		case <-sample.C:
			exit = t.sample()
		case command := <-t.claimed.commands:
			if why, ok := strings.CutPrefix(command, "stop "); ok {
				exit = Exit{Stop: why}
			} else {
				t.activity.paused = command == "pause"
				clock.pause(t.activity.paused)
			}
		}
		if t.leaderExited() { // then a stop came too late to count
			return Exit{}
		}
	}
	return exit
}

// sample records new processes, for a sweep should the shim be killed, and checks the limits. It ends
// a run whose records have gone, since nobody else could stop it any more.
func (t *tree) sample() Exit {
	if !t.claimed.intact() {
		return Exit{Stop: StopLost, Detail: phrase.RunRecordsGone.With()}
	}
	if t.terminalClosed() {
		return Exit{Stop: StopHangup}
	}
	members := descendants(t.leader)
	if t.terminal != nil {
		continueStopped(members)
	}
	var fresh []process
	var resident int64
	for _, m := range members {
		resident += m.resident
		if !t.recorded[m.process] && len(t.recorded)+len(fresh) < maxRecorded {
			fresh = append(fresh, m.process)
		}
	}
	if fresh != nil && t.claimed.appendStarted(startedLine{Processes: fresh}) == nil {
		for _, p := range fresh {
			t.recorded[p] = true
		}
	}
	if t.limits.Processes > 0 && len(members) > t.limits.Processes {
		return Exit{Stop: StopProcesses, Detail: phrase.Sprintf("%d processes; the limit is %d", len(members), t.limits.Processes)}
	}
	// The resident sizes count shared pages many times over, so they only say when to look closely.
	// It takes two looks, since a child shows all of its parent's memory between vfork and exec.
	if t.limits.Memory > 0 && resident > t.limits.Memory && proportionalMemory(members) > t.limits.Memory {
		if used := proportionalMemory(descendants(t.leader)); used > t.limits.Memory {
			return Exit{Stop: StopMemory, Detail: phrase.Sprintf("%d MiB; the limit is %d MiB", used>>20, t.limits.Memory>>20)}
		}
	}
	if t.activity.hasStalled(t.leader, members) {
		return Exit{Stop: StopStalled, Detail: phrase.Text(t.limits.Stall.String())}
	}
	return Exit{}
}

// killLeader kills the main process alone. If that is a sandbox, what runs inside dies with it, and
// the wait lets that happen before anything is sent SIGTERM.
func (t *tree) killLeader() {
	for _, m := range descendants(t.leader) {
		if m.PID == t.leader {
			m.signal(syscall.SIGKILL)
		}
	}
	t.emptyWithin(250 * time.Millisecond)
}

// end stops whatever is left of the tree, and returns how many processes survived even SIGKILL.
func (t *tree) end(grace time.Duration) int {
	if t.emptyWithin(time.Millisecond) {
		return 0
	}
	asked := terminated{}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		asked.terminate(descendants(t.leader))
		if t.emptyWithin(50 * time.Millisecond) {
			return 0
		}
	}
	for deadline := time.Now().Add(killTimeout); time.Now().Before(deadline); {
		kill(descendants(t.leader))
		if t.emptyWithin(10 * time.Millisecond) {
			return 0
		}
	}
	return len(descendants(t.leader))
}

// terminated holds the processes of a tree that have had their SIGTERM.
type terminated map[process]bool

// terminate sends SIGTERM to the members that have not had one. A process that appears after the first
// call may be part of its parent's clean-up, so it is spared until that parent has gone.
func (asked terminated) terminate(members []member) {
	parents := map[int]bool{}
	if len(asked) > 0 {
		for _, m := range members {
			parents[m.PID] = true
		}
	}
	for _, m := range members {
		if !asked[m.process] && !parents[m.parent] {
			asked[m.process] = true
			m.signal(syscall.SIGTERM, syscall.SIGCONT)
		}
	}
}

// kill stops all before it kills any, so that none can use the gap to fork.
func kill(members []member) {
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, m := range members {
			m.signal(sig)
		}
	}
}

func (t *tree) emptyWithin(d time.Duration) bool {
	select {
	case <-t.empty:
		return true
	case <-time.After(d):
		return false
	}
}

// member is a live process, as last seen.
type member struct {
	process
	parent   int
	session  int
	stopped  bool // by a signal
	resident int64
	cpu      time.Duration // with that of the children that it has waited for
}
