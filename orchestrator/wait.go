package orchestrator

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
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
	if err := o.allow(caller, policy.Monitor, "wait for tasks"); err != nil {
		return list, err
	}
	began := o.master.moment()
	ids, err := o.awaited(caller, w.IDs)
	if err != nil {
		return list, err
	}
	// The master is called away by a message to it: any unread one, or if it names tasks, a new one.
	var known []int64
	if len(w.IDs) > 0 {
		if known, err = o.board.UnreadMessages(api.MaxList); err != nil {
			return list, err
		}
	}
	var settled, pending []bulletin.Task
	partial := false // those two are out of date
	// A queued task can be left stuck by any other: a dependency, or one that uses up the budget.
	var queued, asked atomic.Bool
	match := func(e api.Event) bool {
		if e.Type == "task."+string(api.Waiting) {
			asked.Store(true)
		}
		return queued.Load() || e.Type != api.EventStep && (slices.Contains(ids, e.TaskID) || e.Type == api.EventPosted || e.Type == masterChanged)
	}
	met, err := o.until(ctx, min(w.Timeout, maxWait), match, func() (_ bool, err error) {
		queued.Store(true)
		// One task that is still pending shows that not all have settled, however many they are.
		if partial = !asked.Swap(false) && w.All && len(pending) > 1 && o.isPending(pending[0].ID); !partial {
			settled, pending, err = o.sortOut(ids)
		}
		queued.Store(slices.ContainsFunc(pending, func(t bulletin.Task) bool { return t.State == api.Queued }))
		if over := len(pending) == 0 || len(settled) > 0 && !w.All; over || err != nil || caller.Role != api.Master {
			return over, err
		}
		unread, err := o.board.UnreadMessages(api.MaxList)
		list.Interrupted = o.master.moment().submitted != began.submitted || slices.ContainsFunc(unread, func(id int64) bool { return !slices.Contains(known, id) })
		// A question left standing would hold up the very wait that it is part of.
		return list.Interrupted || slices.ContainsFunc(settled, func(t bulletin.Task) bool { return t.State == api.Waiting }), err
	})
	if err == nil && partial {
		settled, pending, err = o.sortOut(ids)
	}
	if err != nil {
		return list, err
	}
	list.TimedOut, list.Unheard = !met, o.master.moment() != began
	list.Tasks, err = o.present(caller, slices.Concat(settled, pending), previewSize)
	return list, err
}

func (o *Orchestrator) awaited(caller api.Caller, ids []int64) ([]int64, error) {
	if len(ids) > 0 {
		return ids, checkQuery(&api.TaskQuery{IDs: ids})
	}
	ids, err := o.board.Unfinished()
	if err != nil || caller.Role != api.Master {
		return ids, err
	}
	// The master has read of the settled ones, or finds them among the unread. In this order, one
	// that settles between the two reads is in both, not in neither.
	_, pending, err := o.sortOut(ids)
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

func (o *Orchestrator) sortOut(ids []int64) (settled, pending []bulletin.Task, err error) {
	tasks, err := o.named(ids)
	if err != nil {
		return nil, nil, err
	}
	room, err := o.settings.Load().slots(o.board.View, time.Now())
	if err != nil {
		return nil, nil, err
	}
	for _, t := range tasks {
		if room.settled(&t) {
			settled = append(settled, t)
		} else {
			pending = append(pending, t)
		}
	}
	return settled, pending, nil
}

func (o *Orchestrator) isPending(id int64) bool {
	_, pending, _ := o.sortOut([]int64{id}) // the full look that follows reports an error
	return len(pending) > 0
}

// about matches the events of these tasks.
func about(ids []int64) func(api.Event) bool {
	return func(e api.Event) bool { return slices.Contains(ids, e.TaskID) }
}

// until tests met now and after each matching event, and reports whether it held within the timeout.
func (o *Orchestrator) until(ctx context.Context, timeout time.Duration, match func(api.Event) bool, met func() (bool, error)) (bool, error) {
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
