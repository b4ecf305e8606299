package orchestrator

import (
	"errors"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/copies"
	"oyakata/policy"
	"oyakata/workers"
)

// errLandFirst says that a task is about to be done, and that its changes must be given their chance to land.
var errLandFirst = phrase.Errorf("the changes have yet to land")

// land brings the changes of a task in the workspace auto into the operator's files. They stay pending if
// they need someone's word, and a conflict makes end a failure.
func (e *execution) land(end *ending) error {
	o, t := e.o, e.task
	end.offered = true
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	if err != nil {
		return err
	}
	pending := *t
	pending.Changes = workspace.Pending
	err = checkBuiltOn(o.board.View, &pending)
	waits := func(ancestor bulletin.Task) bool { return ancestor.State != api.Cancelled }
	if slices.ContainsFunc(ancestors, waits) || api.CodeOf(err) == api.Conflict {
		return nil // landing would bring those tasks' changes too
	}
	if err != nil {
		return err
	}
	var saved workspace.Saved
	err = e.withLanding(end, func(l *landing) error {
		if err := l.chooseChecks(nil); err != nil {
			return err
		}
		done, err := l.takeTurn()
		if err != nil {
			return err
		}
		defer done()
		return l.untilChecked(func() (err error) {
			saved, err = o.copyOf(t).Land(o.ctx, copies.Landing{Unasked: true, Confined: t.Access != "full", MustBeChecked: len(l.checks) > 0, Checked: l.checked})
			return err
		})
	})
	conflict, isConflict := errors.AsType[*copies.ConflictError](err)
	failed, hasFailed := errors.AsType[*failedRecheck](err)
	switch {
	case errors.Is(err, errInterrupted):
		end.stop()
	case hasFailed: // a follow-up needs the merged files, as it does for a conflict
		end.failCheck(failed.run)
		end.Failure, end.conflict = failed.why, failed.why
	case err == nil:
		end.saved, end.landed = &saved, true
		o.freeScratch(t.ID)
	case errors.Is(err, copies.ErrHeld):
	case isConflict:
		end.Reason, end.conflict = api.ReasonConflict, conflict.Words()
		end.Failure = phrase.NotLanded.With(end.conflict)
	default:
		end.Reason, end.Failure = api.ReasonError, phrase.NotLanded.With(phrase.Of(err))
	}
	return o.checkOpen()
}

// withLanding runs part of the landing of the attempt's changes. A request to stop the attempt interrupts it.
func (e *execution) withLanding(end *ending, do func(*landing) error) error {
	t := *e.task
	t.CheckResult = end.checkResult
	ctx, free := e.o.interruptible(t.ID)
	defer free()
	a, err := e.o.board.OpenAttempt(t.ID)
	if err != nil {
		return err
	}
	if a != nil && a.Stop != "" {
		e.o.interrupt(t.ID)
	}
	return do(&landing{o: e.o, t: &t, ctx: ctx, report: func(step phrase.Phrase) {
		end.Finished = time.Time{} // the task goes on after its last run
		e.recordStep(step, workers.Progress{Usage: end.Usage})
	}})
}

// whyPending says why the changes of a task that has ended need more than a routine accept, if they do.
func whyPending(t *bulletin.Task) (why phrase.Phrase) {
	if !t.Unmerged() || !t.State.Ended() {
		return why
	}
	if !t.Conflict.IsZero() && t.Reason != api.ReasonConflict && t.Conflict.Code != phrase.OnMergedFiles { // its failure says so otherwise
		why = phrase.Sprintf("the last accept changed nothing: %s", t.Conflict)
	}
	if t.State != api.Done {
		return why
	}
	if len(t.Summary.Reverts) > 0 {
		why = phrase.Paragraphs(why, phrase.HeldForReverts.With(text.Files(t.Summary.Reverts)))
	}
	if needsOperator(t) {
		why = phrase.Paragraphs(why, phrase.HeldForUnconfined.With(text.Files(t.Summary.Unconfined)))
	}
	if why.IsZero() && t.Workspace == api.Auto {
		why = phrase.HeldForDependency.With()
	}
	return why
}

