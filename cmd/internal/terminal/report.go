package terminal

import (
	"cmp"
	"context"
	"sync"
	"time"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

const (
	// recordInterval is how long a line must stand still to enter the transcript.
	recordInterval = 400 * time.Millisecond
	// finalReportTimeout bounds the final report, so that a hung hub cannot hold up the exit.
	finalReportTimeout = time.Second
)

var activities = map[agentcli.Activity]string{agentcli.Idle: "idle", agentcli.Busy: "busy", agentcli.Dialog: "dialog"}

// reporter tells the hub about the terminal, in the background: the relay never waits for the hub.
type reporter struct {
	hub   *client.Client
	ready chan struct{}

	mu     sync.Mutex
	unsent api.MasterReport
}

func (r *reporter) add(more api.MasterReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	u := &r.unsent
	u.Submitted, u.TurnEnded = u.Submitted || more.Submitted, u.TurnEnded || more.TurnEnded
	u.Interrupted = u.Interrupted || more.Interrupted
	u.Transcript = text.Tail(u.Transcript+more.Transcript, maxUnsent)
	u.Wakeup, u.Activity = cmp.Or(more.Wakeup, u.Wakeup), cmp.Or(more.Activity, u.Activity)
	notify(r.ready)
}

func (r *reporter) send(ctx context.Context) {
	r.mu.Lock()
	report := r.unsent
	r.unsent = api.MasterReport{}
	r.mu.Unlock()
	if report != (api.MasterReport{}) {
		_ = r.hub.ReportMaster(ctx, report) // the client has already retried through any restart
	}
}

// run reports until ctx ends, and then once more.
func (r *reporter) run(ctx context.Context, shadow *shadow) {
	final, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finalReportTimeout, cancel) })()
	var recordDue <-chan time.Time
	for {
		select {
		case <-r.ready:
			r.send(final)
		case <-shadow.changed:
			if recordDue == nil {
				recordDue = time.After(recordInterval)
			}
		case <-recordDue:
			transcript, unsettled := shadow.record(false)
			recordDue = nil
			if unsettled {
				recordDue = time.After(recordInterval)
			}
			r.add(api.MasterReport{Transcript: transcript})
		case <-ctx.Done():
			transcript, _ := shadow.record(true)
			r.add(api.MasterReport{Transcript: transcript})
			r.send(final)
			return
		}
	}
}
