package agentcli

import (
	"context"
	"strings"
	"sync"
	"time"
)

const (
	// settleTime passes between a CLI's first sign of life and its being taken for ready. None says
	// when its MCP servers have connected, and each reports idle a moment before that.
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
	select {
	case <-t.alive:
	case <-time.After(time.Until(t.launched.Add(startTime))):
	case <-ctx.Done():
	}
	t.mu.Lock()
	left := time.Until(t.readyAt)
	t.mu.Unlock()
	select {
	case <-time.After(left):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// statusQuery asks whether the terminal knows OSC 7501, and is also the answer that it does.
const statusQuery = "7501;?"

// observeStatus follows OSC 7501 reports, such as "7501;state=working:app=codex".
func (t *tracker) observeStatus(osc string) {
	fields, ok := strings.CutPrefix(osc, "7501;")
	if !ok {
		return
	}
	var state string
	for field := range strings.SplitSeq(fields, ":") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "id": // the report is about one background job
			return
		case "state":
			state = value
		}
	}
	switch state {
	case "":
	case "idle", "done", "error":
		t.set(Idle)
	case "working":
		t.set(Busy)
	case "blocked":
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
