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

// frozen returns the paths at which the folder must not be read as the worker's work: those that are
// classified, and those that are missing because they were classified when the folder was made.
func (wt *worktree) frozen() (pathSet, error) {
	absent, err := wt.absent()
	if absent == nil {
		return wt.classifiedPaths(), err
	}
	return func(path string) bool { return wt.classified(path) || absent[path] && !isFile(wt.Dir, path) }, err
}

func (wt *worktree) absentFile() string { return filepath.Join(wt.project.scratch, "absent", wt.Name) }

// absent returns the files that have been kept out of the folder.
func (wt *worktree) absent() (map[string]bool, error) {
	data, err := os.ReadFile(wt.absentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	paths := map[string]bool{}
	for path := range strings.SplitSeq(string(data), "\x00") {
		paths[path] = true
	}
	return paths, err
}

func (wt *worktree) setAbsent(paths []string) error {
	if len(paths) == 0 {
		return os.RemoveAll(wt.absentFile())
	}
	if err := os.MkdirAll(filepath.Dir(wt.absentFile()), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(wt.absentFile(), []byte(strings.Join(sorted(paths), "\x00")), atomicfile.Synced)
}

// visibleWork returns the saved work less its classified files, and records which those are. It also returns
// index entries for the ones in the worker's HEAD, so that its git does not report them as deleted.
func (wt *worktree) visibleWork(ctx context.Context) (files string, skipped []string, err error) {
	before, err := wt.absent()
	if err != nil || before == nil && wt.project.exclude == nil {
		return wt.work(), nil, err
	}
	records, err := wt.list(ctx, "ls-tree", "-r", "-z", wt.work())
	if err != nil {
		return "", nil, err
	}
	var absent, removals []string
	for _, record := range records {
		if _, path, _ := strings.Cut(record, "\t"); wt.classified(path) {
			absent = append(absent, path)
			removals = append(removals, removal(wt.work(), path))
		}
	}
	if files, err = wt.amend(ctx, wt.work(), removals); err != nil {
		return "", nil, err
	}
	changes, err := wt.changes(ctx, files, wt.refs[refHead])
	if err != nil {
		return "", nil, err
	}
	for _, c := range changes {
		if c.oldMode == modeNone && (wt.classified(c.path) || before[c.path]) {
			absent = append(absent, c.path)
			skipped = append(skipped, c.entry())
		}
	}
	return files, skipped, wt.setAbsent(absent)
}

// putSkipped puts entries in the worker's index, marked so that git never looks for their files.
func (idx *index) putSkipped(ctx context.Context, entries []string) error {
	if err := idx.put(ctx, entries); err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	return idx.runWithRecords(ctx, paths, "update-index", "--skip-worktree", "-z", "--stdin")
}

// removeClassified takes out of a folder in use what a worker wrote at classified paths, and the files
// that have been classified since it was made.
func (wt *worktree) removeClassified(ctx context.Context) error {
	if wt.project.exclude == nil || !wt.inUse() {
		return nil
	}
	paths, err := wt.list(ctx, "ls-tree", "-r", "-z", "--name-only", wt.work())
	if err != nil {
		return err
	}
	var skipped []string
	own := wt.workerIndex()
	if own != nil {
		// If the worker broke its index, the saved work still names all that it was given.
		untracked, _ := own.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		paths = append(paths, untracked...)
		records, _ := own.list(ctx, "ls-files", "-z", "--stage", "-t")
		for _, record := range records {
			head, path, _ := strings.Cut(record, "\t") // "TAG MODE ID STAGE"
			paths = append(paths, path)
			if head[0] != 'S' && wt.classified(path) {
				skipped = append(skipped, head[2:len(head)-2]+"\t"+path)
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !wt.classified(path) })
	if len(paths) == 0 {
		return ctx.Err()
	}
	before, err := wt.absent()
	if err != nil {
		return err
	}
	absent := slices.Clone(paths)
	for path := range before {
		absent = append(absent, path)
	}
	if err := wt.setAbsent(absent); err != nil {
		return err
	}
	if len(skipped) > 0 {
		if err := own.putSkipped(ctx, skipped); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if isFile(wt.Dir, path) {
			if err := os.Remove(filepath.Join(wt.Dir, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// workerIndex returns the worker's index, or nil if git has no record of the worktree. It is used
// with the project's git folder, which gives the same conversions that scanFolder will undo.
func (wt *worktree) workerIndex() *index {
	record := wt.adminDir()
	if record == "" {
		return nil
	}
	return &index{git: wt.in(wt.Dir).withEnv("GIT_INDEX_FILE=" + filepath.Join(record, "index"))}
}
