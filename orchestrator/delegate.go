package orchestrator

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

const titleFromPrompt = 80

// Delegate creates a task, or the tasks of a race, and returns the first. With a key that has been used, it
// returns that task and creates nothing.
func (o *Orchestrator) Delegate(caller api.Caller, d api.Delegation) (api.Task, error) {
	list, err := o.Submit(caller, api.Plan{Steps: []api.Step{{Delegation: d}}})
	return only(list.Tasks, err)
}

// Submit creates all of a plan's tasks or none, and returns them in its order: one for each step, or
// for each worker of a race. An error names the step that it is about.
func (o *Orchestrator) Submit(caller api.Caller, plan api.Plan) (list api.TaskList, err error) {
	if err := o.authorize(caller, policy.Direct, "delegate"); err != nil {
		return list, err
	}
	if len(plan.Steps) == 0 || len(plan.Steps) > api.MaxList {
		return list, api.Errorf(api.Invalid, "a plan has between 1 and %d steps", api.MaxList)
	}
	if err := o.checkGit(plan); err != nil {
		return list, err
	}
	var ids []int64
	repeated, prompt := map[int64]bool{}, ""
	err = o.commit(func(tx *transaction) error {
		named := map[string][]int64{}
		for _, step := range plan.Steps {
			prompt = step.Prompt
			added, err := tx.tasksWithKey(step.Key)
			for _, id := range added {
				repeated[id] = !strings.HasPrefix(step.Key, api.AutoKey)
			}
			if added == nil && err == nil {
				added, err = tx.addStep(caller, step, named)
			}
			if err != nil {
				return inStep(step, err)
			}
			ids, named[step.Name] = append(ids, added...), added
		}
		return nil
	})
	if err != nil {
		return list, o.auditRefusal(caller, 0, prompt, err)
	}
	views, err := o.viewsByID(caller, ids, previewSize)
	if err != nil {
		return list, err
	}
	byID := map[int64]api.Task{}
	for _, t := range views {
		t.Repeated = repeated[t.ID]
		byID[t.ID] = t
	}
	for _, id := range ids {
		list.Tasks = append(list.Tasks, byID[id])
	}
	return list, nil
}

// inStep marks err as being about a step.
func inStep(step api.Step, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		refusal.Step = step.Name
	}
	return err
}

// tasksWithKey returns the ids of the tasks that a delegation with this key has made, if there was one.
func (tx *transaction) tasksWithKey(key string) ([]int64, error) {
	t, err := tx.TaskByKey(key)
	if t == nil {
		return nil, err
	}
	ids := []int64{t.ID}
	rivals, err := rivalsOf(tx.View, t)
	for _, rival := range rivals {
		ids = append(ids, rival.ID)
	}
	return ids, err
}

// addStep queues the tasks of one step of a plan, and returns their ids. named gives those of the steps before it.
func (tx *transaction) addStep(caller api.Caller, step api.Step, named map[string][]int64) ([]int64, error) {
	d := step.Delegation
	for _, name := range step.After {
		ids, known := named[name]
		if !known {
			return nil, api.Errorf(api.Invalid, "it comes after %.60q, which is not the name of an earlier step", name)
		}
		for _, id := range ids {
			d.DependsOn = append(d.DependsOn, api.ID(id))
		}
	}
	workerNames := api.SplitWorkers(d.Worker)
	if len(workerNames) > 1 {
		return tx.addRace(caller, d, workerNames)
	}
	if d.First {
		return nil, api.Errorf(api.Invalid, "first is for a race: name several workers, with commas between them")
	}
	d.Worker = workerNames[0]
	t, err := tx.addTask(caller, d)
	if err != nil {
		return nil, err
	}
	return []int64{t.ID}, nil
}

