package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
)

const (
	// previewSize is how much of a result a listing carries.
	previewSize  = 10000
	latestListed = 200
	// wholeResultSize is enough for any result.
	wholeResultSize = 4 * api.MaxResult
)

// Tasks lists tasks, each with the beginning of its result. Naming an unknown id is an error.
func (o *Orchestrator) Tasks(caller api.Caller, q api.TaskQuery) (api.TaskList, error) {
	var list api.TaskList
	if err := o.allow(caller, policy.ListTasks, "list tasks"); err != nil {
		return list, err
	}
	if err := checkQuery(&q); err != nil {
		return list, err
	}
	if q.Search != "" && !readerOf(o.board.View, caller).Sees("any") { // the answers would spell out a withheld prompt
		return list, o.noteRefusal(caller, 0, "", api.Errorf(api.Refused, "only the operator, or a local master or observer, may search tasks"))
	}
	if _, err := o.named(q.IDs); err != nil {
		return list, err
	}
	limit := cmp.Or(min(q.Limit, api.MaxList), api.MaxList)
	q.Limit, q.Latest = limit+1, cmp.Or(q.Latest, latestListed)
	q.Unread = o.master.is(caller)
	tasks, err := o.board.Tasks(q)
	if err != nil {
		return list, err
	}
	if len(tasks) > limit {
		tasks, list.Before = tasks[:limit], tasks[limit-1].ID
	}
	if q.Group != "" {
		if list.Total, err = o.board.CountTasks(q); err != nil {
			return list, err
		}
	}
	size := previewSize
	if q.Brief {
		size = 0
	}
	list.Tasks, err = o.present(caller, tasks, size)
	return list, err
}

func checkQuery(q *api.TaskQuery) error {
	q.State = api.State(strings.ToLower(string(q.State)))
	if err := checkState(q.State); err != nil {
		return err
	}
	switch {
	case q.Group != "" && !slices.Contains(api.Groups, q.Group):
		return api.Errorf(api.Invalid, "unknown group %s", text.Choose(q.Group, api.Groups))
	case len(q.Search) > api.MaxTitle:
		return api.Errorf(api.Invalid, "a search has at most %d bytes", api.MaxTitle)
	case len(q.IDs) > api.MaxList:
		return api.Errorf(api.Invalid, "there are %d ids; the limit is %d", len(q.IDs), api.MaxList)
	case q.Limit < 0 || q.Latest < 0:
		return api.Errorf(api.Invalid, "the limit must be positive")
	}
	return nil
}

// checkState refuses a state that is given and unknown.
func checkState(state api.State) error {
	if state == "" || slices.Contains(api.States, state) {
		return nil
	}
	var names []string
	for _, s := range api.States {
		names = append(names, string(s))
	}
	return api.Errorf(api.Invalid, "unknown state %s", text.Choose(string(state), names))
}

// Task returns one task, with its prompt and its whole result.
func (o *Orchestrator) Task(caller api.Caller, id int64) (api.Task, error) {
	if err := o.allow(caller, policy.ListTasks, "read tasks"); err != nil {
		return api.Task{}, err
	}
	tasks, err := o.named([]int64{id})
	if err != nil {
		return api.Task{}, err
	}
	request, err := o.board.Request(id)
	if err != nil {
		return api.Task{}, err
	}
	if tasks[0].Prompt = request.Prompt; tasks[0].Sealed != "" {
		tasks[0].Outputs = o.outputs(id)
	}
	shown, err := o.present(caller, tasks, wholeResultSize)
	if err != nil {
		return api.Task{}, err
	}
	return shown[0], nil
}

// named returns the tasks with these ids, newest first, or an error for the first that is unknown.
func (o *Orchestrator) named(ids []int64) ([]bulletin.Task, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	tasks, err := o.board.Tasks(api.TaskQuery{IDs: ids, Limit: len(ids)})
	if err != nil || len(tasks) == len(ids) {
		return tasks, err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(tasks, func(t bulletin.Task) bool { return t.ID == id }) {
			_, err := o.board.Task(id)
			return nil, err
		}
	}
	return tasks, nil // an id was repeated
}

func (o *Orchestrator) show(caller api.Caller, id int64) (api.Task, error) {
	tasks, err := o.named([]int64{id})
	if err != nil {
		return api.Task{}, err
	}
	shown, err := o.present(caller, tasks, previewSize)
	if err != nil {
		return api.Task{}, err
	}
	return shown[0], nil
}

