package orchestrator

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/policy"
)

const (
	maxWait    = 10 * time.Minute
	eventBatch = 500
)

// Wait returns when any of the tasks, or with w.All each of them, has settled: it has ended, or
// cannot go on without help. Settled tasks come first. Without ids it waits for the tasks that are
// unfinished now, and, for the master, those that it has not read.
func (o *Orchestrator) Wait(ctx context.Context, caller api.Caller, w api.Wait) (api.TaskList, error) {
	list := api.TaskList{Tasks: []api.Task{}}
	if err := o.authorize(caller, policy.Monitor, "wait for tasks"); err != nil {
		return list, err
	}
	began := o.master.turnCount()
	ids, err := o.awaited(caller, w.IDs)
	if err != nil {
		return list, err
	}
	// A message to the master ends its wait. If it names tasks, only a new message does.
	var knownMessages []int64
	if len(w.IDs) > 0 {
		knownMessages, err = o.board.UnreadMessages(api.MaxList)
		if err != nil {
			return list, err
		}
	}
	var settled, pending []bulletin.Task
	outdated := false // those two were not read again at the last look
	// While one of the tasks is queued or may be under review, every event matters: any task may be its
	// dependency or its reviewer, or use up the budget.
	var anyQueued, newQuestion atomic.Bool
	matters := func(e api.Event) bool {
		if e.Type == "task."+string(api.Waiting) {
			newQuestion.Store(true)
		}
		return anyQueued.Load() || e.Type != api.EventStep && (slices.Contains(ids, e.TaskID) || e.Type == api.EventPosted || e.Type == masterChanged)
	}
	met, err := o.waitFor(ctx, min(w.Timeout, maxWait), matters, func() (_ bool, err error) {
		anyQueued.Store(true) // so that no event is missed while the board is read
		// To see that not all have settled, it is enough to read one that is still pending.
		outdated = !newQuestion.Swap(false) && w.All && len(pending) > 1 && o.isPending(pending[0].ID)
		if !outdated {
			settled, pending, err = o.splitSettled(ids)
		}
		anyQueued.Store(slices.ContainsFunc(pending, func(t bulletin.Task) bool { return t.State == api.Queued || t.Review != nil }))
		// A candidate is news only with the rest of its race, and a reviewer only through its author.
		isNews := func(t bulletin.Task) bool {
			return !t.State.Ended() || !t.Unreported && (t.ReviewOf == 0 || len(w.IDs) > 0)
		}
		over := len(pending) == 0 || !w.All && slices.ContainsFunc(settled, isNews)
		if over || err != nil || caller.Role != api.Master {
			return over, err
		}
		unread, err := o.board.UnreadMessages(api.MaxList)
		list.Interrupted = o.master.turnCount().submitted != began.submitted || slices.ContainsFunc(unread, func(id int64) bool { return !slices.Contains(knownMessages, id) })
		// A task that asks the master cannot finish while the master waits for it.
		isNewRequest := func(t bulletin.Task) bool { return t.PermissionID != 0 && o.board.IsUnread(t.ID) }
		return list.Interrupted || anyInState(settled, api.Waiting) || slices.ContainsFunc(pending, isNewRequest), err
	})
	if err == nil && outdated {
		settled, pending, err = o.splitSettled(ids)
	}
	if err != nil {
		return list, err
	}
	list.TimedOut, list.Unheard = !met, o.master.turnCount() != began
	list.Tasks, err = o.viewsOf(caller, slices.Concat(settled, pending), previewSize)
	return list, err
}

func anyInState(tasks []bulletin.Task, state api.State) bool {
	return slices.ContainsFunc(tasks, func(t bulletin.Task) bool { return t.State == state })
}

// awaited returns the tasks that a wait is for.
func (o *Orchestrator) awaited(caller api.Caller, ids []int64) ([]int64, error) {
	if len(ids) > 0 {
		return ids, checkQuery(&api.TaskQuery{IDs: ids})
	}
	ids, err := o.board.Unfinished()
	if err != nil || caller.Role != api.Master {
		return ids, err
	}
	// The master waits for the pending tasks and the unread ones. They are read in that order, so a task
	// that settles in between is in both lists rather than in neither.
	_, pending, err := o.splitSettled(ids)
	if err != nil {
		return nil, err
	}
	unread, err := o.board.Unread(api.MaxList)
	ids = nil
	for _, n := range unread {
		ids = append(ids, n.TaskID)
	}
	for _, t := range pending {
		ids = append(ids, t.ID)
	}
	return ids, err
}

func (o *Orchestrator) splitSettled(ids []int64) (settled, pending []bulletin.Task, err error) {
	tasks, err := o.board.TasksByID(ids)
	if err != nil {
		return nil, nil, err
	}
	capacity, err := o.settings.Load().capacityAt(o.board.View, clock.Now())
	if err != nil {
		return nil, nil, err
	}
	for _, t := range tasks {
		if capacity.isSettled(&t) {
			settled = append(settled, t)
		} else {
			pending = append(pending, t)
		}
	}
	return settled, pending, nil
}

func (o *Orchestrator) isPending(id int64) bool {
	_, pending, _ := o.splitSettled([]int64{id}) // the full look that follows reports an error
	return len(pending) > 0
}

// eventsOf matches the events of these tasks.
func eventsOf(ids []int64) func(api.Event) bool {
	return func(e api.Event) bool { return slices.Contains(ids, e.TaskID) }
}

// waitFor tests met now and after each matching event, and reports whether it held within the timeout.
func (o *Orchestrator) waitFor(ctx context.Context, timeout time.Duration, match func(api.Event) bool, met func() (bool, error)) (bool, error) {
	changed, unsubscribe, err := o.bus.Subscribe(match)
	if err != nil {
		return false, err
	}
	defer unsubscribe()
	expired := time.After(timeout)
	for {
		if ok, err := met(); ok || err != nil {
			return ok, err
		}
		select {
		case <-changed:
		case <-expired:
			return met()
		case <-ctx.Done():
			return false, ctx.Err()
		case <-o.ctx.Done():
			return false, api.Errorf(api.Unavailable, "the hub is restarting, and nothing was lost: ask again")
		}
	}
}
