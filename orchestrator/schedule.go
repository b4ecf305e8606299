package orchestrator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/workers"
)

// change is one transaction, with the settings that hold throughout it.
type change struct {
	*bulletin.Tx
	*Settings
	state   statedir.Dir
	master  *masterState
	room    *slots // while tasks are being admitted
	effects []func()
	signals []func()
}

// now runs signal, which must not block, right after the commit and before any other.
func (c *change) now(signal func()) { c.signals = append(c.signals, signal) }

// isMaster reports whether what reaches the caller has reached the master.
func (c *change) isMaster(caller api.Caller) bool { return c.master.is(caller) }

// notify leaves the master a notice of t's present state.
func (c *change) notify(t *bulletin.Task) error {
	line := strings.TrimSpace(fmt.Sprintf("task %d is %s %s", t.ID, t.State, t.Reason))
	c.now(func() { c.master.note("notice", line) })
	return c.Notify(t.ID)
}

// then runs effect in the background, if and when the change has been committed.
func (c *change) then(effect func()) { c.effects = append(c.effects, effect) }

// commit applies edit and starts whatever can then run, all in one transaction.
func (o *Orchestrator) commit(edit func(*change) error) error {
	defer runtime.Gosched() // what it starts goes before the answer, on the thread that is awake
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() != nil || o.opts.Moved != nil && o.opts.Moved() {
		return api.Errorf(api.Unavailable, "the hub is stopping: try again")
	}
	if err := o.obeyBrakeLocked(); err != nil {
		return err
	}
	return o.commitLocked(edit)
}

