package copies

import (
	"context"
	"io"

	"oyakata/internal/api"
	"oyakata/internal/workspace"
)

// InPlace is the workspace of a task that works in the operator's own folder. Its changes are the
// difference between snapshots before and after each attempt, whoever made them.
type InPlace struct {
	Task
	Snapshots Snapshots
}

// Snapshots says whether a task in place gets snapshots.
type Snapshots int

// The choices.
const (
	Never Snapshots = iota
	// IfPossible runs it without them where git is missing, or the project is too large.
	IfPossible
	Always
)

// Prepare implements workspace.Workspace.
func (p InPlace) Prepare(ctx context.Context, a workspace.Attempt) (needsSetup bool, err error) {
	if p.Snapshots == Never {
		return false, nil
	}
	err = p.modify(ctx, func(t *openTask) error {
		if t.Prepared == a.Number {
			return nil
		}
		if err := t.snapshot(ctx); err != nil {
			return err
		}
		t.Prepared, t.Snapshot, t.Settled = a.Number, t.chain, true
		return t.write()
	})
	if code := api.CodeOf(err); p.Snapshots == IfPossible && (code == api.MissingTool || code == api.Invalid) {
		return false, nil
	}
	return false, err
}

// Enter implements workspace.Workspace.
func (p InPlace) Enter(context.Context, bool) (workspace.Place, error) {
	return workspace.Place{Dir: p.Project.root}, nil
}

// EndSetup implements workspace.Workspace.
func (InPlace) EndSetup(context.Context, bool) error { return nil }

// Save implements workspace.Workspace.
func (p InPlace) Save(ctx context.Context, attempt int) (saved *workspace.Saved, err error) {
	if p.Snapshots == Never || !p.IsRecorded() {
		return nil, nil
	}
	err = p.modify(ctx, func(t *openTask) error {
		if t.Prepared != attempt {
			return nil
		}
		saved = &t.Saved
		if t.SavedFor == attempt {
			return nil
		}
		if err := t.snapshot(ctx); err != nil {
			return err
		}
		change, err := t.changeInPlace(ctx, t.Snapshot.Tree, t.chain.Tree)
		if err != nil {
			return err
		}
		if change.From != change.To {
			t.Landed, t.Undone = append(t.Landed, asShown(change)), nil
		}
		t.SavedFor = attempt
		return t.summarize(ctx, treeChange{})
	})
	if err != nil {
		return nil, err
	}
	return saved, nil
}

// EndAttempt implements workspace.Workspace.
func (InPlace) EndAttempt(context.Context) error { return nil }

// Diff implements workspace.Workspace.
func (p InPlace) Diff(ctx context.Context, live bool, w io.Writer) (fingerprint string, err error) {
	if !p.IsRecorded() {
		return "", api.Errorf(api.Conflict, "the task works in the shared workspace, and has no snapshot to compare that with: use git diff, or delegate with workspace auto")
	}
	err = p.read(ctx, func(t *openTask) error {
		changes, _ := t.current(treeChange{})
		if live && t.SavedFor != t.Prepared {
			now, err := t.listOperator(ctx, nil)
			if err != nil {
				return err
			}
			tree, err := t.storeOperator(ctx, now, false)
			if err != nil {
				return err
			}
			change, err := t.changeInPlace(ctx, t.Snapshot.Tree, tree)
			if err != nil {
				return err
			}
			changes = append(t.Landed, asShown(change))
		}
		fingerprint, err = t.writePatch(ctx, changes, w)
		return err
	})
	return fingerprint, err
}

// Path implements workspace.Workspace.
func (p InPlace) Path(context.Context, bool) (string, error) { return p.Project.root, nil }
