package orchestrator

import (
	"cmp"
	"errors"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

// The operator takes a task over in an attempt like any other, whose work phase is the CLI's own interface on
// their terminal. So it has the task's copy and sandbox, outlives the hub, and ends with the save and the check.

// attachNote is the follow-up of such an attempt, if there is no reply that the worker has yet to hear.
const attachNote = "The operator has taken this conversation over."

var terminalDevice = text.Regexp(`^/dev/(pts/|ttys)[0-9]+$`)

// Attach opens a task's conversation on a terminal of the operator's, after interrupting it if it runs. It
// starts at once, whatever slots, holds and budgets say.
func (o *Orchestrator) Attach(caller api.Caller, id int64, on api.Attachment) (api.Task, error) {
	const verb = "take tasks over"
	if err := o.Administer(caller, verb); err != nil {
		return api.Task{}, err
	}
	if !terminalDevice().MatchString(on.Terminal) || on.PID <= 0 || len(on.Term)+len(on.ColorTerm) > api.MaxTitle {
		return api.Task{}, api.Errorf(api.Invalid, "name a pseudo-terminal, such as /dev/pts/3, and the process that holds it")
	}
	return o.editTaskToRequeue(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
		if t.Attachment != nil && t.Attachment.Attachment == on { // the request has been repeated
			return nil
		}
		a, err := tx.OpenAttempt(id)
		if err := cmp.Or(err, checkAttachable(t, a)); err != nil {
			return err
		}
		if _, err := tx.reassign(caller, t, addressOf(t), t.Access); err != nil {
			return err
		}
		if t.Session == "" {
			return api.Errorf(api.Conflict, "task %d has no conversation to open: wait until it has begun, or work on its files under `oyakata path %[1]d`", id)
		}
		if err := tx.audit(caller, t, api.AuditRow{Action: api.AuditAttach}); err != nil {
			return err
		}
		t.Attachment = &bulletin.Attachment{Attachment: on, Before: t.Standing(), WasUnread: tx.IsUnread(t.ID)}
		t.Attachment.WorkWasDone = t.State == api.Done || t.Reason == api.ReasonValidation || t.Reason == api.ReasonConflict
		if a != nil {
			return errors.Join(tx.Save(t), tx.askToStop(a, stopInterrupt))
		}
		if t.State.Ended() {
			t.FollowUp = ""
			if err := tx.requeue(caller, t); err != nil {
				return err
			}
		}
		return tx.beginAttached(t)
	})
}

func checkAttachable(t *bulletin.Task, open *bulletin.Attempt) error {
	switch {
	case !workers.TraitsOf(t.Kind).Attaches:
		return api.Errorf(api.Conflict, "worker %s has no terminal interface to open: reply to task %d, or work on its files under `oyakata path %[2]d`", t.Worker, t.ID)
	case t.Node != "":
		return api.Errorf(api.Conflict, "task %d's conversation is on node %s, and can be opened only on this machine: reply to it", t.ID, t.Node)
	case open != nil && isCancelled(open):
		return api.Errorf(api.Conflict, "task %d is being cancelled: attach once it has stopped", t.ID)
	}
	return checkNotAttached(t)
}

// checkNotAttached refuses to direct a task while the operator has it.
func checkNotAttached(t *bulletin.Task) error {
	if t.Attachment == nil {
		return nil
	}
	return api.Errorf(api.Conflict, "the operator has taken task %d over in a terminal: wait until they have left it", t.ID)
}

// beginAttached starts the operator's attempt of a queued task.
func (tx *transaction) beginAttached(t *bulletin.Task) error {
	t.FollowUp = cmp.Or(t.FollowUp, attachNote)
	_, err := tx.beginAttempt(t)
	return err
}

// isLook reports whether an attempt was the operator's, and leaves its task as it stood. That is so if it has
// changed no file, unless it has interrupted the worker. A cancel of a task that was queued stands too.
func isLook(t *bulletin.Task, a *bulletin.Attempt, end ending) bool {
	if !a.Attached || t.Attachment == nil || end.saved == nil || !end.saved.Untouched {
		return false
	}
	before := t.Attachment.Before.State
	return before.Ended() || before == api.Queued && !isCancelled(a)
}

func (tx *transaction) endLook(t *bulletin.Task) error {
	attachment := t.Attachment
	err := tx.Restore(t, attachment.Before)
	if err == nil && attachment.WasUnread {
		err = tx.Notify(t.ID)
	}
	if err != nil || t.Race == 0 {
		return err
	}
	return tx.reportRace(t.Race) // its rivals may have ended meanwhile
}

// judgeAttached keeps the operator's attempt from being done unless the worker had finished before it, and
// that work had not been turned down. They may have changed one line, and half of a task must not land by itself.
func (e *execution) judgeAttached(end *ending) {
	switch attachment := e.task.Attachment; {
	case end.Reason != "":
	case e.attempt.FollowUp != attachNote:
		end.Reason, end.Failure = api.ReasonError, phrase.AttachedBeforeReply.With(text.Clip(e.attempt.FollowUp, quotedSize))
	case attachment.Before.State == api.Cancelled:
		end.Reason, end.Failure = api.ReasonError, phrase.AttachedAfterRejection.With()
	case !attachment.WorkWasDone:
		end.Reason, end.Failure = api.ReasonError, phrase.AttachedUnfinished.With()
	}
}
