package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/statedir"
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

func (r *repo) fromProject(path string) string {
	if r.prefix == "" {
		return path
	}
	rel, _ := filepath.Rel(r.prefix, path) // both are relative
	return rel
}

// removal is the entry that takes the path of another out of an index.
func removal(id, path string) string {
	return modeNone + " " + strings.Repeat("0", len(id)) + "\t" + path
}

// reversals returns the entries that make files the same as like at the frozen paths.
func (r *repo) reversals(ctx context.Context, files, like string, frozen func(string) bool) ([]string, error) {
	if r.project.exclude == nil || like == "" || files == like {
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
func (r *repo) freeze(ctx context.Context, files, like string, frozen func(string) bool) (string, error) {
	entries, err := r.reversals(ctx, files, like, frozen)
	if err != nil {
		return "", err
	}
	return r.amend(ctx, files, entries)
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
	base, err := r.base(ctx, ours, work)
	if err != nil {
		return "", err
	}
	files, err := r.freeze(ctx, work, base, r.classified)
	if err != nil {
		return "", err
	}
	return r.commitIfChanged(ctx, "Leave out classified files", files, work)
}

// frozen returns the test for the paths at which the folder says nothing of the work:
// those that are classified, and those that were when they were kept out of it.
func (k *task) frozen() (func(string) bool, error) {
	absent, err := k.absent()
	return func(path string) bool { return k.classified(path) || absent[path] && !isFile(k.Dir, path) }, err
}

func (k *task) absentFile() string { return filepath.Join(k.project.scratch, "absent", k.Name) }

// absent returns the files that have been kept out of the folder.
func (k *task) absent() (map[string]bool, error) {
	data, err := os.ReadFile(k.absentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	paths := map[string]bool{}
	for path := range strings.SplitSeq(string(data), "\x00") {
		paths[path] = true
	}
	return paths, err
}

func (k *task) setAbsent(paths []string) error {
	if len(paths) == 0 {
		return os.RemoveAll(k.absentFile())
	}
	if err := os.MkdirAll(filepath.Dir(k.absentFile()), 0o700); err != nil {
		return err
	}
	return statedir.WriteFile(k.absentFile(), []byte(strings.Join(sorted(paths), "\x00")))
}

// shown returns the saved work less its classified files, and the entries that the worker's
// index needs besides, so that its git misses nothing that its HEAD has.
func (k *task) shown(ctx context.Context) (files string, standIns []string, err error) {
	if k.project.exclude == nil {
		return k.work(), nil, nil
	}
	before, err := k.absent()
	if err != nil {
		return "", nil, err
	}
	records, err := k.list(ctx, "ls-tree", "-r", "-z", k.work())
	if err != nil {
		return "", nil, err
	}
	var absent, removals []string
	for _, record := range records {
		if _, path, _ := strings.Cut(record, "\t"); k.classified(path) {
			absent, removals = append(absent, path), append(removals, removal(k.work(), path))
		}
	}
	if files, err = k.amend(ctx, k.work(), removals); err != nil {
		return "", nil, err
	}
	changes, err := k.changes(ctx, files, k.refs[refHead])
	if err != nil {
		return "", nil, err
	}
	for _, c := range changes {
		if c.oldMode == modeNone && (k.classified(c.path) || before[c.path]) {
			absent, standIns = append(absent, c.path), append(standIns, c.entry())
		}
	}
	return files, standIns, k.setAbsent(absent)
}

// standIn puts entries in the worker's index, marked so that git never looks for their files.
func (x *index) standIn(ctx context.Context, entries []string) error {
	if err := x.put(ctx, entries); err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	return x.feed(ctx, paths, "update-index", "--skip-worktree", "-z", "--stdin")
}

// evict takes out of a folder in use the files that have been classified since it was made.
func (k *task) evict(ctx context.Context) error {
	if k.project.exclude == nil {
		return nil
	}
	paths, err := k.list(ctx, "ls-tree", "-r", "-z", "--name-only", k.work())
	if err != nil {
		return err
	}
	var standIns []string
	own := k.ownIndex()
	if own != nil {
		// If the worker broke its index, the saved work still names all that it was given.
		records, _ := own.list(ctx, "ls-files", "-z", "--stage", "-t")
		for _, record := range records {
			head, path, _ := strings.Cut(record, "\t") // "TAG MODE ID STAGE"
			if paths = append(paths, path); head[0] != 'S' && k.classified(path) {
				standIns = append(standIns, head[2:len(head)-2]+"\t"+path)
			}
		}
	}
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !k.classified(path) }); len(paths) == 0 {
		return ctx.Err()
	}
	before, err := k.absent()
	if err != nil {
		return err
	}
	absent := slices.Clone(paths)
	for path := range before {
		absent = append(absent, path)
	}
	if err := k.setAbsent(absent); err != nil {
		return err
	}
	if len(standIns) > 0 {
		if err := own.standIn(ctx, standIns); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if isFile(k.Dir, path) {
			if err := os.Remove(filepath.Join(k.Dir, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownIndex returns the worker's index, or nil if git has no record of the worktree. It is used
// with the project's git folder, which gives the same conversions that scanFolder will undo.
func (k *task) ownIndex() *index {
	record := k.record()
	if record == "" {
		return nil
	}
	return &index{git: k.in(k.Dir).with("GIT_INDEX_FILE=" + filepath.Join(record, "index"))}
}
