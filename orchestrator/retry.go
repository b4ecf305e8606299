package orchestrator

import (
	"cmp"
	"errors"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/policy"
	"oyakata/workers"
)

// Retry queues an ended task again, on its own worker or on another. It starts over, with a new
// conversation and a new copy. A task whose worker is held is instead tried at once, as it is.
func (o *Orchestrator) Retry(caller api.Caller, id int64, r api.Retry) (api.Task, error) {
	return o.editTaskToRequeue(caller, "retry tasks", id, func(tx *transaction, t *bulletin.Task) error {
		hold, err := tx.holdOverQueued(t)
		switch err = cmp.Or(err, checkMayChooseAccess(caller, r.Access)); {
		case err != nil:
			return err
		case hold != nil && r == api.Retry{}:
			t.NotBefore, hold.ResumeAt = time.Time{}, tx.Now
			return errors.Join(tx.Save(t), tx.MoveToFront(id), tx.SaveHold(hold))
		case hold != nil:
			return api.Errorf(api.Conflict, "task %d is held, and has its work so far: give it another worker or access with reply, which keeps that", id)
		case !t.State.Ended():
			return api.Errorf(api.Conflict, "task %d is still %s: wait for it, or cancel it first", id, t.State)
		}
		access := tx.accessFor(caller, t)
		if workerName(r.Worker) != t.Worker {
			access = policy.Lower(t.Access, cmp.Or(tx.highestAccess(r.Worker), access))
		}
		t.Session, t.FollowUp, t.FailedCheck = "", "", ""
		if t.Review != nil {
			t.Review = &bulletin.Review{Review: api.Review{Worker: t.Review.Worker}, Usage: t.Review.Usage}
		}
		kind, accessBefore := t.Kind, t.Access
		w, err := tx.reassign(caller, t, cmp.Or(r.Worker, addressOf(t)), cmp.Or(r.Access, access))
		if err != nil {
			return err
		}
		delegation, err := tx.refit(t, w, kind)
		if err != nil {
			return err
		}
		if t.Tree > 0 { // the last copy's changes stay under their ref
			t.Tree++
			t.BuiltOn, t.Conflict = nil, phrase.Phrase{}
			if t.KeptOut() {
				t.Changes, t.Summary, t.Commit, t.Branch = workspace.None, workspace.Summary{}, "", ""
			}
		}
		row := api.AuditRow{Action: api.AuditRetry, PromptHash: hash(delegation.Prompt)}
		return errors.Join(tx.SetResult(id, ""), tx.audit(caller, t, row), tx.auditRaise(caller, t, accessBefore), tx.requeue(caller, t))
	})
}

// refit checks that w can run t, which may have been of another kind, and returns t's delegation.
func (tx *transaction) refit(t *bulletin.Task, w workers.Worker, kindBefore string) (api.Delegation, error) {
	delegation, err := tx.Delegation(t.ID)
	if err == nil {
		err = tx.checkRunnable(w, delegation.Options)
	}
	if err == nil && t.Kind != kindBefore && !t.HasCopy() && delegation.Workspace == "" { // an agent does not inherit a script's place
		err = tx.chooseWorkspace(t, "", t.Review != nil)
	}
	return delegation, err
}

// requeue puts an ended task at the back of the queue.
func (tx *transaction) requeue(caller api.Caller, t *bulletin.Task) error {
	// Only the operator lifts an escalation, or the master could do so by making the task fail in another way.
	t.Escalated = t.Escalated && caller.Role != api.Operator
	t.Retries, t.Failure, t.ExitCode, t.AcceptedBy, t.StartedAt = 0, phrase.Phrase{}, nil, "", nil
	t.Fixes, t.Stalls, t.Unreported = 0, 0, false
	if t.KeptOut() { // a follow-up goes on from them
		t.Changes = workspace.Pending
	}
	// The operator has not read what the task will produce next.
	t.Released = false
	if !t.HasCopy() && t.WithheldFor != "" {
		t.Changes = workspace.None
	}
	return tx.Move(t, api.Queued)
}

// accessAfterHandover returns the access at which w may run a task that was written for another kind
// of worker, as after `retry -w` or a change of AGENT.yaml. It refuses, whoever asks, if w would run
// the prompt as a script.
func accessAfterHandover(t *bulletin.Task, w workers.Worker, access string) (string, error) {
	from, to := workers.TraitsOf(t.Kind), workers.TraitsOf(w.Kind)
	switch {
	case t.Kind == "" || t.Kind == w.Kind:
	case to.Script:
		return "", api.Errorf(api.Refused, "task %d was last given to worker %s, and worker %s would run its prompt as a script: delegate a script as a new task", t.ID, t.Worker, w.Name)
	case from.ChangesNoFiles:
		return "read", nil
	}
	return access, nil
}
