package orchestrator

import (
	"errors"
	"fmt"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// outsider stands for a reader whose words may go anywhere, such as a hook that pages someone.
var outsider = api.Caller{Locality: api.Cloud}

// readerOf gives a worker its task's clearance. One whose task cannot be read has none.
func readerOf(v bulletin.View, caller api.Caller) policy.Reader {
	r := policy.Reader{Caller: caller}
	if caller.Role == api.Worker && caller.Locality == api.Local {
		if t, err := v.Task(caller.TaskID); err == nil {
			r.Sealed = t.Sealed
		}
	}
	return r
}

// sealed also covers a task whose class has come to be withheld since it ran.
func (s *Settings) sealed(t *bulletin.Task) string {
	return policy.Union(t.Sealed, s.Policy.Sealed(t.DataClass))
}

// read is an agent's look at something sealed.
type read struct {
	task    int64
	what    string
	sealed  string
	allowed bool
}

// noteReads records reads in the audit trail. That cannot fail a read: the text is withheld either way.
func (o *Orchestrator) noteReads(caller api.Caller, reads ...read) {
	if caller.Role == api.Operator || caller == outsider {
		return
	}
	var rows []api.AuditRow
	for _, r := range reads {
		row := api.AuditRow{Action: api.AuditWithheld, TaskID: r.task, Class: r.sealed, Rule: "withhold", Detail: r.what}
		if r.allowed {
			row.Action = api.AuditRead
		}
		if o.settings.Load().Audit.wants(row.Action) && o.trail.first(fmt.Sprint(who(caller), r)) {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return
	}
	_ = o.commit(func(c *change) (err error) {
		for _, row := range rows {
			t, _ := c.Task(row.TaskID)
			err = errors.Join(err, c.audit(caller, t, row))
		}
		return err
	})
}

// screen is the one way in which messages leave this package. It changes them in place.
func (o *Orchestrator) screen(caller api.Caller, messages []api.Message) {
	var reads []read
	for i := range messages {
		if m := &messages[i]; m.Sealed != "" {
			allowed := readerOf(o.board.View, caller).Sees(m.Sealed)
			if reads = append(reads, read{max(m.FromTask, int64(m.To), 0), "messages", m.Sealed, allowed}); !allowed {
				m.Text, m.Files = api.WithheldText, nil
			}
		}
	}
	o.noteReads(caller, reads...)
}

// messagesFor is Messages with the texts taken out that r may not see, so that where a page ends
// does not tell their lengths. They still leave by screen, which records the read.
func (c *change) messagesFor(r policy.Reader, f bulletin.MessageFilter) ([]api.Message, error) {
	found, err := c.Messages(f)
	for i, m := range found {
		if !r.Sees(m.Sealed) {
			found[i].Text = api.WithheldText
		}
	}
	return found, err
}

// mayOpen refuses a sealed task's log or changes. A release does not let those out: the operator has
// read the result, not all that the worker saw.
func (o *Orchestrator) mayOpen(caller api.Caller, id int64, what string) error {
	s, sealed := o.settings.Load(), "any"
	if id != api.MasterLog {
		t, err := o.board.Task(id)
		if err != nil {
			return err
		}
		sealed = s.sealed(t)
	} else if some, err := o.board.AnySealed(); !some && err == nil && !s.Policy.Withholds() {
		sealed = "" // otherwise it may hold the screen of a local master, or of the operator's shell
	}
	if sealed == "" {
		return nil
	}
	allowed := readerOf(o.board.View, caller).Sees(sealed)
	switch o.noteReads(caller, read{id, what, sealed, allowed}); {
	case allowed:
		return nil
	case id == api.MasterLog:
		return api.Errorf(api.Refused, "the master's log is withheld from cloud callers, since this project has local-only data")
	}
	return api.Errorf(api.Refused, "task %d handled %s data, so its %s is withheld from cloud callers: ask the operator", id, sealed, what)
}
