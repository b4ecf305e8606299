package orchestrator

import (
	"fmt"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
)

// slots is the room there is to run tasks, at one moment.
type slots struct {
	*Settings
	board bulletin.View
	now   time.Time
	load  map[string]int
	used  int
	spent string // says which budget is used up, if one is

	needed map[int64]*standing
}

// standing is a dependency, and whether it has settled.
type standing struct {
	*bulletin.Task
	settled bool
}

func (s *Settings) slots(v bulletin.View, now time.Time) (*slots, error) {
	load, err := v.Load()
	if err != nil {
		return nil, err
	}
	room := &slots{Settings: s, board: v, now: now, load: load, needed: map[int64]*standing{}}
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

// overBudget is false for what costs nothing: scripts, tickets, and the built-in agents on a local model.
func (s *slots) overBudget(worker string) bool {
	return s.spent != "" && !s.Workers[worker].Free()
}

// limit returns how many tasks may run on a worker, or 0 for any number, and how many do.
func (s *slots) limit(worker string) (most, running int) {
	w := s.Workers[worker]
	if w.Concurrency > 0 || w.Endpoint == "" {
		return w.Concurrency, s.load[worker]
	}
	for name, n := range s.load {
		if s.Workers[name].Endpoint == w.Endpoint {
			running += n
		}
	}
	return 1, running
}

func (s *slots) full(worker string) bool {
	most, running := s.limit(worker)
	return most > 0 && running >= most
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

// settled reports whether t has ended, or cannot go on without help.
func (s *slots) settled(t *bulletin.Task) bool {
	_, stuck := s.hold(t)
	return stuck || t.State.Ended() || t.State == api.Waiting
}

// hold says why a task is not being worked on, and whether it will stay so unless someone helps.
func (s *slots) hold(t *bulletin.Task) (why string, stuck bool) {
	if t.State == api.Running && t.Kind == api.Ticket {
		return "the master's own step: accept closes it", true
	}
	if t.State != api.Queued {
		return "", false
	}
	switch why, stuck = s.dependencies(t); {
	case why != "":
		return why, stuck
	case s.overBudget(t.Worker):
		return s.spent, true
	case t.NotBefore.After(s.now):
		return fmt.Sprintf("automatic retry %d of %d at %s", t.Retries, s.Retries, t.NotBefore.Local().Format(time.TimeOnly)), false
	case s.full(t.Worker):
		most, _ := s.limit(t.Worker)
		return fmt.Sprintf("waiting for a slot: %s runs %d at a time", t.Worker, most), false
	}
	return fmt.Sprintf("waiting for a slot: %d tasks run at a time", s.Concurrency), false
}

// dependencies is hold for the tasks that t depends on. It names those that need help first.
func (s *slots) dependencies(t *bulletin.Task) (why string, stuck bool) {
	var blocked, pending []string
	for _, id := range t.DependsOn {
		switch d := s.standing(id); {
		case d.Task == nil:
		case d.State != api.Done && d.settled:
			blocked = append(blocked, fmt.Sprintf("task %d (%s)", id, d.State))
		case d.State != api.Done:
			pending = append(pending, fmt.Sprintf("task %d (%s)", id, d.State))
		case d.Unmerged && t.Workspace == api.Shared && t.Kind != api.Ticket:
			blocked = append(blocked, fmt.Sprintf("task %d (done, but not yet accepted into the shared workspace)", id))
		}
	}
	if all := append(blocked, pending...); len(all) > 0 {
		return "waiting for " + listSome(all), len(blocked) > 0
	}
	return "", false
}

// standing ends, since a task depends only on earlier ones.
func (s *slots) standing(id int64) *standing {
	if s.needed[id] == nil {
		t, _ := s.board.Task(id) // one that gc has just removed holds nothing back
		s.needed[id] = &standing{t, t != nil && s.settled(t)}
	}
	return s.needed[id]
}
