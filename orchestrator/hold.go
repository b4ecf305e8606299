package orchestrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/workers"
)

// slots is the room there is to run tasks, at one moment.
type slots struct {
	*Settings
	board bulletin.View
	now   time.Time
	load  map[bulletin.Slot]int
	used  map[string]int // by node
	spent string         // says which budget is used up, if one is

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
	room := &slots{Settings: s, board: v, now: now, load: map[bulletin.Slot]int{}, used: map[string]int{}, needed: map[int64]*standing{}}
	for slot, n := range load {
		room.take(slot, n)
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

func (s *slots) take(slot bulletin.Slot, n int) {
	s.load[slot] += n
	s.used[slot.Node] += n
}

// overBudget is false for what costs nothing: scripts, tickets, and the built-in agents on a local model.
func (s *slots) overBudget(w workers.Worker) bool { return s.spent != "" && !w.Free() }

// limit returns how many tasks may run at a place, or 0 for any number, and how many do.
func (s *slots) limit(w workers.Worker) (most, running int) {
	if w.Concurrency > 0 || w.Endpoint == "" {
		return w.Concurrency, s.load[bulletin.Slot{Worker: w.Name, Node: w.Node}]
	}
	for slot, n := range s.load {
		if slot.Node == w.Node && s.workerAt(slot.Worker, slot.Node).Endpoint == w.Endpoint {
			running += n
		}
	}
	return 1, running
}

// wait says why a place can take nothing now, or is empty if it can.
func (s *slots) wait(w workers.Worker) string {
	n := s.node(w.Node)
	switch most, running := s.limit(w); {
	case s.overBudget(w):
		return s.spent
	case w.Node != "" && !n.Online:
		return fmt.Sprintf("waiting for node %s, which is not connected: run `oyakata node join` there", w.Node)
	case most > 0 && running >= most:
		return fmt.Sprintf("waiting for a slot: %s runs %d at a time", strings.TrimSuffix(w.Name+"@"+w.Node, "@"), most)
	case w.Node != "" && s.used[w.Node] >= n.Concurrency:
		return fmt.Sprintf("waiting for a slot: node %s runs %d at a time", w.Node, n.Concurrency)
	case w.Node == "" && s.used[""] >= s.Concurrency:
		return fmt.Sprintf("waiting for a slot: %d tasks run at a time", s.Concurrency)
	}
	return ""
}

// rank puts first the places that have room: this machine, which needs no copy of the files, and then
// the nodes that are least full. Of the rest, those that are away come last.
func (s *slots) rank(places []workers.Worker) {
	cost := func(w workers.Worker) float64 {
		switch n := s.node(w.Node); {
		case s.overBudget(w):
			return 4
		case w.Node != "" && !n.Online:
			return 3
		case s.wait(w) != "":
			return 2
		case w.Node != "":
			return float64(s.used[w.Node]) / float64(n.Concurrency)
		}
		return -1
	}
	slices.SortStableFunc(places, func(a, b workers.Worker) int { return cmp.Compare(cost(a), cost(b)) })
}

// anyRoom reports whether some machine has a free slot.
func (s *slots) anyRoom() bool {
	return s.used[""] < s.Concurrency ||
		slices.ContainsFunc(s.Cluster.Nodes, func(n workers.Node) bool { return n.Online && s.used[n.Name] < n.Concurrency })
}

// closed names the workers that can take nothing now.
func (s *slots) closed() []string {
	return slices.DeleteFunc(s.workerNames(), func(name string) bool {
		return slices.ContainsFunc(s.places(name), func(w workers.Worker) bool { return s.wait(w) == "" })
	})
}

// nextPlace is where a queued task is likeliest to run.
func (s *slots) nextPlace(t *bulletin.Task) workers.Worker {
	author := api.Caller{Role: t.Author}
	all, _ := s.candidates(author, t, addressOf(t))
	s.rank(all)
	for _, w := range all {
		if trial := *t; len(all) == 1 || s.give(author, &trial, w, s.ceiling(author, t)) == nil {
			return w
		}
	}
	return workers.Worker{}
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
	if why, stuck = s.dependencies(t); why != "" {
		return why, stuck
	}
	w := s.nextPlace(t)
	switch {
	case s.overBudget(w):
		return s.spent, true
	case t.NotBefore.After(s.now):
		return fmt.Sprintf("automatic retry %d of %d at %s", t.Retries, s.Retries, t.NotBefore.Local().Format(time.TimeOnly)), false
	}
	return cmp.Or(s.wait(w), "waiting for a slot"), false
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
