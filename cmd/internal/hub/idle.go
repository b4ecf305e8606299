package hub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// idleTimeout keeps an idle hub for the next command of a series.
const idleTimeout = 10 * time.Second

// trackRequests counts requests, for waitForStop, and refuses those that arrive after the project has moved.
func (h *hub) trackRequests(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		h.served.Add(1)
		defer h.requests.Add(-1)
		if h.moved() {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = json.NewEncoder(w).Encode(api.Error{Code: api.Unavailable, Message: "the hub is following the project's folder, which has moved: try again"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// waitForStop returns when ctx ends, the server fails, the project moves, or the hub has been idle long enough.
func (h *hub) waitForStop(ctx context.Context, failed <-chan error) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	active := time.Now()
	for served := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-tick.C:
		}
		if _, err := os.Stat(h.opts.State.HubLock()); errors.Is(err, os.ErrNotExist) {
			return phrase.Errorf("the state folder was removed") // nobody could find this hub, or stop it
		}
		if h.moved() {
			return nil
		}
		// An open request counts even if it only waits, as that of a master's terminal does.
		now := h.served.Load()
		if now != served || h.requests.Load() > 0 || h.o.Busy() || h.sessions.Pending() || h.cluster.Busy() {
			active, served = time.Now(), now
		}
		if h.opts.UntilIdle && time.Since(active) >= idleTimeout {
			return nil
		}
	}
}

// moved reports whether the hub's root no longer leads to the project's folder. If so it stops the
// hub, for Run to start it again in the right place.
func (h *hub) moved() bool {
	root, changed := h.folder.Locate(h.opts.State)
	if changed {
		h.movedTo.Store(&root)
		h.stop()
	}
	return changed
}
