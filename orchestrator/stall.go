package orchestrator

import (
	"os"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// maxLoopReports bounds how often one attempt's loops wake the master.
const maxLoopReports = 3

// resumeAfterStall queues t again after its first stall, and reports whether it has.
func (tx *transaction) resumeAfterStall(t *bulletin.Task, a *bulletin.Attempt) (resumed bool, err error) {
	if t.Reason != api.ReasonStalled || t.Stalls > 0 {
		return false, nil
	}
	t.Stalls++
	t.FollowUp = a.FollowUp
	return true, tx.requeueAtFront(t)
}

// reportLoop tells the master, once for each call, that a worker keeps repeating one that fails.
func (tx *transaction) reportLoop(id int64, call string) error {
	t, a, err := tx.runningTask(id)
	if err != nil {
		return err
	}
	words := phrase.Sprintf("Attempt %d keeps making the same call, and gets no further: %s\nRead its log, then correct it with reply, or cancel it.", a.N, text.Line(tx.sanitize(call), 300))
	earlier, err := tx.Messages(bulletin.MessageFilter{Concerning: id, Kind: api.KindNote, After: a.Briefed, Limit: api.MaxList})
	reported := 0
	for _, m := range earlier {
		if m.Text == words.String() {
			return err
		}
		if m.From == "oyakata" {
			reported++
		}
	}
	if err != nil || reported >= maxLoopReports {
		return err
	}
	m := tx.noteToMaster(words, tx.withheldFor(t))
	m.FromTask = id
	return tx.Post(m, t, m.WithheldFor == "" || tx.masterIsLocal())
}

// fileTimeGrain is how coarse the times are that Linux gives to files.
const fileTimeGrain = 10 * time.Millisecond

// lastActivity returns when a running task last printed anything or was seen to work, or nil.
func (o *Orchestrator) lastActivity(t *bulletin.Task) (last *time.Time) {
	if t.State != api.Running && t.State != api.Waiting || isTicket(t.Kind) {
		return nil
	}
	if t.StartedAt != nil && time.Since(*t.StartedAt).Abs() < fileTimeGrain { // its files could tell no more
		return t.StartedAt
	}
	state := o.opts.State
	runs := append(state.RunsOf(t.ID, t.Attempts), state.Rechecks(t.ID, t.Attempts)...)
	if t.Verdict() == api.VerdictPending {
		if reviewer, err := o.board.Task(t.Review.Task); err == nil { // otherwise its own runs must do
			runs = append(runs, state.RunsOf(reviewer.ID, reviewer.Attempts)...)
		}
	}
	last = t.StartedAt
	for _, run := range runs {
		entries, _ := os.ReadDir(run) // a run that has not begun has none
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && (last == nil || info.ModTime().After(*last)) {
				last = new(info.ModTime().UTC().Truncate(time.Millisecond))
			}
		}
	}
	return last
}
