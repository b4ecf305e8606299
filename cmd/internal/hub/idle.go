package hub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"oyakata/internal/api"
)

const (
	// linger keeps an idle hub for the next command of a series.
	linger = 10 * time.Second
	// An idle hub gives memory back after restAfter, and again before the runtime's own collection,
	// every two minutes, would take it.
	restAfter = 10 * time.Second
	restEvery = time.Minute
)

func (h *hub) counting(next http.Handler) http.Handler {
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

// stay returns when the hub should stop.
func (h *hub) stay(ctx context.Context, failed <-chan error) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	active, stirred, rested := time.Now(), time.Now(), time.Time{}
	for served := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-tick.C:
		}
		if _, err := os.Stat(h.opts.State.HubLock()); errors.Is(err, os.ErrNotExist) {
			return errors.New("the state folder was removed") // nobody could find this hub, or stop it
		}
		if h.moved() {
			return nil
		}
		if now := h.served.Load(); now != served || h.o.Busy() || h.sessions.Pending() {
			active, stirred, served = time.Now(), time.Now(), now
		} else if h.requests.Load() > 0 || h.cluster.Busy() { // such as a master's terminal, which only waits
			active = time.Now()
		}
		if time.Since(stirred) >= restAfter && (rested.Before(stirred) || time.Since(rested) >= restEvery) {
			debug.FreeOSMemory()
			returnFreeBlocks()
			unmapProgram()
			rested = time.Now()
		}
		if h.opts.UntilIdle && time.Since(active) >= linger {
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
