package orchestrator

import (
	"cmp"
	"errors"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/policy"
	"oyakata/workers"
)

// takeOverNote is the follow-up of a task that has moved to its fallback, if it has no other.
const takeOverNote = "Carry on from where the last worker stopped, and finish the task."

// handOver gives t to another worker, with its copy as it is. Unless an access is named, the worker gets no
// more than t had, nor than its own. words are what it is to be told. After an error t is unchanged.
func (tx *transaction) handOver(caller api.Caller, t *bulletin.Task, worker, access string, words ...string) (workers.Worker, error) {
	trial := *t
	access = cmp.Or(access, policy.Lower(t.Access, cmp.Or(tx.highestAccess(worker), t.Access)))
	w, err := tx.reassign(caller, &trial, worker, access, words...)
	if err != nil {
		return w, err
	}
	if isTicket(w.Kind) {
		return w, api.Errorf(api.Invalid, "the master cannot continue a worker's task: retry it on worker master, or do the work and reject the task")
	}
	_, err = tx.refit(&trial, w, t.Kind)
	if err == nil {
		*t = trial
	}
	return w, err
}

func (tx *transaction) auditHandover(caller api.Caller, t *bulletin.Task, from string, why phrase.Phrase) error {
	return tx.audit(caller, t, api.AuditRow{Action: api.AuditHandover, DetailWords: phrase.Sprintf("from %s, %s, at %s access", from, why, t.Access)})
}

// mayFallBack reports whether a worker is held, and one of those that its tasks could move to has room.
func (c *capacity) mayFallBack(worker string) bool {
	if len(c.holds) == 0 || !c.isHeld(worker) {
		return false
	}
	// A task that has moved to this worker also has the rest of its first worker's list.
	for name, w := range c.Workers {
		if (name == worker || slices.Contains(w.Fallback, worker)) && len(w.Fallback) > 0 &&
			slices.ContainsFunc(append([]string{name}, w.Fallback...), func(other string) bool { return !c.isFull(other) }) {
			return true
		}
	}
	return false
}

// isHeld reports whether all of a worker's places are held.
func (c *capacity) isHeld(worker string) bool {
	return !slices.ContainsFunc(c.places(worker), func(w workers.Worker) bool { return c.holdOn(w) == nil })
}

// fallBack moves a task whose worker is held to the first of its fallbacks that may take it and has room,
// if there is one. A candidate stays, since its race is between the workers that were named.
func (tx *transaction) fallBack(t *bulletin.Task, held workers.Worker) (_ workers.Worker, moved bool, _ error) {
	hold := tx.capacity.holdOn(held)
	if hold == nil || hold.Probe.Task != 0 || t.Race != 0 || t.Pin != "" {
		return held, false, nil
	}
	delegation, err := tx.Delegation(t.ID)
	if err != nil {
		return held, false, err
	}
	first := workerName(delegation.Worker)
	names := tx.Workers[t.Worker].Fallback
	if own := tx.Workers[first].Fallback; slices.Contains(own, t.Worker) {
		names = slices.Concat([]string{first}, own, names)
	}
	if author := tx.authorAwaiting(t); author != nil { // who must not review its own work unasked
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == author.Worker })
	}
	for _, name := range names {
		trial := *t
		w, refusal := tx.handOver(api.Caller{Role: t.Author}, &trial, name, "")
		if isTemporary(refusal) {
			return held, false, refusal
		}
		if refusal != nil || !tx.capacity.whyFull(w).IsZero() || !canDoTheSame(t, &trial) {
			continue
		}
		*t = trial
		if t.StartedAt != nil {
			t.FollowUp = cmp.Or(t.FollowUp, takeOverNote)
		}
		t.Node = w.Node
		return w, true, errors.Join(tx.Save(t), tx.auditHandover(api.Caller{}, t, held.Name, phrase.Sprintf("held for %s", string(hold.Cause))))
	}
	return held, false, nil
}

// canDoTheSame reports whether a task could still be finished after a handover. A worker that can only read
// would end it as done, with half of its changes.
func canDoTheSame(before, after *bulletin.Task) bool {
	isSameWork := workers.TraitsOf(before.Kind).ChangesNoFiles == workers.TraitsOf(after.Kind).ChangesNoFiles
	return isSameWork && (after.Access != "read" || before.Access == "read")
}
