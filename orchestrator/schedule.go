package orchestrator

import (
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// schedule starts whatever can run now. If the board cannot be written for a while, it tries again.
func (o *Orchestrator) schedule() {
	err := o.commit(func(*transaction) error { return nil })
	if err == nil || o.ctx.Err() != nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if isTemporary(err) {
		o.opts.Log.Error().Err(err).Msg("cannot schedule; will try again")
		o.scheduleAtLocked(clock.Now().Add(2 * time.Second))
		return
	}
	o.opts.Log.Error().Err(err).Msg("cannot schedule; will try again at the next change")
	o.scheduleAtLocked(time.Time{})
}

// scheduleAtLocked sets the one timer that calls schedule. The zero time only clears it.
func (o *Orchestrator) scheduleAtLocked(due time.Time) {
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	if !due.IsZero() && o.ctx.Err() == nil {
		// Timers stand still while a laptop sleeps, so a long wait is taken in short ones.
		o.timer = time.AfterFunc(min(due.Sub(clock.Now())+time.Millisecond, 10*time.Second), o.schedule)
	}
}

// startQueued starts queued tasks, first in first out among those that can run. It returns when the
// passing of time alone may let more happen, or the zero time.
func (tx *transaction) startQueued() (due time.Time, err error) {
	if err := tx.escalateQuestions(); err != nil {
		return due, err
	}
	expiry, err := tx.expireRequests()
	if err != nil {
		return due, err
	}
	if err := tx.openTickets(); err != nil {
		return due, err
	}
	tx.capacity, err = tx.capacityAt(tx.View, tx.Now)
	if err != nil {
		return due, err
	}
	stalled := map[bulletin.Lane]bool{}
	skip := func(lane bulletin.Lane) bool {
		return stalled[lane] || tx.capacity.isFull(lane.Worker) && !tx.capacity.mayFallBack(lane.Worker)
	}
	for tx.capacity.anyFree() {
		t, lane, err := tx.NextQueued(skip)
		if err != nil {
			return due, err
		}
		if t == nil {
			break
		}
		if err := tx.startAttempt(t); err != nil {
			return due, err
		}
		stalled[lane] = t.State == api.Queued
		if t.State == api.Running {
			tx.capacity.take(bulletin.Slot{Worker: t.Worker, Node: t.Node}, 1)
		}
	}
	if due, err = tx.nextDue(); due.IsZero() || !expiry.IsZero() && expiry.Before(due) {
		due = expiry
	}
	return due, err
}

// nextDue returns when the next retry, question or hold is due. If tasks may be waiting for the daily budget,
// that is midnight at the latest.
func (tx *transaction) nextDue() (time.Time, error) {
	due, err := tx.NextDue()
	var forQueued []time.Time
	if !tx.capacity.spentBudget.IsZero() {
		forQueued = append(forQueued, startOfDay(tx.Now).AddDate(0, 0, 1))
	}
	for _, hold := range tx.capacity.holds {
		if hold.ResumeAt.After(tx.Now) {
			forQueued = append(forQueued, hold.ResumeAt)
		}
	}
	if err != nil || forQueued == nil {
		return due, err
	}
	anyQueued, err := tx.AnyQueued()
	if first := slices.MinFunc(forQueued, time.Time.Compare); anyQueued && (due.IsZero() || first.Before(due)) {
		return first, err
	}
	return due, err
}

func startOfDay(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.Local)
}

// startAttempt makes t running. It first checks t against the settings, which may have changed while t
// was queued, and sends it to review if they refuse it. t stays queued if no place for it has room.
func (tx *transaction) startAttempt(t *bulletin.Task) error {
	author := api.Caller{Role: t.Author}
	w, refusal := tx.reassign(author, t, addressOf(t), tx.accessFor(author, t))
	if refusal != nil {
		return tx.failToStart(t, refusal)
	}
	if !tx.capacity.whyFull(w).IsZero() {
		fallback, moved, err := tx.fallBack(t, w)
		if !moved || err != nil {
			return err
		}
		w = fallback
	}
	t.Node = w.Node
	attempt, err := tx.beginAttempt(t)
	if attempt == nil || err != nil {
		return err
	}
	return tx.noteProbe(w, *attempt)
}

