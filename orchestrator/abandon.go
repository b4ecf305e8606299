package orchestrator

import (
	"errors"
	"fmt"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

// stopAbandoned is why the runs of an attempt are stopped when the hub cannot follow them.
const stopAbandoned = "abandoned"

// abandon ends an attempt that a permanent error keeps from being followed or recorded. It stops the
// attempt's processes, saves its work, and frees its slot.
func (o *Orchestrator) abandon(a bulletin.Attempt, cause error) {
	o.killRuns(a)
	e := ending{Outcome: workers.Outcome{Failure: phrase.Text(fmt.Sprintf("the hub could not see it through, and stopped it: %v", cause))}}
	_ = o.saveWork(a, &e) // the worktree stays, whatever comes of this
	err := o.persist("record an abandoned attempt", a.TaskID, func() error {
		return o.commit(func(c *change) error { return c.concludeAbandoned(a.TaskID, e) })
	})
	if err != nil {
		o.unrecorded.Store(a.TaskID, cause)
	}
}

// killRuns stops an attempt's worker and check without relying on their folders. A node is only told to.
func (o *Orchestrator) killRuns(a bulletin.Attempt) {
	for _, dir := range o.runsOf(a) {
		if a.Node == "" {
			workers.Kill(dir, stopAbandoned)
		} else {
			_ = o.opts.Remote.Stop(dir, stopAbandoned) // there is no other way to reach it
		}
	}
}

// concludeAbandoned is conclude with as few reads and writes as can be, since one of the others may be
// what failed. It never retries the task.
func (c *change) concludeAbandoned(id int64, e ending) error {
	t, a, err := c.open(id)
	if err != nil {
		return err
	}
	t.Reason, t.Error, t.Step = api.ReasonError, text.Clip(e.Failure.String(), api.MaxMessage), ""
	t.QuestionID, t.Overdue, t.NotBefore = 0, false, time.Time{}
	e.noteSavedWork(t)
	row := api.AuditRow{Action: api.AuditFinish, Detail: fmt.Sprintf("attempt %d: %s", a.N, t.Reason)}
	if err := errors.Join(c.End(id, string(t.Reason), ""), c.audit(api.Caller{}, t, row)); err != nil {
		return err
	}
	if a.Stop == stopCancel || a.Stop == stopCancelByMaster {
		return c.cancelled(t, a.Stop != stopCancelByMaster)
	}
	return c.review(t)
}
