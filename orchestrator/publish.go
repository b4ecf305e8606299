package orchestrator

import "oyakata/internal/api"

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
