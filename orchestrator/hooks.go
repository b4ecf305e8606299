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
	for o.persist("run hooks", 0, func() error {
		_, err := o.until(o.ctx, time.Hour, wanted, o.deliverPending)
		return err
	}) {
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
			_ = os.RemoveAll(o.opts.State.Hooks())
		}
	}
	return len(events) == eventBatch, nil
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
			Dir: filepath.Join(o.opts.State.Hooks(), fmt.Sprintf("%d-%d", event.Seq, i)), WorkDir: o.opts.Root,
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
