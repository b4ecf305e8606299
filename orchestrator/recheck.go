package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace/copies"
	"oyakata/policy"
	"oyakata/workers"
)

// Only what was checked lands. Where a task's changes would be merged with files that its check has not
// seen, the check runs again on the result. Landings take turns, so that none changes the files under
// another's check.
//
// The folder of such a run is named for its script and its files. So a hub that takes over finds the run,
// and does not repeat it.

// maxRechecks bounds how often one landing is checked again, because the operator's files keep changing.
const maxRechecks = 3

// errInterrupted means that a landing was stopped before it had changed anything.
var errInterrupted = phrase.Errorf("the landing was interrupted")

// namedScript is a check, or the setup.
type namedScript struct{ name, script string }

// failedRecheck means that nothing was changed, because a check does not pass on the merged files.
type failedRecheck struct {
	why phrase.Phrase
	run string // the name of the run's folder, if it began
}

func (f *failedRecheck) Error() string        { return f.why.String() }
func (f *failedRecheck) Words() phrase.Phrase { return f.why }

// landing is one task's turn to change the operator's files or branches.
type landing struct {
	o   *Orchestrator
	t   *bulletin.Task
	ctx context.Context // ends if the landing is interrupted
	// report is told what the landing waits for.
	report func(step phrase.Phrase)

	checks []namedScript
	setup  string
	// confinedAs is the task in whose sandbox they run. It has the least access of those whose code they run.
	// It is nil until the checks are chosen.
	confinedAs *bulletin.Task
	checked    string // the last tree on which they have passed
	// rerunsFailures says that a failure is recorded nowhere, so that a second try is meant as one.
	rerunsFailures bool
}

// takeTurn waits until the landings before this one have ended.
func (l *landing) takeTurn() (done func(), err error) {
	done = func() { <-l.o.landingTurn }
	select {
	case l.o.landingTurn <- struct{}{}:
		return done, nil
	default:
	}
	l.report(phrase.Sprintf("waiting for another task to land"))
	select {
	case l.o.landingTurn <- struct{}{}:
		return done, nil
	case <-l.ctx.Done():
		return nil, cmp.Or(l.o.checkOpen(), errInterrupted)
	}
}

// chooseChecks gives the landing the checks that have run on its task, and on the others that it brings.
// A task whose own check has failed gets none, since only someone who overrides that can land it.
func (l *landing) chooseChecks(brought []bulletin.Task) error {
	l.confinedAs = l.t
	if l.t.CheckResult == api.CheckFailed {
		return nil
	}
	for _, t := range slices.Concat([]bulletin.Task{*l.t}, brought) {
		if policy.Lower(accessHere(&t), accessHere(l.confinedAs)) != accessHere(l.confinedAs) {
			l.confinedAs = &t
		}
		if t.CheckResult == "" {
			continue
		}
		attempts, err := l.o.board.Attempts(t.ID)
		if err != nil {
			return err
		}
		last := attempts[len(attempts)-1]
		if check := (namedScript{t.Check, last.Check}); check.script != "" && !slices.Contains(l.checks, check) {
			l.checks, l.setup = append(l.checks, check), cmp.Or(l.setup, last.Setup)
		}
	}
	return nil
}

// accessHere is the access at which t's code may run on this machine. What a node grants holds only there.
func accessHere(t *bulletin.Task) string {
	if t.Node == "" && t.Access == "full" {
		return "full"
	}
	return "edit"
}

// untilChecked calls try until that needs no more checks. The error may be a *failedRecheck.
func (l *landing) untilChecked(try func() error) error {
	for round := 0; ; round++ {
		err := try()
		unchecked, ok := errors.AsType[*copies.UncheckedError](err)
		if !ok {
			return err
		}
		if round == maxRechecks {
			return &copies.ConflictError{Files: unchecked.Files, Why: phrase.KeepsChanging}
		}
		if err := l.recheck(unchecked.Tree); err != nil {
			return err
		}
		l.checked = unchecked.Tree
	}
}

// recheck runs the setup and the checks on a tree, unless the checks have been run on it already.
func (l *landing) recheck(tree string) error {
	if known, err := l.earlierResult(tree); known {
		return err
	}
	defer l.tidy()
	scripts := l.checks
	if l.setup != "" {
		scripts = slices.Insert(slices.Clone(scripts), 0, namedScript{script: l.setup})
	}
	state := l.o.opts.State
	for _, script := range scripts {
		dir := state.Recheck(l.t.ID, l.t.Attempts, len(state.Rechecks(l.t.ID, l.t.Attempts))+1, runKey(tree, script))
		if err := workers.Permit(dir); err != nil {
			return err
		}
		out, err := l.run(dir, script, func() (workers.Launch, error) { return l.launch(tree, script) })
		if err := cmp.Or(err, judgeRecheck(script, dir, out)); err != nil {
			return err
		}
	}
	return nil
}

func runKey(tree string, script namedScript) string { return hash(tree + script.script)[:12] }

