package worktree

import (
	"context"
	"path/filepath"
	"strings"
)

// Classified paths are frozen in the private history: at such a path, each new commit has
// what its parent has, which is nothing unless the path was classified late. So neither
// gaining a class nor losing one ever reads as a change to the file.

// classified reports whether a path from the top of the repository is classified. An operation gets
// one answer for each path, even if the configuration is reloaded meanwhile.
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

// pathSet is a test of paths from the top of the repository. Nil is the empty set, which lets callers skip their work.
type pathSet func(path string) bool

func (r *repo) classifiedPaths() pathSet {
	if r.project.exclude == nil {
		return nil
	}
	return r.classified
}

// classifiedOrAside returns the classified paths, together with the names that a merge gives them when it
// moves them aside with these suffixes.
func (r *repo) classifiedOrAside(ours, theirs string) pathSet {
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

// reversals returns the entries that make the tree files the same as the tree like at the frozen paths.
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

// freeze returns the tree files, with the content of the tree like at the frozen paths.
func (r *repo) freeze(ctx context.Context, files, like string, frozen pathSet) (string, error) {
	entries, err := r.reversals(ctx, files, like, frozen)
	if err != nil {
		return "", err
	}
	return r.amend(ctx, files, entries)
}

// writeFrozen gives the index the content of the tree like at the frozen paths, and writes its tree.
func (r *repo) writeFrozen(ctx context.Context, idx *index, like string, frozen pathSet) error {
	if err := idx.write(ctx); err != nil {
		return err
	}
	entries, err := r.reversals(ctx, idx.tree, like, frozen)
	if err != nil || len(entries) == 0 {
		return err
	}
	if err := idx.put(ctx, entries); err != nil {
		return err
	}
	return idx.write(ctx)
}

// amend returns files with these index entries put in.
func (r *repo) amend(ctx context.Context, files string, entries []string) (string, error) {
	if len(entries) == 0 {
		return files, nil
	}
	idx, err := r.newIndex(r.top)
	if err != nil {
		return "", err
	}
	defer idx.close()
	if err := idx.run(ctx, "read-tree", files); err != nil {
		return "", err
	}
	if err := idx.put(ctx, entries); err != nil {
		return "", err
	}
	err = idx.write(ctx)
	return idx.tree, err
}

// withoutClassified returns work without its changes to paths that were classified after it was saved. If it has
// such changes since its merge base with ours, the result is a new child of work that reverts them.
func (r *repo) withoutClassified(ctx context.Context, ours, work string) (string, error) {
	if r.project.exclude == nil {
		return work, nil
	}
	_, files, err := r.changeToMerge(ctx, ours, work)
	if err != nil {
		return "", err
	}
	return r.commitIfChanged(ctx, "Leave out classified files", files, work)
}