func (o *Orchestrator) commitLocked(edit func(*change) error) error {
	c := &change{Settings: o.settings.Load(), state: o.opts.State, master: o.master}
	var due time.Time
	err := o.board.Update(func(tx *bulletin.Tx) (err error) {
		c.Tx = tx
		if err = edit(c); err == nil {
			due, err = o.admit(c)
		}
		if err == nil {
			err = c.pruneAudit(&o.trail)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, signal := range c.signals {
		signal()
	}
	for _, effect := range c.effects {
		o.spawn(effect)
	}
	o.wakeAtLocked(due)
	return nil
}

// obeyBrakeLocked records an emergency stop that was made without the hub. Coming before every
// change, it takes exactly the tasks that were acknowledged before the stop.
func (o *Orchestrator) obeyBrakeLocked() error {
	brake := o.opts.State.Brake()
	if _, err := os.Stat(brake); err != nil {
		return nil //nolint:nilerr // no mark, no stop
	}
	var open []bulletin.Attempt
	err := o.commitLocked(func(c *change) (err error) {
		if _, err = o.cancelMany(c, api.Caller{Role: api.Operator}, api.Cancellation{All: true}); err == nil {
			open, err = c.OpenAttempts()
		}
		return err
	})
	if err != nil {
		return err
	}
	// The mark is what holds back attempts that are about to start, until this has.
	for _, a := range open {
		for _, dir := range o.runsOf(a) {
			_ = o.runnerOf(a).Stop(dir, a.Stop) // the cancel keeps trying
		}
	}
	if err := os.Remove(brake); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot clear the emergency stop: %w", err)
	}
	return nil
}

// schedule starts whatever can run now, or arranges to try again.
func (o *Orchestrator) schedule() {
	err := o.commit(func(*change) error { return nil })
	switch {
	case err == nil || o.ctx.Err() != nil:
	case !temporary(err):
		o.opts.Log.Error().Err(err).Msg("cannot schedule; will try again at the next change")
		o.mu.Lock()
		defer o.mu.Unlock()
		o.wakeAtLocked(time.Time{})
	default:
		o.opts.Log.Error().Err(err).Msg("cannot schedule; will try again")
		o.mu.Lock()
		defer o.mu.Unlock()
		o.wakeAtLocked(time.Now().Add(2 * time.Second))
	}
}

func (o *Orchestrator) wakeAtLocked(due time.Time) {
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	if !due.IsZero() && o.ctx.Err() == nil {
		// Timers stand still while a laptop sleeps, so a long one is taken in steps.
		o.timer = time.AfterFunc(min(time.Until(due)+time.Millisecond, time.Minute), o.schedule)
	}
}

// admit begins queued tasks, first in first out among those that can run, and returns when
// something may next become possible without any change.
func (o *Orchestrator) admit(c *change) (due time.Time, err error) {
	if err := errors.Join(c.escalateQuestions(), c.openTickets()); err != nil {
		return due, err
	}
	s, err := c.slots(c.View, c.Now)
	if err != nil {
		return due, err
	}
	c.room = s
	for blocked := []int64{}; s.anyRoom(); {
		t, err := c.NextQueued(s.closed(), blocked)
		if err != nil {
			return due, err
		}
		if t == nil {
			break
		}
		if err := o.begin(c, t); err != nil {
			return due, err
		}
		switch t.State {
		case api.Running:
			s.take(bulletin.Slot{Worker: t.Worker, Node: t.Node}, 1)
		case api.Queued:
			blocked = append(blocked, t.ID)
		default:
		}
	}
	if due, err = c.NextDue(); err != nil || s.spent == "" {
		return due, err
	}
	queued, err := c.Counts(api.Queued)
	year, month, day := c.Now.Date()
	if midnight := time.Date(year, month, day+1, 0, 0, 0, 0, time.Local); queued[api.Queued] > 0 && (due.IsZero() || midnight.Before(due)) {
		due = midnight
	}
	return due, err
}

// begin starts an attempt, after checking the task against settings that may have changed while it
// was queued. It leaves the task as it is if no place that may take it has room.
func (o *Orchestrator) begin(c *change, t *bulletin.Task) error {
	author := api.Caller{Role: t.Author}
	w, refusal := c.reassign(author, t, addressOf(t), c.ceiling(author, t))
	if refusal != nil {
		t.Reason, t.Error = api.ReasonError, "it could not be started: "+refusal.Error()
		if api.CodeOf(refusal) == api.Refused {
			t.Reason = api.ReasonPolicy
			if err := c.refused(api.Caller{}, t, "", refusal); err != nil {
				return err
			}
		}
		return c.review(t)
	}
	if c.room.wait(w) != "" {
		return nil
	}
	if t.Node = w.Node; t.Workspace == api.Worktree && t.BuiltOn == nil {
		ancestors, err := c.UnmergedAncestors(t.ID)
		if err != nil {
			return err
		}
		t.Tree, t.BuiltOn = max(t.Tree, 1), []bulletin.Run{}
		for _, needed := range ancestors {
			t.BuiltOn = append(t.BuiltOn, bulletin.Run{Task: needed.ID, Tree: needed.Tree, Attempt: needed.Attempts})
		}
	}
	request, err := c.Request(t.ID)
	if err == nil {
		err = o.permitRuns(c, t)
	}
	if temporary(err) {
		return err
	}
	if err != nil { // failing the commit would block every other task for good
		t.Reason, t.Error = api.ReasonError, "it could not be started: "+err.Error()
		return c.review(t)
	}
	furnished, dir := make(chan struct{}), o.opts.State.Attempt(t.ID, t.Attempts+1)
	o.jobs.Go(func() { // while the commit waits for the disk
		defer close(furnished)
		if w.Node == "" {
			workers.PrepareFolder(dir)
		}
	})
	attempt, err := c.Begin(t, workers.BootID(), c.Checks[t.Check])
	if err != nil {
		return err
	}
	c.then(func() {
		<-furnished
		o.attend(attempt, &order{t, request})
	})
	return c.audit(api.Caller{}, t, api.AuditRow{Action: api.AuditRun, Detail: c.runDetail(t, attempt.N)})
}

// permitRuns lets t's next attempt, and its check, start once each. That is done before the commit and
// never again, so an open attempt that has no permit and no records is known to be lost.
func (o *Orchestrator) permitRuns(c *change, t *bulletin.Task) error {
	state := o.opts.State
	for workers.Used(state.Attempt(t.ID, t.Attempts+1)) || workers.Used(state.Check(t.ID, t.Attempts+1)) {
		t.Attempts++ // that number is an earlier board's
	}
	if t.Node != "" {
		return nil // the node keeps its own permits
	}
	dirs := []string{state.Attempt(t.ID, t.Attempts+1)}
	if c.Checks[t.Check] != "" {
		dirs = append(dirs, state.Check(t.ID, t.Attempts+1))
	}
	for _, dir := range dirs {
		if err := workers.Permit(dir); err != nil {
			return fmt.Errorf("cannot write to the state folder's disk: %w", err)
		}
	}
	return nil
}

// openTickets tells the master of its own steps that have become possible. They take no slot.
func (c *change) openTickets() error {
	for {
		t, err := c.NextTicket()
		if t == nil || err != nil {
			return err
		}
		t.StartedAt = new(c.Now.UTC())
		if err := c.Move(t, api.Running); err != nil {
			return err
		}
		if t.Author != api.Master || !t.CreatedAt.Equal(c.Now) {
			if err := c.notify(t); err != nil {
				return err
			}
		}
	}
}
