package orchestrator

import (
	"context"
	"errors"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/policy"
)

// cancelTimeout is longer than the shim's grace period and its wait after SIGKILL together.
const cancelTimeout = 15 * time.Second

// Cancel stops tasks, and returns them once their processes have gone. Nothing is cancelled if one
// is unknown or done. A task that finishes before the stop reaches it comes back as done.
func (o *Orchestrator) Cancel(ctx context.Context, caller api.Caller, r api.Cancellation) ([]api.Task, error) {
	if err := o.authorize(caller, policy.Direct, "cancel tasks"); err != nil {
		return nil, err
	}
	if r.All == (len(r.IDs) > 0) || len(r.IDs) > api.MaxList {
		return nil, api.Errorf(api.Invalid, "name between 1 and %d tasks to cancel, or else all", api.MaxList)
	}
	var ids []int64
	err := o.commit(func(tx *transaction) (err error) {
		ids, err = tx.cancelTasks(caller, r)
		return err
	})
	if err != nil || len(ids) == 0 {
		return []api.Task{}, err
	}
	if err := o.awaitStops(ctx, ids); err != nil {
		return nil, err
	}
	return o.viewsByID(caller, ids, previewSize)
}

// awaitStops returns once none of these tasks has an attempt that is being stopped.
func (o *Orchestrator) awaitStops(ctx context.Context, ids []int64) error {
	stopped, err := o.waitFor(ctx, cancelTimeout, eventsOf(ids), func() (bool, error) {
		open, err := o.board.OpenAttempts()
		return !slices.ContainsFunc(open, func(a bulletin.Attempt) bool { return a.Stop != "" && slices.Contains(ids, a.TaskID) }), err
	})
	if err == nil && !stopped {
		return api.Errorf(api.Conflict, "the cancel is recorded, but the processes have not gone yet: look at the task again shortly")
	}
	return err
}

// cancelTasks cancels the tasks that r names, and returns their ids.
func (tx *transaction) cancelTasks(caller api.Caller, r api.Cancellation) (ids []int64, err error) {
	ids = r.IDs
	if r.All {
		ids, err = tx.Unfinished()
	}
	for _, id := range ids {
		if t, err := tx.Task(id); err == nil && t.Attachment != nil && caller.Role != api.Operator {
			if r.All {
				continue
			}
			return nil, checkNotAttached(t)
		}
		if err := tx.cancel(caller, id); err != nil {
			return nil, err
		}
	}
	return ids, err
}

// cancel ends a task at once if it has no processes. Otherwise it asks for them to be stopped, and the
// task stays running until they have gone.
func (tx *transaction) cancel(caller api.Caller, id int64) error {
	t, err := tx.Task(id)
	if err != nil || t.State == api.Cancelled {
		return err
	}
	if t.State == api.Done && t.Unmerged() {
		return api.Errorf(api.Conflict, "task %d is already done, so there is nothing to cancel: `oyakata reject %[1]d` turns its changes down", id)
	}
	if t.State == api.Done {
		return api.Errorf(api.Conflict, "task %d is already done, so there is nothing to cancel", id)
	}
	if err := tx.audit(caller, t, api.AuditRow{Action: api.AuditCancel}); err != nil {
		return err
	}
	a, err := tx.OpenAttempt(id)
	if err != nil {
		return err
	}
	byMaster := tx.o.master.is(caller)
	switch {
	case a == nil:
		return tx.markCancelled(t, !byMaster)
	case byMaster:
		return tx.askToStop(a, stopCancelByMaster)
	}
	return tx.askToStop(a, stopCancel)
}

// askToStop records why an attempt is to stop, and stops its runs after the commit.
func (tx *transaction) askToStop(a *bulletin.Attempt, why string) error {
	a.Stop = why
	tx.spawnAfterCommit(tx.o.executionOf(*a).stop)
	return errors.Join(tx.AskToStop(a.TaskID, why), tx.cancelReview(a.TaskID))
}

// markCancelled ends t, and with it the queued tasks that depend on it.
func (tx *transaction) markCancelled(t *bulletin.Task, notifyMaster bool) error {
	winner, err := winnerOver(tx.View, t)
	if winner != nil && t.Unmerged() {
		t.Changes, t.RejectedBy = workspace.Rejected, api.Role(winner.AcceptedBy)
	}
	t.NotBefore = time.Time{}
	if err := errors.Join(err, tx.Move(t, api.Cancelled), tx.releaseFollowers(t)); err != nil {
		return err
	}
	if err := tx.announceEnding(t, notifyMaster); err != nil {
		return err
	}
	why := phrase.DependencyCancelled
	if t.Rejected() {
		why = phrase.DependencyRejected
	}
	ids, err := tx.QueuedDependants(t.ID)
	for _, id := range ids {
		dependant, err := tx.Task(id)
		if err == nil && dependant.State == api.Queued { // another of its dependencies may have cancelled it
			dependant.Failure = why.With(t.ID)
			err = tx.markCancelled(dependant, notifyMaster)
		}
		if err != nil {
			return err
		}
	}
	return err
}
