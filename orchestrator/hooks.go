package orchestrator

import (
	"encoding/json"
	"slices"
	"time"

	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/orchestrator/internal/hookrun"
)

// runHooks runs the operator's hook commands until the Orchestrator closes.
func (o *Orchestrator) runHooks() {
	runner := &hookrun.Runner{
		Board: o.board, Root: o.opts.Root, State: o.opts.State, HubURL: o.opts.URL, Log: o.opts.Log, Payload: o.hookPayload,
		Settings: func() ([]hooks.Command, []string) {
			s := o.settings.Load()
			return s.Hooks, s.Env
		},
	}
	published, unsubscribe, err := o.bus.Subscribe(o.concernsHooks)
	if err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot wait for events, so no hooks run until the hub restarts")
		return
	}
	defer unsubscribe()
	finished := make(chan struct{}, 1)
	for o.ctx.Err() == nil {
		// After a permanent error, which is logged, the next event brings the next try.
		_ = o.retryTemporary("run hooks", 0, func() error {
			runs, err := runner.ClaimRuns()
			for _, run := range runs {
				o.spawn(func() { o.runHook(runner, run, finished) })
			}
			return err
		})
		select {
		case <-published:
		case <-finished:
		case <-time.After(time.Hour):
		case <-o.ctx.Done():
		}
	}
}

// concernsHooks reports whether an event is one that some hook must get or move past. Moving past a
// step can wait for the next event of another type.
func (o *Orchestrator) concernsHooks(event api.Event) bool {
	commands := o.settings.Load().Hooks
	if event.Type == api.EventStep {
		return slices.ContainsFunc(commands, hooks.Command.WantsSteps)
	}
	return len(commands) > 0
}

// runHook sees a run through, and then signals finished. After a permanent error it does not signal, since
// the same run would be claimed again at once.
func (o *Orchestrator) runHook(runner *hookrun.Runner, run hookrun.Run, finished chan<- struct{}) {
	err := o.retryTemporary("run a hook", 0, func() error { return runner.Deliver(o.ctx, run) })
	runner.Release(run)
	if err != nil {
		return
	}
	select {
	case finished <- struct{}{}:
	default:
	}
}

// hookBacklog lists the hooks that have events yet to finish. An event whose run is under way counts.
func (o *Orchestrator) hookBacklog() ([]api.HookBacklog, error) {
	return hookrun.Backlog(o.board.View, o.settings.Load().Hooks)
}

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
