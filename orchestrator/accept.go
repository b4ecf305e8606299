package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/copies"
	"oyakata/policy"
)

// acceptance is one accept of a task, whose lock it holds.
type acceptance struct {
	landing
	api.Acceptance
	caller   api.Caller
	approval workspace.Approval
	brought  []bulletin.Task // the tasks whose changes its own are built on

	// These say what has been done, by task id, for the board to be told.
	landed    map[int64]workspace.Saved
	committed map[int64]copies.Committed
}

// Accept takes a task's work. It lands a copy's changes in the operator's files, all or nothing, also after a
// reject or an undo, and commits them if it is asked to. It closes a ticket. It makes a task that needs
// review done, and records by whom. It refuses work other than that which the request names.
func (o *Orchestrator) Accept(caller api.Caller, id int64, request api.Acceptance) (_ api.Task, err error) {
	if err := o.authorize(caller, policy.Direct, "accept tasks"); err != nil {
		return api.Task{}, err
	}
	if err := errors.Join(checkState(request.State), checkCommitting(request.Committing)); err != nil {
		return api.Task{}, err
	}
	if t, err := o.board.Task(id); err == nil && request.State == "" { // another accept may change it while this one waits
		request.State, request.Reason = t.State, t.Reason
	}
	unlock, err := o.locks.lockWithRelatives(o.board.View, id)
	if err != nil {
		return api.Task{}, err
	}
	defer unlock()
	t, err := o.board.Task(id)
	if err != nil {
		return api.Task{}, err
	}
	if err := o.checkAcceptance(caller, t, request); err != nil {
		return api.Task{}, err
	}
	ctx, free := o.interruptible(id)
	defer free()
	defer o.landingSteps.Delete(id)
	a := &acceptance{
		landing:    landing{o: o, t: t, ctx: ctx, report: func(step phrase.Phrase) { o.landingSteps.Store(id, step) }},
		Acceptance: request, caller: caller, approval: o.approvalOf(t, request.ChangesHash, "accept"),
	}
	if t.KeptOut() || t.Changes == workspace.Undone || request.Commits() {
		done, noteErr := o.noteLanding(landingNote{Task: id, Attempts: t.Attempts, Caller: caller, Committing: request.Committing})
		if noteErr != nil {
			return api.Task{}, noteErr
		}
		defer func() { done(err) }()
		err = a.explain(a.land())
	} else {
		_, err = a.approval.Verify(o.ctx, o.workspaceOf(t), false)
	}
	if err != nil && a.landed == nil {
		return api.Task{}, o.auditRefusal(caller, id, "", err)
	}
	o.landingSteps.Delete(id)
	view, recordErr := o.editTask(caller, "accept tasks", id, func(tx *transaction, _ *bulletin.Task) error { return a.record(tx) })
	if view.Changes != nil {
		view.Changes.Includes = slices.DeleteFunc(slices.Sorted(maps.Keys(a.landed)), func(other int64) bool { return other == id })
	}
	return view, cmp.Or(recordErr, err)
}

// AcceptWithin is Accept for a caller who cannot wait long. If a check or a hook takes longer than that, it
// returns the task as it is, with finished false, and the master is later sent the outcome.
func (o *Orchestrator) AcceptWithin(ctx context.Context, limit time.Duration, caller api.Caller, id int64, request api.Acceptance) (_ api.Task, finished bool, _ error) {
	type outcome struct {
		task api.Task
		err  error
	}
	waiting, stopWaiting := context.WithTimeout(ctx, limit)
	defer stopWaiting()
	outcomes := make(chan outcome)
	o.spawn(func() {
		task, err := o.Accept(caller, id, request)
		select {
		case outcomes <- outcome{task, err}:
		case <-waiting.Done():
			o.tellMasterOfAccept(caller, id, err)
		}
	})
	select {
	case done := <-outcomes:
		return done.task, true, done.err
	case <-waiting.Done():
		task, err := o.viewOf(caller, id)
		return task, false, err
	}
}