// beginAttempt starts the next attempt of a task that has its place. It returns nil if that has sent t to review.
func (tx *transaction) beginAttempt(t *bulletin.Task) (*bulletin.Attempt, error) {
	if t.HasCopy() && t.BuiltOn == nil {
		if err := tx.recordBuiltOn(t); err != nil {
			return nil, err
		}
	}
	delegation, err := tx.Delegation(t.ID)
	if err == nil {
		if t.Check == "" { // a reply or a retry may have given it a worker or an access that changes files
			tx.chooseCheck(t, delegation.Check)
		}
		err = tx.permitRuns(t)
	}
	if isTemporary(err) {
		return nil, err
	}
	if err != nil { // failing the commit would block every other task for good
		return nil, tx.failToStart(t, err)
	}
	attempt, err := tx.Begin(t, workers.BootID(), tx.scriptsOf(t))
	if err != nil {
		return nil, err
	}
	e := tx.o.executionOf(attempt)
	e.task, e.delegation = t, delegation
	tx.spawnAfterCommit(e.runToEnd)
	return &attempt, tx.audit(api.Caller{}, t, api.AuditRow{Action: api.AuditRun, DetailWords: tx.runDetail(t, attempt.N)})
}

// scriptsOf returns what an attempt of t runs besides its worker.
func (s *Settings) scriptsOf(t *bulletin.Task) bulletin.Scripts {
	scripts := bulletin.Scripts{Check: s.Checks[t.Check]}
	if t.HasCopy() {
		scripts.Setup = s.Setup
	}
	return scripts
}

// failToStart sends a queued task to review.
func (tx *transaction) failToStart(t *bulletin.Task, cause error) error {
	t.Reason, t.Failure = api.ReasonError, phrase.NotStarted.With(phrase.Of(cause))
	if api.CodeOf(cause) == api.Refused {
		t.Reason = api.ReasonPolicy
		if err := tx.recordRefusal(api.Caller{}, t, "", cause); err != nil {
			return err
		}
	}
	return tx.sendToReview(t)
}

// recordBuiltOn notes which unaccepted work t's new copy will begin with.
func (tx *transaction) recordBuiltOn(t *bulletin.Task) error {
	ancestors, err := tx.UnmergedAncestors(t.ID)
	t.Tree, t.BuiltOn = max(t.Tree, 1), []bulletin.Run{}
	for _, needed := range ancestors {
		if needed.State != api.Cancelled {
			t.BuiltOn = append(t.BuiltOn, bulletin.Run{Task: needed.ID, Tree: needed.Tree, Attempt: needed.Attempts})
		}
	}
	return err
}

// permitRuns lets each phase of t's next attempt start once. That is done before the commit and never
// again, so an open attempt that has neither a permit nor records is known to be lost.
func (tx *transaction) permitRuns(t *bulletin.Task) error {
	state := tx.o.opts.State
	hasNewFolder := t.Node == "" && t.Attempts == 0 && tx.o.useSpareFolder(t.ID)
	for !hasNewFolder && slices.ContainsFunc(state.RunsOf(t.ID, t.Attempts+1), workers.Used) {
		t.Attempts++ // that number is an earlier board's
	}
	if t.Node != "" {
		return nil // the node keeps its own permits
	}
	next := tx.o.executionOf(bulletin.Attempt{TaskID: t.ID, N: t.Attempts + 1, Scripts: tx.scriptsOf(t)})
	for _, dir := range next.runDirs() {
		if err := workers.Permit(dir); err != nil {
			return phrase.Errorf("cannot write to the state folder's disk: %w", err)
		}
	}
	return nil
}

// openTickets makes the tickets running whose dependencies are done. They take no slot. The master is
// told of each, unless it has only just made that ticket itself.
func (tx *transaction) openTickets() error {
	for {
		t, err := tx.NextTicket()
		if t == nil || err != nil {
			return err
		}
		t.StartedAt = new(tx.Now.UTC())
		if err := tx.Move(t, api.Running); err != nil {
			return err
		}
		if t.Author == api.Master && t.CreatedAt.Equal(tx.Now) {
			continue
		}
		if err := tx.notifyMaster(t); err != nil {
			return err
		}
	}
}

func isTicket(kind string) bool { return workers.TraitsOf(kind).Ticket }

func isScript(kind string) bool { return workers.TraitsOf(kind).Script }
