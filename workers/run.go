package workers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/shim"
)

const (
	// readInterval is the least time between two reads of a growing log. A task that ends sooner is
	// read only once.
	readInterval = 250 * time.Millisecond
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
	Pricing Pricing

	Worker string // its name
	// Attached says that it runs on the operator's terminal, and so prints no events.
	Attached bool

	// The remaining fields identify the run to a node.
	Node, Trace string
	Task        int64
	Attempt     int
}

// Progress is how far a run has come.
type Progress struct {
	Step    string
	Session string
	Model   string // as the worker reports it
	Usage   api.Usage
	// Answered says that the model has answered in this run.
	Answered bool `json:",omitempty"`
	// Repeating is the latest call that has failed over and over, if any has.
	Repeating string `json:",omitempty"`
}

// BootID differs after every restart of the machine.
func BootID() string { return shim.BootID() }

// Warm makes the next run start sooner.
func (r *Runner) Warm() { r.shims.Warm() }

// Close releases what Warm holds. It stops no run.
func (r *Runner) Close() { r.shims.Close() }

// Run starts a run if it has not begun, waits for it to end, and returns its outcome. However often it
// is called, by however many processes, the worker runs once for each Permit. launch is called only to
// start it. If ctx ends first, the run goes on.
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
			l, err := launch()
			if err != nil {
				return shim.Spec{}, err
			}
			if err := l.Worker.checkAccess(l.Delegation.Access, l.Support); err != nil {
				return shim.Spec{}, err
			}
			if err := l.Worker.CheckModel(l.Delegation.Model); err != nil && run.Phase.Script == "" {
				return shim.Spec{}, err
			}
			return l.invocation(run).spec()
		}, onOutput)
	} else {
		exit, err = awaitAfterReboot(ctx, run.Dir, onOutput)
	}
	stop()
	follower.Wait()
	if err != nil {
		return Outcome{}, err
	}
	finishSandbox(run.Dir)
	DriverOf(run.Kind).Finish(run.Dir)
	parsed, err := out.finish()
	if err != nil {
		return Outcome{}, err
	}
	parsed.incomplete = !runlog.Spans(run.Dir, exit.Output)
	outcome := outcomeOf(run, exit, parsed)
	return outcome.withNote(refusedHosts(run)).withNote(newSettings(run)).withNote(maskedNote(run, outcome)), nil
}

// awaitAfterReboot returns the ending of a run from before a reboot, and never starts it. It may have run
// though its folder does not say so, since records that had not reached the disk were lost.
func awaitAfterReboot(ctx context.Context, dir string, onOutput func()) (shim.Exit, error) {
	exit, err := shim.Await(ctx, dir, onOutput)
	if errors.Is(err, shim.ErrUnstarted) || exit.Detail.Code == phrase.RunRecordsGone {
		return shim.Exit{Stop: shim.StopLost, Detail: phrase.RunRebooted.With()}, nil
	}
	return exit, err
}

// follow reports a run's progress as its log grows, until ctx ends.
func follow(ctx context.Context, dir string, out reader, grown <-chan struct{}, report func(Progress)) {
	var last Progress
	for {
		select {
		case <-time.After(readInterval):
		case <-ctx.Done():
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
		progress, giveUp := out.catchUp()
		if giveUp {
			_ = shim.Stop(dir, stopGaveUp) // otherwise the CLI gives up by itself, later
		}
		if progress != last {
			last = progress
			report(progress)
		}
	}
}

// Stop makes sure that the run in dir is ending or never starts. Its Outcome is then Stopped, and the shim's record has why.
func (*Runner) Stop(dir, why string) error { return shim.Stop(dir, why) }

// Pause stops or restarts the clock of the run in dir, if it is live.
func (*Runner) Pause(dir string, paused bool) { shim.Pause(dir, paused) }

// Kill ends the processes of the run in dir, whatever has become of that folder, and waits for that.
func Kill(dir, why string) { shim.Kill(dir, why) }

// Permit lets the run in dir start once. The caller must know, from a record outside dir, that it is new.
func Permit(dir string) error { return shim.Permit(dir) }

// PermitAhead is Permit for a folder that is made ahead of need. It also makes what the run would make as it starts.
func PermitAhead(dir string) error {
	return errors.Join(shim.PermitAhead(dir), os.MkdirAll(inputDir(filepath.Dir(dir), dir), 0o700))
}

// PredatesPermits reports whether the run in dir was started by a version that gave its check no permit.
func PredatesPermits(dir string) bool { return shim.PredatesPermits(dir) }

// Begun reports whether the run in dir has been started, or can no longer start.
func Begun(dir string) bool { return !shim.Permitted(dir) }

// Live reports whether the run in dir has started on this machine, and has no recorded ending.
func Live(dir string) bool { return shim.Live(dir) }

// Used reports whether dir holds anything of a run, here or on a node.
func Used(dir string) bool { return shim.Used(dir) }
