package parcel

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace/gitcmd"
)

// Folder says which of a folder's files travel. Paths are relative to it, with slashes.
type Folder struct {
	Dir string
	// Project says that the folder's own repository, if it has one, decides what is ignored.
	Project bool
	// KeepIndex keeps git's index between calls, so that each reads only the files that have changed.
	KeepIndex bool
	// Only, if set, chooses among the files that git does not ignore. Also, if set, adds others.
	Only, Also func(path string) bool
}

// index returns the file of f's index, and what to call when it is no longer needed.
func (r *Repo) index(f Folder) (path string, done func()) {
	if !f.KeepIndex {
		path = filepath.Join(r.dir, "temporary-"+rand.Text())
		return path, func() { _ = os.Remove(path) }
	}
	r.indexMu.Lock()
	return filepath.Join(r.dir, fmt.Sprintf("index-%.8x", sha256.Sum256([]byte(f.Dir)))), r.indexMu.Unlock
}

// scan brings an index up to date with the folder, and returns its tree.
func (r *Repo) scan(ctx context.Context, f Folder, index string) (string, error) {
	c := call{folder: f.Dir, index: index}
	listed, err := r.list(ctx, c, f.Project)
	if err != nil {
		return "", err
	}
	wanted := map[string]bool{}
	for _, path := range listed {
		if f.Only == nil || f.Only(path) {
			wanted[path] = true
		}
	}
	if f.Also != nil {
		err = fs.WalkDir(os.DirFS(f.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == ".git" {
				return fs.SkipDir
			}
			if err == nil && entry.Type().IsRegular() && entry.Name() != ".git" && f.Also(path) {
				wanted[path] = true
			}
			return ctx.Err()
		})
		if err != nil {
			return "", err
		}
	}
	if err := r.updateIndex(ctx, c, wanted); err != nil {
		return "", err
	}
	return r.git(ctx, c, "write-tree")
}

// updateIndex makes c's index hold the wanted files as they are now, and no others.
func (r *Repo) updateIndex(ctx context.Context, c call, wanted map[string]bool) error {
	if _, err := os.Stat(c.index); err == nil {
		indexed, err := r.git(ctx, c, "ls-files", "-z")
		if err != nil {
			return err
		}
		c.input = gitcmd.Join(slices.DeleteFunc(gitcmd.Split(indexed), func(path string) bool { return wanted[path] }))
		if c.input != "" {
			if _, err := r.git(ctx, c, "update-index", "-z", "--force-remove", "--stdin"); err != nil {
				return err
			}
		}
	}
	c.input = gitcmd.Join(slices.Sorted(maps.Keys(wanted)))
	_, err := r.git(ctx, c, "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
	return err
}

// Snapshot returns the tree of a folder's files as they are now.
func (r *Repo) Snapshot(ctx context.Context, f Folder) (string, error) {
	index, done := r.index(f)
	defer done()
	return r.scan(ctx, f, index)
}

// Ignored returns the files and folders that the last Snapshot of f, which must have KeepIndex, left out as ignored.
func (r *Repo) Ignored(ctx context.Context, f Folder) ([]string, error) {
	index, done := r.index(f)
	defer done()
	out, err := r.git(ctx, call{folder: f.Dir, index: index}, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return gitcmd.Split(out), err
}

// CheckOut makes a folder, which must have KeepIndex, hold a commit's files beside any that git ignores.
// With withRepo the folder also gets a repository of one commit, for a worker's own use. This package
// never reads that repository.
func (r *Repo) CheckOut(ctx context.Context, f Folder, commit string, withRepo bool) error {
	index, done := r.index(f)
	defer done()
	if _, err := os.Stat(f.Dir); err == nil {
		if _, err := r.scan(ctx, f, index); err != nil {
			return err
		}
	} else if err := errors.Join(os.RemoveAll(index), os.MkdirAll(f.Dir, 0o700)); err != nil {
		return err
	}
	if _, err := r.git(ctx, call{folder: f.Dir, index: index}, "read-tree", "--reset", "-u", commit); err != nil || !withRepo {
		return err
	}
	return r.makeWorkerRepo(ctx, filepath.Join(f.Dir, ".git"), index, commit)
}

func (r *Repo) makeWorkerRepo(ctx context.Context, dir, index, commit string) error {
	commit, err := r.Commit(ctx, commit+"^{tree}", "") // its parent may hold what has been deleted since
	if err = cmp.Or(err, os.RemoveAll(dir), initialise(dir)); err != nil {
		return err
	}
	if _, err := r.git(ctx, call{input: commit + "\n"}, "pack-objects", "--quiet", "--revs", "--window=0", filepath.Join(dir, "objects/pack/pack")); err != nil {
		return err
	}
	entries, err := os.ReadFile(index)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "index"), entries, 0o600), os.WriteFile(filepath.Join(dir, "HEAD"), []byte(commit+"\n"), 0o600))
}

