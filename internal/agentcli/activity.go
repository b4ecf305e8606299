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
	// startTime bounds the wait for that first sign, which a user may have switched off.
	startTime = 15 * time.Second
)

// tracker keeps a master's activity. Each Companion embeds one.
type tracker struct {
	launched time.Time
	alive    chan struct{} // closed at the first sign of life

	mu       sync.Mutex
	activity Activity
	readyAt  time.Time
}

func newTracker() *tracker { return &tracker{launched: time.Now(), alive: make(chan struct{})} }

func (t *tracker) set(a Activity) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.activity = a
	if a != Unknown && t.readyAt.IsZero() {
		t.readyAt = time.Now().Add(settleTime)
		close(t.alive)
	}
}

func (t *tracker) Activity() Activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.activity == Idle && time.Now().Before(t.readyAt) {
		return Unknown
	}
	return t.activity
}

// awaitStart holds back a wake-up that comes while the CLI is starting.
func (t *tracker) awaitStart(ctx context.Context) error {
	t.await(ctx, t.alive)
	t.mu.Lock()
	left := time.Until(t.readyAt)
	t.mu.Unlock()
	select {
	case <-time.After(left):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// await waits for a sign, but only while the CLI may still be starting.
func (t *tracker) await(ctx context.Context, sign <-chan struct{}) {
	select {
	case <-sign:
	case <-time.After(startTime - time.Since(t.launched)):
	case <-ctx.Done():
	}
}

// statusQuery asks whether the terminal knows OSC 7501, and is also the answer that it does.
const statusQuery = "7501;?"

// observeStatus follows OSC 7501 reports, such as "7501;state=working:app=codex".
func (t *tracker) observeStatus(osc string) {
	fields, ok := strings.CutPrefix(osc, "7501;")
	if !ok {
		return
	}
	var state, kind string
	var message []byte
	for field := range strings.SplitSeq(fields, ":") {
		switch key, value, _ := strings.Cut(field, "="); key {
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
		t.set(Idle)
	case state == "working" && bytes.HasSuffix(message, []byte(" still running")):
		t.set(Idle) // Claude's turn has ended, and left a command in the background
	case state == "working":
		t.set(Busy)
	case state == "blocked" && kind != "auth": // a refused login is no dialog, and lasts until the next turn
		t.set(Dialog)
	default:
		t.set(Unknown)
	}
}

// windowTitle returns the title that an OSC sets, if it sets one.
func windowTitle(osc string) (string, bool) {
	code, title, _ := strings.Cut(osc, ";")
	return strings.TrimSpace(title), code == "0" || code == "2"
}
