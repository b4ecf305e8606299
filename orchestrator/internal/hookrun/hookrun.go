// Package hookrun gives the board's events to the operator's hook commands, one at a time and in order.
// A cursor on the board moves only after an event's commands have run, so each runs at least once,
// however the hub ends.
package hookrun

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/workers"
)

const (
	// cursor names the last event that the commands have had. It is noCursor while there are no
	// commands, so that a new one does not begin with all of history.
	cursor   = "hooks"
	noCursor = -1

	batchSize = 500
)

// SetStart makes the cursor exist exactly while there are commands. A new cursor begins at the present.
func SetStart(tx *bulletin.Tx, hasCommands bool) error {
	seq, err := tx.Cursor(cursor)
	if err != nil || hasCommands == (seq != noCursor) {
		return err
	}
	if !hasCommands {
		return tx.SetCursor(cursor, noCursor)
	}
	seq, err = tx.LastSeq()
	if err != nil {
		return err
	}
	return tx.SetCursor(cursor, seq)
}

// Runner runs the commands of one project.
type Runner struct {
	Board  *bulletin.Board
	Root   string
	State  statedir.Dir
	HubURL string
	Log    zerolog.Logger
	// Settings returns the commands as they now are, and the operator's environment.
	Settings func() ([]hooks.Command, []string)
	// Payload returns what a command reads on stdin for an event.
	Payload func(api.Event) ([]byte, error)
}

// DeliverBatch runs the commands for the next events, and reports whether there may be more. An event
// that can never be delivered is logged and skipped, so that it holds up no other.
func (r Runner) DeliverBatch(ctx context.Context) (more bool, err error) {
	seq, err := r.Board.Cursor(cursor)
	if err != nil || seq == noCursor {
		return false, err
	}
	events, err := r.Board.Events(seq, batchSize)
	if err != nil {
		return false, err
	}
	for i, event := range events {
		ran, err := r.deliver(ctx, event)
		if ctx.Err() != nil || bulletin.Temporary(err) || statedir.Temporary(err) {
			return false, err
		}
		if err != nil {
			r.Log.Error().Err(err).Int64("seq", event.Seq).Msg("cannot give an event to its hooks, so it is skipped")
		}
		if ran || i == len(events)-1 {
			if err := r.advance(event.Seq); err != nil {
				return false, err
			}
		}
		if ran {
			r.removeFinishedRuns()
		}
	}
	return len(events) == batchSize, nil
}

func (r Runner) advance(seq int64) error {
	return r.Board.Update(func(tx *bulletin.Tx) error {
		now, err := tx.Cursor(cursor)
		if err != nil || now == noCursor || now > seq { // a reload has removed or replaced the commands
			return err
		}
		return tx.SetCursor(cursor, seq)
	})
}

// deliver runs the commands that want an event, and reports whether there were any. One that fails is
// only logged.
func (r Runner) deliver(ctx context.Context, event api.Event) (ran bool, err error) {
	commands, env := r.Settings()
	for i, command := range commands {
		if !command.Matches(event.Type) {
			continue
		}
		payload, err := r.Payload(event)
		if err != nil {
			return ran, err
		}
		ran = true
		failure := command.Deliver(ctx, hooks.Delivery{
			// The time tells the event from an earlier board's with the same number.
			Dir:     filepath.Join(r.State.Hooks(), fmt.Sprintf("%d-%d-%d", event.Seq, event.Time.UnixMilli(), i)),
			WorkDir: r.Root,
			// With the URL set, the command starts no hub. One that it started would end with its tree.
			Env:     workers.OperatorEnviron(env, r.State.Bin(), "OYAKATA_STATE_DIR="+string(r.State), api.EnvURL+"="+r.HubURL),
			Secrets: workers.Secrets(env),
			Event:   payload,
		})
		if ctx.Err() != nil {
			return ran, ctx.Err()
		}
		if failure != nil {
			r.Log.Error().Err(failure).Int64("seq", event.Seq).Int64("task_id", event.TaskID).Str("trace_id", event.TraceID).Str("run", command.Run).Msg("a hook failed")
		}
	}
	return ran, nil
}

// removeFinishedRuns leaves a run that is still going, such as an earlier board's. Removing its folder
// would end it.
func (r Runner) removeFinishedRuns() {
	entries, _ := os.ReadDir(r.State.Hooks())
	for _, entry := range entries {
		dir := filepath.Join(r.State.Hooks(), entry.Name())
		if !workers.Live(dir) {
			_ = os.RemoveAll(dir)
		}
	}
	_ = os.Remove(r.State.Hooks())
}