// Filter returns a child of the commit from, with those of the changes up to the commit to that takes
// allows. It also leaves out new files that git would ignore in f, and returns their names.
func (r *Repo) Filter(ctx context.Context, f Folder, from, to string, takes func(path string) bool) (commit string, leftOut []string, err error) {
	index, done := r.index(Folder{})
	defer done()
	out, err := r.git(ctx, call{}, "diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return "", nil, err
	}
	var added, entries []string
	for change := range slices.Chunk(gitcmd.Split(out), 2) {
		if strings.HasSuffix(change[0], " A") {
			added = append(added, change[1])
		}
	}
	ignored, err := r.ignoredOnlyHere(ctx, f, added)
	if err != nil {
		return "", nil, err
	}
	for change := range slices.Chunk(gitcmd.Split(out), 2) {
		// ":OLDMODE NEWMODE OLD NEW STATUS", then the path. Mode 160000 is a submodule, which has no content to write.
		if fields := strings.Fields(change[0]); fields[1] != "160000" && !ignored[change[1]] && takes(change[1]) {
			entries = append(entries, fields[1]+" "+fields[3]+"\t"+change[1])
		}
	}
	c := call{index: index, input: gitcmd.Join(entries)}
	for _, step := range [][]string{{"read-tree", from}, {"update-index", "-z", "--index-info"}, {"write-tree"}} {
		if out, err = r.git(ctx, c, step...); err != nil {
			return "", nil, err
		}
	}
	commit, err = r.Commit(ctx, out, from)
	return commit, slices.DeleteFunc(added, func(path string) bool { return !ignored[path] }), err
}

// Apply merges into a folder the changes of a commit whose parent is from. On a conflict with what
// has happened there since, nothing is changed. Applying them twice changes nothing more.
func (r *Repo) Apply(ctx context.Context, f Folder, from, changed string) error {
	index, done := r.index(f)
	defer done()
	tree, err := r.scan(ctx, f, index)
	if err != nil {
		return err
	}
	now, err := r.Commit(ctx, tree, from)
	if err != nil {
		return err
	}
	out, err := r.git(ctx, call{}, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", now, changed)
	merged := gitcmd.Split(out)
	if len(merged) > 1 {
		return phrase.Error{Phrase: phrase.NodeChangesConflict.With(text.Line(strings.Join(merged[1:], ", "), 600))}
	}
	if err != nil {
		return err
	}
	if out, err = r.git(ctx, call{}, "diff-tree", "-r", "-z", "--no-renames", "--name-status", now, merged[0]); err != nil {
		return err
	}
	modes := map[string]fs.FileMode{}
	for change := range slices.Chunk(gitcmd.Split(out), 2) {
		// Left to itself, git would overwrite an ignored file, and reset a changed file's permissions.
		switch info, err := os.Lstat(filepath.Join(f.Dir, change[1])); {
		case err == nil && change[0] == "A" && !info.IsDir():
			return phrase.Error{Phrase: phrase.NodeChangesOverwrite.With(text.Line(change[1], 300))}
		case err == nil && change[0] == "M" && info.Mode().IsRegular():
			modes[change[1]] = info.Mode().Perm()
		}
	}
	if _, err = r.git(ctx, call{folder: f.Dir, index: index}, "read-tree", "-m", "-u", now, merged[0]); err != nil {
		return err
	}
	for path, mode := range modes {
		if info, err := os.Lstat(filepath.Join(f.Dir, path)); err == nil && info.Mode()&0o100 == mode&0o100 {
			_ = os.Chmod(filepath.Join(f.Dir, path), mode)
		}
	}
	return nil
}

// Patch writes the changes from one commit to another to a file, for `git apply`.
func (r *Repo) Patch(ctx context.Context, file, from, to string) error {
	_, err := r.git(ctx, call{}, "diff-tree", "-p", "--binary", "--output="+file, from, to)
	return err
}
