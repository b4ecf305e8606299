package agentcli

import (
	"bytes"
	"context"
	"encoding/base64"
	"strings"
	"sync"
	"time"
)

const (
	// settleTime passes between a CLI's first sign of life and its being taken for ready. Each
	// reports idle before its MCP servers have connected.
	settleTime = 2 * time.Second
	// startTimeout bounds the wait for that first sign, which a user may have switched off.
	startTimeout = 15 * time.Second
)

// ActivityTracker keeps a master's activity. Each Companion embeds one.
type ActivityTracker struct {
	launched time.Time
	alive    chan struct{} // closed at the first sign of life
	changes  chan struct{}

	mu       sync.Mutex
	activity Activity
	readyAt  time.Time
}

// NewActivityTracker returns a tracker for a master that is about to start.
func NewActivityTracker() *ActivityTracker {
	return &ActivityTracker{launched: time.Now(), alive: make(chan struct{}), changes: make(chan struct{}, 1)}
}

// Set records what the master is doing now.
func (t *ActivityTracker) Set(a Activity) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.activity = a
	if a != Unknown && t.readyAt.IsZero() {
		t.readyAt = time.Now().Add(settleTime)
		close(t.alive)
		time.AfterFunc(settleTime, t.notify)
	}
	t.notify()
}

func (t *ActivityTracker) notify() {
	select {
	case t.changes <- struct{}{}:
	default: // one is waiting already
	}
}

// Changes implements Notifier.
func (t *ActivityTracker) Changes() <-chan struct{} { return t.changes }

// MayBeStarting reports whether the master was launched too recently for its silence to mean anything.
func (t *ActivityTracker) MayBeStarting() bool { return time.Since(t.launched) < startTimeout }

// Activity returns what was last Set, but not Idle until the master has settled.
func (t *ActivityTracker) Activity() Activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.activity == Idle && time.Now().Before(t.readyAt) {
		return Unknown
	}
	return t.activity
}

// AwaitStart holds back a wake-up that comes while the CLI is starting.
func (t *ActivityTracker) AwaitStart(ctx context.Context) error {
	t.AwaitSign(ctx, t.alive)
	t.mu.Lock()
	left := time.Until(t.readyAt)
	t.mu.Unlock()
	select {
	case <-time.After(left):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// AwaitSign waits for a sign, but only while the CLI may still be starting.
func (t *ActivityTracker) AwaitSign(ctx context.Context, sign <-chan struct{}) {
	select {
	case <-sign:
	case <-time.After(startTimeout - time.Since(t.launched)):
	case <-ctx.Done():
	}
}

// StatusQuery asks whether the terminal knows OSC 7501, and is also the answer that it does.
const StatusQuery = "7501;?"

// ObserveStatus follows OSC 7501 reports, such as "7501;state=working:app=codex".
func (t *ActivityTracker) ObserveStatus(osc string) {
	fields, ok := strings.CutPrefix(osc, "7501;")
	if !ok {
		return
	}
	var state, kind string
	var message []byte
	for field := range strings.SplitSeq(fields, ":") {
		key, value, _ := strings.Cut(field, "=")
		switch key {
		case "id": // the report is about one background job
			return
		case "state":
			state = value
		case "kind":
			kind = value
		case "msg":
			message, _ = base64.StdEncoding.DecodeString(value)
		}
	}
	switch {
	case state == "":
	case state == "idle", state == "done", state == "error":
		t.Set(Idle)
	case state == "working" && bytes.HasSuffix(message, []byte(" still running")):
		t.Set(Idle) // Claude's turn has ended, and left a command in the background
	case state == "working":
		t.Set(Busy)
	case state == "blocked" && kind != "auth": // a refused login is no dialog, and lasts until the next turn
		t.Set(Dialog)
	default:
		t.Set(Unknown)
	}
}

// WindowTitle returns the title that an OSC sets, if it sets one.
func WindowTitle(osc string) (string, bool) {
	code, title, _ := strings.Cut(osc, ";")
	return strings.TrimSpace(title), code == "0" || code == "2"
}
