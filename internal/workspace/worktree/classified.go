package worktree

import (
	"context"
	"path/filepath"
	"strings"
)

// Classified paths are frozen in the private history: at such a path, each new commit has
// what its parent has, which is nothing unless the path was classified late. So neither
// gaining a class nor losing one ever reads as a change to the file.

// classified takes a path from the top of the repository. An operation gets one answer
// for each, even if the configuration is reloaded meanwhile.
func (r *repo) classified(path string) bool {
	if r.project.exclude == nil {
		return false
	}
	answer, ok := r.answers[path]
	if !ok {
		answer = r.project.exclude(r.fromProject(path))
		r.answers[path] = answer
	}
	return answer
}

// pathSet is a test of paths from the top of the repository. Nil has none, and saves looking.
type pathSet func(path string) bool

func (r *repo) secrets() pathSet {
	if r.project.exclude == nil {
		return nil
	}
	return r.classified
}

// secretsAside is secrets with the names to which a merge with these suffixes moves them aside.
func (r *repo) secretsAside(ours, theirs string) pathSet {
	if r.project.exclude == nil {
		return nil
	}
	return func(path string) bool {
		return r.classified(strings.TrimSuffix(strings.TrimSuffix(path, ours), theirs))
	}
}

func (r *repo) fromProject(path string) string {
	if r.prefix == "" {
		return path
	}
	rel, _ := filepath.Rel(r.prefix, path) // both are relative
	return rel
}

// removal is the entry that takes path out of an index. id is any object's, for its length.
func removal(id, path string) string {
	return modeNone + " " + strings.Repeat("0", len(id)) + "\t" + path
}

// reversals returns the entries that make files the same as like at the frozen paths.
func (r *repo) reversals(ctx context.Context, files, like string, frozen pathSet) ([]string, error) {
	if frozen == nil || like == "" || files == like {
		return nil, nil
	}
	changes, err := r.changes(ctx, files, like)
	var entries []string
	for _, c := range changes {
		if frozen(c.path) {
			entries = append(entries, c.entry())
		}
	}
	return entries, err
}

// freeze returns files, or a tree that differs from it by being as like at the frozen paths.
func (r *repo) freeze(ctx context.Context, files, like string, frozen pathSet) (string, error) {
	entries, err := r.reversals(ctx, files, like, frozen)
	if err != nil {
		return "", err
	}
	return r.amend(ctx, files, entries)
}

// writeFrozen is write, after making the index as like at the frozen paths.
func (r *repo) writeFrozen(ctx context.Context, x *index, like string, frozen pathSet) error {
	if err := x.write(ctx); err != nil {
		return err
	}
	entries, err := r.reversals(ctx, x.tree, like, frozen)
	if err != nil || len(entries) == 0 {
		return err
	}
	if err := x.put(ctx, entries); err != nil {
		return err
	}
	return x.write(ctx)
}

// amend returns files with these index entries put in.
func (r *repo) amend(ctx context.Context, files string, entries []string) (string, error) {
	if len(entries) == 0 {
		return files, nil
	}
	x, err := r.newIndex(r.top)
	if err != nil {
		return "", err
	}
	defer x.close()
	if err := x.run(ctx, "read-tree", files); err != nil {
		return "", err
	}
	if err := x.put(ctx, entries); err != nil {
		return "", err
	}
	err = x.write(ctx)
	return x.tree, err
}

// settled returns work, or a child of it that takes back what it did, since it parted
// from ours, at paths that have been classified after it was saved.
func (r *repo) settled(ctx context.Context, ours, work string) (string, error) {
	if r.project.exclude == nil {
		return work, nil
	}
	_, files, err := r.brought(ctx, ours, work)
	if err != nil {
		return "", err
	}
	return r.commitIfChanged(ctx, "Leave out classified files", files, work)
}