// addTask queues one task. If it returns an api.Error, it has written nothing.
func (tx *transaction) addTask(caller api.Caller, d api.Delegation) (*bulletin.Task, error) {
	if err := checkDelegation(d); err != nil {
		return nil, err
	}
	t := newTask(caller, d, tx.Env)
	if _, isName := tx.Checks[t.Check]; t.Check == api.NoCheck && !isName {
		t.Check = ""
	}
	if err := tx.classify(t, d); err != nil {
		return nil, err
	}
	w, err := tx.assign(caller, t, d.Worker, d.Access, d.Files...)
	if err != nil {
		return nil, err
	}
	if err := tx.checkRunnable(w, d.Options); err != nil {
		return nil, err
	}
	if err := tx.chooseWorkspace(t, strings.ToLower(d.Workspace), d.Review != ""); err != nil {
		return nil, err
	}
	tx.chooseCheck(t, d.Check)
	if err := tx.chooseReviewer(caller, t, d.Review); err != nil {
		return nil, err
	}
	if err := checkFix(t, d.Fix); err != nil {
		return nil, err
	}
	full, err := tx.QueueIsFull()
	if err != nil {
		return nil, err
	}
	if full {
		return nil, api.Errorf(api.Conflict, "the queue is full (%d tasks): wait for some to finish, or cancel some", api.MaxQueued)
	}
	if t.BoardSeen, err = tx.beforeRecentMessages(); err != nil {
		return nil, err
	}
	if err := tx.Add(t, d); err != nil {
		return nil, err
	}
	return t, tx.audit(caller, t, api.AuditRow{Action: api.AuditDelegate, PromptHash: hash(d.Prompt)})
}

// newTask returns the task that d asks for, with no worker yet. A title made from the prompt leaves out
// the secrets in env.
func newTask(caller api.Caller, d api.Delegation, env []string) *bulletin.Task {
	trace := make([]byte, 16)
	_, _ = rand.Read(trace) // never fails
	firstLine, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(d.Prompt, "\uFEFF")), "\n")
	label := policy.Label{}.With(d.DataClass, "data_class")
	return &bulletin.Task{
		Key: d.Key, TraceID: hex.EncodeToString(trace), Check: strings.ToLower(d.Check), Writer: policy.Writer(caller),
		Title:  cmp.Or(text.Line(d.Title, api.MaxTitle), text.Line(workers.Redact(firstLine, env), titleFromPrompt)),
		Worker: workerName(d.Worker), Model: strings.TrimSpace(d.Model), DataClass: label.Classes, ClassRule: label.Rule, DependsOn: api.Integers(d.DependsOn),
	}
}

func workerName(written string) string {
	name, _ := splitWorker(written)
	return name
}

func checkDelegation(d api.Delegation) error {
	if err := api.CheckText("prompt", d.Prompt, api.MaxPrompt); err != nil {
		return err
	}
	switch {
	case utf8.RuneCountInString(d.Title) > api.MaxTitle || utf8.RuneCountInString(d.Key) > api.MaxTitle:
		return api.Errorf(api.Invalid, "a title or a key has at most %d characters", api.MaxTitle)
	case d.TimeoutSec != 0 && !(d.TimeoutSec >= 0.001 && d.TimeoutSec <= api.MaxTimeout.Seconds()):
		return api.Errorf(api.Invalid, "the timeout must be positive and at most %.0f seconds (7 days); leave it out for the default", api.MaxTimeout.Seconds())
	case len(d.DataClass) > api.MaxTitle:
		return api.Errorf(api.Invalid, "data_class is the name of a class, or of several with commas")
	case len(d.DependsOn) > api.MaxList:
		return api.Errorf(api.Invalid, "a task depends on at most %d others", api.MaxList)
	case len(d.Files) > api.MaxList:
		return api.Errorf(api.Invalid, "there are %d files; the limit is %d: name their folder instead", len(d.Files), api.MaxList)
	}
	for _, file := range d.Files {
		if file == "" || len(file) > 4096 || strings.ContainsAny(file, "\x00\n") {
			return api.Errorf(api.Invalid, "%.60q in files is not a path", file)
		}
	}
	return nil
}

// checkRunnable refuses at once what could only fail later.
func (tx *transaction) checkRunnable(w workers.Worker, options map[string]string) error {
	if _, err := w.Program(tx.Env, tx.o.opts.Root); err != nil && !workers.TraitsOf(w.Kind).MayBeBuiltLater {
		return err
	}
	return w.CheckOptions(options)
}
