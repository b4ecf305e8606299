package orchestrator

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// A usage limit, spent credits or an expired login would meet every task of an account. So the account is
// held, and its tasks stay queued. When the hold is due, one task is the probe. The rest follow as soon as
// the model answers that one.

const (
	// resetMargin allows for a vendor's clock, and for a reset that is stated to the minute.
	resetMargin = 2 * time.Second
	// maxStatedWait bounds a stated reset, in case it was misread. A weekly limit is within it.
	maxStatedWait = 8 * 24 * time.Hour
	// With no stated reset, the first probe comes after this many times recovery.backoff, and the
	// wait then doubles up to maxProbeWait.
	firstProbeWait = 12
	maxProbeWait   = time.Hour
)

// accountOf names what a worker's calls are counted against. Workers of one kind share an account, unless
// their machines, servers or variables differ.
func accountOf(w workers.Worker) string {
	return hash(fmt.Sprintf("%q %q %q %q %q", w.Kind, w.Node, w.BaseURL, w.Command, w.Env))[:hashLength]
}

// holdOn returns the hold that keeps w from starting a task now, or nil.
func (c *capacity) holdOn(w workers.Worker) *bulletin.Hold {
	if len(c.holds) == 0 {
		return nil
	}
	account := accountOf(w)
	for i, h := range c.holds {
		if h.Account == account && (h.ResumeAt.After(c.now) || h.Probe.Task != 0) {
			return &c.holds[i]
		}
	}
	return nil
}

// holdOver returns the hold for which a task that could otherwise start is queued, or nil.
func (c *capacity) holdOver(t *bulletin.Task) *bulletin.Hold {
	if len(c.holds) == 0 || t.State != api.Queued || len(c.unmetDependencies(t)) > 0 {
		return nil
	}
	return c.holdOn(c.likeliestPlace(t))
}

func whyHold(h *bulletin.Hold, w workers.Worker) phrase.Phrase {
	at := h.ResumeAt.Local().Format("2006-01-02 15:04 MST")
	switch {
	case h.Probe.Task != 0:
		return phrase.WaitingForProbe.With(h.Probe.Task, w.Name)
	case h.Cause == api.NoCredits:
		return phrase.HeldForCredits.With(w.Name, at)
	case h.Cause == api.ExpiredLogin:
		return phrase.HeldForLogin.With(w.Name, at)
	}
	return phrase.HeldForLimit.With(w.Name, at)
}

// noteProbe makes an attempt that has just begun the probe of its account's hold, if there is one.
func (tx *transaction) noteProbe(w workers.Worker, a bulletin.Attempt) error {
	for i := range tx.capacity.holds {
		if h := &tx.capacity.holds[i]; h.Account == accountOf(w) {
			h.Probe = bulletin.Run{Task: a.TaskID, Attempt: a.N}
			return tx.SaveHold(h)
		}
	}
	return nil
}

// holdProbedBy returns the hold whose probe an open attempt is, or nil.
func holdProbedBy(board bulletin.View, a *bulletin.Attempt) (*bulletin.Hold, error) {
	holds, err := board.OpenHolds()
	if i := slices.IndexFunc(holds, func(h bulletin.Hold) bool { return h.Probe == bulletin.Run{Task: a.TaskID, Attempt: a.N} }); i >= 0 {
		return &holds[i], err
	}
	return nil, err
}

// endHoldProbedBy ends the hold whose probe an open attempt is, if there is one.
func (tx *transaction) endHoldProbedBy(a *bulletin.Attempt) error {
	h, err := holdProbedBy(tx.View, a)
	if h == nil {
		return err
	}
	h.Ended = tx.Now
	return errors.Join(tx.SaveHold(h), tx.Emit(api.EventResumed, nil))
}

