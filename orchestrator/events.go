package orchestrator

import (
	"context"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// publish hands on a committed event. What the commit starts, and its caller, wait for this.
func (o *Orchestrator) publish(e api.Event) {
	o.bus.Publish(e)
	if o.settings.Load().Cluster.Enabled {
		select {
		case o.outgoing <- e:
		default: // a listener sees the gap in seq
		}
	}
	if e.Type != api.EventStep {
		o.unlogged <- e
	}
}

// logEvents writes events to the central log.
func (o *Orchestrator) logEvents() {
	for e := range o.unlogged {
		entry := o.opts.Log.Info().Int64("seq", e.Seq)
		if e.TaskID != 0 {
			entry = entry.Int64("task_id", e.TaskID).Str("trace_id", e.TraceID)
		}
		if e.Reason != "" {
			entry = entry.Str("reason", string(e.Reason))
		}
		entry.Msg(e.Type)
	}
}

// Stream gives send events, in order and without gaps, until ctx ends or send fails. A slow send
// delays nobody else.
type Stream func(ctx context.Context, send func(api.Event) error) error

// Events returns the stream of every event after seq. A negative seq means "from now".
func (o *Orchestrator) Events(caller api.Caller, seq int64) (_ Stream, err error) {
	if err := o.allow(caller, policy.Monitor, "watch events"); err != nil {
		return nil, err
	}
	if seq < 0 {
		if seq, err = o.board.LastSeq(); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, send func(api.Event) error) (err error) {
		for err == nil {
			_, err = o.until(ctx, time.Hour, nil, func() (bool, error) {
				events, err := o.board.Events(seq, eventBatch)
				for _, event := range events {
					if err := o.attachMessage(caller, &event); err != nil {
						return false, err
					}
					if err := send(event); err != nil {
						return false, err
					}
					seq = event.Seq
				}
				return len(events) == eventBatch, err
			})
		}
		return err
	}, nil
}

func (o *Orchestrator) attachMessage(caller api.Caller, e *api.Event) error {
	if e.MessageID == 0 {
		return nil
	}
	found, err := o.board.Messages(bulletin.MessageFilter{ID: e.MessageID})
	if o.screen(caller, found); len(found) > 0 {
		e.Message = &found[0]
	}
	return err
}

// forwardEvents passes events on to the cluster, as a cloud reader may see them.
func (o *Orchestrator) forwardEvents() {
	for {
		select {
		case <-o.ctx.Done():
			return
		case e := <-o.outgoing:
			if o.attachMessage(outsider, &e) == nil {
				o.opts.Remote.Publish(e)
			}
		}
	}
}
