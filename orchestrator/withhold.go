package orchestrator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/outbox"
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

// awaitRelease notes whether a task that is now done has something that someone is waiting for.
func (c *change) awaitRelease(t *bulletin.Task) {
	if t.Sealed != "" && !t.Released && t.Kind != api.Ticket {
		outputs, _ := os.ReadDir(c.state.Output(t.ID))
		t.ToRelease = len(outputs) > 0 || t.Author == api.Master && c.Workers[api.Ticket].Locality != api.Local
	}
}

// Release lets an ended task's result and error out to cloud callers, copies its output folder into
// the project, and tells the master. If the copying fails, a second Release finishes it.
func (o *Orchestrator) Release(caller api.Caller, id int64, r api.Release) (api.Task, error) {
	if err := o.noteRefusal(caller, id, "", policy.Allow(caller, policy.Administer, "release withheld results")); err != nil {
		return api.Task{}, err
	}
	o.workspaces.Lock()
	defer o.workspaces.Unlock()
	t, err := o.board.Task(id)
	switch {
	case err != nil:
		return api.Task{}, err
	case o.settings.Load().sealed(t) == "":
		return api.Task{}, api.Errorf(api.Conflict, "task %d is not withheld, so there is nothing to release", id)
	case !t.State.Ended():
		return api.Task{}, api.Errorf(api.Conflict, "task %d is still %s: release it once it has ended", id, t.State)
	case r.Attempt != 0 && r.Attempt != t.Attempts:
		return api.Task{}, api.Errorf(api.Conflict, "task %d has run again since you read it: read its new result first", id)
	case t.Released && !t.ToRelease:
		return o.show(caller, id)
	}
	out, since := o.opts.State.Output(id), t.CreatedAt
	if t.StartedAt != nil {
		since = *t.StartedAt
	}
	files, err := outbox.List(out, o.opts.Root)
	if err == nil {
		err = outbox.Check(out, o.opts.Root, since)
	}
	if err != nil {
		return api.Task{}, err
	}
	// The row is on disk before anything is let out.
	_, err = o.direct(caller, "release withheld results", id, func(c *change, t *bulletin.Task) error {
		if t.Released {
			return nil
		}
		t.Released, t.ToRelease = true, true
		row := api.AuditRow{Action: api.AuditRelease, Detail: fmt.Sprintf("attempt %d: its result, and files: %d", t.Attempts, len(files))}
		return errors.Join(c.Save(t), c.audit(caller, t, row))
	})
	if err == nil {
		_, err = outbox.Copy(out, o.opts.Root, filepath.Join(o.opts.State.Task(id), fmt.Sprint("replaced-", t.Attempts)), since)
	}
	if err == nil {
		err = setAside(out, fmt.Sprint("-released-", t.Attempts))
	}
	if err != nil {
		return api.Task{}, err
	}
	return o.direct(caller, "release withheld results", id, func(c *change, t *bulletin.Task) error {
		t.ToRelease = false
		return errors.Join(c.Save(t), c.Emit(api.EventReleased, t), c.Renew(t.ID), c.notify(t))
	})
}

// setAside gives a task an empty output folder, and keeps the old one. Doing so twice changes nothing.
func setAside(out, suffix string) error {
	if _, err := os.Lstat(out + suffix); err == nil {
		return nil
	}
	if err := os.Rename(out, out+suffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// outputs names the files that a release would copy.
func (o *Orchestrator) outputs(id int64) (names []string) {
	files, err := outbox.List(o.opts.State.Output(id), o.opts.Root)
	if err != nil {
		return []string{"(" + err.Error() + ")"}
	}
	for _, f := range files {
		names = append(names, f.Path)
	}
	return names
}
