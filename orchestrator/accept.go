package orchestrator

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/copies"
	"oyakata/policy"
)

// Accept takes a task's work. It lands a copy's changes in the operator's files, all or nothing, also after an
// undo. It closes a ticket. It makes a task that needs review done, and records by whom. It refuses work other
// than that which seen names.
func (o *Orchestrator) Accept(caller api.Caller, id int64, seen api.Acceptance) (_ api.Task, err error) {
	if err := o.authorize(caller, policy.Direct, "accept tasks"); err != nil {
		return api.Task{}, err
	}
	unlock, err := o.locks.lockWithAncestors(o.board.View, id)
	if err != nil {
		return api.Task{}, err
	}
	defer unlock()
	t, err := o.board.Task(id)
	if err != nil {
		return api.Task{}, err
	}
	if err := o.settings.Load().checkAcceptable(o.board.View, caller, t); err != nil {
		return api.Task{}, o.auditRefusal(caller, id, "", err)
	}
	if seen.Attempt != nil && *seen.Attempt != t.Attempts {
		return api.Task{}, api.Stalef("task %d has run again since you saw it, so nothing was done: read its new result and diff, then accept it", id)
	}
	if seen.ChangesHash != "" { // or guessing at hashes would tell a caller what is withheld from it
		if err := o.checkReadable(caller, id, "diff"); err != nil {
			return api.Task{}, err
		}
	}
	if t.Unmerged() || t.Changes == workspace.Undone {
		done, noteErr := o.noteLanding(caller, t, false)
		if noteErr != nil {
			return api.Task{}, noteErr
		}
		defer func() { done(err) }()
	}
	var landed map[int64]workspace.Saved
	approval := o.approvalOf(t, seen.ChangesHash, "accept")
	if t.Unmerged() {
		landed, err = o.landCopy(t, approval)
	} else if _, err = approval.Verify(o.ctx, o.workspaceOf(t), false); err == nil && t.Changes == workspace.Undone {
		landed, err = o.redo(t)
	}
	if err != nil {
		return api.Task{}, err
	}
	return o.editTask(caller, "accept tasks", id, func(tx *transaction, _ *bulletin.Task) error {
		return tx.recordAccept(caller, id, landed)
	})
}

func (s *Settings) checkAcceptable(board bulletin.View, caller api.Caller, t *bulletin.Task) error {
	switch {
	case t.State == api.Done, t.State == api.NeedsReview, t.State == api.Cancelled && (t.Unmerged() || t.Changes == workspace.Undone),
		t.State == api.Running && isTicket(t.Kind):
		if err := policy.Accept(caller, summaryOf(t), s.Recovery[string(api.ReasonValidation)] == actionEscalate); err != nil {
			return err
		}
		if caller.Role != api.Operator && needsOperator(t) {
			return api.Errorf(api.Refused, "task %d changes %s, which would later run outside the sandbox, so only the operator can accept it: tell them", t.ID, phrase.Files(t.Summary.Unconfined))
		}
		return checkBuiltOn(board, t)
	case t.State == api.Queued && isTicket(t.Kind):
		return api.Errorf(api.Conflict, "task %d still waits for the tasks that it depends on: finish those first, or cancel it", t.ID)
	}
	return api.Errorf(api.Conflict, "task %d is %s, and has no work to accept", t.ID, t.State)
}

// checkBuiltOn refuses work that carries changes which a dependency has since taken back or redone. Once
// that dependency's later work has landed, git can tell the two apart, and t may be accepted.
func checkBuiltOn(board bulletin.View, t *bulletin.Task) error {
	if !t.Unmerged() {
		return nil
	}
	for _, used := range t.BuiltOn {
		now, err := board.Task(used.Task)
		if api.CodeOf(err) == api.NotFound {
			continue
		}
		if err != nil {
			return err
		}
		sameTree := now.Tree == used.Tree
		if sameTree && (now.Attempts == used.Attempt || now.Merged() || now.Changes == workspace.Undone) {
			continue
		}
		remedy := fmt.Sprintf("retry task %d", t.ID)
		if sameTree && now.Unmerged() {
			remedy = fmt.Sprintf("accept task %d first, or %s", now.ID, remedy)
		}
		return api.Errorf(api.Conflict, "task %d was built on an earlier run of task %d, and would bring that back: %s", t.ID, now.ID, remedy)
	}
	return nil
}

