package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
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
}

func (o *Orchestrator) executionOf(a bulletin.Attempt) *execution {
	e := &execution{o: o, attempt: a, runner: &o.runner}
	if a.Node != "" {
		e.runner = o.opts.Remote
	}
	return e
}

// phases lists the attempt's phases in order.
func (e *execution) phases() []workers.Phase {
	phases := []workers.Phase{{Name: workers.PhaseWork}}
	if e.attempt.Check != "" {
		phases = append(phases, workers.Phase{Name: workers.PhaseCheck, Script: e.attempt.Check})
	}
	return phases
}

func (e *execution) runDir(phase string) string {
	if phase == workers.PhaseCheck {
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
		if end.Reason == api.ReasonLost && a.Node == "" && workers.Live(e.runDir(workers.PhaseCheck)) {
			e.kill() // the worker's records were removed while its check ran
		}
		err = o.commitWithRetry("record an ending", a.TaskID, func(tx *transaction) error { return tx.endAttempt(a.TaskID, end) })
	}
	if err != nil && o.ctx.Err() == nil {
		e.abandon(err)
	}
}

// runPhases runs each phase until one fails.
func (e *execution) runPhases() (end ending, err error) {
	if err := e.load(); err != nil {
		return end, err
	}
	for _, phase := range e.phases() {
		if phase.Name == workers.PhaseCheck {
			err = e.runCheck(phase, &end)
		} else {
			err = e.runWorker(phase, &end)
		}
		if err != nil || end.Reason != "" {
			break
		}
	}
	return end, cmp.Or(err, e.o.ctx.Err())
}

func (e *execution) load() error {
	if e.task != nil {
		return nil
	}
	task, err := e.o.board.Task(e.attempt.TaskID)
	if err != nil {
		return err
	}
	e.delegation, err = e.o.board.Delegation(task.ID)
	if err == nil {
		e.task = task
	}
	return err
}

// runWorker runs the worker, and saves its work however it ends.
func (e *execution) runWorker(phase workers.Phase, end *ending) (err error) {
	end.Outcome, err = e.run(phase, e.recordProgress)
	if err == nil {
		e.saveWork(end)
	}
	return err
}

func (e *execution) saveWork(end *ending) {
	var err error
	end.saved, err = e.o.workspaceOf(e.task).Save(e.o.ctx, e.attempt.N)
	if err != nil {
		end.Reason = cmp.Or(end.Reason, api.ReasonError)
		end.Failure = phrase.Paragraphs(phrase.Of(err), end.Failure)
	}
}

// runCheck runs the task's check, and makes end a failure if that does not pass.
func (e *execution) runCheck(phase workers.Phase, end *ending) error {
	step := "check " + e.task.Check
	e.recordProgress(workers.Progress{Step: step, Usage: end.Usage})
	checked, err := e.run(phase, func(p workers.Progress) { e.recordProgress(workers.Progress{Step: step + ": " + p.Step}) })
	if err != nil {
		return err
	}
	if err := e.o.workspaceOf(e.task).Revert(e.o.ctx); err != nil { // at worst, a follow-up sees a stray file
		e.o.opts.Log.Warn().Err(err).Int64("task_id", e.task.ID).Msg("cannot remove what the check wrote")
	}
	end.Finished = checked.Finished
	if checked.Reason == "" {
		return nil
	}
	end.Reason, end.Stopped = checked.Reason, checked.Stopped
	if !checked.Stopped && checked.Reason != api.ReasonLost { // work that hangs its check has not passed it
		end.Reason = api.ReasonValidation
	}
	end.Failure = phrase.InCheck.With(e.task.Check, checked.Failure)
	if checked.Failure.Code == phrase.WorkerFailed && len(checked.Failure.Args) == 1 {
		end.Failure = phrase.CheckFailed.With(e.task.Check, checked.Failure.Args[0])
	}
	return nil
}

// run sees one phase through, starting it if it has not begun.
func (e *execution) run(phase workers.Phase, report func(workers.Progress)) (workers.Outcome, error) {
	a := e.attempt
	earlier, err := e.o.board.UsageBefore(a)
	if err != nil {
		return workers.Outcome{}, err
	}
	run := workers.Run{
		Dir: e.runDir(phase.Name), Phase: phase, Kind: a.Kind, Boot: a.Boot, Earlier: earlier,
		Unpriced: e.o.settings.Load().workerAt(a.Worker, a.Node).BaseURL != "",
		Node:     a.Node, Worker: a.Worker, Trace: e.task.TraceID, Task: a.TaskID, Attempt: a.N,
	}
	out, err := e.runner.Run(e.o.ctx, run, func() (workers.Launch, error) { return e.launch(phase, earlier) }, report)
	// If the project has moved meanwhile, the next Orchestrator must save the work and start the next phase.
	return out, cmp.Or(err, e.o.checkOpen())
}