// tellMasterOfAccept posts how an accept of the master's has ended.
func (o *Orchestrator) tellMasterOfAccept(caller api.Caller, id int64, outcome error) {
	if !o.master.is(caller) {
		return
	}
	words := phrase.Sprintf("Your accept of task %d has succeeded.", id)
	if outcome != nil {
		words = phrase.Sprintf("Your accept of task %d has failed: %v", id, outcome)
	}
	_ = o.commit(func(tx *transaction) error { // the task itself says the same
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		return tx.Post(tx.noteToMaster(words, tx.withheldFor(t)), t, true)
	})
}

// land takes the task's turn, and brings its changes to where they were asked for. After an error, a.landed
// says whether the operator's files have changed.
func (a *acceptance) land() (err error) {
	if a.brought, err = broughtBy(a.o.board.View, a.t); err != nil {
		return err
	}
	if err := a.chooseChecks(a.brought); err != nil {
		return err
	}
	done, err := a.takeTurn()
	if err != nil {
		return err
	}
	defer done()
	if a.Commits() {
		return a.commit()
	}
	return a.landFiles(false)
}

// broughtBy returns the tasks, oldest first, whose changes would land with t's.
func broughtBy(board bulletin.View, t *bulletin.Task) ([]bulletin.Task, error) {
	if !t.KeptOut() || len(t.BuiltOn) == 0 {
		return nil, nil
	}
	ancestors, err := board.UnmergedAncestors(t.ID)
	return slices.DeleteFunc(ancestors, func(ancestor bulletin.Task) bool {
		return !slices.ContainsFunc(t.BuiltOn, func(used bulletin.Run) bool { return used.Task == ancestor.ID })
	}), err
}

// landFiles brings the changes into the operator's files, unless they are there. A dry run of that changes nothing.
func (a *acceptance) landFiles(dryRun bool) error {
	o, t := a.o, a.t
	if !t.KeptOut() {
		if _, err := a.approval.Verify(o.ctx, o.workspaceOf(t), false); err != nil || t.Changes != workspace.Undone || dryRun {
			return err
		}
		return a.redo()
	}
	var saved workspace.Saved
	err := a.untilChecked(func() (err error) {
		saved, err = o.copyOf(t).Land(o.ctx, copies.Landing{Approval: a.approval, MustBeChecked: len(a.checks) > 0, Checked: a.checked, DryRun: dryRun})
		return err
	})
	if conflict, isConflict := errors.AsType[*copies.ConflictError](err); isConflict || errors.Is(err, copies.ErrHeld) {
		return o.recordNotLanded(t, saved, conflict)
	}
	if err != nil || dryRun {
		return err
	}
	a.landed = map[int64]workspace.Saved{t.ID: saved}
	o.freeScratch(t.ID)
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	for _, needed := range ancestors {
		if !needed.State.Ended() {
			continue
		}
		if saved, err := o.copyOf(&needed).Refresh(o.ctx); err == nil && saved.State != workspace.Pending { // in doubt, it has not landed
			a.landed[needed.ID] = saved
			o.freeScratch(needed.ID)
		}
	}
	return err
}

// redo lands again the changes that were undone.
func (a *acceptance) redo() error {
	saved, err := a.o.filesOf(a.t).Redo(a.o.ctx)
	if conflict, ok := errors.AsType[*copies.ConflictError](err); ok {
		return api.Errorf(api.Conflict, "task %d's changes were not brought back, and nothing was changed: %v\nRetry the task to have them made again.", a.t.ID, conflict)
	}
	if err == nil {
		a.landed = map[int64]workspace.Saved{a.t.ID: saved}
	}
	return err
}

