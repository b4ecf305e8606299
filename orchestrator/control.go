package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// cancelPatience outlasts the shim's grace period and its wait after SIGKILL.
const cancelPatience = 15 * time.Second

// Cancel stops tasks, and returns them once their processes have gone. Nothing is cancelled if one
// is unknown or done. A task that finishes before the stop reaches it comes back as done.
func (o *Orchestrator) Cancel(ctx context.Context, caller api.Caller, r api.Cancellation) ([]api.Task, error) {
	if err := o.allow(caller, policy.Direct, "cancel tasks"); err != nil {
		return nil, err
	}
	if r.All == (len(r.IDs) > 0) || len(r.IDs) > api.MaxList {
		return nil, api.Errorf(api.Invalid, "name between 1 and %d tasks to cancel, or else all", api.MaxList)
	}
	var ids []int64
	if err := o.commit(func(c *change) (err error) { ids, err = o.cancelMany(c, caller, r); return err }); err != nil || len(ids) == 0 {
		return []api.Task{}, err
	}
	var tasks []bulletin.Task
	stopped, err := o.until(ctx, cancelPatience, about(ids), func() (_ bool, err error) {
		open, err := o.board.OpenAttempts()
		if err != nil {
			return false, err
		}
		for _, a := range open {
			if a.Stop != "" && slices.Contains(ids, a.TaskID) {
				return false, nil
			}
		}
		tasks, err = o.named(ids)
		return true, err
	})
	if err == nil && !stopped {
		err = api.Errorf(api.Conflict, "the cancel is recorded, but the processes have not gone yet: look at the task again shortly")
	}
	if err != nil {
		return nil, err
	}
	return o.present(caller, tasks, previewSize)
}

func (o *Orchestrator) cancelMany(c *change, caller api.Caller, r api.Cancellation) (ids []int64, err error) {
	if ids = r.IDs; r.All {
		ids, err = c.Unfinished()
	}
	for _, id := range ids {
		if err == nil {
			err = o.cancel(c, caller, id)
		}
	}
	return ids, err
}

// cancel ends a task now, or, if it has processes, asks for them to be stopped: it stays running
// until they have gone.
func (o *Orchestrator) cancel(c *change, caller api.Caller, id int64) error {
	t, err := c.Task(id)
	if err != nil || t.State == api.Cancelled {
		return err
	}
	if t.State == api.Done {
		return api.Errorf(api.Conflict, "task %d is already done, so there is nothing to cancel", id)
	}
	a, err := c.OpenAttempt(id)
	if err = errors.Join(err, c.audit(caller, t, api.AuditRow{Action: api.AuditCancel})); err != nil {
		return err
	}
	if a == nil {
		return c.cancelled(t, !c.isMaster(caller))
	}
	if c.isMaster(caller) {
		return o.askToStop(c, a, stopCancelByMaster)
	}
	return o.askToStop(c, a, stopCancel)
}

// cancelled ends t, and with it the queued tasks that depend on it.
func (c *change) cancelled(t *bulletin.Task, notify bool) error {
	t.NotBefore = time.Time{}
	if err := c.Move(t, api.Cancelled); err != nil {
		return err
	}
	if notify {
		if err := c.notify(t); err != nil {
			return err
		}
	}
	ids, err := c.QueuedDependants(t.ID)
	for _, id := range ids {
		dependant, err := c.Task(id)
		if err == nil && dependant.State == api.Queued { // not reached already by another path
			dependant.Error = fmt.Sprintf("it depends on task %d, which was cancelled", t.ID)
			err = c.cancelled(dependant, notify)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// direct applies edit to one task, for a caller who may direct work, and returns the task.
func (o *Orchestrator) direct(caller api.Caller, verb string, id int64, edit func(*change, *bulletin.Task) error) (api.Task, error) {
	if err := o.allow(caller, policy.Direct, verb); err != nil {
		return api.Task{}, err
	}
	err := o.commit(func(c *change) error {
		t, err := c.Task(id)
		if err != nil {
			return err
		}
		return edit(c, t)
	})
	if err != nil {
		return api.Task{}, o.noteRefusal(caller, id, "", err)
	}
	return o.show(caller, id)
}

// Retry queues an ended task again, from the start: a new conversation and a new worktree, on its own worker or on another.
func (o *Orchestrator) Retry(caller api.Caller, id int64, r api.Retry) (api.Task, error) {
	return o.directAndRequeue(caller, "retry tasks", id, func(c *change, t *bulletin.Task) error {
		if !t.State.Ended() {
			return api.Errorf(api.Conflict, "task %d is still %s: wait for it, or cancel it first", id, t.State)
		}
		access := c.ceiling(caller, t)
		if workerName(r.Worker) != t.Worker {
			access = policy.Lower(t.Access, cmp.Or(c.mostAccess(r.Worker), access))
		}
		t.Session, t.FollowUp = "", ""
		w, err := c.reassign(caller, t, cmp.Or(r.Worker, addressOf(t)), access)
		if err != nil {
			return err
		}
		request, err := c.Request(id)
		if err != nil {
			return err
		}
		if err := o.checkRunnable(c, w, request.Options); err != nil {
			return err
		}
		if t.Tree > 0 { // the last one's work stays under its ref
			t.Tree, t.BuiltOn, t.Unmerged, t.Merged, t.Conflicted = t.Tree+1, nil, false, false, false
		}
		if err := c.SetResult(id, ""); err != nil {
			return err
		}
		return errors.Join(c.audit(caller, t, api.AuditRow{Action: api.AuditRetry, PromptHash: hash(request.Prompt)}), c.requeue(caller, t))
	})
}

// requeue puts an ended task at the back of the queue.
func (c *change) requeue(caller api.Caller, t *bulletin.Task) error {
	// The master cannot lift an escalation by making the task fail in some other way.
	t.Escalated = t.Escalated && caller.Role != api.Operator
	t.Retries, t.Error, t.ExitCode, t.AcceptedBy, t.StartedAt = 0, "", nil, "", nil
	t.Released, t.ToRelease = false, false // what comes next has not been read
	return c.Move(t, api.Queued)
}
