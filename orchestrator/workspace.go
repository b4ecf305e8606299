package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/copies"
	"oyakata/policy"
	"oyakata/workers"
)

// chooseWorkspace checks t's dependencies and chooses its workspace. Unless told otherwise, a task follows
// a dependency into a worktree, since its own changes could not land without that task's. One that is to be
// reviewed gets a copy wherever it can have one.
func (tx *transaction) chooseWorkspace(t *bulletin.Task, asked string, reviewed bool) error {
	if asked != "" && !slices.Contains(api.Workspaces, asked) {
		return api.Errorf(api.Invalid, "unknown workspace %s", text.Choose(asked, api.Workspaces))
	}
	t.Workspace = tx.workspaceFor(t.Kind, asked)
	if reviewed && t.Workspace == api.Shared && asked != api.Shared {
		t.Workspace = api.Auto
	}
	for _, id := range t.DependsOn {
		needed, err := tx.Task(id)
		if err != nil {
			return err
		}
		if needed.State == api.Cancelled {
			return api.Errorf(api.Conflict, "task %d is cancelled, so this would never start: retry it first, or leave it out", id)
		}
		if asked == "" && tx.awaitsAccept(needed, map[int64]bool{}) {
			t.Workspace = api.Worktree
		}
	}
	if t.WithheldFor != "" { // its output folder stands in for a copy
		t.Workspace = api.Shared
	}
	if isTicket(t.Kind) {
		t.Workspace = api.Shared
		if asked == api.Worktree || t.Check != "" {
			return api.Errorf(api.Invalid, "a master ticket runs nothing, so it takes no worktree and no check")
		}
	}
	return nil
}

// workspaceFor returns the workspace of a task for a kind of worker, leaving its dependencies aside.
func (s *Settings) workspaceFor(kind, asked string) string {
	switch traits, chosen := workers.TraitsOf(kind), cmp.Or(asked, s.Workspace); {
	case traits.InPlace:
		return cmp.Or(chosen, api.Shared)
	case (traits.ChangesNoFiles || traits.Ticket) && chosen != api.Worktree:
		return api.Shared
	}
	return s.agentWorkspace(asked)
}

// agentWorkspace is workspaceFor for an agent. Without a sandbox, auto works in place, since a copy would
// not be at the project's path, nor have what git ignores.
func (s *Settings) agentWorkspace(asked string) string {
	chosen := cmp.Or(asked, s.Workspace, api.Auto)
	if chosen == api.Auto && !s.support().Sandbox() {
		return api.Shared
	}
	return chosen
}

// awaitsAccept reports whether t has, or may come to have, changes that land only by accept. A ticket, or a task
// that has changed nothing, passes on those of the tasks before it.
func (tx *transaction) awaitsAccept(t *bulletin.Task, seen map[int64]bool) bool {
	seen[t.ID] = true
	if t.Workspace == api.Worktree && (t.KeptOut() || t.State != api.Done) || t.Changes == workspace.OnBranch {
		return true
	}
	if !isTicket(t.Kind) && (t.State != api.Done || t.Changes != workspace.None || !t.HasCopy()) {
		return false
	}
	return slices.ContainsFunc(t.DependsOn, func(id int64) bool {
		needed, err := tx.Task(id)
		return err == nil && !seen[id] && tx.awaitsAccept(needed, seen)
	})
}

// checkGit refuses a plan that needs private copies where there can be none. It runs programs, so it must
// come before the transaction.
func (o *Orchestrator) checkGit(plan api.Plan) error {
	s := o.settings.Load()
	for _, step := range plan.Steps {
		places := s.places(workerName(step.Worker))
		hasCopy := len(places) > 0 && !isTicket(places[0].Kind) && s.workspaceFor(places[0].Kind, strings.ToLower(step.Workspace)) != api.Shared
		if hasCopy || step.Review != "" || len(api.SplitWorkers(step.Worker)) > 1 {
			return inStep(step, o.copies.Ready(o.ctx))
		}
	}
	return nil
}

// workspaceOf returns where t works. It touches no file.
func (o *Orchestrator) workspaceOf(t *bulletin.Task) workspace.Workspace {
	traits := workers.TraitsOf(t.Kind)
	inPlace := copies.InPlace{Task: o.filesOf(t), Snapshots: copies.Always}
	switch {
	case t.HasCopy():
		return o.copyOf(t)
	case o.settings.Load().withheldFor(t) != "":
		return o.outputOf(t)
	case traits.Script, traits.ChangesNoFiles, t.Access == "read":
		inPlace.Snapshots = copies.Never
	case traits.InPlace:
		inPlace.Snapshots = copies.IfPossible
	}
	return inPlace
}

