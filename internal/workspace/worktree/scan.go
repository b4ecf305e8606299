package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// scanOperator reads the operator's files, less ignored ones, classified ones and nested
// repositories. The caller closes the index.
func (wt *worktree) scanOperator(ctx context.Context) (_ *index, err error) {
	idx, err := wt.newIndex(wt.top)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			idx.close()
		}
	}()
	if err := idx.copyFrom(filepath.Join(wt.gitDir, "index")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := idx.clearFlags(ctx); err != nil {
		return nil, err
	}
	if _, err := idx.addAll(ctx); err != nil {
		return nil, err
	}
	return idx, wt.writeFrozen(ctx, idx, wt.chain, wt.classifiedPaths())
}

// scanFolder returns the tree of the worker's files. Submodules stay as the task
// received them, unless flatten asks for their files instead. It uses the
// project's git folder, since the worker may have done anything to its own.
func (wt *worktree) scanFolder(ctx context.Context, flatten bool) (string, error) {
	idx, err := wt.newIndex(wt.Dir)
	if err != nil {
		return "", err
	}
	defer idx.close()
	submodules, err := wt.loadWorkerIndex(ctx, idx)
	if err != nil {
		return "", err
	}
	// The worker's own pointers are dropped, and what they point at becomes plain files.
	if err := idx.drop(ctx, submodules); err != nil {
		return "", err
	}
	var given []string
	if !flatten {
		if given, err = wt.submodules(ctx); err != nil {
			return "", err
		}
	}
	if err := idx.put(ctx, given); err != nil {
		return "", err
	}
	nested, err := idx.addAll(ctx)
	if err != nil {
		return "", err
	}
	if err := idx.addNested(ctx, nested); err != nil {
		return "", err
	}
	// A file that is still there was not deleted, though git may now ignore it.
	missing, err := idx.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", wt.work(), "--")
	if err != nil {
		return "", err
	}
	var present []string
	for _, path := range missing {
		if isFile(wt.Dir, path) {
			present = append(present, path)
		}
	}
	if err := idx.add(ctx, present); err != nil {
		return "", err
	}
	if err := idx.put(ctx, given); err != nil {
		return "", err
	}
	frozen, err := wt.frozen()
	if err == nil {
		err = wt.writeFrozen(ctx, idx, wt.work(), frozen)
	}
	return idx.tree, err
}

// loadWorkerIndex fills idx from the worker's index, or from the saved work if that is unusable.
func (wt *worktree) loadWorkerIndex(ctx context.Context, idx *index) (submodules []string, err error) {
	if record := wt.adminDir(); record != "" && idx.copyFrom(filepath.Join(record, "index")) == nil {
		if submodules, err := idx.clearFlags(ctx); err == nil {
			return submodules, nil
		}
	}
	if err := os.RemoveAll(idx.file); err != nil {
		return nil, err
	}
	if err := idx.run(ctx, "read-tree", wt.work()); err != nil {
		return nil, err
	}
	return idx.clearFlags(ctx)
}

// submodules returns an index entry for each submodule in the saved work.
func (wt *worktree) submodules(ctx context.Context) ([]string, error) {
	records, err := wt.list(ctx, "ls-tree", "-r", "-d", "-z", wt.work())
	var entries []string
	for _, record := range records {
		if strings.HasPrefix(record, modeSubmodule) {
			entries = append(entries, record)
		}
	}
	return entries, err
}
