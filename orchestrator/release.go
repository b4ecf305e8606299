package orchestrator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/workspace/outbox"
	"oyakata/policy"
)

// awaitRelease notes whether a task that is now done has something that someone is waiting for.
func (c *change) awaitRelease(t *bulletin.Task) {
	if t.Sealed != "" && !t.Released && t.Kind != api.Ticket {
		outputs, _ := os.ReadDir(c.state.Output(t.ID))
		t.ToRelease = len(outputs) > 0 || t.Author == api.Master && c.Workers[api.Ticket].Locality != api.Local
	}
}

// Release lets an ended task's result and error out to cloud callers, copies its output folder into
// the project, and tells the master. If the copying fails, a second Release finishes it. It
// refuses a result or files other than those which r names.
func (o *Orchestrator) Release(caller api.Caller, id int64, r api.Release) (api.Task, error) {
	if err := o.noteRefusal(caller, id, "", policy.Allow(caller, policy.Administer, "release withheld results")); err != nil {
		return api.Task{}, err
	}
	unlock := o.locks.lock(id)
	defer unlock()
	t, err := o.board.Task(id)
	switch {
	case err != nil:
		return api.Task{}, err
	case o.settings.Load().sealed(t) == "":
		return api.Task{}, api.Errorf(api.Conflict, "task %d is not withheld, so there is nothing to release", id)
	case !t.State.Ended():
		return api.Task{}, api.Errorf(api.Conflict, "task %d is still %s: release it once it has ended", id, t.State)
	case r.Attempt != 0 && r.Attempt != t.Attempts:
		return api.Task{}, api.Stalef("task %d has run again since you read it: read its new result first", id)
	case t.Released && !t.ToRelease:
		return o.show(caller, id)
	}
	seen, err := o.checkChanges(t, t.Unmerged, r.ChangesHash, "release")
	if err != nil {
		return api.Task{}, err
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
		_, err = outbox.Copy(out, o.opts.Root, filepath.Join(o.opts.State.Task(id), fmt.Sprint("replaced-", t.Attempts)), since, seen.outputs)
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