// landCopy lands t's changes. It returns, by id, what has come of them and of those of the dependencies
// that they brought along.
func (o *Orchestrator) landCopy(t *bulletin.Task, approval workspace.Approval) (map[int64]workspace.Saved, error) {
	saved, err := o.copyOf(t).Land(o.ctx, copies.Landing{Approval: approval})
	conflict, isConflict := errors.AsType[*copies.ConflictError](err)
	if isConflict || errors.Is(err, copies.ErrHeld) {
		return nil, o.recordNotLanded(t, saved, conflict)
	}
	if err != nil {
		return nil, err
	}
	landed := map[int64]workspace.Saved{t.ID: saved}
	o.freeScratch(t.ID)
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	for _, needed := range ancestors {
		if !needed.State.Ended() {
			continue
		}
		if saved, err := o.copyOf(&needed).Refresh(o.ctx); err == nil && saved.State != workspace.Pending { // in doubt, it has not landed
			landed[needed.ID] = saved
			o.freeScratch(needed.ID)
		}
	}
	return landed, err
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
			t.Conflict = conflict.Phrase()
		}
		return tx.Save(t)
	})
	switch {
	case err != nil:
		return err
	case conflict == nil:
		return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: conflict in %s: it would undo or delete your uncommitted work there.\n"+
			"Read `oyakata diff %[1]d`. If that is what you want, accept it again; otherwise reply to it, or retry it.", t.ID, phrase.Files(saved.Reverts))
	case conflict.Why == phrase.InTheWay || conflict.Why == phrase.KeepsChanging:
		return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v", t.ID, conflict)
	}
	how := "to have its worker resolve that"
	if isScript(t.Kind) {
		how = "with a script that resolves that"
	}
	return api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v\nReply to the task %s, then accept it again.", t.ID, conflict, how)
}

// redo lands again the changes that were undone.
func (o *Orchestrator) redo(t *bulletin.Task) (map[int64]workspace.Saved, error) {
	saved, err := o.filesOf(t).Redo(o.ctx)
	if conflict, ok := errors.AsType[*copies.ConflictError](err); ok {
		return nil, api.Errorf(api.Conflict, "task %d's changes were not brought back, and nothing was changed: %v\nRetry the task to have them made again.", t.ID, conflict)
	}
	return map[int64]workspace.Saved{t.ID: saved}, err
}

// recordAccept makes a task done, and marks the tasks whose changes have landed with it. A cancelled task
// stays cancelled, although its changes were taken.
func (tx *transaction) recordAccept(caller api.Caller, id int64, landed map[int64]workspace.Saved) error {
	for _, id := range slices.Sorted(maps.Keys(landed)) {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		recordSaved(t, landed[id])
		if err := tx.Save(t); err != nil {
			return err
		}
	}
	t, err := tx.Task(id)
	if err != nil {
		return err
	}
	keepsWithheld := t.ToRelease() && caller.Role == api.Operator
	if landed != nil {
		err = tx.audit(caller, t, api.AuditRow{Action: api.AuditMerge, Detail: t.Ref})
	} else if t.State == api.Done && !keepsWithheld {
		return nil // there is nothing to accept
	}
	if err != nil {
		return err
	}
	t.AcceptedBy, t.Escalated = string(caller.Role), false
	if t.Reason == api.ReasonConflict { // that is now in the past
		t.Failure = phrase.Phrase{}
	}
	if t.State == api.Done || t.State == api.Cancelled {
		if keepsWithheld {
			t.Changes = workspace.Rejected
		}
		return errors.Join(tx.Save(t), tx.Emit(api.EventAccepted, t))
	}
	if err := tx.markDone(t); err != nil {
		return err
	}
	if !tx.o.master.is(caller) {
		if err := tx.notifyMaster(t); err != nil {
			return err
		}
	}
	return tx.Emit(api.EventAccepted, t)
}
