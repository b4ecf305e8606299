package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/atomicfile"
)

// frozen returns the paths at which the folder says nothing of the work:
// those that are classified, and those that were when they were kept out of it.
func (k *task) frozen() (pathSet, error) {
	absent, err := k.absent()
	if absent == nil {
		return k.secrets(), err
	}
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
	return atomicfile.Write(k.absentFile(), []byte(strings.Join(sorted(paths), "\x00")), atomicfile.Synced)
}

// shown returns the saved work less its classified files, and the entries that the worker's
// index needs besides, so that its git misses nothing that its HEAD has.
func (k *task) shown(ctx context.Context) (files string, standIns []string, err error) {
	before, err := k.absent()
	if err != nil || before == nil && k.project.exclude == nil {
		return k.work(), nil, err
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

// evict takes out of a folder in use what a worker wrote at classified paths, and the files
// that have been classified since it was made.
func (k *task) evict(ctx context.Context) error {
	if k.project.exclude == nil || !k.inUse() {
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
		untracked, _ := own.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		paths = append(paths, untracked...)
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
