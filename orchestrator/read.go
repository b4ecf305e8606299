package orchestrator

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

// latestListed is how many finished tasks a listing has by default.
const latestListed = 200

// Tasks lists tasks, each with the beginning of its result. Naming an unknown id is an error.
func (o *Orchestrator) Tasks(caller api.Caller, q api.TaskQuery) (api.TaskList, error) {
	var list api.TaskList
	if err := o.authorize(caller, policy.ListTasks, "list tasks"); err != nil {
		return list, err
	}
	if err := checkQuery(&q); err != nil {
		return list, err
	}
	if q.Search != "" && !readerOf(o.board.View, caller).SeesAll() { // the answers would spell out a withheld prompt
		return list, o.auditRefusal(caller, 0, "", api.Errorf(api.Refused, "only the operator, or a local master or observer, may search tasks"))
	}
	if _, err := o.board.TasksByID(q.IDs); err != nil {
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
		tasks = tasks[:limit]
		list.Before = tasks[limit-1].ID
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
	list.Tasks, err = o.viewsOf(caller, tasks, size)
	for i, t := range list.Tasks {
		list.Tasks[i].Unread = q.Unread && o.board.IsUnread(t.ID)
	}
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
	if err := o.authorize(caller, policy.ListTasks, "read tasks"); err != nil {
		return api.Task{}, err
	}
	return only(o.viewsByID(caller, []int64{id}, wholeResultSize))
}

// Acknowledge records that tasks, as given, have reached the caller. If that is the master, their
// notices are read. A face calls it for what it has actually sent.
func (o *Orchestrator) Acknowledge(caller api.Caller, tasks []api.Task) {
	if !o.master.is(caller) {
		return
	}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t api.Task) bool { return !o.board.IsUnread(t.ID) })
	if len(tasks) == 0 {
		return
	}
	// If this is not written, the master is only told twice.
	_ = o.board.UpdateNoSync(func(tx *bulletin.Tx) (err error) {
		o.master.readings.add(tasks, nil)
		for _, t := range tasks {
			err = errors.Join(err, tx.MarkRead(t))
		}
		return err
	})
	o.master.changed()
}

// Status returns the project's counts and spend.
func (o *Orchestrator) Status(caller api.Caller) (status api.Status, err error) {
	if err := o.authorize(caller, policy.ListTasks, "read the status"); err != nil {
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
	if status.Nodes, err = s.describeNodes(o.board.View, caller.Language); err != nil {
		return status, err
	}
	holds, err := o.board.OpenHolds()
	if err != nil {
		return status, err
	}
	for _, h := range holds {
		if view := s.holdView(h, clock.Now(), caller.Language); view.Until == nil {
			status.Holds = append(status.Holds, view)
		}
	}
	if status.HookBacklog, err = o.hookBacklog(); err != nil {
		return status, err
	}
	status.Spend, err = o.board.Spend(clock.Now())
	status.Spend.BudgetTokens, status.Spend.BudgetUSD = s.BudgetTokens, s.BudgetUSD
	return status, err
}

// Workers describes every worker, by name.
func (o *Orchestrator) Workers(caller api.Caller) ([]api.WorkerInfo, error) {
	if err := o.authorize(caller, policy.Monitor, "list workers"); err != nil {
		return nil, err
	}
	return o.settings.Load().Describe(o.opts.Root, caller.Language), nil
}

// Choices returns what a delegation may name.
func (o *Orchestrator) Choices(caller api.Caller) (api.Choices, error) {
	s := o.settings.Load()
	c := api.Choices{Classes: []string{}, Checks: append([]string{}, slices.Sorted(maps.Keys(s.Checks))...), Workspace: s.agentWorkspace("")}
	for _, class := range s.Policy.Classes {
		c.Classes = append(c.Classes, class.Name)
	}
	var err error
	c.Workers, err = o.Workers(caller)
	return c, err
}

// Describe says what each worker can do in the project at root, and why not if it cannot run.
func (s *Settings) Describe(root, language string) []api.WorkerInfo {
	var all []api.WorkerInfo
	for _, name := range s.workerNames() {
		places := s.places(name)
		w := places[0]
		if w.Node == "" { // a node says it of its own workers
			w.HasSandbox = s.support().Sandbox()
		}
		info := api.WorkerInfo{Name: name, Kind: w.Kind, Traits: workers.TraitsOf(w.Kind).ForClients(), Locality: w.Locality, Access: w.Access, Model: w.Model, Models: w.Models, Abilities: w.Abilities().In(language), ForMaster: w.ForMaster}
		for _, at := range places {
			info.ForMaster = info.ForMaster || at.ForMaster
			if at.Node != "" {
				info.Nodes = append(info.Nodes, at.Node)
			}
		}
		if _, err := w.Program(s.Env, root); err != nil {
			info.Problem = phrase.Of(err).In(language)
		}
		all = append(all, info)
	}
	return all
}
