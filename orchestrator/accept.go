package orchestrator

import (
	"errors"
	"fmt"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/worktree"
	"oyakata/policy"
)

// Accept takes a task's work. It lands a worktree's changes in the operator's files, all or nothing. It
// closes a ticket. It makes a task that needs review done, and records by whom. It refuses work other
// than that which seen names.
func (o *Orchestrator) Accept(caller api.Caller, id int64, seen api.Acceptance) (api.Task, error) {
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
	var landed []int64
	approval := o.approvalOf(t, seen.ChangesHash, "accept")
	if t.Unmerged() {
		landed, err = o.landWorktree(t, approval)
	} else {
		_, err = approval.Verify(o.ctx, o.workspaceOf(t), false)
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
	case t.State == api.Done, t.State == api.NeedsReview, t.State == api.Cancelled && t.Unmerged(), t.State == api.Running && isTicket(t.Kind):
		if err := policy.Accept(caller, summaryOf(t), s.Recovery[string(api.ReasonValidation)] == actionEscalate); err != nil {
			return err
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
		if sameTree && (now.Attempts == used.Attempt || now.Merged()) {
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

// landWorktree lands t's changes. It returns the ids of the tasks whose changes have now landed: t, and
// the dependencies that it brought along.
func (o *Orchestrator) landWorktree(t *bulletin.Task, approval workspace.Approval) ([]int64, error) {
	err := o.worktreeOf(t).Land(o.ctx, approval)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		if err := o.commit(func(tx *transaction) error { return tx.recordConflict(t.ID, conflict.Files) }); err != nil {
			return nil, err
		}
		how := "to have its worker resolve that"
		if isScript(t.Kind) {
			how = "with a script that resolves the markers"
		}
		return nil, api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v\nReply to the task %s, then accept it again.", t.ID, conflict, how)
	}
	if err != nil {
		return nil, err
	}
	landed := []int64{t.ID}
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	for _, needed := range ancestors {
		if needed.State.Ended() && o.worktreeOf(&needed).FreeIfLanded(o.ctx) {
			landed = append(landed, needed.ID)
		}
	}
	o.worktreeOf(t).FreeIfLanded(o.ctx)
	return landed, err
}

func (tx *transaction) recordConflict(id int64, files []string) error {
	t, err := tx.Task(id)
	if err != nil {
		return err
	}
	t.Conflict = phrase.ConflictIn.With(phrase.Names(files))
	return tx.Save(t)
}

// recordAccept makes a task done, and marks the tasks whose changes have landed with it. A cancelled task
// stays cancelled, although its changes were taken.
func (tx *transaction) recordAccept(caller api.Caller, id int64, landed []int64) error {
	for _, id := range landed {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		t.Changes, t.Conflict, t.BuiltOn = workspace.Landed, phrase.Phrase{}, []bulletin.Run{}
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
