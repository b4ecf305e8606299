// Package store keeps versions of a project's files in a git repository of oyakata's own, and merges them.
//
// It stores each file byte for byte, and reads none of the user's git settings. So no filter, hook or
// merge driver ever runs on a worker's files, and nothing that happens to the project's repository can
// harm what is stored. Objects stay until Prune, whether or not a ref names them.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace/gitcmd"
)

var settings = []string{
	"core.bigFileThreshold=32m", // larger files are streamed, and count as binary
	"core.compression=0",        // compressing a large file takes longer than all the rest of a task
	"core.fsync=committed",      // work must be on the disk before its folder is deleted
	"core.fsyncMethod=batch",
	"core.quotePath=false",
	"gc.auto=0",
	"merge.directoryRenames=false",
}

// Store is the repository. The embedded Git runs in it.
type Store struct{ gitcmd.Git }

// Version is a commit, with its tree. The zero value is no version.
type Version struct{ Commit, Tree string }

// Open returns the store in dir, which need not exist yet. program is git.
func Open(program, dir string) Store {
	return Store{gitcmd.Git{Program: program, Dir: dir, Config: settings, Env: []string{
		"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1", "PATH=" + filepath.Dir(program) + ":/usr/bin:/bin",
	}}.WithOwnIdentity()}
}

// Create makes the repository, with the object format sha1 or sha256, unless it exists.
func (s Store) Create(format string) error {
	if _, err := os.Stat(filepath.Join(s.Dir, "HEAD")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config := "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = " + format + "\n"
	err := errors.Join(
		os.MkdirAll(filepath.Join(s.Dir, "objects", "pack"), 0o700),
		os.MkdirAll(filepath.Join(s.Dir, "refs"), 0o700),
		atomicfile.Write(filepath.Join(s.Dir, "config"), []byte(config), atomicfile.Synced))
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(s.Dir, "HEAD"), []byte("ref: refs/heads/none\n"), atomicfile.Synced)
}

// SetRef points a ref at a commit. Refs are never packed, so this needs no git.
func (s Store) SetRef(name, commit string) error {
	file := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(file, []byte(commit+"\n"), atomicfile.Synced)
}

// DeleteRefs deletes a ref, or all that are under a name.
func (s Store) DeleteRefs(name string) error { return os.RemoveAll(filepath.Join(s.Dir, name)) }

// Commit makes a commit of a tree. It skips empty parents.
func (s Store) Commit(ctx context.Context, message, tree string, parents ...string) (Version, error) {
	args := []string{"commit-tree", "-m", message, tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	id, err := s.Output(ctx, args...)
	return Version{id, tree}, err
}

// Advance returns a child of parent that has a tree, or parent itself if it has that tree.
func (s Store) Advance(ctx context.Context, message, tree string, parent Version) (Version, error) {
	if tree == parent.Tree {
		return parent, nil
	}
	return s.Commit(ctx, message, tree, parent.Commit)
}

// Resolve returns the version of a commit.
func (s Store) Resolve(ctx context.Context, commit string) (Version, error) {
	tree, err := s.Output(ctx, "rev-parse", "--verify", commit+"^{tree}")
	return Version{commit, tree}, err
}

// Contains reports whether the commit older is newer or one of its ancestors.
func (s Store) Contains(ctx context.Context, newer, older string) (bool, error) {
	if older == newer {
		return true, nil
	}
	return s.Ask(ctx, "merge-base", "--is-ancestor", older, newer)
}

// Newest returns those of the commits that are ancestors of no other.
func (s Store) Newest(ctx context.Context, commits []string) ([]string, error) {
	out, err := s.Output(ctx, append([]string{"merge-base", "--independent"}, commits...)...)
	return strings.Fields(out), err
}

// Merge returns the merged tree, which may have markers in it if there are conflicts. ours and theirs
// are commits or refs. They label the markers, and the files that are moved aside as PATH~LABEL.
func (s Store) Merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := s.List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	switch {
	case err == nil && len(records) == 1, gitcmd.ExitCode(err) == 1 && len(records) > 1:
		return records[0], records[1:], nil
	case err == nil:
		err = phrase.Errorf("git merge-tree printed %q", records)
	}
	return "", nil, err
}

// Base returns the files that two commits have in common. Like git, it merges the merge bases if there
// are several.
func (s Store) Base(ctx context.Context, a, b string) (Version, error) {
	out, err := s.Output(ctx, "merge-base", "--all", a, b)
	if err != nil {
		return Version{}, phrase.Errorf("find where the work began: %w", err)
	}
	commits := strings.Fields(out)
	slices.Reverse(commits)
	base, err := s.Resolve(ctx, commits[0])
	for _, next := range commits[1:] {
		var tree string
		if err == nil {
			tree, _, err = s.Merge(ctx, base.Commit, next)
		}
		if err == nil {
			base, err = s.Commit(ctx, "Merge the starting points", tree, base.Commit, next)
		}
	}
	return base, err
}

// Patch writes the difference between two trees in a form that `git apply` takes.
func (s Store) Patch(ctx context.Context, from, to string, w io.Writer) error {
	return s.Stream(ctx, w, "diff-tree", "--patch", "--binary", "--find-renames", "-l1000", "--abbrev=12", from, to, "--")
}

// Prune deletes every object that neither a ref nor one of these commits and trees leads to. Nothing
// else may be using the store.
func (s Store) Prune(ctx context.Context, keep []string) error {
	const kept = "refs/kept"
	for _, id := range keep {
		if id == "" {
			continue
		}
		file := filepath.Join(s.Dir, kept, id)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(id+"\n"), 0o600)); err != nil {
			return err
		}
	}
	err := s.Run(ctx, "repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index")
	if err == nil {
		err = s.Run(ctx, "prune", "--expire=now")
	}
	return errors.Join(err, s.DeleteRefs(kept))
}
