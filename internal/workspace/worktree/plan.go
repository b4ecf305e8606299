package worktree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// plan fills the journal with the steps from the snapshot in idx to result. It
// changes none of the operator's files.
func (wt *worktree) plan(ctx context.Context, j *journal, idx *index, result string) error {
	changes, err := wt.changes(ctx, "--find-renames", wt.chain, result)
	if err != nil {
		return err
	}
	l := newLayout(wt.top, changes)
	if err := l.check(idx.hidden); err != nil {
		return err
	}
	if len(l.blocked) > 0 {
		for i, name := range l.blocked {
			// Whoever accepts may not see even a classified file's name, so its folder is named instead.
			for ; wt.classified(name) && path.Dir(name) != "."; name = path.Dir(name) {
				l.blocked[i] = path.Dir(name)
			}
		}
		return &ConflictError{Files: sorted(l.blocked), why: "in the way of the work, but ignored by git, classified, in another repository or outside the sparse checkout; " +
			"move it away or check it out, and accept again"}
	}
	staged, remove, err := wt.stage(ctx, result, changes)
	if err != nil {
		return err
	}
	defer remove()
	if err := j.create(); err != nil {
		return err
	}

	var writes []step
	var read []string
	for _, c := range changes {
		var old, next file
		if c.oldMode != modeNone && !idx.hidden[c.path] {
			if old, err = readFile(wt.top, c.path); err != nil {
				return err
			}
			if !old.isLeaf() {
				return &editedError{c.path}
			}
			read = append(read, c.path)
		}
		if c.newMode != modeNone {
			if next, err = wt.newVersion(ctx, staged, c, old); err != nil {
				return err
			}
		}
		s, err := j.step(c.path, old, next)
		switch {
		case err != nil:
			return err
		case c.newMode == modeNone:
			j.Steps = append(j.Steps, s)
		case !s.Old.same(s.New) || s.Old.Perm != s.New.Perm:
			writes = append(writes, s)
		}
	}
	folders, err := l.folderSteps(wt.prefix)
	if err != nil {
		return err
	}
	j.Steps = slices.Concat(j.Steps, folders, writes)
	return idx.checkUnchanged(ctx, read)
}

// checkUnchanged checks that these files, which the journal now has copies of, have not
// changed since the snapshot. From then on each step compares with its copy.
func (idx *index) checkUnchanged(ctx context.Context, paths []string) error {
	if err := idx.add(ctx, paths); err != nil {
		return err
	}
	edited, err := idx.list(ctx, "diff-index", "--cached", "-z", "--name-only", idx.tree, "--")
	if err == nil && len(edited) > 0 {
		return &editedError{edited[0]}
	}
	return err
}

// stage has git write the new files, through the user's filters, to a temporary folder.
func (r *repo) stage(ctx context.Context, result string, changes []change) (dir string, remove func(), err error) {
	idx, err := r.newIndex(r.top)
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(filepath.Dir(idx.file), "files")
	g := idx.git
	var paths []string
	for _, c := range changes {
		if c.newMode != modeNone {
			paths = append(paths, c.path)
		}
		if path.Base(c.path) == ".gitattributes" {
			g = idx.in(dir) // with none on the disk, git reads the new attributes from the index
		}
	}
	err = os.Mkdir(dir, 0o700)
	if err == nil {
		err = g.run(ctx, "read-tree", result)
	}
	if err == nil {
		err = g.runWithRecords(ctx, paths, "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
	}
	if err != nil {
		idx.close()
		return "", nil, err
	}
	return dir, idx.close, nil
}

// newVersion returns the staged file, with the permissions and line endings of the one that it
// replaces, since git does not record those.
func (r *repo) newVersion(ctx context.Context, staged string, c change, old file) (file, error) {
	next, err := readFile(staged, c.path)
	if err != nil {
		return file{}, err
	}
	was := c
	if c.renamedFrom != nil {
		was = *c.renamedFrom
		if old, err = readFile(r.top, was.path); err != nil {
			return file{}, err
		}
	}
	if old.Kind != kindFile || next.Kind != kindFile {
		return next, nil
	}
	switch {
	case was.oldMode == c.newMode:
		next.Perm = old.Perm
	case next.Perm&0o100 != 0:
		next.Perm = old.Perm | old.Perm&0o444>>2
	default:
		next.Perm = old.Perm &^ 0o111
	}
	converted, err := r.convertsEndings(ctx, was, old.data, c.newID, next.data)
	if converted {
		next.data = keepEndings(old.data, next.data)
	}
	return next, err
}