// updateHold records what the ending of an attempt, which is still open, says of its account.
func (tx *transaction) updateHold(t *bulletin.Task, a *bulletin.Attempt, out workers.Outcome) error {
	if out.Obstacle == "" {
		if !out.Answered && out.Reason != "" {
			return nil
		}
		return tx.endHoldProbedBy(a)
	}
	account := accountOf(tx.workerAt(a.Worker, a.Node))
	h, err := tx.OpenHold(account)
	if err != nil {
		return err
	}
	isProbe := h != nil && h.Probe == bulletin.Run{Task: a.TaskID, Attempt: a.N}
	isNew := h == nil || h.Cause != out.Obstacle && (isProbe || out.Obstacle.NeedsOperator())
	if isNew && h != nil {
		h.Ended = tx.Now
		err = tx.SaveHold(h)
	}
	switch {
	case isNew:
		h = &bulletin.Hold{Account: account, Worker: a.Worker, TaskID: t.ID, Cause: out.Obstacle, Since: tx.Now}
	case isProbe:
		h.Probes++
	case !out.ResetAt.After(h.ResumeAt): // it had started before the hold, and says nothing new
		return nil
	}
	h.ResumeAt = tx.Now.Add(min(min(firstProbeWait*tx.Backoff, maxProbeWait)<<min(h.Probes, 16), maxProbeWait) + resetMargin)
	if out.ResetAt.After(tx.Now) {
		h.ResumeAt = tx.Now.Add(min(out.ResetAt.Sub(tx.Now), maxStatedWait) + resetMargin)
	}
	if out.Failure.Code == phrase.RunFailure && tx.withheldFor(t) == "" { // the rest of a failure quotes the task's log
		h.Failure = out.Failure.Args[0]
	}
	if err := errors.Join(err, tx.SaveHold(h)); err != nil || !isNew {
		return err
	}
	if h.Cause.NeedsOperator() {
		err = tx.Emit(api.EventEscalated, t)
	}
	return errors.Join(err, tx.Emit(api.EventHeld, t))
}

// retryOperatorsHolds takes the operator to have mended what only they can. Each such hold is tried at once, or
// ends if no task waits for it.
func (tx *transaction) retryOperatorsHolds() error {
	capacity, err := tx.capacityAt(tx.View, tx.Now)
	if err != nil || len(capacity.holds) == 0 {
		return err
	}
	queued, err := tx.Tasks(api.TaskQuery{State: api.Queued, Limit: api.MaxList})
	for _, h := range capacity.holds {
		if err != nil || !h.Cause.NeedsOperator() || h.Probe.Task != 0 {
			continue
		}
		if h.ResumeAt.After(tx.Now) {
			h.ResumeAt = tx.Now
		}
		if !slices.ContainsFunc(queued, func(t bulletin.Task) bool { return accountOf(capacity.likeliestPlace(&t)) == h.Account }) {
			h.Ended, err = tx.Now, tx.Emit(api.EventResumed, nil)
		}
		err = errors.Join(err, tx.SaveHold(&h))
	}
	return err
}

// holdOverQueued is holdOver, within a transaction.
func (tx *transaction) holdOverQueued(t *bulletin.Task) (*bulletin.Hold, error) {
	capacity, err := tx.capacityAt(tx.View, tx.Now)
	if err != nil {
		return nil, err
	}
	return capacity.holdOver(t), nil
}

// holdView describes a hold. One that is due, and that no task has needed since, ended when it became due.
func (s *Settings) holdView(h bulletin.Hold, now time.Time, language string) api.Hold {
	view := api.Hold{Workers: []string{h.Worker}, Cause: h.Cause, Error: h.Failure.In(language), Since: h.Since}
	for _, name := range s.workerNames() {
		if name != h.Worker && slices.ContainsFunc(s.places(name), func(w workers.Worker) bool { return accountOf(w) == h.Account }) {
			view.Workers = append(view.Workers, name)
		}
	}
	switch {
	case !h.Ended.IsZero() && h.Ended.Before(h.ResumeAt):
		view.Until = &h.Ended
	case !h.Ended.IsZero(), !h.ResumeAt.After(now) && h.Probe.Task == 0 && !h.Cause.NeedsOperator():
		view.Until = &h.ResumeAt
	default:
		view.ResumeAt = &h.ResumeAt
	}
	return view
}
