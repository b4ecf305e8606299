package orchestrator

import (
	"cmp"
	"context"
	"fmt"

	"oyakata/internal/api"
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
		log, state, err := o.logOf(id, q.Raw)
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
func (o *Orchestrator) SearchLog(ctx context.Context, caller api.Caller, id int64, words string) (found api.LogMatches, err error) {
	if err := o.authorize(caller, policy.Monitor, "read logs"); err != nil {
		return found, err
	}
	if words == "" || len(words) > api.MaxTitle {
		return found, api.Errorf(api.Invalid, "give between 1 and %d bytes to search for", api.MaxTitle)
	}
	log, _, err := o.logOf(id, false)
	if err == nil {
		found, err = log.Search(ctx, words)
	}
	// The check comes last, since a task can become withheld while its log is being searched.
	if err := cmp.Or(o.checkReadable(caller, id, "log"), err); err != nil {
		return api.LogMatches{}, err
	}
	return found, nil
}

// logOf returns the log of a task or of the master, and the state that its owner is in.
func (o *Orchestrator) logOf(id int64, raw bool) (tasklog.Log, api.State, error) {
	if id == api.MasterLog {
		state := api.Done
		if o.master.isRunning() {
			state = api.Running
		}
		return tasklog.Log{{Log: workers.Log{Dir: o.opts.State.MasterLog(), Raw: raw}}}, state, nil
	}
	t, err := o.board.Task(id)
	if err != nil {
		return nil, "", err
	}
	attempts, err := o.board.Attempts(id)
	var log tasklog.Log
	for _, a := range attempts {
		part := tasklog.Part{Log: workers.Log{Dir: o.opts.State.Attempt(id, a.N), Kind: a.Kind, Raw: raw}}
		part.Over = a.N < t.Attempts || a.N == t.Attempts && t.State != api.Running && t.State != api.Waiting
		if a.N > 1 && !raw {
			part.Heading = fmt.Sprintf("\n── attempt %d, on %s ──\n", a.N, a.Worker)
		}
		if a.Attached && !raw {
			part.Heading += "(the operator took it over in a terminal, of which nothing is logged)\n"
		}
		if dir := o.opts.State.Setup(id, a.N); a.Setup != "" && !raw && workers.HasOutput(dir) {
			over := part.Over || workers.Used(part.Dir)
			log = append(log, tasklog.Part{Log: workers.Log{Dir: dir, Kind: workers.Shell, Over: over}, Heading: part.Heading + "── setup ──\n"})
			part.Heading = "\n── " + a.Worker + " ──\n"
			if !over {
				continue
			}
		}
		log = append(log, part)
		if dir := o.opts.State.Check(id, a.N); a.Check != "" && !raw && workers.HasOutput(dir) {
			log[len(log)-1].Over = true
			log = append(log, tasklog.Part{Log: workers.Log{Dir: dir, Kind: workers.Shell, Over: part.Over}, Heading: "\n── check " + t.Check + " ──\n"})
		}
		for _, dir := range o.opts.State.Rechecks(id, a.N) {
			if !raw && workers.HasOutput(dir) {
				log[len(log)-1].Over = true
				log = append(log, tasklog.Part{Log: workers.Log{Dir: dir, Kind: workers.Shell, Over: !workers.Live(dir)}, Heading: "\n── again, on the merged files ──\n"})
			}
		}
	}
	return log, t.State, err
}
