package terminal

import (
	"context"
	"fmt"
	"time"

	"oyakata/cmd/internal/terminal/menu"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

const (
	// quitTimeout is how long the question stands before the work is left running.
	quitTimeout = 30 * time.Second
	// strayKeyWindow is how long keys meant for the master that has just gone are ignored.
	strayKeyWindow = 300 * time.Millisecond
)

// askAboutWork lets the operator stop what is unfinished. Only a plain "s" does: any other answer,
// or none, loses nothing.
func (r *relay) askAboutWork(ctx context.Context) error {
	statusCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	status, _ := r.Hub.Status(statusCtx) // with no answer there is nothing to ask about
	open := countUnfinished(status)
	if open == 0 {
		return nil
	}
	fmt.Fprintf(r.Out, "\r\n%s\r\n%s ", phrase.TerminalUnfinished.In(r.Language, open), phrase.TerminalLeaveOrStop.In(r.Language))
	outcome := phrase.TerminalLeftRunning
	if r.wantsStop(ctx) {
		if err := r.StopAll(ctx); err != nil {
			fmt.Fprint(r.Out, "\r\n\r\n")
			return err
		}
		outcome = phrase.TerminalStopped
	}
	fmt.Fprintf(r.Out, "\r\n%s\r\n", outcome.In(r.Language))
	return nil
}

// countUnfinished returns how many tasks have not ended.
func countUnfinished(status api.Status) int {
	return status.Counts[api.Running] + status.Counts[api.Waiting] + status.Counts[api.Queued]
}

func (r *relay) wantsStop(ctx context.Context) bool {
	asked, expired := time.Now(), time.After(quitTimeout)
	for {
		select {
		case data, open := <-r.input:
			for _, t := range append(r.keys.read(data), r.keys.flush()...) {
				switch key := menu.Fold(t.data); {
				case key == "s":
					return true
				case key == "l", (t.kind == enter || t.kind == dismiss || t.kind == menuKey) && time.Since(asked) > strayKeyWindow:
					return false
				}
			}
			if !open {
				return false
			}
		case <-expired:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
