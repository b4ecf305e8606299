// Package parcel carries a folder's files between machines, as git bundles. It uses a repository of
// its own, so the folder need not be one, and nothing of the folder's history or settings travels.
package parcel

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace/gitcmd"
)

// initialFiles make a repository that keeps every file's bytes as they are, whatever .gitattributes
// says. Its refs are never packed, since SetRef writes them as plain files.
var initialFiles = map[string]string{
	"config":          "[core]\nrepositoryformatversion = 0\nautocrlf = false\nfsmonitor = false\ncompression = 1\nbigFileThreshold = 16m\n[gc]\npackRefs = false\nautoDetach = false\npruneExpire = 1.day.ago\n[transfer]\nfsckObjects = true\n",
	"info/attributes": "* -text -filter -ident -working-tree-encoding\n",
	"HEAD":            "ref: refs/heads/none\n",
}

// maxPacks is how many bundles are taken in before they are packed together.
const maxPacks = 100

var errNeedsGit = phrase.Error{Phrase: phrase.NodeNeedsGit.With()}

// CheckGit says what to do if this machine's git is missing or too old.
func CheckGit(ctx context.Context) error {
	if _, supported, _ := (gitcmd.Git{Program: "git"}).Version(ctx); !supported {
		return errNeedsGit
	}
	return nil
}

// Repo is a private repository. It is safe for concurrent use.
type Repo struct {
	dir string
	env []string
	// indexMu is held while a kept index, or its folder, is read or changed.
	indexMu sync.Mutex
}

// Open makes the repository in dir if there is none. env is the user's environment.
func Open(dir string, env []string) (*Repo, error) {
	r := &Repo{dir: dir, env: slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG")
	})}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err == nil {
		_ = r.removeFiles("index-*.lock") // left by a git that was killed
		return r, nil
	}
	return r, initialise(dir)
}

func initialise(dir string) (err error) {
	for _, folder := range []string{"objects/pack", "refs/heads", "info"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	for _, name := range []string{"config", "info/attributes", "HEAD"} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(initialFiles[name]), 0o600))
	}
	return err
}

// removeFiles removes the repository's files that match a pattern.
func (r *Repo) removeFiles(pattern string) (err error) {
	names, _ := fs.Glob(os.DirFS(r.dir), pattern)
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(r.dir, name)))
	}
	return err
}

// call is one run of git.
type call struct {
	folder string // the work tree, if it needs one
	index  string
	input  string
}

// git runs a command in the private repository, with none of the user's settings. The author and the
// date are fixed, so that the same files always make the same commit.
func (r *Repo) git(ctx context.Context, c call, args ...string) (string, error) {
	dir := cmp.Or(c.folder, r.dir)
	env := append(slices.Clone(r.env), "GIT_DIR="+r.dir, "GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+cmp.Or(c.index, filepath.Join(r.dir, "no-index")),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0",
		"GIT_AUTHOR_NAME=oyakata", "GIT_AUTHOR_EMAIL=", "GIT_AUTHOR_DATE=@1000000000 +0000",
		"GIT_COMMITTER_NAME=oyakata", "GIT_COMMITTER_EMAIL=", "GIT_COMMITTER_DATE=@1000000000 +0000")
	return runGit(ctx, gitcmd.Git{Dir: dir, Env: env, Stdin: c.input}, args...)
}

func runGit(ctx context.Context, git gitcmd.Git, args ...string) (string, error) {
	git.Program = "git"
	git.Env = environ.Set(git.Env, "LC_ALL=C")
	out, err := git.Output(ctx, args...)
	if errors.Is(err, exec.ErrNotFound) {
		return "", errNeedsGit
	}
	return out, err
}

// Commit makes a commit of a tree. parent may be empty.
func (r *Repo) Commit(ctx context.Context, tree, parent string) (string, error) {
	args := []string{"commit-tree", "-m", "The project's files, as the hub sent them", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.git(ctx, call{}, args...)
}

func (r *Repo) refFile(name string) string { return filepath.Join(r.dir, "refs/heads", name) }

// SetRef gives a commit a name, which protects it from Prune.
func (r *Repo) SetRef(name, commit string) error {
	return atomicfile.Write(r.refFile(name), []byte(commit+"\n"), atomicfile.Synced)
}

// DeleteRef removes a name, if it exists.
func (r *Repo) DeleteRef(name string) error { return os.RemoveAll(r.refFile(name)) }

// Ref returns the commit that has a name, or "".
func (r *Repo) Ref(name string) string {
	data, _ := os.ReadFile(r.refFile(name))
	return strings.TrimSpace(string(data))
}

// Bundle writes a named commit to a file. It leaves out what is in the commit has, which the receiver
// must already have. has may be empty.
func (r *Repo) Bundle(ctx context.Context, file, name, has string) error {
	args := []string{"bundle", "create", "--quiet", file, "refs/heads/" + name}
	_ = os.Remove(file + ".lock") // left by a git that was killed
	if has != "" {
		args = append(args, "^"+has)
	}
	_, err := r.git(ctx, call{}, args...)
	return err
}

// Unbundle takes in a bundle's objects.
func (r *Repo) Unbundle(ctx context.Context, file string) error {
	_, err := r.git(ctx, call{}, "bundle", "unbundle", file)
	return err
}

// Prune deletes the names that are not wanted. Then, once a day or when there are many packs, it
// removes what has been neither named nor used for a day.
func (r *Repo) Prune(ctx context.Context, wanted func(name string, age time.Duration) bool) error {
	names, err := os.ReadDir(filepath.Join(r.dir, "refs/heads"))
	for _, name := range names {
		if info, statErr := name.Info(); statErr == nil && !wanted(name.Name(), time.Since(info.ModTime())) {
			err = errors.Join(err, r.DeleteRef(name.Name()))
		}
	}
	if err != nil {
		return err
	}
	stamp := filepath.Join(r.dir, "tidied")
	packs, _ := fs.Glob(os.DirFS(r.dir), "objects/pack/*.pack")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < 24*time.Hour && len(packs) < maxPacks {
		return nil
	}
	r.indexMu.Lock()
	defer r.indexMu.Unlock()
	// git does not know of these indexes, so they would go on naming what it removes.
	if err := r.removeFiles("index-*"); err != nil {
		return err
	}
	_, err = r.git(ctx, call{}, "gc", "--quiet")
	return errors.Join(err, os.WriteFile(stamp, nil, 0o600))
}

// IsID reports whether s is an object's id. Check what another machine sent, or git could take it for an option.
func IsID(s string) bool { return len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" }