// explain returns what the caller is told of an error. It records a check that has failed on the merged files.
func (a *acceptance) explain(err error) error {
	id := a.t.ID
	if errors.Is(err, errInterrupted) {
		return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: its landing was stopped", id)
	}
	failed, ok := errors.AsType[*failedRecheck](err)
	if !ok {
		return err
	}
	next := phrase.Fixed("Reply to have that mended. A second accept would land it as it is.")
	err = a.o.commit(func(tx *transaction) error {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		t.FailedCheck = failed.run
		if a.Branch != "" { // the fault may be the branch's, so the task stays as it is
			next = "The branch has none of your uncommitted edits, nor other tasks' changes unless they were accepted onto it. Bring it what it lacks, or reply to the task."
			return tx.Save(t)
		}
		t.CheckResult, t.Conflict, t.Changes = api.CheckFailed, failed.why, workspace.Pending
		t.Reason, t.Failure = api.ReasonValidation, failed.why
		if mending, err := tx.sendBackToMend(t); mending || err != nil {
			next = "It has gone back to its worker to be mended: accept it when it is done again."
			return err
		}
		return tx.sendToReview(t)
	})
	return cmp.Or(err, api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v\n%s", id, failed, next))
}

// recordNotLanded stores why an accept has changed nothing, and returns that as an error. With no conflict,
// the changes would revert the operator's work.
func (o *Orchestrator) recordNotLanded(t *bulletin.Task, saved workspace.Saved, conflict *copies.ConflictError) error {
	err := o.commit(func(tx *transaction) error {
		t, err := tx.Task(t.ID)
		if err != nil {
			return err
		}
		recordSummary(t, saved.Summary)
		if conflict != nil {
			t.Conflict = conflict.Words()
		}
		return tx.Save(t)
	})
	switch {
	case err != nil:
		return err
	case conflict == nil:
		return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: conflict in %s: it would undo or delete your uncommitted work there.\n"+
			"Read `oyakata diff %[1]d`. If that is what you want, accept it again; otherwise reply to it, or retry it.", t.ID, text.Files(saved.Reverts))
	case conflict.Why == phrase.InTheWay || conflict.Why == phrase.KeepsChanging:
		return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v", t.ID, conflict)
	}
	how := phrase.Fixed("to have its worker resolve that")
	if isScript(t.Kind) {
		how = "with a script that resolves that"
	}
	return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v\nReply to the task %s, then accept it again.", t.ID, conflict, how)
}

// record makes the task done, and marks the tasks whose changes have landed with it. A task that was
// stopped stays cancelled, although its changes were taken.
func (a *acceptance) record(tx *transaction) error {
	if err := a.recordChanges(tx); err != nil {
		return err
	}
	t, err := tx.Task(a.t.ID)
	if err != nil {
		return err
	}
	keepsWithheld := t.ToRelease() && a.caller.Role == api.Operator
	isNewCommit := t.Commit != a.t.Commit
	switch {
	case a.landed != nil || isNewCommit:
		detail := phrase.Text(t.Ref)
		if isNewCommit {
			detail = phrase.Sprintf("commit %s on %s", t.Commit, cmp.Or(t.Branch, "HEAD"))
		}
		if err := tx.audit(a.caller, t, api.AuditRow{Action: api.AuditMerge, DetailWords: detail}); err != nil {
			return err
		}
	case t.State == api.Done && !keepsWithheld && (t.Race == 0 || t.AcceptedBy != ""):
		return nil // there is nothing to accept
	}
	t.AcceptedBy, t.Escalated, t.Unreported = string(a.caller.Role), false, false
	if t.Reason == api.ReasonConflict || a.t.Rejected() { // that is now in the past
		t.Failure = phrase.Phrase{}
	}
	if keepsWithheld && t.State != api.NeedsReview {
		t.Changes = workspace.Rejected
	}
	if t.State == api.Done || t.State == api.Cancelled && !a.t.Rejected() {
		err = tx.Save(t)
	} else if err = tx.markDone(t); err == nil && !tx.o.master.is(a.caller) {
		err = tx.notifyMaster(t)
	}
	if err := errors.Join(err, tx.Emit(api.EventAccepted, t)); err != nil {
		return err
	}
	return tx.rejectRivals(a.caller, t)
}

// recordChanges tells each task what has come of its changes. One that was brought along has won its race too.
func (a *acceptance) recordChanges(tx *transaction) error {
	ids := slices.Concat(slices.Collect(maps.Keys(a.landed)), slices.Collect(maps.Keys(a.committed)))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		if saved, ok := a.landed[id]; ok {
			recordSaved(t, saved)
		}
		if made := a.committed[id]; made.Commit != "" {
			t.Commit, t.Branch = made.Commit, made.Branch
		}
		if id != a.t.ID && t.Race != 0 {
			t.AcceptedBy = string(a.caller.Role)
			err = errors.Join(tx.Save(t), tx.rejectRivals(a.caller, t))
		} else {
			err = tx.Save(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
