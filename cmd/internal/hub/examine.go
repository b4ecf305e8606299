package hub

import (
	"context"

	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/worktree"
)

// CanUseWorktrees returns an error that says what to do if the project's tasks cannot have worktrees.
func CanUseWorktrees(ctx context.Context, env []string, root string, state statedir.Dir) error {
	return worktree.Open(root, state.Merge(), func() []string { return env }).Ready(ctx)
}

// CanSandbox returns an error that says what to do if bubblewrap cannot confine a task here.
func CanSandbox(env []string) error { return sandbox.Available(env) }
