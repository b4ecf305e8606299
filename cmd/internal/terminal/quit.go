package terminal

import (
	"context"
	"fmt"
	"time"

	"oyakata/cmd/internal/terminal/menu"
	"oyakata/internal/api"
)

const (
	// quitPatience is how long the question stands before the work is left running.
	quitPatience = 30 * time.Second
	// strayKeys is how long keys meant for the master that has just gone are ignored.
	strayKeys = 300 * time.Millisecond
)

// askAboutWork lets the operator stop what is unfinished. Only a plain "s" does: any other answer,
// or none, loses nothing.
func (r *relay) askAboutWork(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	status, _ := r.Hub.Status(brief) // with no answer there is nothing to ask about
	open := status.Counts[api.Running] + status.Counts[api.Waiting] + status.Counts[api.Queued]
	if open == 0 {
		return nil
	}
	words := menu.WordsIn(r.Language)
	fmt.Fprintf(r.Out, "\r\n%s\r\n%s ", words.Unfinished(open), words.LeaveOrStop)
	outcome, err := words.LeftRunning, error(nil)
	if r.wantsStop(ctx) {
		if outcome, err = words.Stopped, r.StopAll(ctx); err != nil {
			outcome = ""
		}
	}
	fmt.Fprintf(r.Out, "\r\n%s\r\n", outcome)
	return err
}

func (r *relay) wantsStop(ctx context.Context) bool {
	asked, expired := time.Now(), time.After(quitPatience)
	for {
		select {
		case data, open := <-r.input:
			for _, t := range append(r.keys.read(data), r.keys.flush()...) {
				switch key := menu.Fold(t.data); {
				case key == "s":
					return true
				case key == "l", (t.kind == enter || t.kind == dismiss || t.kind == menuKey) && time.Since(asked) > strayKeys:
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
