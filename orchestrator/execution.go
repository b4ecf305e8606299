package orchestrator

import (
	"cmp"
	"context"
	"errors"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

// Why runs are stopped. The first three are stored in Attempt.Stop.
const (
	stopCancel         = "cancel"
	stopCancelByMaster = "cancel-by-master" // so the master needs no notice of it
	stopInterrupt      = "interrupt"        // to be resumed with a correction
	stopAbandoned      = "abandoned"        // the hub cannot follow the attempt
)

// isCancelled reports whether a has been asked to stop for good.
func isCancelled(a *bulletin.Attempt) bool {
	return a.Stop == stopCancel || a.Stop == stopCancelByMaster
}

// runner runs phases on one machine. *workers.Runner says what its methods promise.
type runner interface {
	Run(ctx context.Context, run workers.Run, launch func() (workers.Launch, error), report func(workers.Progress)) (workers.Outcome, error)
	Stop(dir, why string) error
	Pause(dir string, paused bool)
}

// execution follows one open attempt. Each of its steps is safe to repeat, so it is the same for a new
// attempt and for one that an earlier hub left.
type execution struct {
	o       *Orchestrator
	attempt bulletin.Attempt
	runner  runner
	// These are read from the board, unless the scheduler has just handed them over.
	task       *bulletin.Task
	delegation api.Delegation
	workspace  workspace.Workspace

	// These say what followWork has acted on.
	answered  bool
	repeating string
}

func (o *Orchestrator) executionOf(a bulletin.Attempt) *execution {
	e := &execution{o: o, attempt: a, runner: &o.runner}
	if a.Node != "" {
		e.runner = o.opts.Remote
	}
	return e
}

// phases lists the attempt's phases in order. The setup runs only in a copy that is new.
func (e *execution) phases() (phases []workers.Phase) {
	for _, name := range []string{workers.PhaseSetup, workers.PhaseWork, workers.PhaseCheck} {
		if phase := e.phase(name); name == workers.PhaseWork || phase.Script != "" {
			phases = append(phases, phase)
		}
	}
	return phases
}

func (e *execution) phase(name string) workers.Phase {
	switch name {
	case workers.PhaseSetup:
		return workers.Phase{Name: name, Script: e.attempt.Setup}
	case workers.PhaseCheck:
		return workers.Phase{Name: name, Script: e.attempt.Check}
	}
	return workers.Phase{Name: name}
}

func (e *execution) runDir(phase string) string {
	switch phase {
	case workers.PhaseSetup:
		return e.o.opts.State.Setup(e.attempt.TaskID, e.attempt.N)
	case workers.PhaseCheck:
		return e.o.opts.State.Check(e.attempt.TaskID, e.attempt.N)
	}
	return e.o.opts.State.Attempt(e.attempt.TaskID, e.attempt.N)
}

// runDirs names the folder of each phase, whether or not it has begun.
func (e *execution) runDirs() (dirs []string) {
	for _, phase := range e.phases() {
		dirs = append(dirs, e.runDir(phase.Name))
	}
	return dirs
}

// takeOver follows, in the background, an attempt that an earlier hub began.
func (e *execution) takeOver() {
	a := e.attempt
	e.o.opts.Log.Info().Int64("task_id", a.TaskID).Int("attempt", a.N).Msg("taking over an open attempt")
	if a.Check != "" && workers.PredatesPermits(e.runDir(workers.PhaseWork)) {
		_ = workers.Permit(e.runDir(workers.PhaseCheck)) // otherwise the check is lost, and says so
	}
	if t, err := e.o.board.Task(a.TaskID); err == nil {
		e.pause(t.State == api.Waiting) // the last hub may have died before it could
	}
	e.o.spawn(e.runToEnd)
}

// runToEnd runs the attempt's phases and records its ending. It returns early only if the Orchestrator
// closes.
func (e *execution) runToEnd() {
	o, a := e.o, e.attempt
	if a.Stop != "" {
		e.stop()
	}
	var end ending
	err := o.retryTemporary("follow an attempt", a.TaskID, func() (err error) {
		end, err = e.runPhases()
		return err
	})
	if err == nil {
		err = o.retryTemporary("record an ending", a.TaskID, func() error { return e.recordEnding(&end) })
	}
	if err != nil && o.ctx.Err() == nil {
		e.abandon(err)
	}
}

// recordEnding commits the attempt's ending. Only the board can say that the task is done, and its changes
// must land before anyone hears that. So the first commit may be a trial.
func (e *execution) recordEnding(end *ending) error {
	record := func(tx *transaction) error { return tx.endAttempt(e.attempt.TaskID, *end) }
	if err := e.o.commit(record); !errors.Is(err, errLandFirst) {
		return err
	}
	if err := e.land(end); err != nil {
		return err
	}
	return e.o.commit(record)
}

func (e *execution) load() error {
	if e.task == nil {
		task, err := e.o.board.Task(e.attempt.TaskID)
		if err != nil {
			return err
		}
		if e.delegation, err = e.o.board.Delegation(task.ID); err != nil {
			return err
		}
		e.task = task
	}
	e.workspace = e.o.workspaceOf(e.task)
	return nil
}

// recordProgress records a step. It does not wait for the disk, and starts nothing: a step that is lost
// is replaced by the next, and the attempt's ending records its usage and conversation again.
func (e *execution) recordProgress(p workers.Progress) { e.recordStep(phrase.Phrase{}, p) }

// recordStep is recordProgress for a part of the attempt that the hub names, such as its check.
func (e *execution) recordStep(part phrase.Phrase, p workers.Progress) {
	_ = e.o.board.UpdateNoSync(func(boardTx *bulletin.Tx) error {
		tx := &transaction{Tx: boardTx, Settings: e.o.settings.Load(), o: e.o}
		t, a, err := tx.runningTask(e.attempt.TaskID)
		if err != nil {
			return err
		}
		if p.Usage.Tokens() >= a.Usage.Tokens() { // it is less only while a new hub is catching up
			if err := tx.recordUsage(a, p.Usage); err != nil {
				return err
			}
		}
		t.Step, t.Session = phrase.Join(": ", part, phrase.Text(p.Step)), cmp.Or(p.Session, t.Session)
		return errors.Join(tx.Save(t), tx.EmitStep(t))
	})
}

// followWork is recordProgress for the worker itself. It also ends the hold that the attempt probes, and
// reports a loop. If either is not recorded, the next step brings another try.
func (e *execution) followWork(p workers.Progress) {
	e.recordProgress(p)
	if p.Answered && !e.answered {
		hold, err := holdProbedBy(e.o.board.View, &e.attempt)
		if hold != nil {
			err = e.o.commit(func(tx *transaction) error { return tx.endHoldProbedBy(&e.attempt) })
		}
		e.answered = err == nil
	}
	if p.Repeating != "" && p.Repeating != e.repeating {
		if e.o.commit(func(tx *transaction) error { return tx.reportLoop(e.attempt.TaskID, p.Repeating) }) == nil {
			e.repeating = p.Repeating
		}
	}
}

// pause stops or restarts the clocks of the attempt's runs.
func (e *execution) pause(paused bool) {
	for _, dir := range e.runDirs() {
		e.runner.Pause(dir, paused)
	}
}

// stop passes on to the runs the request to stop that the board already holds.
func (e *execution) stop() {
	o, a := e.o, e.attempt
	for _, dir := range e.runDirs() {
		err := o.retryTemporary("stop an attempt", a.TaskID, func() error { return e.runner.Stop(dir, a.Stop) })
		if err != nil && o.ctx.Err() == nil && a.Node == "" {
			workers.Kill(dir, a.Stop)
		}
	}
	o.interrupt(a.TaskID) // what begins later finds its runs stopped, or the request on the board
	// Nobody follows an abandoned attempt, so a stop is the occasion to try to record its ending again.
	if cause, found := o.unrecorded.LoadAndDelete(a.TaskID); found {
		e.abandon(cause.(error))
	}
}

// kill stops the runs without relying on their folders. A node can only be told to.
func (e *execution) kill() {
	for _, dir := range e.o.opts.State.Rechecks(e.attempt.TaskID, e.attempt.N) {
		workers.Kill(dir, stopAbandoned)
	}
	for _, dir := range e.runDirs() {
		if e.attempt.Node == "" {
			workers.Kill(dir, stopAbandoned)
		} else {
			_ = e.runner.Stop(dir, stopAbandoned)
		}
	}
}

// abandon ends an attempt that a permanent error keeps from being followed or recorded. It stops the
// attempt's processes, saves its work, and frees its slot.
func (e *execution) abandon(cause error) {
	o, id := e.o, e.attempt.TaskID
	e.kill()
	end := ending{Outcome: workers.Outcome{Failure: phrase.Abandoned.With(phrase.Of(cause))}}
	e.task, _ = o.board.Task(id) // if it cannot be read, its copy stays as it is
	if e.task != nil {
		e.workspace = o.workspaceOf(e.task)
		e.saveWork(&end)
		e.leaveWorkspace(&end)
	}
	err := o.commitWithRetry("record an abandoned attempt", id, func(tx *transaction) error { return tx.endAbandonedAttempt(id, end) })
	if err != nil {
		o.unrecorded.Store(id, cause)
	}
}
