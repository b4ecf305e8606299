package workspace

import (
	"context"
	"io"

	"oyakata/internal/api"
)

// InPlace is the operator's own folder. What a task writes there has landed already.
type InPlace struct {
	Root string
	Task int64
}

// Prepare implements Workspace.
func (p InPlace) Prepare(context.Context, Attempt) (Prepared, error) {
	return Prepared{Dir: p.Root}, nil
}

// Save implements Workspace.
func (InPlace) Save(context.Context, int) (*Saved, error) { return nil, nil }

// Revert implements Workspace. It removes nothing, since the files may be anyone's.
func (InPlace) Revert(context.Context) error { return nil }

// Diff implements Workspace. It always fails.
func (p InPlace) Diff(context.Context, bool, io.Writer) (string, error) {
	return "", api.Errorf(api.Conflict, "task %d works in the shared workspace, where its changes cannot be told from others': use git diff, or delegate with workspace worktree", p.Task)
}

// Land implements Workspace.
func (p InPlace) Land(ctx context.Context, approval Approval) error {
	_, err := approval.Verify(ctx, p, false)
	return err
}

// Discard implements Workspace.
func (InPlace) Discard(context.Context) error { return nil }
