package orchestrator

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/workers"
)

// hookCursor is the last event that the operator's commands have had. It is -1 while there are none,
// so that a new hook does not begin with all of history.
const hookCursor = "hooks"

func (o *Orchestrator) markHooks() {
	err := o.commit(func(c *change) error {
		seq, err := c.Cursor(hookCursor)
		switch {
		case err != nil || len(c.Hooks) > 0 == (seq >= 0):
			return err
		case seq >= 0:
			return c.SetCursor(hookCursor, -1)
		}
		if seq, err = c.LastSeq(); err != nil {
			return err
		}
		return c.SetCursor(hookCursor, seq)
	})
	if err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot record where the hooks begin")
	}
}

// runHooks gives each event to the commands that want it, one at a time and in order. The cursor
// moves only afterwards, so each runs at least once however the hub ends.
func (o *Orchestrator) runHooks() {
	wanted := func(api.Event) bool { return len(o.settings.Load().Hooks) > 0 }
	deliver := func() (more bool, _ error) {
		// After a permanent error, which persist has logged, the next event is the next try.
		err := o.persist("run hooks", 0, func() (err error) {
			more, err = o.deliverPending()
			return err
		})
		return more && err == nil, o.ctx.Err()
	}
	for o.ctx.Err() == nil {
		if _, err := o.until(o.ctx, time.Hour, wanted, deliver); err != nil && o.ctx.Err() == nil {
			o.opts.Log.Error().Err(err).Msg("cannot wait for events, so no more hooks run until the hub restarts")
			return
		}
	}
}

// deliverPending reports whether there may be more.
func (o *Orchestrator) deliverPending() (bool, error) {
	seq, err := o.board.Cursor(hookCursor)
	if err != nil || seq < 0 {
		return false, err
	}
	events, err := o.board.Events(seq, eventBatch)
	if err != nil {
		return false, err
	}
	o.live.Add(1)
	defer o.live.Add(-1)
	for i, event := range events {
		ran, err := o.deliver(event)
		if err != nil && o.ctx.Err() == nil && !temporary(err) { // it must not hold up the events after it
			o.opts.Log.Error().Err(err).Int64("seq", event.Seq).Msg("cannot give an event to its hooks, so it is skipped")
			err = nil
		}
		if err == nil && (ran || i == len(events)-1) {
			err = o.board.Update(func(tx *bulletin.Tx) error {
				if now, err := tx.Cursor(hookCursor); err != nil || now < 0 || now > event.Seq {
					return err // a reload has taken the hooks away meanwhile
				}
				return tx.SetCursor(hookCursor, event.Seq)
			})
		}
		if err != nil {
			return false, err
		}
		if ran {
			o.removeHookRuns()
		}
	}
	return len(events) == eventBatch, nil
}

// removeHookRuns spares a run that is still going, such as an earlier board's, which would end with its folder.
func (o *Orchestrator) removeHookRuns() {
	entries, _ := os.ReadDir(o.opts.State.Hooks())
	for _, entry := range entries {
		if dir := filepath.Join(o.opts.State.Hooks(), entry.Name()); !workers.Live(dir) {
			_ = os.RemoveAll(dir)
		}
	}
	_ = os.Remove(o.opts.State.Hooks())
}

func (o *Orchestrator) deliver(event api.Event) (ran bool, err error) {
	s := o.settings.Load()
	for i, command := range s.Hooks {
		if !command.Matches(event.Type) {
			continue
		}
		payload, err := o.hookPayload(event)
		if err != nil {
			return ran, err
		}
		ran = true
		failure := command.Deliver(o.ctx, hooks.Delivery{
			// The time tells the event from an earlier board's with the same number.
			Dir: filepath.Join(o.opts.State.Hooks(), fmt.Sprintf("%d-%d-%d", event.Seq, event.Time.UnixMilli(), i)), WorkDir: o.opts.Root,
			// With the URL set it starts no hub, which would be part of its tree and end with it.
			Env:     workers.OperatorEnviron(s.Env, o.opts.State.Bin(), "OYAKATA_STATE_DIR="+string(o.opts.State), api.EnvURL+"="+o.opts.URL),
			Secrets: workers.Secrets(s.Env), Event: payload,
		})
		if o.ctx.Err() != nil {
			return ran, o.ctx.Err()
		}
		if failure != nil {
			o.opts.Log.Error().Err(failure).Int64("seq", event.Seq).Int64("task_id", event.TaskID).Str("trace_id", event.TraceID).Str("run", command.Run).Msg("a hook failed")
		}
	}
	return ran, nil
}

// hookPayload is the event, with its message, and its task as it is now, less what is withheld.
func (o *Orchestrator) hookPayload(event api.Event) ([]byte, error) {
	payload := struct {
		api.Event
		Task *api.Task `json:"task,omitempty"`
	}{Event: event}
	if t, err := o.show(outsider, event.TaskID); err == nil {
		payload.Task = &t
	}
	if err := o.attachMessage(outsider, &payload.Event); err != nil {
		return nil, err
	}
	return json.Marshal(payload)
}
