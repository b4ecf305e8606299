package orchestrator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/workers"
)

// change is one transaction, with the settings that hold throughout it.
type change struct {
	*bulletin.Tx
	*Settings
	effects []func()
}

// then runs effect in the background, if and when the change has been committed.
func (c *change) then(effect func()) { c.effects = append(c.effects, effect) }

// commit applies edit and starts whatever can then run, all in one transaction.
func (o *Orchestrator) commit(edit func(*change) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() != nil {
		return api.Errorf(api.Unavailable, "the hub is stopping: try again")
	}
	if err := o.obeyBrakeLocked(); err != nil {
		return err
	}
	return o.commitLocked(edit)
}

func (o *Orchestrator) commitLocked(edit func(*change) error) error {
	c := &change{Settings: o.settings.Load()}
	var due time.Time
	err := o.board.Update(func(tx *bulletin.Tx) (err error) {
		c.Tx = tx
		if err = edit(c); err == nil {
			due, err = o.admit(c)
		}
		return err
	})
	if err != nil {
		return err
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
		_ = workers.Stop(o.opts.State.Attempt(a.TaskID, a.N), stopCancel) // cancel keeps trying
	}
	if err := os.Remove(brake); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot clear the emergency stop: %w", err)
	}
	return nil
}

// schedule starts whatever can run now, or arranges to try again.
func (o *Orchestrator) schedule() {
	if err := o.commit(func(*change) error { return nil }); err != nil && o.ctx.Err() == nil {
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
	s, err := c.slots(c.View, c.Now)
	if err != nil {
		return due, err
	}
	for s.used < c.Concurrency {
		t, err := c.NextQueued(s.closed())
		if err != nil {
			return due, err
		}
		if t == nil {
			break
		}
		if err := o.begin(c, t); err != nil {
			return due, err
		}
		if t.State == api.Running {
			s.load[t.Worker]++
			s.used++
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
// was queued.
func (o *Orchestrator) begin(c *change, t *bulletin.Task) error {
	author := api.Caller{Role: t.Author}
	if refusal := c.assign(author, t, t.Worker, c.ceiling(author, t)); refusal != nil {
		t.Reason, t.Error = api.ReasonError, "it could not be started: "+refusal.Error()
		if api.CodeOf(refusal) == api.Refused {
			t.Reason = api.ReasonPolicy
		}
		return c.review(t)
	}
	attempt, err := c.Begin(t, workers.BootID())
	c.then(func() { o.attend(attempt) })
	return err
}

// slots is the room there is to run tasks, at one moment.
type slots struct {
	*Settings
	now   time.Time
	load  map[string]int
	used  int
	spent string // says which budget is used up, if one is
}

func (s *Settings) slots(v bulletin.View, now time.Time) (*slots, error) {
	load, err := v.Load()
	if err != nil {
		return nil, err
	}
	room := &slots{Settings: s, now: now, load: load}
	for _, n := range load {
		room.used += n
	}
	if s.BudgetTokens == 0 && s.BudgetUSD == 0 {
		return room, nil
	}
	spend, err := v.Spend(now)
	switch {
	case s.BudgetTokens > 0 && spend.Tokens >= s.BudgetTokens:
		room.spent = fmt.Sprintf("today's token budget is used up (%d of %d): it starts after midnight, or when the operator raises limits.daily_budget_tokens and reloads", spend.Tokens, s.BudgetTokens)
	case s.BudgetUSD > 0 && spend.USD >= s.BudgetUSD:
		room.spent = fmt.Sprintf("today's dollar budget is used up ($%.4g of $%.4g): it starts after midnight, or when the operator raises limits.daily_budget_usd and reloads", spend.USD, s.BudgetUSD)
	}
	return room, err
}

// overBudget is false for shell tasks, which call no model.
func (s *slots) overBudget(worker string) bool {
	return s.spent != "" && s.Workers[worker].Kind != workers.Shell
}

func (s *slots) full(worker string) bool {
	limit := s.Workers[worker].Concurrency
	return limit > 0 && s.load[worker] >= limit
}

// closed names the workers that can take nothing now.
func (s *slots) closed() []string {
	var names []string
	for name := range s.Workers {
		if s.full(name) || s.overBudget(name) {
			names = append(names, name)
		}
	}
	return names
}

// hold says why a queued task is not running, and whether it will stay so unless someone helps.
func (s *slots) hold(t *bulletin.Task) (why string, stuck bool) {
	switch {
	case t.State != api.Queued:
		return "", false
	case s.overBudget(t.Worker):
		return s.spent, true
	case t.NotBefore.After(s.now):
		return fmt.Sprintf("automatic retry %d of %d at %s", t.Retries, s.Retries, t.NotBefore.Local().Format(time.TimeOnly)), false
	case s.full(t.Worker):
		return fmt.Sprintf("waiting for a slot: %s runs %d at a time", t.Worker, s.Workers[t.Worker].Concurrency), false
	}
	return fmt.Sprintf("waiting for a slot: %d tasks run at a time", s.Concurrency), false
}
