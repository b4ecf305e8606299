package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/copies"
)

// bodySize bounds the part of a task's result that becomes a commit's message.
const bodySize = 2000

func checkCommitting(c api.Committing) error {
	switch {
	case len(c.Branch) > api.MaxTitle:
		return api.Errorf(api.Invalid, "the name of a branch has at most %d bytes", api.MaxTitle)
	case c.Message == "":
		return nil
	case !c.Commits():
		return api.Errorf(api.Invalid, "a message is for a commit: also ask for a commit or a branch")
	}
	return api.CheckText("message", c.Message, api.MaxReply)
}

// commit makes commits of the task's changes, and of those that they bring. All that can fail is tried
// before the operator's files or refs change.
func (a *acceptance) commit() error {
	o, t := a.o, a.t
	if t.Changes == workspace.None || !o.filesOf(t).IsRecorded() {
		return api.Errorf(api.Conflict, "there is no record of any change that task %d made, so there is nothing to commit", t.ID)
	}
	saved, err := a.examine()
	if err != nil {
		return err
	}
	tasks := slices.Concat(a.brought, []bulletin.Task{*t})
	plan, err := a.planCommits(tasks)
	if err != nil {
		return a.notCommitted(err)
	}
	defer plan.Close()
	switch {
	case a.Branch == "":
		err = a.landFiles(true)
	case !plan.IsEmpty() && t.HasCopy() && len(a.checks) > 0:
		a.rerunsFailures = true
		err = a.untilChecked(func() error { return plan.RequireChecked(o.ctx, a.checked) })
	}
	if err != nil {
		return err
	}
	a.report(phrase.Sprintf("committing"))
	s := o.settings.Load()
	if err := plan.Make(a.ctx, s.sanitize, s.support().Overlay()); err != nil {
		if a.ctx.Err() != nil {
			return cmp.Or(o.checkOpen(), errInterrupted)
		}
		return a.notCommitted(err)
	}
	if a.Branch == "" {
		if err := a.landFiles(false); err != nil {
			return err
		}
	}
	if err := plan.Publish(o.ctx); err != nil {
		return a.notCommitted(err)
	}
	return a.findCommits(tasks, saved)
}

// examine saves and approves the task's changes. From then on, the approval holds for those alone.
func (a *acceptance) examine() (workspace.Saved, error) {
	if !a.t.KeptOut() {
		_, err := a.approval.Verify(a.o.ctx, a.o.workspaceOf(a.t), false)
		return workspace.Saved{}, err
	}
	asked, first := a.approval, ""
	a.approval.Check = func(fingerprint string) error {
		if first = cmp.Or(first, fingerprint); fingerprint != first {
			return api.Stalef("task %d's files were edited while it was being committed, so nothing was done: accept it again", a.t.ID)
		}
		if asked.Check == nil {
			return nil
		}
		return asked.Check(fingerprint)
	}
	saved, err := a.o.copyOf(a.t).Examine(a.o.ctx, a.approval)
	if conflict, ok := errors.AsType[*copies.ConflictError](err); ok {
		return saved, a.o.recordNotLanded(a.t, saved, conflict)
	}
	return saved, err
}

func (a *acceptance) planCommits(tasks []bulletin.Task) (*copies.CommitPlan, error) {
	var parts []copies.Contribution
	for _, t := range tasks {
		message, err := a.o.commitMessage(&t)
		if err != nil {
			return nil, err
		}
		part := copies.Contribution{Task: a.o.filesOf(&t), Message: message}
		if t.ID == a.t.ID && a.Message != "" {
			part.Message, part.Squash = a.Message, true
		}
		parts = append(parts, part)
	}
	plan, err := a.o.copies.PlanCommits(a.o.ctx, a.Branch, parts)
	if err != nil {
		return nil, err
	}
	anyConfined := slices.ContainsFunc(tasks, func(t bulletin.Task) bool { return accessHere(&t) != "full" })
	if len(plan.Hooks) > 0 && !plan.IsEmpty() && anyConfined && a.caller.Role != api.Operator {
		return nil, api.Errorf(api.Refused, "the project's git hooks (%s) would run its code outside the sandbox, so only the operator can commit it: tell them, or accept it without a commit", strings.Join(plan.Hooks, ", "))
	}
	return plan, nil
}

// commitMessage is t's title, with the beginning of its result. A commit may be pushed anywhere, so it has
// no words of a task that is withheld.
func (o *Orchestrator) commitMessage(t *bulletin.Task) (string, error) {
	if o.settings.Load().withheldFor(t) != "" {
		return fmt.Sprint("Task ", t.ID), nil
	}
	results, err := o.board.Results(bodySize, t.ID)
	body := strings.TrimSpace(results[t.ID].Text)
	if results[t.ID].Cut {
		body += " …"
	}
	return text.Plain(t.Title + "\n\n" + body), err
}

// notCommitted adds to an error what has and has not been done.
func (a *acceptance) notCommitted(err error) error {
	code := api.CodeOf(err)
	switch {
	case a.o.checkOpen() != nil:
		return a.o.checkOpen()
	case a.landed != nil:
		return api.Errorf(code, "task %d's changes are in your files, but were not committed: %v\nOnce that is mended, accept it with a commit again.", a.t.ID, err)
	}
	return api.Errorf(code, "task %d was not committed, and nothing was changed: %v", a.t.ID, err)
}

// findCommits notes the commit that has each task's changes. saved is that of the accepted task.
func (a *acceptance) findCommits(tasks []bulletin.Task, saved workspace.Saved) error {
	a.committed = map[int64]copies.Committed{}
	for _, t := range tasks {
		made, err := a.o.filesOf(&t).CommittedOn(a.o.ctx, a.Branch)
		if err != nil {
			return err
		}
		a.committed[t.ID] = made
	}
	if a.Branch == "" {
		return nil
	}
	if a.committed[a.t.ID].Commit == "" {
		return api.Errorf(api.Conflict, "your last commit has all of task %d's changes already, so branch %s was not made", a.t.ID, a.Branch)
	}
	for _, t := range tasks {
		if t.KeptOut() && (t.Changes != workspace.OnBranch || t.Commit != a.committed[t.ID].Commit) {
			if a.landed == nil {
				a.landed = map[int64]workspace.Saved{}
			}
			onBranch := workspace.Saved{State: workspace.OnBranch, Summary: t.Summary}
			if t.ID == a.t.ID {
				onBranch.Summary, onBranch.Tree = saved.Summary, saved.Tree
			}
			a.landed[t.ID] = onBranch
		}
	}
	return nil
}
