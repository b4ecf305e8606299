package orchestrator

import (
	"context"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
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
	stopped, err := o.waitFor(ctx, cancelTimeout, eventsOf(ids), func() (bool, error) {
		open, err := o.board.OpenAttempts()
		return !slices.ContainsFunc(open, func(a bulletin.Attempt) bool { return a.Stop != "" && slices.Contains(ids, a.TaskID) }), err
	})
	if err != nil {
		return nil, err
	}
	if !stopped {
		return nil, api.Errorf(api.Conflict, "the cancel is recorded, but the processes have not gone yet: look at the task again shortly")
	}
	return o.viewsByID(caller, ids, previewSize)
}

// cancelTasks cancels the tasks that r names, and returns their ids.
func (tx *transaction) cancelTasks(caller api.Caller, r api.Cancellation) (ids []int64, err error) {
	ids = r.IDs
	if r.All {
		ids, err = tx.Unfinished()
	}
	for _, id := range ids {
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
	return tx.AskToStop(a.TaskID, why)
}

// markCancelled ends t, and with it the queued tasks that depend on it.
func (tx *transaction) markCancelled(t *bulletin.Task, notifyMaster bool) error {
	t.NotBefore = time.Time{}
	if err := tx.Move(t, api.Cancelled); err != nil {
		return err
	}
	if notifyMaster {
		if err := tx.notifyMaster(t); err != nil {
			return err
		}
	}
	ids, err := tx.QueuedDependants(t.ID)
	for _, id := range ids {
		dependant, err := tx.Task(id)
		if err == nil && dependant.State == api.Queued { // another of its dependencies may have cancelled it
			dependant.Failure = phrase.DependencyCancelled.With(t.ID)
			err = tx.markCancelled(dependant, notifyMaster)
		}
		if err != nil {
			return err
		}
	}
	return err
}
