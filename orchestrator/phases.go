package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

// runPhases prepares the workspace, and runs each phase until one fails. It saves the work however that ends.
func (e *execution) runPhases() (end ending, err error) {
	if err := e.load(); err != nil {
		return end, err
	}
	needsSetup, err := e.prepare(&end)
	if err == nil && end.Reason == "" && needsSetup {
		err = e.runSetup(&end)
	}
	if err == nil && end.Reason == "" {
		end.Outcome, err = e.run(e.phase(workers.PhaseWork), e.followWork)
	}
	if err == nil {
		e.saveWork(&end)
		end.workDone = end.Reason == ""
	}
	if e.attempt.Attached {
		end.Session = e.attempt.Resume
	}
	if err == nil && isLook(e.task, &e.attempt, end) {
		e.leaveWorkspace(&end)
		return end, e.o.ctx.Err()
	}
	if err == nil && end.Reason == "" && e.needsCheck(end) {
		err = e.runCheck(&end)
	}
	if err == nil && end.checkResult == api.CheckPassed {
		err = e.withLanding(&end, (*landing).awaitEarlierRuns)
	}
	if err == nil {
		e.leaveWorkspace(&end)
	}
	if err == nil && e.attempt.Attached {
		e.judgeAttached(&end)
	}
	if err == nil && end.Reason == "" && e.task.Review != nil {
		err = e.runReview(&end)
	}
	return end, cmp.Or(err, e.o.ctx.Err())
}

// needsCheck reports whether the attempt's check is to run. The project's default runs only on changes.
func (e *execution) needsCheck(end ending) bool {
	hasChanges := end.saved != nil && (end.saved.State == workspace.Pending || end.saved.State == workspace.Landed && !e.task.HasCopy())
	return e.attempt.Check != "" && (e.delegation.Check != "" || hasChanges)
}

// layout is the best that this machine can give a private copy.
func (s *Settings) layout() workspace.Layout {
	switch {
	case s.support().Overlay():
		return workspace.Layered
	case s.support().Sandbox():
		return workspace.Mounted
	}
	return workspace.Apart
}

// prepare makes the workspace ready, unless the worker has started or been stopped. It obeys the task's
// timeout and a request to stop. If the hub dies meanwhile, the next one prepares again.
func (e *execution) prepare(end *ending) (needsSetup bool, err error) {
	o, t, a, s := e.o, e.task, e.attempt, e.o.settings.Load()
	timeout := cmp.Or(e.delegation.Timeout(), s.workerAt(a.Worker, a.Node).Timeout, s.Limits.Timeout, api.MaxTimeout)
	ctx, free := o.interruptible(t.ID)
	defer free()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if workers.Used(e.runDir(workers.PhaseWork)) {
		return false, nil
	}
	needs := workspace.Attempt{
		Number: a.N, Layout: workspace.Apart, Setup: a.Setup != "", ReadOnly: t.Access == "read" || t.ReviewOf != 0,
		Fresh: a.N > 1 && a.FollowUp == "" && a.Resume == "", Resolve: !t.Conflict.IsZero() && a.FollowUp != "",
	}
	if t.HasCopy() && a.Node == "" { // a node is sent the files of a whole copy
		needs.Layout = s.layout()
	}
	needsSetup, err = e.workspace.Prepare(ctx, needs)
	switch {
	case err == nil || o.checkOpen() != nil:
		return needsSetup, o.checkOpen()
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		end.Reason, end.Failure = api.ReasonTimeout, phrase.PreparingTimedOut.With(text.Span(timeout))
	case ctx.Err() != nil:
		end.stop()
	default:
		end.Reason, end.Failure = api.ReasonError, phrase.NotStarted.With(phrase.Of(err))
	}
	return false, nil
}

// runSetup runs the project's setup, and makes end a failure if that does not succeed.
func (e *execution) runSetup(end *ending) error {
	step := phrase.Sprintf("setup")
	e.recordStep(step, workers.Progress{})
	out, err := e.run(e.phase(workers.PhaseSetup), func(p workers.Progress) { e.recordStep(step, workers.Progress{Step: p.Step}) })
	if err != nil {
		return err
	}
	if out.Reason != "" {
		end.Reason, end.Stopped, end.Finished, end.Failure = out.Reason, out.Stopped, out.Finished, setupFailure(out)
	}
	if err := e.workspace.EndSetup(e.o.ctx, out.Reason == ""); err != nil {
		end.fail(err)
	}
	return e.o.checkOpen()
}

