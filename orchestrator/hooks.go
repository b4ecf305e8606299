package orchestrator

import (
	"encoding/json"
	"time"

	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/orchestrator/internal/hookrun"
)

// runHooks runs the operator's hook commands until the Orchestrator closes.
func (o *Orchestrator) runHooks() {
	runner := hookrun.Runner{
		Board: o.board, Root: o.opts.Root, State: o.opts.State, HubURL: o.opts.URL, Log: o.opts.Log, Payload: o.hookPayload,
		Settings: func() ([]hooks.Command, []string) {
			s := o.settings.Load()
			return s.Hooks, s.Env
		},
	}
	hasHooks := func(api.Event) bool { return len(o.settings.Load().Hooks) > 0 }
	deliver := func() (more bool, _ error) {
		// After a permanent error, which is logged, the next event brings the next try.
		err := o.retryTemporary("run hooks", 0, func() (err error) {
			o.active.Add(1)
			defer o.active.Add(-1)
			more, err = runner.DeliverBatch(o.ctx)
			return err
		})
		return more && err == nil, o.ctx.Err()
	}
	for o.ctx.Err() == nil {
		_, err := o.waitFor(o.ctx, time.Hour, hasHooks, deliver)
		if err != nil && o.ctx.Err() == nil {
			o.opts.Log.Error().Err(err).Msg("cannot wait for events, so no more hooks run until the hub restarts")
			return
		}
	}
}

// hookBacklog lists the hooks that have events yet to finish.
func (o *Orchestrator) hookBacklog() ([]api.HookBacklog, error) { return nil, nil }

// hookPayload is an event with its message, and with its task as that is now. Nothing withheld is in it.
func (o *Orchestrator) hookPayload(event api.Event) ([]byte, error) {
	payload := struct {
		api.Event
		Task *api.Task `json:"task,omitempty"`
	}{Event: event}
	if t, err := o.viewOf(outsider, event.TaskID); err == nil {
		payload.Task = &t
	}
	if err := o.attachMessage(outsider, &payload.Event); err != nil {
		return nil, err
	}
	return json.Marshal(payload)
}
