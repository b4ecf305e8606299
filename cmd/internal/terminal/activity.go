package terminal

import (
	"context"
	"sync"
	"time"

	"oyakata/workers/agentcli"
)

// activityWatcher tells changed of each change in the master's activity. It is safe for concurrent use.
type activityWatcher struct {
	activity func() agentcli.Activity
	changed  func(agentcli.Activity)

	mu      sync.Mutex
	last    agentcli.Activity
	recheck *time.Timer // nil until the activity has first been known
	stopped bool
}

// check reads the activity. If a CLI's first turn ends while the CLI is still starting, its activity
// is unknown and later becomes idle with no further output, so check then calls itself until it knows.
func (w *activityWatcher) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	now := w.activity()
	if now != w.last {
		w.last = now
		w.changed(now)
		if w.recheck == nil {
			w.recheck = time.AfterFunc(recheckInterval, w.check)
		}
	}
	if now == agentcli.Unknown && w.recheck != nil {
		w.recheck.Reset(recheckInterval)
	}
}

// follow checks after each of the changes, until ctx ends.
func (w *activityWatcher) follow(ctx context.Context, changes <-chan struct{}) {
	for {
		select {
		case <-changes:
			w.check()
		case <-ctx.Done():
			return
		}
	}
}

// stop ends the checks. Once it has returned, changed is not called.
func (w *activityWatcher) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
}
