package workers

import (
	"context"
	"errors"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/runlog"
	"oyakata/internal/shim"
)

const (
	// glance is the least time between two looks at a growing log. A task that ends sooner is
	// read only once.
	glance = 250 * time.Millisecond
	// stopGaveUp is why a CLI that was retrying in vain is stopped.
	stopGaveUp = "gave-up"
)

// Runner runs attempts on this machine. The zero value is ready to use.
type Runner struct{ shims shim.Launcher }

// Run names one run of a worker.
type Run struct {
	Dir   string
	Phase Phase
	Kind  string // of its worker
	Boot  string // the BootID under which it was committed
	// Earlier is what its conversation had used before, which some CLIs count again.
	Earlier api.Usage
	// Unpriced says that the model is not the vendor's, so that a reported cost is invented.
	Unpriced bool

	// The rest names it to a node.
	Node, Worker, Trace string
	Task                int64
	Attempt             int
}

// Progress is how far a run has come.
type Progress struct {
	Step    string
	Session string
	Model   string // as the worker reports it
	Usage   api.Usage
}

// BootID differs after every restart of the machine.
func BootID() string { return shim.BootID() }

// Warm makes the next run start sooner.
func (r *Runner) Warm() { r.shims.Warm() }

// Close releases what Warm holds. Runs go on.
func (r *Runner) Close() { r.shims.Close() }

// Run sees a run through from wherever it is: not begun, live, or over. However often it is called,
// by however many processes, the worker runs once for each Permit. launch is called only to begin. Leaving by
// ctx does not disturb the run.
func (r *Runner) Run(ctx context.Context, run Run, launch func() (Launch, error), report func(Progress)) (Outcome, error) {
	if run.Phase.Script != "" {
		run.Kind = Shell
	}
	out := newReader(run)
	grown := make(chan struct{}, 1)
	onOutput := func() {
		select {
		case grown <- struct{}{}:
		default:
		}
	}
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { follow(following, run.Dir, out, grown, report) })

	var exit shim.Exit
	var err error
	if run.Boot == BootID() {
		exit, err = r.shims.Run(ctx, run.Dir, func() (shim.Spec, error) {
			j, err := launch()
			if err != nil {
				return shim.Spec{}, err
			}
			return j.inPhase(run.Phase).spec(run.Dir)
		}, onOutput)
	} else {
		exit, err = awaitAfterReboot(ctx, run.Dir, onOutput)
	}
	stop()
	follower.Wait()
	if err != nil {
		return Outcome{}, err
	}
	handBackLogins(run)
	verdict, err := out.finish()
	if err != nil {
		return Outcome{}, err
	}
	if exit.Stop == "" && exit.Error == "" && !runlog.Spans(run.Dir, exit.Output) { // the result would be false
		exit.Stop, exit.Detail = shim.StopLost, "its output was removed from the state folder"
	}
	return judge(run, exit, verdict), nil
}

// awaitAfterReboot never starts the run. It may have run though its folder does not say so, since
// records that had not reached the disk went with the power.
func awaitAfterReboot(ctx context.Context, dir string, onOutput func()) (shim.Exit, error) {
	exit, err := shim.Await(ctx, dir, onOutput)
	if errors.Is(err, shim.ErrUnstarted) || exit.Detail == shim.RecordsRemoved {
		return shim.Exit{Stop: shim.StopLost, Detail: shim.Rebooted}, nil
	}
	return exit, err
}

func follow(ctx context.Context, dir string, out reader, grown <-chan struct{}, report func(Progress)) {
	var last Progress
	for {
		select {
		case <-time.After(glance):
		case <-ctx.Done():
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
		progress, hopeless := out.catchUp()
		if hopeless {
			_ = shim.Stop(dir, stopGaveUp) // otherwise the CLI gives up by itself, later
		}
		if progress != last {
			last = progress
			report(progress)
		}
	}
}

// Stop makes sure that the run in dir is ending or never starts. why comes back in its Outcome.
func (*Runner) Stop(dir, why string) error { return shim.Stop(dir, why) }

// Pause stops or restarts the clock of the run in dir, if it is live.
func (*Runner) Pause(dir string, paused bool) { shim.Pause(dir, paused) }

// Kill ends the processes of the run in dir, whatever has become of that folder, and waits for that.
func Kill(dir, why string) { shim.Kill(dir, why) }

// Permit lets the run in dir start once. The caller must know, from a record outside dir, that it is new.
func Permit(dir string) error { return shim.Permit(dir) }

// PredatesPermits reports whether the run in dir was started by a version that gave its check no permit.
func PredatesPermits(dir string) bool { return shim.PredatesPermits(dir) }

// Begun reports whether the run in dir has been started, or can no longer start.
func Begun(dir string) bool { return !shim.Permitted(dir) }

// Live reports whether the run in dir has started on this machine, and has no recorded ending.
func Live(dir string) bool { return shim.Live(dir) }

// Used reports whether dir holds anything of a run, here or on a node.
func Used(dir string) bool { return shim.Used(dir) }

// PrepareFolder makes a run in dir quicker to start. It begins nothing.
func PrepareFolder(dir string) { shim.PrepareFolder(dir) }