// earlierResult returns how the checks have gone on a tree, if runs of this attempt say that.
func (l *landing) earlierResult(tree string) (known bool, err error) {
	runs := l.o.opts.State.Rechecks(l.t.ID, l.t.Attempts)
	slices.Reverse(runs)
	for _, check := range l.checks {
		i := slices.IndexFunc(runs, func(dir string) bool { return strings.HasSuffix(dir, runKey(tree, check)) })
		if i < 0 || !workers.Begun(runs[i]) {
			return false, nil
		}
		out, err := l.run(runs[i], check, neverLaunch)
		switch {
		case err != nil:
			return true, err
		case out.Stopped || out.Reason == api.ReasonLost || out.Reason != "" && l.rerunsFailures:
			return false, nil
		case out.Reason != "":
			return true, judgeRecheck(check, runs[i], out)
		}
	}
	return true, nil
}

func neverLaunch() (workers.Launch, error) { return workers.Launch{}, errInterrupted }

func judgeRecheck(script namedScript, dir string, out workers.Outcome) error {
	switch {
	case out.Reason == "":
		return nil
	case out.Stopped:
		return errInterrupted
	case script.name == "":
		return &failedRecheck{phrase.OnMergedFiles.With(setupFailure(out)), filepath.Base(dir)}
	}
	return &failedRecheck{phrase.OnMergedFiles.With(checkFailure(script.name, out)), filepath.Base(dir)}
}

// run sees one run through, and stops it if the landing is interrupted.
func (l *landing) run(dir string, script namedScript, launch func() (workers.Launch, error)) (workers.Outcome, error) {
	o, step := l.o, phrase.Sprintf("check %s, on the merged files", script.name)
	if script.name == "" {
		step = phrase.Sprintf("setup, on the merged files")
	}
	defer context.AfterFunc(l.ctx, func() {
		if o.ctx.Err() == nil && o.runner.Stop(dir, stopCancel) != nil { // a hub that closes leaves the run to the next
			workers.Kill(dir, stopCancel)
		}
	})()
	l.report(step)
	worker := cmp.Or(l.confinedAs, l.t).Worker
	run := workers.Run{Dir: dir, Phase: workers.Phase{Name: workers.PhaseCheck, Script: cmp.Or(script.script, ":")}, Boot: workers.BootID(), Worker: worker}
	out, err := o.runner.Run(o.ctx, run, launch, func(p workers.Progress) { l.report(phrase.Join(": ", step, phrase.Text(p.Step))) })
	return out, cmp.Or(o.checkOpen(), err)
}

// launch returns what a script needs to run on a tree. That is on this machine, which alone has the merged files.
func (l *landing) launch(tree string, script namedScript) (launch workers.Launch, err error) {
	s, t := l.o.settings.Load(), *l.t
	if l.confinedAs.Node != "" && !s.support().Sandbox() {
		return launch, phrase.Errorf("work from node %s runs here only in a sandbox, and %w", l.confinedAs.Node, s.support().NoSandbox)
	}
	t.Node, t.Access = "", accessHere(l.confinedAs)
	e := l.o.executionOf(bulletin.Attempt{TaskID: t.ID, N: t.Attempts, Worker: l.confinedAs.Worker, Kind: l.confinedAs.Kind})
	e.task = &t
	if e.delegation, err = l.o.board.Delegation(t.ID); err != nil {
		return launch, err
	}
	place, err := l.o.copyOf(&t).EnterMerged(l.o.ctx, tree, s.layout())
	if err != nil {
		return launch, err
	}
	return e.launchAt(place, workers.Phase{Name: workers.PhaseCheck, Script: script.script}, api.Usage{})
}

// awaitEarlierRuns waits for the rechecks that an earlier hub has left running in the task's copy.
func (l *landing) awaitEarlierRuns() error {
	for _, dir := range l.o.opts.State.Rechecks(l.t.ID, l.t.Attempts) {
		if workers.Live(dir) {
			if _, err := l.run(dir, namedScript{name: l.t.Check}, neverLaunch); err != nil {
				return err
			}
		}
	}
	return nil
}

// tidy makes the task's copy show its own work again. If the hub is closing, a run may still be using it.
func (l *landing) tidy() {
	if l.o.checkOpen() != nil {
		return
	}
	if err := l.o.copyOf(l.t).EndAttempt(l.o.ctx); err != nil && l.o.ctx.Err() == nil {
		l.o.opts.Log.Warn().Err(err).Int64("task_id", l.t.ID).Msg("cannot tidy the workspace")
	}
}

// interruptible returns a context that ends when interrupt is called for a task, and the function that frees it.
func (o *Orchestrator) interruptible(id int64) (context.Context, func()) {
	ctx, cancel := context.WithCancel(o.ctx)
	o.interrupts.Store(id, cancel)
	return ctx, func() {
		o.interrupts.Delete(id)
		cancel()
	}
}

// interrupt stops what the hub itself is doing for a task: preparing its workspace, or waiting to land it.
func (o *Orchestrator) interrupt(id int64) {
	if cancel, found := o.interrupts.Load(id); found {
		cancel.(context.CancelFunc)()
	}
}
