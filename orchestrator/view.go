package orchestrator

import (
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

// How many bytes of a task's result a view carries.
const (
	previewSize = 10000
	// wholeResultSize is enough for any result. Such a view also has the prompt and the output files.
	wholeResultSize = 4 * api.MaxResult
)

// summaryOf returns the part of a task's view that needs nothing but the task. Nothing is withheld yet.
func summaryOf(t *bulletin.Task, language string) api.Task {
	view := api.Task{
		ID: t.ID, Title: titleIn(language, t), TraceID: t.TraceID, Check: t.Check, DependsOn: t.DependsOn, DataClass: t.DataClass,
		Worker: t.Worker, Kind: t.Kind, Traits: workers.TraitsOf(t.Kind).ForClients(), Node: t.Node, Locality: t.Locality, Access: t.Access,
		State: t.State, Reason: t.Reason, Error: t.Failure.In(language), ExitCode: t.ExitCode, Step: t.Step.In(language), Attempts: t.Attempts, Usage: t.Usage,
		Escalated: t.Escalated && t.State != api.Cancelled || t.Overdue || t.PermissionID != 0, AcceptedBy: t.AcceptedBy,
		Workspace: t.Workspace, Ref: t.Ref, Unmerged: t.Unmerged(), Merged: t.Merged(), ToRelease: t.ToRelease(), Released: t.Released,
		Model: t.Model, CheckResult: t.CheckResult, Fixes: t.Fixes, Review: reviewView(t), ReviewOf: t.ReviewOf, Attached: t.Attachment != nil,
		CreatedAt: t.CreatedAt, StartedAt: t.StartedAt, FinishedAt: t.FinishedAt,
	}
	if s := t.Summary; t.Changes != workspace.None || len(s.LeftOut) > 0 || t.HasCopy() {
		view.Changes = &api.TaskChanges{
			State: changesState(t), Files: append([]string{}, s.Files...), MoreFiles: s.MoreFiles, LeftOut: append([]string{}, s.LeftOut...), Reverts: s.Reverts,
			Commit: t.Commit, Branch: t.Branch, OnlyOnBranch: t.Changes == workspace.OnBranch,
		}
	}
	if !strings.HasPrefix(t.Key, api.AutoKey) {
		view.Key = t.Key
	}
	return view
}

// changesState is the state of t's changes, as callers are told it.
func changesState(t *bulletin.Task) string {
	if t.Changes == workspace.OnBranch {
		return string(workspace.Landed)
	}
	return string(t.Changes)
}

// viewOf returns one task as the caller may see it, with the beginning of its result.
func (o *Orchestrator) viewOf(caller api.Caller, id int64) (api.Task, error) {
	return only(o.viewsByID(caller, []int64{id}, previewSize))
}

// only returns the one task of a list.
func only(tasks []api.Task, err error) (api.Task, error) {
	if err != nil {
		return api.Task{}, err
	}
	return tasks[0], nil
}

// viewsByID is viewsOf for the tasks with these ids, newest first.
func (o *Orchestrator) viewsByID(caller api.Caller, ids []int64, resultSize int) ([]api.Task, error) {
	tasks, err := o.board.TasksByID(ids)
	if err != nil {
		return nil, err
	}
	return o.viewsOf(caller, tasks, resultSize)
}

// viewsOf returns tasks as the caller may see them, with up to resultSize bytes of each result. It is
// the only way in which tasks leave this package, and so the one place that withholds them.
func (o *Orchestrator) viewsOf(caller api.Caller, tasks []bulletin.Task, resultSize int) ([]api.Task, error) {
	capacity, err := o.settings.Load().capacityAt(o.board.View, clock.Now())
	if err != nil {
		return nil, err
	}
	results, err := resultsOfEnded(o.board.View, tasks, resultSize)
	if err != nil {
		return nil, err
	}
	reader := readerOf(o.board.View, caller)
	views := make([]api.Task, len(tasks))
	races := map[int64]*api.Race{}
	var reads []read
	for i := range tasks {
		t := &tasks[i]
		view := summaryOf(t, caller.Language)
		view.Result, view.ResultCut = results[t.ID].Text, results[t.ID].Cut
		if err := o.addDetails(&view, t, caller.Language, resultSize == wholeResultSize); err != nil {
			return nil, err
		}
		if t.Race != 0 && races[t.Race] == nil {
			if races[t.Race], err = capacity.raceView(o.board.View, t.Race); err != nil {
				return nil, err
			}
		}
		view.Race, view.ResumeAt, view.LastActivityAt = races[t.Race], capacity.resumeAt(t), o.lastActivity(t)
		view.Escalated = view.Escalated || capacity.needsOperatorToStart(t)
		for _, used := range t.BuiltOn {
			if t.KeptOut() && capacity.dependency(used.Task).Task != nil && capacity.dependency(used.Task).KeptOut() {
				view.Changes.Includes = append(view.Changes.Includes, used.Task)
			}
		}
		withheldFor := capacity.withheldFor(t)
		if t.Released && !reader.Sees(withheldFor) {
			// The result was read after the task, so it may be that of a later attempt, which is not released.
			now, err := o.board.Task(t.ID)
			view.Released = err == nil && now.Released && now.Attempts == t.Attempts
		}
		view = reader.Withhold(view, withheldFor, t.Writer)

		held := capacity.whyHeld(t)
		if view.Screened && view.Withheld && t.State.Ended() {
			held = phrase.ResultWithheld.With(withheldFor, t.ID)
		} else if view.Screened && t.State == api.Waiting {
			held = phrase.QuestionWithheld.With()
		} else if view.Screened && t.State.Ended() { // the reason would name its files
			held = phrase.Phrase{}
		}
		view.Held = held.In(caller.Language)
		views[i] = view

		hasOutput := t.Attempts > 0 && t.State != api.Queued && (t.State != api.Running || view.Step != "")
		if view.Withheld && hasOutput {
			reads = append(reads, read{t.ID, phrase.Sprintf("the task, %s, at attempt %d", t.State, t.Attempts), withheldFor, !view.Screened})
		}
	}
	o.auditReads(caller, reads...)
	return views, nil
}

// addDetails gives a view what its accept is doing, its open question and, if whole, its prompt and its output files.
func (o *Orchestrator) addDetails(view *api.Task, t *bulletin.Task, language string, whole bool) error {
	if step, isLanding := o.landingSteps.Load(t.ID); isLanding {
		view.Step = step.(phrase.Phrase).In(language)
	}
	if p := shownRequest(o.board.View, t); p != nil {
		view.Permission = new(o.settings.Load().permissionView(t, *p))
	}
	if t.AsksQuestion() {
		question, err := o.board.Message(bulletin.MessageFilter{ID: t.QuestionID})
		if err != nil {
			return err
		}
		view.QuestionID = t.QuestionID
		if question != nil {
			view.Question = question.Text
		}
	}
	if !whole {
		return nil
	}
	if t.WithheldFor != "" {
		files, err := o.outputOf(t).Files()
		view.Outputs = files
		if err != nil {
			view.Outputs = []string{"(" + phrase.Of(err).In(language) + ")"}
		}
	}
	delegation, err := o.board.Delegation(t.ID)
	view.Prompt = delegation.Prompt
	return err
}

// resultsOfEnded reads up to size bytes of the result of each task that has ended.
func resultsOfEnded(board bulletin.View, tasks []bulletin.Task, size int) (map[int64]bulletin.Excerpt, error) {
	var ended []int64
	for i := range tasks {
		if tasks[i].State.Ended() {
			ended = append(ended, tasks[i].ID)
		}
	}
	if ended == nil || size == 0 {
		return nil, nil
	}
	return board.Results(size, ended...)
}
