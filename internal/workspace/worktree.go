package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace/worktree"
)

// Worktree is a task's git worktree.
type Worktree struct {
	Project *worktree.Project
	// Trees are the worktrees that the task has been given, one more for each retry. The last is the
	// present one. There is none before the task's first attempt.
	Trees []worktree.Tree
	// Dependencies returns the worktrees whose unaccepted changes a new one begins with.
	Dependencies func() ([]worktree.Tree, error)
}

// Tree returns the present worktree, which must exist.
func (w Worktree) Tree() worktree.Tree { return w.Trees[len(w.Trees)-1] }

// Prepare implements Workspace.
func (w Worktree) Prepare(ctx context.Context, a Attempt) (Prepared, error) {
	after, err := w.Dependencies()
	if err != nil {
		return Prepared{}, err
	}
	if len(w.Trees) > 1 {
		_ = w.Project.Remove(ctx, w.Trees[len(w.Trees)-2], false) // only to free the disk; Discard tries again
	}
	prepared := Prepared{Copy: w.Tree().Dir}
	prepared.Dir, err = w.Project.Ensure(ctx, w.Tree(), after)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return prepared, phrase.Error{Phrase: phrase.DependenciesConflict.With(phrase.Names(conflict.Files))}
	}
	if err == nil && a.Resolve {
		prepared.Conflicts, err = w.Project.Refresh(ctx, w.Tree(), a.Number)
	}
	return prepared, err
}

// Save implements Workspace. If it fails, the work counts as changed, so that nothing removes it.
func (w Worktree) Save(ctx context.Context, attempt int) (*Saved, error) {
	saved, err := w.Project.Save(ctx, w.Tree(), attempt)
	if err != nil {
		return &Saved{Ref: saved.Ref, Changed: true}, phrase.Error{Phrase: phrase.NotSaved.With(w.Tree().Dir, err)}
	}
	return &Saved{Ref: saved.Ref, Changed: saved.Changed}, nil
}

// Revert implements Workspace.
func (w Worktree) Revert(ctx context.Context) error { return w.Project.Discard(ctx, w.Tree()) }

// Diff implements Workspace. The patch spells out binary files too, so its hash is the fingerprint.
func (w Worktree) Diff(ctx context.Context, live bool, out io.Writer) (fingerprint string, err error) {
	sum := sha256.New()
	if len(w.Trees) > 0 {
		err = w.Project.Diff(ctx, w.Tree(), live, io.MultiWriter(out, sum))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Land implements Workspace. It lands all or nothing, with any edits made since the last Save. A
// conflict is a *worktree.ConflictError.
func (w Worktree) Land(ctx context.Context, approval Approval) error {
	if err := w.Project.Resave(ctx, w.Tree()); err != nil {
		return err
	}
	// The check and the merge both read the saved work, so a later edit of the folder is in neither.
	if _, err := approval.Verify(ctx, w, false); err != nil {
		return err
	}
	_, err := w.Project.Accept(ctx, w.Tree())
	return err
}

// FreeIfLanded reports whether the changes have landed, by themselves or with a dependant's. If so it
// removes the worktree's folder.
func (w Worktree) FreeIfLanded(ctx context.Context) bool {
	landed, _ := w.Project.Merged(ctx, w.Tree()) // in doubt, they have not
	if landed {
		_ = w.Project.Remove(ctx, w.Tree(), false) // only to free the disk; Discard tries again
	}
	return landed
}

// Discard implements Workspace. Changes that never landed stay under their refs.
func (w Worktree) Discard(ctx context.Context) (err error) {
	for _, tree := range w.Trees {
		err = errors.Join(err, w.Project.Remove(ctx, tree, true))
	}
	return err
}
