package orchestrator

import (
	"fmt"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/worktree"
)

// workspaceOf returns where t works. It touches no file.
func (o *Orchestrator) workspaceOf(t *bulletin.Task) workspace.Workspace {
	switch {
	case t.Workspace == api.Worktree:
		return o.worktreeOf(t)
	case o.settings.Load().withheldFor(t) != "":
		return o.outputOf(t)
	}
	return workspace.InPlace{Root: o.opts.Root, Task: t.ID}
}

func (o *Orchestrator) outputOf(t *bulletin.Task) workspace.Output {
	output := workspace.Output{Root: o.opts.Root, Dir: o.opts.State.Output(t.ID), Attempt: t.Attempts, Since: t.CreatedAt}
	if t.StartedAt != nil {
		output.Since = *t.StartedAt
	}
	return output
}

func (o *Orchestrator) worktreeOf(t *bulletin.Task) workspace.Worktree {
	w := workspace.Worktree{Project: o.git}
	for n := 1; n <= t.Tree; n++ {
		// The trace id keeps its refs apart from those of other boards on the same repository.
		tree := worktree.Tree{Name: fmt.Sprintf("task-%d-%.8s-%d", t.ID, t.TraceID, n), Dir: o.opts.State.Tree(t.ID, n)}
		tree.Accepted = n == t.Tree && t.Merged()
		// After a retry, Ref is still the earlier worktree's until this one is saved.
		if n == t.Tree && t.Unmerged() && strings.Contains(t.Ref, "/"+tree.Name+"/") {
			tree.SavedRef = t.Ref
		}
		w.Trees = append(w.Trees, tree)
	}
	w.Dependencies = func() (trees []worktree.Tree, err error) {
		ancestors, err := o.board.UnmergedAncestors(t.ID)
		for _, needed := range ancestors {
			if needed.State == api.Done {
				trees = append(trees, o.worktreeOf(&needed).Tree())
			}
		}
		return trees, err
	}
	return w
}