func setupFailure(out workers.Outcome) phrase.Phrase {
	if out.Failure.Code == phrase.WorkerFailed && len(out.Failure.Args) == 1 {
		return phrase.SetupFailed.With(out.Failure.Args[0])
	}
	return phrase.InSetup.With(out.Failure)
}

func (e *execution) saveWork(end *ending) {
	var err error
	if end.saved, err = e.workspace.Save(e.o.ctx, e.attempt.N); err != nil {
		end.fail(err)
	}
}

// runCheck runs the task's check, and makes end a failure if that does not pass.
func (e *execution) runCheck(end *ending) error {
	step := phrase.Sprintf("check %s", e.task.Check)
	e.recordStep(step, workers.Progress{Usage: end.Usage})
	checked, err := e.run(e.phase(workers.PhaseCheck), func(p workers.Progress) { e.recordStep(step, workers.Progress{Step: p.Step}) })
	if err != nil {
		return err
	}
	end.Finished = checked.Finished
	if checked.Reason == "" {
		end.checkResult = api.CheckPassed
		return nil
	}
	end.Reason, end.Stopped, end.Failure = checked.Reason, checked.Stopped, checkFailure(e.task.Check, checked)
	if checked.Failure.Code == phrase.WorkerFailed && e.lacksDependencies() {
		end.Failure = phrase.RunWithNote.With(end.Failure, phrase.Sprintf("With no sandbox, a copy has none of your ignored files. If the check needs some, such as .venv/ or node_modules/, name them in .worktreeinclude, and retry."))
	}
	if !checked.Stopped && checked.Reason != api.ReasonLost { // work that hangs its check has not passed it
		end.failCheck(filepath.Base(e.runDir(workers.PhaseCheck)))
	}
	return nil
}

// lacksDependencies reports whether the task has a copy on this machine that nothing has given the ignored files.
func (e *execution) lacksDependencies() bool {
	_, err := os.Stat(filepath.Join(e.o.opts.Root, ".worktreeinclude"))
	return err != nil && e.task.HasCopy() && e.attempt.Node == "" && e.attempt.Setup == "" && e.o.settings.Load().layout() == workspace.Apart
}

func checkFailure(name string, out workers.Outcome) phrase.Phrase {
	if out.Failure.Code == phrase.WorkerFailed && len(out.Failure.Args) == 1 {
		return phrase.CheckFailed.With(name, out.Failure.Args[0])
	}
	return phrase.InCheck.With(name, out.Failure)
}

// leaveWorkspace frees what the attempt's runs needed. A failure only wastes room, until gc.
func (e *execution) leaveWorkspace(end *ending) {
	if end.Reason == api.ReasonLost && e.attempt.Node == "" && workers.Live(e.runDir(workers.PhaseCheck)) {
		e.kill() // the worker's records were removed while its check ran
	}
	if err := e.workspace.EndAttempt(e.o.ctx); err != nil && e.o.ctx.Err() == nil {
		e.o.opts.Log.Warn().Err(err).Int64("task_id", e.task.ID).Msg("cannot tidy the workspace")
	}
	if end.saved == nil || end.saved.State != workspace.Pending {
		e.o.freeScratch(e.task.ID)
	}
}

// freeScratch removes the home and the caches of a task's sandbox. If that fails, gc tries again.
func (o *Orchestrator) freeScratch(id int64) { _ = mounts.RemoveAll(o.opts.State.Scratch(id)) }

// run sees one phase through, starting it if it has not begun.
func (e *execution) run(phase workers.Phase, report func(workers.Progress)) (workers.Outcome, error) {
	a := e.attempt
	earlier, err := e.o.board.UsageBefore(a)
	if err != nil {
		return workers.Outcome{}, err
	}
	run := workers.Run{
		Dir: e.runDir(phase.Name), Phase: phase, Kind: a.Kind, Boot: a.Boot, Earlier: earlier,
		Pricing: e.o.settings.Load().workerAt(a.Worker, a.Node).Pricing(e.task.Model),
		Node:    a.Node, Worker: a.Worker, Trace: e.task.TraceID, Task: a.TaskID, Attempt: a.N, Attached: a.Attached && phase.Name == workers.PhaseWork,
	}
	out, err := e.runner.Run(e.o.ctx, run, func() (workers.Launch, error) { return e.launch(phase, earlier) }, report)
	// If the project has moved meanwhile, the next Orchestrator must save the work and start the next phase.
	return out, cmp.Or(err, e.o.checkOpen())
}

