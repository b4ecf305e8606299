package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// acceptTries bounds how often Accept starts again because a file changed under it.
const acceptTries = 3

// editedError means that a path is no longer as the snapshot has it.
type editedError struct{ path string }

func (e *editedError) Error() string { return e.path + " changed during the accept" }

// Accept merges t's saved work into the operator's files, all or nothing, and
// returns those it changed, relative to the top of the repository. The index, HEAD
// and the stash are untouched. After a *ConflictError nothing has changed. Work
// that is merged already gives no files and no error.
func (p *Project) Accept(ctx context.Context, t Tree) (files []string, err error) {
	err = p.modify(ctx, t, func(wt *worktree) (err error) {
		if !wt.created() {
			return wt.checkKnown()
		}
		if done, err := wt.isAncestor(ctx, wt.work(), wt.chain); done || err != nil {
			return err
		}
		for try := 1; ; try++ {
			files, err = wt.accept(ctx)
			edited, ok := errors.AsType[*editedError](err)
			if !ok {
				return err
			}
			if try == acceptTries {
				return &ConflictError{Files: []string{edited.path}, why: "something keeps writing to it; stop that, and accept again"}
			}
		}
	})
	return files, err
}

// accept makes one try. It returns an *editedError if a file of the operator's changed meanwhile.
func (wt *worktree) accept(ctx context.Context) ([]string, error) {
	idx, err := wt.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer idx.close()
	result, err := wt.mergeCleanly(ctx, "Accept "+wt.Name, wt.chain, wt.work(), "")
	if err != nil {
		return nil, err
	}
	marked, err := wt.unresolved(ctx, wt.chain, result)
	if err != nil {
		return nil, err
	}
	if len(marked) > 0 {
		return nil, &ConflictError{Files: marked, why: "the work would undo your uncommitted changes there, or still has conflict markers"}
	}

	j := wt.project.newJournal(wt.top, result)
	defer j.close()
	if err := wt.plan(ctx, j, idx, result); err != nil {
		return nil, errors.Join(err, j.discard())
	}
	if err := j.begin(); err != nil {
		return nil, errors.Join(err, j.discard())
	}
	err = j.apply(ctx, wt.project.beforeStep)
	// From here on the accept must end one way or the other, even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = wt.setChain(ctx, result) // this commits the accept
	}
	if err != nil {
		if undo := wt.project.recoverLocked(ctx); undo != nil {
			return nil, fmt.Errorf("accept failed (%s), and then: %w", err.Error(), undo)
		}
		return nil, fmt.Errorf("accept was undone: %w", err)
	}
	_ = j.discard() // if this fails, the next operation sees that the chain has moved and discards it
	return j.files(), nil
}

// Recover undoes an accept that was interrupted, except in files that have been
// edited since. It costs one stat if there was none.
func (p *Project) Recover(ctx context.Context) error {
	return p.withLock(ctx, func() error { return p.recoverLocked(ctx) })
}

func (p *Project) recoverLocked(ctx context.Context) error {
	j := p.newJournal("", "")
	if _, err := os.Stat(j.dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	defer j.close()
	begun, err := j.load()
	if err != nil {
		return err
	}
	if begun {
		r, err := p.locate(ctx)
		if err != nil {
			return err
		}
		chain, err := r.Output(ctx, "for-each-ref", "--format=%(objectname)", r.chainRef)
		if err != nil {
			return err
		}
		if chain != j.Result {
			j.top = r.top
			if err := j.undo(); err != nil {
				return fmt.Errorf("undo an interrupted accept (the next accept or start tries again): %w", err)
			}
		}
	}
	return j.discard()
}