// present is the one way in which tasks leave this package.
func (o *Orchestrator) present(caller api.Caller, tasks []bulletin.Task, resultSize int) ([]api.Task, error) {
	reader := readerOf(o.board.View, caller)
	var reads []read
	defer func() { o.noteReads(caller, reads...) }()
	room, err := o.settings.Load().slots(o.board.View, time.Now())
	if err != nil {
		return nil, err
	}
	results, err := o.results(tasks, resultSize)
	if err != nil {
		return nil, err
	}
	shown := make([]api.Task, len(tasks))
	for i := range tasks {
		t := tasks[i].Task
		t.Held, _ = room.hold(&tasks[i])
		t.Escalated = t.Escalated && t.State != api.Cancelled || tasks[i].Overdue
		if t.State == api.Waiting {
			question, err := o.board.Message(bulletin.MessageFilter{ID: tasks[i].QuestionID})
			if err != nil {
				return nil, err
			}
			t.Question = cmp.Or(question, &api.Message{}).Text
			t.QuestionID = tasks[i].QuestionID
		}
		if strings.HasPrefix(t.Key, api.AutoKey) {
			t.Key = ""
		}
		t.Result, t.ResultCut = results[t.ID].Text, results[t.ID].Cut
		sealed := room.sealed(&tasks[i])
		if t.Released && !reader.Sees(sealed) { // the result was read after the task, and may be a later run's
			now, err := o.board.Task(t.ID)
			t.Released = err == nil && now.Released && now.Attempts == t.Attempts
		}
		if t = reader.Screen(t, sealed, tasks[i].Writer); t.Withheld && t.State != api.Queued && t.Attempts > 0 && (t.State != api.Running || t.Step != "") {
			reads = append(reads, read{t.ID, fmt.Sprintf("the task, %s, at attempt %d", t.State, t.Attempts), sealed, !t.Screened})
		}
		if t.Screened && t.Withheld && t.State.Ended() {
			t.Held = fmt.Sprintf("its result is withheld, as %s data: the operator can read it, and let it out with `oyakata release %d`", sealed, t.ID)
		} else if t.Screened && t.State == api.Waiting {
			t.Held = "its question is withheld, and has gone to the operator"
		}
		shown[i] = t
	}
	return shown, nil
}

// results reads the beginning of those of the tasks that have ended.
func (o *Orchestrator) results(tasks []bulletin.Task, size int) (map[int64]bulletin.Excerpt, error) {
	var ended []int64
	for i := range tasks {
		if tasks[i].State.Ended() && size > 0 {
			ended = append(ended, tasks[i].ID)
		}
	}
	if ended == nil {
		return nil, nil
	}
	return o.board.Results(size, ended...)
}

// Acknowledge records that tasks, as given, have reached the caller. If that is the master, their
// notices are read. A face calls it for what it has actually sent.
func (o *Orchestrator) Acknowledge(caller api.Caller, tasks []api.Task) {
	if !o.master.is(caller) {
		return
	}
	if !slices.ContainsFunc(tasks, o.board.IsUnread) {
		return
	}
	// If this is not written, the master is only told twice.
	_ = o.board.Jot(func(tx *bulletin.Tx) (err error) {
		for _, t := range tasks {
			err = errors.Join(err, tx.MarkRead(t))
		}
		return err
	})
	o.master.changed()
}

// Status returns the project's counts and spend.
func (o *Orchestrator) Status(caller api.Caller) (status api.Status, err error) {
	if err := o.allow(caller, policy.ListTasks, "read the status"); err != nil {
		return status, err
	}
	if status.Seq, err = o.board.LastSeq(); err != nil {
		return status, err
	}
	if status.Counts, err = o.board.Counts(api.States...); err != nil {
		return status, err
	}
	if status.Unread, err = o.board.UnreadCount(); err != nil {
		return status, err
	}
	s := o.settings.Load()
	status.Master = o.master.describe()
	if status.Nodes, err = o.describeNodes(s); err != nil {
		return status, err
	}
	status.Spend, err = o.board.Spend(time.Now())
	status.Spend.BudgetTokens, status.Spend.BudgetUSD = s.BudgetTokens, s.BudgetUSD
	return status, err
}

// Workers describes every worker, by name.
func (o *Orchestrator) Workers(caller api.Caller) ([]api.WorkerInfo, error) {
	if err := o.allow(caller, policy.Monitor, "list workers"); err != nil {
		return nil, err
	}
	return o.settings.Load().Describe(o.opts.Root), nil
}

// Choices returns what a delegation may name.
func (o *Orchestrator) Choices(caller api.Caller) (api.Choices, error) {
	s := o.settings.Load()
	c := api.Choices{Classes: []string{}, Checks: append([]string{}, slices.Sorted(maps.Keys(s.Checks))...), Workspace: s.Workspace}
	for _, class := range s.Policy.Classes {
		c.Classes = append(c.Classes, class.Name)
	}
	var err error
	c.Workers, err = o.Workers(caller)
	return c, err
}

// Describe says what each worker can do in the project at root, and why not if it cannot run.
func (s *Settings) Describe(root string) []api.WorkerInfo {
	var all []api.WorkerInfo
	for _, name := range s.workerNames() {
		places := s.places(name)
		w := places[0]
		info := api.WorkerInfo{Name: name, Kind: w.Kind, Locality: w.Locality, Access: w.Access, Model: w.Model, Abilities: w.Abilities(), ForMaster: w.ForMaster}
		for _, at := range places {
			if info.ForMaster = info.ForMaster || at.ForMaster; at.Node != "" {
				info.Nodes = append(info.Nodes, at.Node)
			}
		}
		if _, err := w.Program(s.Env, root); err != nil {
			info.Problem = err.Error()
		}
		all = append(all, info)
	}
	return all
}
