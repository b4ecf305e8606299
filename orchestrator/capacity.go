package orchestrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// capacity is the room there is to run tasks at one moment. It also says why a task is held.
type capacity struct {
	*Settings
	board       bulletin.View
	now         time.Time
	load        map[bulletin.Slot]int
	running     map[string]int  // by node; "" is this machine
	holds       []bulletin.Hold // that are open
	spentBudget phrase.Phrase   // says which budget is used up, if one is

	dependencies map[int64]dependency // as far as they have been read
}

// dependency is a task that another depends on. Task is nil if gc has just removed it.
type dependency struct {
	*bulletin.Task
	// isSettled works its answer out on first use, since that may read every queued task before this one.
	isSettled func() bool
}

func (d dependency) racesWith(other dependency) bool {
	return d.Task != nil && d.Race != 0 && d.Race == other.Race && d.ID != other.ID
}

func (s *Settings) capacityAt(board bulletin.View, now time.Time) (*capacity, error) {
	load, err := board.Load()
	if err != nil {
		return nil, err
	}
	c := &capacity{Settings: s, board: board, now: now, load: map[bulletin.Slot]int{}, running: map[string]int{}, dependencies: map[int64]dependency{}}
	for slot, n := range load {
		c.take(slot, n)
	}
	if c.holds, err = board.OpenHolds(); err != nil || s.BudgetTokens == 0 && s.BudgetUSD == 0 {
		return c, err
	}
	spend, err := board.Spend(now)
	switch {
	case s.BudgetTokens > 0 && spend.Tokens >= s.BudgetTokens:
		c.spentBudget = phrase.TokenBudgetSpent.With(spend.Tokens, s.BudgetTokens)
	case s.BudgetUSD > 0 && spend.USD >= s.BudgetUSD:
		c.spentBudget = phrase.DollarBudgetSpent.With(fmt.Sprintf("%.4g", spend.USD), fmt.Sprintf("%.4g", s.BudgetUSD))
	}
	return c, err
}

// take counts n more running tasks.
func (c *capacity) take(slot bulletin.Slot, n int) {
	c.load[slot] += n
	c.running[slot.Node] += n
}

// overBudget reports whether the daily budget holds w back. It never holds a worker that costs nothing.
func (c *capacity) overBudget(w workers.Worker) bool { return !c.spentBudget.IsZero() && !w.Free() }

// limitOf returns how many tasks may run at a place, or 0 for any number, and how many do. Workers that
// share a model server, and state no concurrency, run one task between them.
func (c *capacity) limitOf(w workers.Worker) (most, running int) {
	if w.Concurrency > 0 || w.Endpoint == "" {
		return w.Concurrency, c.load[bulletin.Slot{Worker: w.Name, Node: w.Node}]
	}
	for slot, n := range c.load {
		if slot.Node == w.Node && c.workerAt(slot.Worker, slot.Node).Endpoint == w.Endpoint {
			running += n
		}
	}
	return 1, running
}

// whyFull says why a place can take no task now. It says nothing if it can.
func (c *capacity) whyFull(w workers.Worker) phrase.Phrase {
	node := c.node(w.Node)
	most, running := c.limitOf(w)
	switch {
	case c.overBudget(w):
		return c.spentBudget
	case c.holdOn(w) != nil:
		return whyHold(c.holdOn(w), w)
	case w.Node != "" && !node.Online:
		return phrase.WaitingForNode.With(w.Node)
	case most > 0 && running >= most:
		return phrase.WorkerIsFull.With(strings.TrimSuffix(w.Name+"@"+w.Node, "@"), most)
	case w.Node != "" && c.running[w.Node] >= node.Concurrency:
		return phrase.NodeIsFull.With(w.Node, node.Concurrency)
	case w.Node == "" && c.running[""] >= c.Concurrency:
		return phrase.HubIsFull.With(c.Concurrency)
	}
	return phrase.Phrase{}
}

// isFull reports whether none of a worker's places can take a task now. It is false for a worker that
// no longer exists, so that its tasks are taken from the queue and refused.
func (c *capacity) isFull(worker string) bool {
	places := c.places(worker)
	return places != nil && !slices.ContainsFunc(places, func(w workers.Worker) bool { return c.whyFull(w).IsZero() })
}

// anyFree reports whether some machine has a free slot.
func (c *capacity) anyFree() bool {
	return c.running[""] < c.Concurrency ||
		slices.ContainsFunc(c.Cluster.Nodes, func(n workers.Node) bool { return n.Online && c.running[n.Name] < n.Concurrency })
}

// sortByRoom puts the best place for a task first. That is this machine, which needs no copy of the
// files, and then the nodes that are least full. Places with no room come last.
func (c *capacity) sortByRoom(places []workers.Worker) {
	const thisMachine, full, offline, overBudget = -1, 2, 3, 4
	rank := func(w workers.Worker) float64 {
		node := c.node(w.Node)
		switch {
		case c.overBudget(w):
			return overBudget
		case w.Node != "" && !node.Online, c.holdOn(w) != nil:
			return offline
		case !c.whyFull(w).IsZero():
			return full
		case w.Node != "":
			return float64(c.running[w.Node]) / float64(node.Concurrency)
		}
		return thisMachine
	}
	slices.SortStableFunc(places, func(a, b workers.Worker) int { return cmp.Compare(rank(a), rank(b)) })
}

