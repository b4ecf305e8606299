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
func (k *task) scanOperator(ctx context.Context) (_ *index, err error) {
	x, err := k.newIndex(k.top)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			x.close()
		}
	}()
	if err := x.copyFrom(filepath.Join(k.gitDir, "index")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := x.reveal(ctx); err != nil {
		return nil, err
	}
	if _, err := x.addAll(ctx); err != nil {
		return nil, err
	}
	return x, k.writeFrozen(ctx, x, k.chain, k.secrets())
}

// scanFolder returns the tree of the worker's files. Submodules stay as the task
// received them, unless flatten asks for their files instead. It uses the
// project's git folder, since the worker may have done anything to its own.
func (k *task) scanFolder(ctx context.Context, flatten bool) (string, error) {
	x, err := k.newIndex(k.Dir)
	if err != nil {
		return "", err
	}
	defer x.close()
	submodules, err := k.seed(ctx, x)
	if err != nil {
		return "", err
	}
	// The worker's own pointers are dropped, and what they point at becomes plain files.
	if err := x.drop(ctx, submodules); err != nil {
		return "", err
	}
	var given []string
	if !flatten {
		if given, err = k.submodules(ctx); err != nil {
			return "", err
		}
	}
	if err := x.put(ctx, given); err != nil {
		return "", err
	}
	nested, err := x.addAll(ctx)
	if err != nil {
		return "", err
	}
	if err := x.addNested(ctx, nested); err != nil {
		return "", err
	}
	// A file that is still there was not deleted, though git may now ignore it.
	missing, err := x.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", k.work(), "--")
	if err != nil {
		return "", err
	}
	var present []string
	for _, path := range missing {
		if isFile(k.Dir, path) {
			present = append(present, path)
		}
	}
	if err := x.add(ctx, present); err != nil {
		return "", err
	}
	if err := x.put(ctx, given); err != nil {
		return "", err
	}
	frozen, err := k.frozen()
	if err == nil {
		err = k.writeFrozen(ctx, x, k.work(), frozen)
	}
	return x.tree, err
}

// seed fills x from the worker's index, or from the saved work if that is unusable.
func (k *task) seed(ctx context.Context, x *index) (submodules []string, err error) {
	if record := k.record(); record != "" && x.copyFrom(filepath.Join(record, "index")) == nil {
		if submodules, err := x.reveal(ctx); err == nil {
			return submodules, nil
		}
	}
	if err := os.RemoveAll(x.file); err != nil {
		return nil, err
	}
	if err := x.run(ctx, "read-tree", k.work()); err != nil {
		return nil, err
	}
	return x.reveal(ctx)
}

// submodules returns an index entry for each submodule in the saved work.
func (k *task) submodules(ctx context.Context) ([]string, error) {
	records, err := k.list(ctx, "ls-tree", "-r", "-d", "-z", k.work())
	var entries []string
	for _, record := range records {
		if strings.HasPrefix(record, modeSubmodule) {
			entries = append(entries, record)
		}
	}
	return entries, err
}
