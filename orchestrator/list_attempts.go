package orchestrator

import (
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/orchestrator/internal/tasklog"
	"oyakata/policy"
	"oyakata/workers"
)

// The most of a check's output that an attempt carries; the log has the rest.
const (
	checkLines = 200
	checkSize  = 32 << 10
)

// Attempts lists a task's attempts or, with id 0, all tasks' since a time.
func (o *Orchestrator) Attempts(caller api.Caller, id int64, since time.Time) (list api.AttemptList, err error) {
	if err := o.authorize(caller, policy.Monitor, "list attempts"); err != nil {
		return list, err
	}
	var found []bulletin.Attempt
	var log tasklog.Log
	if id == 0 {
		found, err = o.board.AttemptsSince(since, api.MaxList+1)
		list.More = len(found) > api.MaxList
		found = found[:min(len(found), api.MaxList)]
		slices.Reverse(found)
	} else if log, _, err = o.logOf(id, logStyle{}); err == nil {
		found, err = o.board.Attempts(id)
	}
	list.Attempts = make([]api.Attempt, len(found))
	for i, a := range found {
		shown := api.Attempt{TaskID: a.TaskID, N: a.N, Worker: a.Worker, Node: a.Node, StartedAt: a.Started, FinishedAt: a.Finished, Ending: a.Ending, Usage: a.Usage}
		if a.Stop != "" && a.Ending == string(api.ReasonError) {
			shown.Ending = string(api.Cancelled)
			if a.Stop == stopInterrupt {
				shown.Ending = "interrupted"
			}
		}
		if id != 0 {
			runs := append([]string{o.opts.State.Check(id, a.N)}, o.opts.State.Rechecks(id, a.N)...)
			output, _ := workers.Log{Dir: runs[len(runs)-1], Kind: workers.Shell, Over: true}.Tail(checkLines, checkSize)
			shown.FollowUp, shown.Check, shown.CheckOutput, shown.Late = a.FollowUp, a.Check, output.Text, a.Late.In(caller.Language)
			shown.Attached, shown.LogCursor = a.Attached, log.StartOf(a.N)
			if shown.Ending == a.Ending { // to be stopped on purpose is no failure
				shown.Error = a.Failure.In(caller.Language)
			}
		}
		list.Attempts[i] = shown
	}
	if id != 0 && err == nil {
		err = o.checkReadable(caller, id, "log")
	}
	if err != nil {
		return api.AttemptList{}, err
	}
	return list, nil
}
