package terminal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/workers/agentcli"
)

const (
	wakePrefix = "[oyakata]"
	// Notices make one wake-up if they come within batchWindow of each other, for at most maxBatchWindow.
	batchWindow    = 400 * time.Millisecond
	maxBatchWindow = 3 * time.Second
	// wakeTimeout bounds one try at waking the master.
	wakeTimeout = 20 * time.Second
	// wakeSpacing is the least time between two wake-ups.
	wakeSpacing = 3 * time.Second
	// A wake-up that is ignored for repeatAfter is sent again, up to maxWakes times in all.
	repeatAfter = 30 * time.Second
	maxWakes    = 3
	// startupGrace is how long a CLI may take to say what it is doing before the operator is told instead.
	startupGrace    = 15 * time.Second
	recheckInterval = 500 * time.Millisecond
	maxNamedIDs     = 12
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
	grace time.Duration // startupGrace, or 0 for a master that never says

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

// run works until ctx ends. activityChanged says that the master's activity may have changed.
func (w *waker) run(ctx context.Context, updates <-chan api.Notices, activityChanged <-chan struct{}) {
	w.began, w.answered = time.Now(), true
	for {
		var later <-chan time.Time
		if d := w.step(ctx); d > 0 {
			later = time.After(d)
		}
		select {
		case n := <-updates:
			w.update(n)
		case <-activityChanged:
		case <-later:
		case <-ctx.Done():
			return
		}
	}
}

func (w *waker) update(n api.Notices) {
	unread := map[string]*notice{}
	keep := func(key string, task int64) {
		if known := w.unread[key]; known != nil {
			unread[key] = known
			return
		}
		unread[key] = &notice{task: task}
		w.lastNew = time.Now()
		if w.firstNew.IsZero() {
			w.firstNew = w.lastNew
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
	defer w.alertEscalated()
	activity := w.activity()
	if activity == agentcli.Busy || w.wasBusy {
		w.answered, w.lastBusy = true, time.Now()
	}
	w.wasBusy = activity == agentcli.Busy
	if w.wasBusy {
		return 0 // the master may read its notices in this turn
	}
	fresh, repeatable, unshown := false, false, false
	for _, n := range w.unread {
		fresh = fresh || n.wakes == 0
		repeatable = repeatable || n.wakes < maxWakes
		unshown = unshown || !n.shown
	}
	var due time.Time
	switch {
	case fresh && w.answered:
		due = earliest(w.lastNew.Add(batchWindow), w.firstNew.Add(maxBatchWindow))
		due = latest(due, w.lastBusy.Add(batchWindow), w.lastWake.Add(wakeSpacing))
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
		return recheckInterval
	}
	if activity != agentcli.Unknown || time.Since(w.began) >= w.grace {
		w.alertUnread()
	}
	if repeatable && w.grace > 0 {
		return recheckInterval // the draft may be sent, or the picker closed
	}
	return 0
}

// alertUnread tells the operator of the notices that the master could not be woken for.
func (w *waker) alertUnread() {
	ring := false
	for _, n := range w.unread {
		ring = ring || !n.shown
		n.shown = true
	}
	if ring {
		w.alert(w.count(), true)
	}
}

// alertEscalated updates the count in the title, and rings for each task that has just become the operator's to decide.
func (w *waker) alertEscalated() {
	escalated, ring := map[api.Notice]bool{}, false
	for _, t := range w.notices.Escalated {
		escalated[t] = true
		ring = ring || !w.escalated[t]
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

// followNotices always has a request open, which keeps the hub alive, and restarts it if it dies.
func (s *Session) followNotices(ctx context.Context, updates chan<- api.Notices) {
	for version := ""; ctx.Err() == nil; {
		n, err := s.Hub.Notices(ctx, version)
		if err == nil && !n.Attached {
			// A hub that another command restarted has that command's environment.
			if _, err = s.Hub.Reload(ctx, nil); err == nil {
				err = s.attach(ctx)
			}
		}
		var pause <-chan time.Time
		send := updates
		version = n.Version
		if err != nil {
			send, pause = nil, time.After(2*time.Second)
		}
		select {
		case send <- n:
		case <-pause:
		case <-ctx.Done():
		}
	}
}

// wake uses the CLI's own channel, and asks the relay to type only where there is none.
func (r *relay) wake(ctx context.Context, text string) (woken bool) {
	ctx, cancel := context.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	err := r.companion.Wake(ctx, agentcli.Wakeup{Text: text, PID: r.process.pid})
	woken = err == nil
	if errors.Is(err, agentcli.ErrNoChannel) {
		request := pasteRequest{text, make(chan bool, 1)}
		select {
		case r.pastes <- request:
			select {
			case woken = <-request.submitted:
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}
	if woken {
		r.reports.add(api.MasterReport{Wakeup: strings.TrimPrefix(text, wakePrefix+" "), TurnEnded: true})
	}
	return woken
}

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
		if len(ids) > maxNamedIDs {
			ids = append(ids[:maxNamedIDs], fmt.Sprintf("and %d more", len(ids)-maxNamedIDs))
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
