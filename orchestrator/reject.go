package orchestrator

import (
	"context"
	"errors"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/policy"
)

// Reject turns down the work of tasks that have ended, all or none. Each becomes cancelled, and so does
// every dependant that needs its changes. Accept can still take the work, until gc removes it.
func (o *Orchestrator) Reject(ctx context.Context, caller api.Caller, r api.Rejection) (rejected api.Rejected, err error) {
	if err := o.authorize(caller, policy.Direct, "reject tasks"); err != nil {
		return rejected, err
	}
	if len(r.IDs) == 0 || len(r.IDs) > api.MaxList {
		return rejected, api.Errorf(api.Invalid, "name between 1 and %d tasks to reject", api.MaxList)
	}
	var dependants []int64
	unlock := o.lockEnded(r.IDs...)
	err = o.commit(func(tx *transaction) error {
		for _, id := range r.IDs {
			more, err := tx.reject(caller, id)
			if err != nil {
				return err
			}
			dependants = append(dependants, more...)
		}
		return nil
	})
	unlock()
	if err != nil {
		return rejected, o.auditRefusal(caller, 0, "", err)
	}
	dependants = slices.DeleteFunc(dependants, func(id int64) bool { return slices.Contains(r.IDs, id) })
	if err := o.awaitStops(ctx, dependants); err != nil {
		return rejected, err
	}
	if rejected.Tasks, err = o.viewsByID(caller, r.IDs, previewSize); err != nil {
		return rejected, err
	}
	rejected.Dependants, err = o.viewsByID(caller, dependants, 0)
	slices.Reverse(rejected.Tasks)
	slices.Reverse(rejected.Dependants)
	return rejected, err
}

// CancelOrReject stops a task, or rejects it if it has ended with changes that wait.
func (o *Orchestrator) CancelOrReject(ctx context.Context, caller api.Caller, id int64) (api.Rejected, error) {
	if t, err := o.board.Task(id); err == nil && t.State.Ended() && t.Unmerged() { // Cancel reports an error
		return o.Reject(ctx, caller, api.Rejection{IDs: []int64{id}})
	}
	tasks, err := o.Cancel(ctx, caller, api.Cancellation{IDs: []int64{id}})
	return api.Rejected{Tasks: tasks}, err
}

// reject turns one task down, and returns the ids of the dependants that go with it.
func (tx *transaction) reject(caller api.Caller, id int64) ([]int64, error) {
	t, err := tx.Task(id)
	switch {
	case err != nil:
		return nil, err
	case !t.State.Ended():
		return nil, api.Errorf(api.Conflict, "task %d is still %s: cancel it, or wait for it", id, t.State)
	case t.ToRelease():
		if err := policy.Allow(caller, policy.Administer, "decide on withheld work"); err != nil {
			return nil, err
		}
		t.Changes = workspace.Rejected
		return nil, errors.Join(tx.Save(t), tx.audit(caller, t, api.AuditRow{Action: api.AuditReject}), tx.Emit(api.EventRejected, t))
	case t.Changes == workspace.Landed:
		return nil, api.Errorf(api.Conflict, "task %d's changes have landed already: `oyakata undo %[1]d` takes them out again", id)
	case t.Unmerged() || t.Changes == workspace.OnBranch || t.State == api.NeedsReview:
		return tx.turnDown(caller, t, t.Failure, !tx.o.master.is(caller))
	case t.Rejected() && caller.Role == api.Operator:
		t.RejectedBy = caller.Role
		return nil, tx.Save(t)
	case t.State == api.Cancelled || t.Changes == workspace.Rejected:
		return nil, nil
	}
	return nil, api.Errorf(api.Conflict, "task %d has no changes that wait to land, so there is nothing to reject", id)
}

// turnDown cancels an ended task for a reason, rejects its changes, and returns the ids of the dependants
// that go with it.
func (tx *transaction) turnDown(caller api.Caller, t *bulletin.Task, why phrase.Phrase, notifyMaster bool) ([]int64, error) {
	if err := tx.releaseFollowers(t); err != nil {
		return nil, err
	}
	dependants, err := tx.dependantsNeeding(t.ID)
	if err != nil {
		return nil, err
	}
	if err := tx.markRejected(caller, t, why, notifyMaster); err != nil {
		return nil, err
	}
	for _, id := range dependants {
		d, err := tx.Task(id)
		switch {
		case err != nil:
		case d.Attachment != nil && caller.Role != api.Operator:
			err = checkNotAttached(d)
		case d.State.Ended() && d.Unmerged():
			err = tx.markRejected(caller, d, phrase.DependencyRejected.With(t.ID), notifyMaster)
		case d.State == api.Queued:
			d.Failure = phrase.DependencyRejected.With(t.ID)
			err = tx.markCancelled(d, notifyMaster)
		default:
			err = tx.cancel(caller, id)
		}
		if err != nil {
			return nil, err
		}
	}
	return dependants, nil
}

func (tx *transaction) markRejected(caller api.Caller, t *bulletin.Task, why phrase.Phrase, notifyMaster bool) (err error) {
	t.Failure = why
	if t.KeptOut() {
		t.Changes, t.RejectedBy = workspace.Rejected, caller.Role
	}
	if t.State == api.Cancelled {
		err = tx.Save(t)
	} else {
		err = tx.markCancelled(t, notifyMaster)
	}
	return errors.Join(err, tx.audit(caller, t, api.AuditRow{Action: api.AuditReject, DetailWords: phrase.Text(t.Ref)}), tx.Emit(api.EventRejected, t))
}

// checkNotOverruled refuses to let anyone else take up changes that the operator has turned down.
func checkNotOverruled(caller api.Caller, t *bulletin.Task) error {
	if t.Rejected() && t.RejectedBy == api.Operator && caller.Role != api.Operator {
		return api.Errorf(api.Refused, "the operator has rejected task %d's changes, so only they can take those up again: ask them, or delegate the work anew", t.ID)
	}
	return nil
}

// dependantsNeeding returns, oldest first, the tasks after this one that have yet to start, or whose own
// work is under way or waits, and has its changes in it.
func (tx *transaction) dependantsNeeding(id int64) (needing []int64, err error) {
	seen := map[int64]bool{}
	for next := []int64{id}; len(next) > 0; next = next[1:] {
		dependants, err := tx.Dependants(next[0])
		if err != nil {
			return nil, err
		}
		for _, d := range dependants {
			if seen[d.ID] {
				continue
			}
			seen[d.ID], next = true, append(next, d.ID)
			builtOnIt := slices.ContainsFunc(d.BuiltOn, func(used bulletin.Run) bool { return used.Task == id })
			if d.State == api.Queued || builtOnIt && (!d.State.Ended() || d.Unmerged()) {
				needing = append(needing, d.ID)
			}
		}
	}
	slices.Sort(needing)
	return needing, nil
}