// needsOperator reports whether landing t's changes would give a confined worker a way out of its sandbox.
func needsOperator(t *bulletin.Task) bool {
	return (t.KeptOut() || t.Changes == workspace.Undone) && t.Access != "full" && len(t.Summary.Unconfined) > 0
}

// recordSaved tells t what has come of its changes.
func recordSaved(t *bulletin.Task, saved workspace.Saved) {
	t.Changes = saved.State
	recordSummary(t, saved.Summary)
	if saved.Ref != "" {
		t.Ref = saved.Ref
	}
	if t.Verdict() != "" && t.Review.Tree != "" && saved.Tree != "" {
		t.Review.Outdated = saved.Tree != t.Review.Tree
	}
	if saved.State != workspace.Pending {
		t.Conflict = phrase.Phrase{}
	}
	if !t.KeptOut() && t.HasCopy() {
		t.BuiltOn = nil // a follow-up begins from a new snapshot
	}
}

// recordSummary replaces t's summary. It keeps the names of what a run left out on its node, which the
// workspace here does not know.
func recordSummary(t *bulletin.Task, summary workspace.Summary) {
	if t.Node != "" && len(t.Summary.LeftOut) > 0 {
		summary.LeftOut = t.Summary.LeftOut
	}
	t.Summary = summary
}

// Undo takes the changes that an ended task has landed out of the operator's files, all or nothing. Later
// edits stay. Accept brings the changes back.
func (o *Orchestrator) Undo(caller api.Caller, id int64) (_ api.Task, err error) {
	const verb = "undo tasks"
	if err := o.authorize(caller, policy.Direct, verb); err != nil {
		return api.Task{}, err
	}
	unlock := o.locks.lock(id)
	defer unlock()
	t, err := o.board.Task(id)
	switch {
	case err != nil:
		return api.Task{}, err
	case !t.State.Ended():
		return api.Task{}, api.Errorf(api.Conflict, "task %d is still %s: wait for it, or cancel it first", id, t.State)
	case t.Changes == workspace.Undone:
		return o.viewOf(caller, id)
	}
	done, err := o.noteLanding(landingNote{Task: id, Attempts: t.Attempts, Caller: caller, Undo: true})
	if err != nil {
		return api.Task{}, err
	}
	defer func() { done(err) }()
	saved, err := o.filesOf(t).Undo(o.ctx)
	if conflict, ok := errors.AsType[*copies.ConflictError](err); ok {
		return api.Task{}, api.Errorf(api.Conflict, "task %d was not undone, and nothing was changed: %v\nUndo the later tasks or edits in those files first, or take its lines out by hand: `oyakata diff %[1]d` shows them.", id, conflict)
	}
	if errors.Is(err, copies.ErrNothingLanded) {
		return api.Task{}, nothingToUndo(t)
	}
	if err != nil {
		return api.Task{}, err
	}
	return o.editTask(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
		if saved.State == workspace.Pending && t.KeptOut() { // a follow-up's changes stay as they were decided
			saved.State = t.Changes
		}
		recordSaved(t, saved)
		return errors.Join(tx.Save(t), tx.audit(caller, t, api.AuditRow{Action: api.AuditUndo, DetailWords: phrase.Text(t.Ref)}), tx.Emit(api.EventUndone, t))
	})
}

func nothingToUndo(t *bulletin.Task) error {
	switch {
	case t.Changes == workspace.OnBranch:
		return api.Errorf(api.Conflict, "task %d's changes are on branch %s, and not in your files: `oyakata reject %[1]d` turns them down, and git deletes the branch or reverts them there", t.ID, t.Branch)
	case t.KeptOut():
		return api.Errorf(api.Conflict, "task %d's changes have not landed, so there is nothing to undo", t.ID)
	case t.WithheldFor != "":
		return api.Errorf(api.Conflict, "task %d was withheld, and a release cannot be undone: the files that it replaced are in the task's folder", t.ID)
	case !t.HasCopy() && isScript(t.Kind):
		return api.Errorf(api.Conflict, "task %d is a script that ran in your own folder, with no snapshot to go back to: next time give it the workspace auto", t.ID)
	}
	return api.Errorf(api.Conflict, "there is no record of any change that task %d made to your files, so there is nothing to undo", t.ID)
}