func (o *Orchestrator) outputOf(t *bulletin.Task) workspace.Output {
	output := workspace.Output{Root: o.opts.Root, Dir: o.opts.State.Output(t.ID), Attempt: t.Attempts, Since: t.CreatedAt}
	if t.StartedAt != nil {
		output.Since = *t.StartedAt
	}
	return output
}

// filesOf names t to package copies. The trace id keeps it apart from a task of an earlier board.
func (o *Orchestrator) filesOf(t *bulletin.Task) copies.Task {
	return copies.Task{Project: o.copies, Name: fmt.Sprintf("task-%d-%.8s", t.ID, t.TraceID), Dir: o.opts.State.Task(t.ID)}
}

func (o *Orchestrator) copyOf(t *bulletin.Task) copies.Copy {
	return copies.Copy{Task: o.filesOf(t), Number: t.Tree, Pending: t.KeptOut(), Reviews: t.ReviewOf != 0, Dependencies: func() (tasks []copies.Task, err error) {
		if t.ReviewOf != 0 {
			author, err := o.board.Task(t.ReviewOf)
			if err != nil {
				return nil, err
			}
			return []copies.Task{o.filesOf(author)}, nil
		}
		ancestors, err := o.board.UnmergedAncestors(t.ID)
		for _, needed := range ancestors {
			if needed.State == api.Done {
				tasks = append(tasks, o.filesOf(&needed))
			}
		}
		return tasks, err
	}}
}

// copySettings returns what the present settings say of private copies.
func (o *Orchestrator) copySettings() copies.Settings {
	s := o.settings.Load()
	commands := s.unconfinedCommands()
	return copies.Settings{
		Env: s.Env, Classified: s.Policy.Classified, ClassKey: strings.Join(s.Policy.Confine("").Hide, "\n"),
		Unconfined: func(path string) bool { return sandbox.RunsUnconfined(path, o.opts.Root, commands) },
	}
}

// unconfinedCommands returns the operator's own commands, which run outside any sandbox.
func (s *Settings) unconfinedCommands() (commands []string) {
	for _, hook := range s.Hooks {
		commands = append(commands, hook.Run)
	}
	for _, w := range s.Workers {
		if w.Access == "full" {
			commands = append(commands, w.Command...)
		}
	}
	return commands
}

// recoverCopies migrates what an earlier version has left of tasks' changes, and rolls back a landing that
// was interrupted. A failure is left for the operation that needs those changes to report.
func (o *Orchestrator) recoverCopies(open []bulletin.Attempt) {
	var migrated []bulletin.Task
	err := o.copies.Migrate(o.ctx, func() (all []copies.Copy, err error) {
		migrated, err = o.board.TasksWithCopies()
		for _, t := range migrated {
			all = append(all, o.copyOf(&t))
		}
		return all, err
	})
	if err == nil {
		err = o.copies.Recover(o.ctx)
	}
	for _, t := range migrated {
		if err == nil && t.State.Ended() && o.filesOf(&t).IsRecorded() {
			err = o.nameMigratedChanges(&t)
		}
	}
	if err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot recover the tasks' changes")
	}
	var running []copies.Task
	for _, a := range open {
		if t, err := o.board.Task(a.TaskID); err == nil {
			running = append(running, o.filesOf(t))
		}
	}
	for _, note := range o.landingNotes() { // a check may be running on its merged files
		if t, err := o.board.Task(note.Task); err == nil {
			running = append(running, o.filesOf(t))
		}
	}
	o.copies.DiscardTemporary()
	o.copies.KeepBaseFor(running)
}

// nameMigratedChanges gives the board the files that a migrated task has changed. Those also decide who
// may accept it.
func (o *Orchestrator) nameMigratedChanges(t *bulletin.Task) error {
	summary, err := o.copyOf(t).Summarize(o.ctx)
	if err != nil {
		return err
	}
	return o.commit(func(tx *transaction) error {
		t, err := tx.Task(t.ID)
		if err != nil {
			return err
		}
		t.Summary = summary
		return tx.Save(t)
	})
}

// Path returns the folder that holds a task's files.
func (o *Orchestrator) Path(ctx context.Context, caller api.Caller, id int64) (string, error) {
	if err := o.authorize(caller, policy.Monitor, "find a task's files"); err != nil {
		return "", err
	}
	unlock := o.locks.lock(id)
	defer unlock()
	t, err := o.board.Task(id)
	if err == nil {
		err = o.checkReadable(caller, id, "files")
	}
	if err != nil {
		return "", err
	}
	return o.workspaceOf(t).Path(ctx, !t.State.Ended())
}