// likeliestPlace returns where a queued task will probably run, or the zero Worker.
func (c *capacity) likeliestPlace(t *bulletin.Task) workers.Worker {
	author := api.Caller{Role: t.Author}
	places, _ := c.candidates(author, t, addressOf(t))
	c.sortByRoom(places)
	for _, w := range places {
		trial := *t
		if len(places) == 1 || c.assignTo(author, &trial, asAssigned(w, t), c.accessFor(author, t)) == nil {
			return w
		}
	}
	return workers.Worker{}
}

// isSettled reports whether t has ended, or cannot go on without help.
func (c *capacity) isSettled(t *bulletin.Task) bool {
	switch t.State {
	case api.Running:
		if t.Verdict() == api.VerdictPending {
			reviewer := c.dependency(t.Review.Task)
			return reviewer.Task != nil && !reviewer.State.Ended() && reviewer.isSettled()
		}
		return isTicket(t.Kind)
	case api.Waiting: // a permission request ends by itself, and the operator's own question is no news to them
		return t.AsksQuestion() && t.Attachment == nil
	case api.Queued:
		if unmet := c.unmetDependencies(t); len(unmet) > 0 {
			return slices.ContainsFunc(unmet, func(d dependency) bool {
				rivalGoesOn := func(other dependency) bool { return other.racesWith(d) && !other.isSettled() }
				return d.isSettled() && (d.Race == 0 || !slices.ContainsFunc(unmet, rivalGoesOn))
			})
		}
		return c.overBudget(c.likeliestPlace(t)) || c.needsOperatorToStart(t)
	}
	return true
}

// needsOperatorToStart reports whether t is queued for a hold that only the operator can end.
func (c *capacity) needsOperatorToStart(t *bulletin.Task) bool {
	hold := c.holdOver(t)
	return hold != nil && hold.Cause.NeedsOperator() && hold.Probe.Task == 0 && len(c.Workers[t.Worker].Fallback) == 0
}

// resumeAt returns when a queued task that waits for a time is next tried, or nil.
func (c *capacity) resumeAt(t *bulletin.Task) *time.Time {
	at := t.NotBefore
	if hold := c.holdOver(t); hold != nil && hold.ResumeAt.After(at) {
		at = hold.ResumeAt
	}
	if t.State != api.Queued || !at.After(c.now) {
		return nil
	}
	return &at
}

// whyHeld says why no worker is working on a queued task or an open ticket, or why a task's changes wait.
func (c *capacity) whyHeld(t *bulletin.Task) phrase.Phrase {
	if t.State == api.Running && isTicket(t.Kind) {
		return phrase.OpenTicket.With()
	}
	if p := shownRequest(c.board, t); p != nil {
		return phrase.AsksPermission.With(p.Kind.Describe(p.Subject), t.ID, p.ID, p.ExpiresAt.Local().Format("15:04:05 MST"))
	}
	if t.State == api.Running && t.Verdict() == api.VerdictPending {
		return c.whyReviewWaits(t)
	}
	if t.Attachment != nil {
		return phrase.Attached.With()
	}
	if t.State != api.Queued {
		return whyPending(t)
	}
	if unmet := c.unmetDependencies(t); len(unmet) > 0 {
		return waitingFor(unmet)
	}
	w := c.likeliestPlace(t)
	full := c.whyFull(w)
	switch {
	case c.overBudget(w):
		return c.spentBudget
	case t.NotBefore.After(c.now) && c.holdOn(w) == nil:
		return phrase.RetryAt.With(t.Retries, c.retriesAfter(t.RetriedFor), t.NotBefore.Local().Format("15:04:05 MST"))
	case full.IsZero():
		return phrase.WaitingForSlot.With()
	}
	return full
}

// waitingFor names a task's unmet dependencies, beginning with those that need help.
func waitingFor(unmet []dependency) phrase.Phrase {
	var stuck, others []phrase.Phrase
	for _, d := range unmet {
		switch {
		case d.State == api.Done && slices.ContainsFunc(unmet, func(other dependency) bool { return other.racesWith(d) }):
			stuck = append(stuck, phrase.TaskInRace.With(d.ID))
		case d.State == api.Done:
			stuck = append(stuck, phrase.TaskNotAccepted.With(d.ID))
		case len(unmet) > 1 && d.isSettled(): // one alone has no order, so the chain before it is not read
			stuck = append(stuck, phrase.TaskInState.With(d.ID, d.State))
		default:
			others = append(others, phrase.TaskInState.With(d.ID, d.State))
		}
	}
	return phrase.WaitingForTasks.With(phrase.List(slices.Concat(stuck, others)))
}

// unmetDependencies returns the dependencies that are not done, whose changes t cannot see yet, or that
// still race with each other.
func (c *capacity) unmetDependencies(t *bulletin.Task) (unmet []dependency) {
	needsLanded := t.Workspace == api.Shared && !isTicket(t.Kind)
	for _, id := range t.DependsOn {
		d := c.dependency(id)
		isRival := func(other int64) bool { return c.dependency(other).racesWith(d) }
		if d.Task != nil && (d.State != api.Done || needsLanded && d.KeptOut() || d.Race != 0 && slices.ContainsFunc(t.DependsOn, isRival)) {
			unmet = append(unmet, d)
		}
	}
	return unmet
}

// dependency reads a task once. The recursion through isSettled ends, because a task depends only on
// earlier ones.
func (c *capacity) dependency(id int64) dependency {
	if _, known := c.dependencies[id]; !known {
		t, _ := c.board.Task(id)
		c.dependencies[id] = dependency{t, sync.OnceValue(func() bool { return c.isSettled(t) })}
	}
	return c.dependencies[id]
}
