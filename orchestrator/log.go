package orchestrator

import (
	"cmp"
	"context"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/orchestrator/internal/tasklog"
	"oyakata/policy"
	"oyakata/workers"
)

// The sizes of a page of a log or of the board, in bytes.
const (
	defaultPage = 256 << 10
	maxPage     = 1 << 20
)

// Log returns part of a task's readable log, which covers all of its attempts, or of the
// master's.
func (o *Orchestrator) Log(ctx context.Context, caller api.Caller, id int64, q api.LogQuery) (page api.LogPage, err error) {
	if err := o.authorize(caller, policy.Monitor, "read logs"); err != nil {
		return page, err
	}
	if q.Tail < 0 || q.Size < 0 || q.Tail > 0 && q.Cursor != "" {
		return page, api.Errorf(api.Invalid, "give either a positive tail or a cursor")
	}
	if err := o.checkReadable(caller, id, "log"); err != nil {
		return page, err
	}
	q.Size = cmp.Or(min(q.Size, maxPage), defaultPage)
	_, err = o.waitFor(ctx, min(q.Follow, maxWait), eventsOf([]int64{id}), func() (bool, error) {
		log, state, err := o.logOf(id, logStyle{q.Raw, q.Zone, caller.Language})
		if err != nil {
			return false, err
		}
		page, err = log.Page(q)
		page.State = state
		return page.Log != "" || state.Ended(), err
	})
	// Again, since a task can become withheld while its log is being followed.
	if refusal := o.checkReadable(caller, id, "log"); refusal != nil {
		return api.LogPage{}, refusal
	}
	if q.Raw {
		page.Raw, page.Log = []byte(page.Log), ""
	}
	return page, err
}

// SearchLog finds the lines of a task's log, or of the master's, that have some words.
func (o *Orchestrator) SearchLog(ctx context.Context, caller api.Caller, id int64, words string, zone *time.Location) (found api.LogMatches, err error) {
	if err := o.authorize(caller, policy.Monitor, "read logs"); err != nil {
		return found, err
	}
	if words == "" || len(words) > api.MaxTitle {
		return found, api.Errorf(api.Invalid, "give between 1 and %d bytes to search for", api.MaxTitle)
	}
	log, _, err := o.logOf(id, logStyle{zone: zone, language: caller.Language})
	if err == nil {
		found, err = log.Search(ctx, words)
	}
	// The check comes last, since a task can become withheld while its log is being searched.
	if err := cmp.Or(o.checkReadable(caller, id, "log"), err); err != nil {
		return api.LogMatches{}, err
	}
	return found, nil
}

// logStyle is how a log is shown.
type logStyle struct {
	raw      bool
	zone     *time.Location
	language string
}

// heading returns the line that begins a part of a log. A raw log has none.
func (s logStyle) heading(english string, args ...any) string {
	if s.raw {
		return ""
	}
	return phrase.Sprintf(english, args...).In(s.language)
}

// logOf returns the log of a task or of the master, and the state that its owner is in.
func (o *Orchestrator) logOf(id int64, style logStyle) (tasklog.Log, api.State, error) {
	if id == api.MasterLog {
		state := api.Done
		if o.master.isRunning() {
			state = api.Running
		}
		remark := func(line string) string { return showMasterLine(line, style.language) }
		return tasklog.Log{{Log: workers.Log{Dir: o.opts.State.MasterLog(), Raw: style.raw, Zone: style.zone, Remark: remark}}}, state, nil
	}
	t, err := o.board.Task(id)
	if err != nil {
		return nil, "", err
	}
	attempts, err := o.board.Attempts(id)
	var log tasklog.Log
	for _, a := range attempts {
		log = append(log, o.logOfAttempt(t, a, style)...)
	}
	return log, t.State, err
}

// logOfAttempt returns a part for each of a's runs: its setup, its work and its checks.
func (o *Orchestrator) logOfAttempt(t *bulletin.Task, a bulletin.Attempt, style logStyle) (log tasklog.Log) {
	state := o.opts.State
	work := tasklog.Part{Log: workers.Log{Dir: state.Attempt(t.ID, a.N), Kind: a.Kind, Raw: style.raw, Zone: style.zone}, Attempt: a.N}
	work.Over = a.N < t.Attempts || a.N == t.Attempts && t.State != api.Running && t.State != api.Waiting
	if a.N > 1 {
		work.Heading = style.heading("\n── attempt %d, on %s ──\n", a.N, a.Worker)
	}
	if a.Attached {
		work.Heading += style.heading("(the operator took it over in a terminal, of which nothing is logged)\n")
	}
	if style.raw {
		return tasklog.Log{work}
	}
	addScript := func(dir string, over bool, heading string) {
		if len(log) > 0 {
			log[len(log)-1].Over = true
		}
		log = append(log, tasklog.Part{Log: workers.Log{Dir: dir, Kind: workers.Shell, Over: over}, Attempt: a.N, Heading: heading})
	}
	if dir := state.Setup(t.ID, a.N); a.Setup != "" && workers.HasOutput(dir) {
		over := work.Over || workers.Used(work.Dir)
		addScript(dir, over, work.Heading+style.heading("── setup ──\n"))
		work.Heading = "\n── " + a.Worker + " ──\n"
		if !over {
			return log
		}
	}
	log = append(log, work)
	if dir := state.Check(t.ID, a.N); a.Check != "" && workers.HasOutput(dir) {
		addScript(dir, work.Over, style.heading("\n── check %s ──\n", t.Check))
	}
	for _, dir := range state.Rechecks(t.ID, a.N) {
		if workers.HasOutput(dir) {
			addScript(dir, !workers.Live(dir), style.heading("\n── again, on the merged files ──\n"))
		}
	}
	return log
}