// launch returns all that a phase needs in order to start.
func (e *execution) launch(phase workers.Phase, earlier api.Usage) (l workers.Launch, err error) {
	t, a := e.task, e.attempt
	w := e.o.settings.Load().workerAt(a.Worker, a.Node).ForFiles(e.delegation.Files)
	isWork := phase.Name == workers.PhaseWork
	switch {
	case isWork && w.Kind != a.Kind:
		return l, phrase.Error{Phrase: phrase.WorkerChanged.With(a.Worker)}
	case isWork && w.Locality != t.Locality:
		return l, phrase.Error{Phrase: phrase.LocalityChanged.With(a.Worker, t.Locality)}
	}
	place, err := e.workspace.Enter(e.o.ctx, phase.Name == workers.PhaseCheck)
	if err != nil {
		return l, err
	}
	return e.launchAt(place, phase, earlier)
}

// launchAt is launch for a place that has been entered.
func (e *execution) launchAt(place workspace.Place, phase workers.Phase, earlier api.Usage) (l workers.Launch, err error) {
	o, t, a, s := e.o, e.task, e.attempt, e.o.settings.Load()
	w, state := s.workerAt(a.Worker, a.Node).ForFiles(e.delegation.Files), o.opts.State
	l.Host = workers.Host{
		Worker: w, Root: o.opts.Root, State: string(state), WorkDir: place.Dir, Private: state.Task(t.ID), Scratch: state.Scratch(t.ID),
		View: place.View, Redirect: place.Redirect, Support: unsupported, Grants: s.Grants, Hide: s.Policy.Confine(t.DataClass).Hide,
		Env: s.Env, Bin: state.Bin(), HubURL: o.opts.URL, Limits: s.Limits, EmergencyStop: state.EmergencyStop(),
		UnconfinedCommands: s.unconfinedCommands(),
	}
	if t.Access != "full" || t.HasCopy() { // otherwise the task is spared the probe
		l.Support, l.Asks = s.support(), s.mayAsk(t) && s.PermissionTimeout > 0
		if l.Granted, err = grantedHosts(o.board.View, t.ID); err != nil {
			return l, err
		}
	}
	l.Job = workers.Job{
		Delegation: e.delegation, Kind: a.Kind, Phases: e.phases(),
		FollowUp: a.FollowUp != "", Resume: a.Resume, Earlier: earlier, Confine: s.confinement(o.ctx, t, state.Output(t.ID)),
		Vars: []string{
			api.EnvTaskID + "=" + strconv.FormatInt(t.ID, 10),
			api.EnvTraceID + "=" + t.TraceID,
			api.EnvToken + "=" + o.tokens.Sign(api.Caller{Role: api.Worker, Locality: w.Locality, TaskID: t.ID, Attempt: a.N}),
			"OYAKATA_DEPENDS_ON=" + strings.Trim(fmt.Sprint(t.DependsOn), "[]"),
		},
	}
	l.Delegation.Worker, l.Delegation.Access, l.Delegation.Model = a.Worker, t.Access, t.Model
	if phase.Name != workers.PhaseWork {
		return l, nil
	}
	if on := t.Attachment; a.Attached && on != nil {
		l.Terminal, l.TerminalHolder = on.Terminal, on.PID
		l.Vars = append(l.Vars, "TERM="+on.Term, "COLORTERM="+on.ColorTerm)
		return l, nil
	}
	project := s.promptProject(o.board.View)
	project.Sanitize, project.Diff, project.State = s.sanitize, o.diffForBrief, state
	l.Context, err = project.Context(l.Job, t, a, place.Conflicts)
	if err != nil {
		return l, err
	}
	l.Prompt, err = project.Prompt(t, a, e.delegation.Prompt)
	return l, err
}
