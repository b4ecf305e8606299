package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace/worktree"
)

// tree names a task's n-th worktree. The trace id keeps its refs apart from those of other boards
// on the same repository.
func (o *Orchestrator) tree(t *bulletin.Task, n int) worktree.Tree {
	tree := worktree.Tree{Name: fmt.Sprintf("task-%d-%.8s-%d", t.ID, t.TraceID, n), Dir: o.opts.State.Tree(t.ID, n)}
	if n == t.Tree {
		tree.Accepted = t.Merged
		// After a retry, Ref is still the earlier worktree's until this one is saved.
		if t.Unmerged && strings.Contains(t.Ref, "/"+tree.Name+"/") {
			tree.SavedRef = t.Ref
		}
	}
	return tree
}

// workDir returns where a task runs, with its dependencies' changes in it.
func (o *Orchestrator) workDir(t *bulletin.Task) (string, error) {
	if t.Workspace != api.Worktree {
		return o.opts.Root, nil
	}
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	if err != nil {
		return "", err
	}
	var after []worktree.Tree
	for _, needed := range ancestors {
		if needed.State == api.Done {
			after = append(after, o.tree(&needed, needed.Tree))
		}
	}
	if t.Tree > 1 {
		_ = o.git.Remove(o.ctx, o.tree(t, t.Tree-1), false) // only to free the disk; gc tries again
	}
	dir, err := o.git.Ensure(o.ctx, o.tree(t, t.Tree), after)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		err = fmt.Errorf("the changes of the tasks that it depends on conflict, with each other or with the project, in %s: accept those tasks, resolve the conflict with a reply, then retry this one", listSome(conflict.Files))
	}
	return dir, err
}

// refresh brings the operator's present files into a worktree whose accept was refused, and returns
// those that the worker must resolve.
func (o *Orchestrator) refresh(t *bulletin.Task, a bulletin.Attempt) ([]string, error) {
	if !t.Conflicted || a.FollowUp == "" {
		return nil, nil
	}
	return o.git.Refresh(o.ctx, o.tree(t, t.Tree), a.N)
}

// saveWork puts whatever a worker left in its worktree under a ref, however it ended.
func (o *Orchestrator) saveWork(a bulletin.Attempt, e *ending) error {
	t, err := o.board.Task(a.TaskID)
	if err != nil || t.Workspace != api.Worktree {
		return err
	}
	tree := o.tree(t, t.Tree)
	saved, err := o.git.Save(o.ctx, tree, a.N)
	if err != nil {
		saved.Changed = true
		e.Reason = cmp.Or(e.Reason, api.ReasonError)
		e.Failure = phrase.Text(strings.TrimSpace(fmt.Sprintf("its work could not be saved under a ref, and is still in %s: %v\n%s", tree.Dir, err, e.Failure)))
	}
	e.saved = &saved
	return o.ctx.Err()
}

// discardCheckOutput is no condition of the ending: at worst a follow-up sees a stray file.
func (o *Orchestrator) discardCheckOutput(a bulletin.Attempt) {
	if t, err := o.board.Task(a.TaskID); err == nil && t.Workspace == api.Worktree {
		if err := o.git.Discard(o.ctx, o.tree(t, t.Tree)); err != nil {
			o.opts.Log.Warn().Err(err).Int64("task_id", t.ID).Msg("cannot remove what the check wrote")
		}
	}
}