// launch prepares the workspace, and returns all that a phase needs in order to start.
func (e *execution) launch(phase workers.Phase, earlier api.Usage) (l workers.Launch, err error) {
	o, t, a, s := e.o, e.task, e.attempt, e.o.settings.Load()
	w := s.workerAt(a.Worker, a.Node)
	isWork := phase.Name == workers.PhaseWork
	var needs workspace.Attempt
	switch {
	case isWork && w.Kind != a.Kind:
		return l, phrase.Error{Phrase: phrase.WorkerChanged.With(a.Worker)}
	case isWork && w.Locality != t.Locality:
		return l, phrase.Error{Phrase: phrase.LocalityChanged.With(a.Worker, t.Locality)}
	case isWork:
		needs = workspace.Attempt{Number: a.N, Fresh: a.N > 1 && a.FollowUp == "" && a.Resume == "", Resolve: !t.Conflict.IsZero() && a.FollowUp != ""}
	}
	prepared, err := o.workspaceOf(t).Prepare(o.ctx, needs)
	if err != nil {
		return l, err
	}
	state := o.opts.State
	l.Host = workers.Host{
		Worker: w, Root: o.opts.Root, State: string(state), WorkDir: prepared.Dir, Private: state.Task(t.ID),
		Tree: prepared.Copy, Hide: s.Policy.Confine(t.DataClass).Hide,
		Env: s.Env, Bin: state.Bin(), HubURL: o.opts.URL, Limits: s.Limits, EmergencyStop: state.EmergencyStop(),
	}
	l.Scratch, l.Grants = filepath.Join(state.Task(t.ID), "scratch"), s.Grants
	l.Support = sandbox.Support{NoSandbox: sandbox.ErrUnavailable, NoOverlay: sandbox.ErrUnavailable}
	if s.Support != nil && t.Access != "full" {
		l.Support = s.Support()
	}
	l.Job = workers.Job{
		Delegation: e.delegation, Kind: a.Kind, Phases: e.phases(),
		FollowUp: a.FollowUp != "", Resume: a.Resume, Earlier: earlier, Confine: s.confinement(t, state.Output(t.ID)),
		Vars: []string{
			api.EnvTaskID + "=" + strconv.FormatInt(t.ID, 10),
			api.EnvTraceID + "=" + t.TraceID,
			api.EnvToken + "=" + o.tokens.Sign(api.Caller{Role: api.Worker, Locality: w.Locality, TaskID: t.ID, Attempt: a.N}),
			"OYAKATA_DEPENDS_ON=" + strings.Trim(fmt.Sprint(t.DependsOn), "[]"),
		},
	}
	l.Delegation.Worker, l.Delegation.Access = a.Worker, t.Access
	if !isWork {
		return l, nil
	}
	project := s.promptProject(o.board.View)
	l.Context, err = project.Context(l.Job, t, a, prepared.Conflicts)
	if err != nil {
		return l, err
	}
	l.Prompt, err = project.Prompt(t, a, e.delegation.Prompt)
	return l, err
}

// recordProgress records a step. It does not wait for the disk, and starts nothing: a step that is lost
// is replaced by the next, and the attempt's ending records its usage and conversation again.
func (e *execution) recordProgress(p workers.Progress) {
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
		t.Step, t.Session = p.Step, cmp.Or(p.Session, t.Session)
		return errors.Join(tx.Save(t), tx.EmitStep(t))
	})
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
	// Nobody follows an abandoned attempt, so a stop is the occasion to try to record its ending again.
	if cause, found := o.unrecorded.LoadAndDelete(a.TaskID); found {
		e.abandon(cause.(error))
	}
}

// kill stops the runs without relying on their folders. A node can only be told to.
func (e *execution) kill() {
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
	e.task, _ = o.board.Task(id) // if it cannot be read, its worktree stays as it is
	if e.task != nil {
		e.saveWork(&end)
	}
	err := o.commitWithRetry("record an abandoned attempt", id, func(tx *transaction) error { return tx.endAbandonedAttempt(id, end) })
	if err != nil {
		o.unrecorded.Store(id, cause)
	}
}
