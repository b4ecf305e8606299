package terminal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"oyakata/internal/agentcli"
	"oyakata/internal/api"
)

const (
	wakePrefix = "[oyakata]"
	// Notices make one wake-up if they come within gather of each other, for at most gatherAtMost.
	gather       = 400 * time.Millisecond
	gatherAtMost = 3 * time.Second
	// wakeSpacing is the least time between two wake-ups.
	wakeSpacing = 3 * time.Second
	// A wake-up that is ignored for repeatAfter is sent again, up to maxWakes times in all.
	repeatAfter = 30 * time.Second
	maxWakes    = 3
	// startingUp is how long a CLI may take to say what it is doing before the operator is told instead.
	startingUp = 15 * time.Second
	lookAgain  = 500 * time.Millisecond
	namedIDs   = 12
)

// waker decides when the master is woken, and when the operator is told instead.
type waker struct {
	activity func() agentcli.Activity
	// wake reports whether the master has been, or will be, given the text.
	wake func(ctx context.Context, text string) bool
	// pending is told what is unread, whenever that changes.
	pending func(text string)
	// alert is given the count for the title, and whether any of it is new.
	alert func(count int, ring bool)
	grace time.Duration // startingUp, or 0 for a master that never says

	began     time.Time
	notices   api.Notices
	unread    map[string]*notice
	escalated map[api.Notice]bool
	firstNew  time.Time // of the notices that no wake-up has covered
	lastNew   time.Time
	lastBusy  time.Time
	lastWake  time.Time
	answered  bool // a turn has begun since the last wake-up
	wasBusy   bool
}

type notice struct {
	task  int64
	wakes int
	shown bool // to the operator
}

// run works until ctx ends. stirred says that the master's activity may have changed.
func (w *waker) run(ctx context.Context, updates <-chan api.Notices, stirred <-chan struct{}) {
	w.began, w.answered = time.Now(), true
	for {
		var later <-chan time.Time
		if d := w.step(ctx); d > 0 {
			later = time.After(d)
		}
		select {
		case n := <-updates:
			w.update(n)
		case <-stirred:
		case <-later:
		case <-ctx.Done():
			return
		}
	}
}

func (w *waker) update(n api.Notices) {
	unread := map[string]*notice{}
	keep := func(key string, task int64) {
		if unread[key] = w.unread[key]; unread[key] == nil {
			if unread[key], w.lastNew = (&notice{task: task}), time.Now(); w.firstNew.IsZero() {
				w.firstNew = time.Now()
			}
		}
	}
	for _, t := range n.Tasks {
		keep(fmt.Sprint(t), t.TaskID)
	}
	for _, id := range n.Messages {
		keep(fmt.Sprint(id), 0)
	}
	w.notices, w.unread = n, unread
	w.pending(wakeText(n))
}

// step does what is due, and returns how soon to look again, or 0 for "when something changes".
func (w *waker) step(ctx context.Context) time.Duration {
	defer w.tellOperator()
	activity := w.activity()
	if activity == agentcli.Busy || w.wasBusy {
		w.answered, w.lastBusy = true, time.Now()
	}
	if w.wasBusy = activity == agentcli.Busy; w.wasBusy {
		return 0 // it may read them in this turn
	}
	fresh, repeatable, unshown := false, false, false
	for _, n := range w.unread {
		fresh, repeatable, unshown = fresh || n.wakes == 0, repeatable || n.wakes < maxWakes, unshown || !n.shown
	}
	var due time.Time
	switch {
	case fresh && w.answered:
		due = earliest(w.lastNew.Add(gather), w.firstNew.Add(gatherAtMost))
		due = latest(due, w.lastBusy.Add(gather), w.lastWake.Add(wakeSpacing))
	case repeatable || unshown:
		due = latest(w.lastWake, w.lastBusy).Add(repeatAfter)
	default:
		w.firstNew = time.Time{}
		return 0
	}
	if !fresh {
		w.firstNew = time.Time{}
	}
	if wait := time.Until(due); wait > 0 {
		return wait
	}
	// A wake-up that queued behind a dialog would be dropped with it, if the operator said no.
	if repeatable && activity != agentcli.Dialog && w.wake(ctx, wakeText(w.notices)) {
		for _, n := range w.unread {
			n.wakes++
		}
		w.lastWake, w.firstNew, w.answered = time.Now(), time.Time{}, false
		return lookAgain
	}
	if activity != agentcli.Unknown || time.Since(w.began) >= w.grace {
		w.handOver()
	}
	if repeatable && w.grace > 0 {
		return lookAgain // the draft may be sent, or the picker closed
	}
	return 0
}

// handOver makes what the master cannot be told the operator's to know.
func (w *waker) handOver() {
	ring := false
	for _, n := range w.unread {
		ring, n.shown = ring || !n.shown, true
	}
	if ring {
		w.alert(w.count(), true)
	}
}

func (w *waker) tellOperator() {
	escalated, ring := map[api.Notice]bool{}, false
	for _, t := range w.notices.Escalated {
		escalated[t], ring = true, ring || !w.escalated[t]
	}
	w.escalated = escalated
	w.alert(w.count(), ring)
}

// count is how many tasks and messages the operator has been told of, and are still outstanding.
func (w *waker) count() int {
	count, counted := len(w.notices.Escalated), map[int64]bool{}
	for _, t := range w.notices.Escalated {
		counted[t.TaskID] = true
	}
	for _, n := range w.unread {
		if n.shown && !counted[n.task] {
			count++
		}
	}
	return count
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// wakeText is fixed words and task ids, never anybody's text. It has nothing that a shell or a CLI
// would act on.
func wakeText(n api.Notices) string {
	var parts []string
	for _, kind := range []struct {
		state api.State
		words string
	}{{api.Waiting, "Has a question"}, {api.NeedsReview, "Needs review"}, {api.Running, "Ready for you"}, {api.Done, "Done"}, {api.Cancelled, "Cancelled"}} {
		var ids []string
		for _, t := range n.Tasks {
			if t.State == kind.state {
				ids = append(ids, fmt.Sprint("task ", t.TaskID))
			}
		}
		if len(ids) > namedIDs {
			ids = append(ids[:namedIDs], fmt.Sprintf("and %d more", len(ids)-namedIDs))
		}
		if ids != nil {
			parts = append(parts, kind.words+": "+strings.Join(ids, ", ")+".")
		}
	}
	if parts != nil {
		parts = append(parts, "Call get_tasks to read.")
	}
	if len(n.Messages) > 0 {
		parts = append(parts, "The board has a message for you: call read_board.")
	}
	if parts == nil {
		return ""
	}
	return wakePrefix + " " + strings.Join(parts, " ")
}
