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

	"oyakata/internal/text"
)

// Folder says which of a folder's files travel. Paths are relative to it, with slashes.
type Folder struct {
	Dir string
	// Project says that its own repository, if it has one, knows what is ignored.
	Project bool
	// Lasting keeps an index, so that the next look reads only what has changed.
	Lasting bool
	// Carries, if set, chooses among the files that git does not ignore. Also, if set, adds others.
	Carries, Also func(path string) bool
}

func fields(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}

func joined(paths []string) string { return strings.Join(append(paths, ""), "\x00") }

// index returns the file of f's index, and what to call when it is no longer needed.
func (r *Repo) index(f Folder) (path string, done func()) {
	if !f.Lasting {
		path = filepath.Join(r.dir, "temporary-"+rand.Text())
		return path, func() { _ = os.Remove(path) }
	}
	r.turn.Lock()
	return filepath.Join(r.dir, fmt.Sprintf("index-%.8x", sha256.Sum256([]byte(f.Dir)))), r.turn.Unlock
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
		if f.Carries == nil || f.Carries(path) {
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
	}
	if _, absent := os.Stat(index); err == nil && absent == nil {
		var had string
		had, err = r.git(ctx, c, "ls-files", "-z")
		if gone := slices.DeleteFunc(fields(had), func(path string) bool { return wanted[path] }); err == nil && len(gone) > 0 {
			_, err = r.git(ctx, call{folder: f.Dir, index: index, input: joined(gone)}, "update-index", "-z", "--force-remove", "--stdin")
		}
	}
	if c.input = joined(slices.Sorted(maps.Keys(wanted))); err == nil {
		_, err = r.git(ctx, c, "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
	}
	if err != nil {
		return "", err
	}
	return r.git(ctx, c, "write-tree")
}

// Snapshot returns the tree of a folder's files as they are now.
func (r *Repo) Snapshot(ctx context.Context, f Folder) (string, error) {
	index, done := r.index(f)
	defer done()
	return r.scan(ctx, f, index)
}

// CheckOut makes a lasting folder hold a commit's files, beside any that git ignores. With lend it
// gets a repository with those files alone, for a worker's own use; nothing here ever reads that one.
func (r *Repo) CheckOut(ctx context.Context, f Folder, commit string, lend bool) error {
	index, done := r.index(f)
	defer done()
	if _, err := os.Stat(f.Dir); err == nil {
		if _, err := r.scan(ctx, f, index); err != nil {
			return err
		}
	} else if err := errors.Join(os.RemoveAll(index), os.MkdirAll(f.Dir, 0o700)); err != nil {
		return err
	}
	if _, err := r.git(ctx, call{folder: f.Dir, index: index}, "read-tree", "--reset", "-u", commit); err != nil || !lend {
		return err
	}
	return r.lend(ctx, filepath.Join(f.Dir, ".git"), index, commit)
}

func (r *Repo) lend(ctx context.Context, dir, index, commit string) error {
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

// Sift returns a commit with those of the changes from one commit to another that takes allows, less
// new files that would have been ignored in f.
func (r *Repo) Sift(ctx context.Context, f Folder, from, to string, takes func(path string) bool) (string, error) {
	index, done := r.index(Folder{})
	defer done()
	out, err := r.git(ctx, call{}, "diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return "", err
	}
	var added, entries []string
	for change := range slices.Chunk(fields(out), 2) {
		if strings.HasSuffix(change[0], " A") {
			added = append(added, change[1])
		}
	}
	ignored, err := r.ignoredUnseen(ctx, f, added)
	if err != nil {
		return "", err
	}
	for change := range slices.Chunk(fields(out), 2) {
		// ":OLDMODE NEWMODE OLD NEW STATUS", then the path. A submodule's commit is nothing to write.
		if about := strings.Fields(change[0]); about[1] != "160000" && !ignored[change[1]] && takes(change[1]) {
			entries = append(entries, about[1]+" "+about[3]+"\t"+change[1])
		}
	}
	c := call{index: index, input: joined(entries)}
	for _, step := range [][]string{{"read-tree", from}, {"update-index", "-z", "--index-info"}, {"write-tree"}} {
		if out, err = r.git(ctx, c, step...); err != nil {
			return "", err
		}
	}
	return r.Commit(ctx, out, from)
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
	merged := fields(out)
	if len(merged) > 1 {
		return fmt.Errorf("they conflict with what has changed here since, in %s", text.Line(strings.Join(merged[1:], ", "), 600))
	}
	if err != nil {
		return err
	}
	if out, err = r.git(ctx, call{}, "diff-tree", "-r", "-z", "--no-renames", "--name-status", now, merged[0]); err != nil {
		return err
	}
	private := map[string]fs.FileMode{}
	for change := range slices.Chunk(fields(out), 2) {
		// git would overwrite an ignored file, and forget that a file was its owner's alone.
		switch info, err := os.Lstat(filepath.Join(f.Dir, change[1])); {
		case err == nil && change[0] == "A" && !info.IsDir():
			return fmt.Errorf("they would overwrite %s, which the node was not sent", text.Line(change[1], 300))
		case err == nil && change[0] == "M" && info.Mode().IsRegular():
			private[change[1]] = info.Mode().Perm()
		}
	}
	if _, err = r.git(ctx, call{folder: f.Dir, index: index}, "read-tree", "-m", "-u", now, merged[0]); err != nil {
		return err
	}
	for path, mode := range private {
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
