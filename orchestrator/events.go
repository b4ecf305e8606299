package orchestrator

import (
	"context"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// publish hands on a committed event. The commit waits for it, so it must be quick.
func (o *Orchestrator) publish(e api.Event) {
	o.bus.Publish(e)
	if o.settings.Load().Cluster.Enabled {
		select {
		case o.toCluster <- e:
		default: // a listener sees the gap in seq
		}
	}
	if e.Type != api.EventStep {
		o.toLog <- e
	}
}

// logEvents writes events to the central log.
func (o *Orchestrator) logEvents() {
	for e := range o.toLog {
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

// Stream gives send events, in order, until ctx ends or send fails. It leaves out only steps that have
// been replaced. A slow send delays nobody else.
type Stream func(ctx context.Context, send func(api.Event) error) error

// Events returns the stream of every event after seq. A negative seq means "from now".
func (o *Orchestrator) Events(caller api.Caller, seq int64) (_ Stream, err error) {
	if err := o.authorize(caller, policy.Monitor, "watch events"); err != nil {
		return nil, err
	}
	if seq < 0 {
		if seq, err = o.board.LastSeq(); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, send func(api.Event) error) (err error) {
		for err == nil {
			_, err = o.waitFor(ctx, time.Hour, nil, func() (bool, error) {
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

// attachMessage gives an event its message, if it has one, as the caller may see it.
func (o *Orchestrator) attachMessage(caller api.Caller, e *api.Event) error {
	if e.MessageID == 0 {
		return nil
	}
	found, err := o.board.Messages(bulletin.MessageFilter{ID: e.MessageID})
	o.withholdMessages(caller, found)
	if len(found) > 0 {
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
		case e := <-o.toCluster:
			if o.attachMessage(outsider, &e) == nil {
				o.opts.Remote.Publish(e)
			}
		}
	}
}
