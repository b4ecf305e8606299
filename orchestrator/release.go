package orchestrator

import (
	"errors"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
)

// Release lets an ended task's result and failure out to cloud callers, lands its output folder in the
// project, and tells the master. If the landing fails, a second Release finishes it. It refuses a
// result or files other than those which r names.
func (o *Orchestrator) Release(caller api.Caller, id int64, r api.Release) (api.Task, error) {
	const verb = "release withheld results"
	if err := o.Administer(caller, verb); err != nil {
		return api.Task{}, err
	}
	unlock := o.locks.lock(id)
	defer unlock()
	t, err := o.board.Task(id)
	switch {
	case err != nil:
		return api.Task{}, err
	case o.settings.Load().withheldFor(t) == "":
		return api.Task{}, api.Errorf(api.Conflict, "task %d is not withheld, so there is nothing to release", id)
	case !t.State.Ended():
		return api.Task{}, api.Errorf(api.Conflict, "task %d is still %s: release it once it has ended", id, t.State)
	case r.Attempt != 0 && r.Attempt != t.Attempts:
		return api.Task{}, api.Stalef("task %d has run again since you read it: read its new result first", id)
	case t.Released && !t.ToRelease():
		return o.viewOf(caller, id)
	}
	approval := o.approvalOf(t, r.ChangesHash, "release")
	if t.HasCopy() { // its class was withheld after it ran; its changes are for accept to land
		_, err = approval.Verify(o.ctx, o.copyOf(t), t.KeptOut())
	} else {
		// The audit row is on disk before any file is let out.
		approval.Record = func(files int) error {
			_, err := o.editTask(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
				t.Changes = workspace.Pending
				return tx.releaseResult(caller, t, files)
			})
			return err
		}
		err = o.outputOf(t).Land(o.ctx, approval)
	}
	if err != nil {
		return api.Task{}, err
	}
	return o.editTask(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
		if t.ToRelease() {
			t.Changes = workspace.Landed
		}
		return errors.Join(tx.releaseResult(caller, t, 0), tx.Emit(api.EventReleased, t), tx.RenewNotice(t.ID), tx.notifyMaster(t))
	})
}

// releaseResult saves t with its result let out. It audits that only the first time.
func (tx *transaction) releaseResult(caller api.Caller, t *bulletin.Task, files int) error {
	if t.Released {
		return tx.Save(t)
	}
	t.Released = true
	row := api.AuditRow{Action: api.AuditRelease, DetailWords: phrase.Sprintf("attempt %d: its result, and files: %d", t.Attempts, files)}
	return errors.Join(tx.Save(t), tx.audit(caller, t, row))
}
