// Package parcel carries a folder's files between machines, as git bundles. It uses a repository of
// its own, so the folder need not be one, and nothing of the folder's history or settings travels.
package parcel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/internal/text"
)

// settings keep every file's bytes as they are, whatever .gitattributes says. Refs stay loose, since
// they are written as plain files.
var settings = map[string]string{
	"config":          "[core]\nrepositoryformatversion = 0\nautocrlf = false\nfsmonitor = false\ncompression = 1\nbigFileThreshold = 16m\n[gc]\npackRefs = false\nautoDetach = false\npruneExpire = 1.day.ago\n[transfer]\nfsckObjects = true\n",
	"info/attributes": "* -text -filter -ident -working-tree-encoding\n",
	"HEAD":            "ref: refs/heads/none\n",
}

// mostPacks is how many bundles are taken in before they are packed together.
const mostPacks = 100

const needsGit = "work on a node needs git 2.38 or newer, on the hub and on the node: install it"

// CheckGit says what to do if this machine's git is missing or too old.
func CheckGit(ctx context.Context) error {
	var major, minor int
	out, _ := exec.CommandContext(ctx, "git", "version").Output()
	if _, err := fmt.Sscanf(string(out), "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2038 {
		return errors.New(needsGit)
	}
	return nil
}

// Repo is a private repository. It is safe for concurrent use.
type Repo struct {
	dir string
	env []string
	// turn is held while a kept index, or a folder, is read or changed.
	turn sync.Mutex
}

// Open makes the repository in dir if there is none. env is the user's environment.
func Open(dir string, env []string) (*Repo, error) {
	r := &Repo{dir: dir, env: slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG")
	})}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err == nil {
		locks, _ := filepath.Glob(filepath.Join(dir, "index-*.lock"))
		for _, lock := range locks { // a killed git's
			_ = os.Remove(lock)
		}
		return r, nil
	}
	return r, initialise(dir)
}

func initialise(dir string) (err error) {
	for _, folder := range []string{"objects/pack", "refs/heads", "info"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	for _, name := range []string{"config", "info/attributes", "HEAD"} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(settings[name]), 0o600))
	}
	return err
}

// call is one run of git.
type call struct {
	folder string // the work tree, if it needs one
	index  string
	input  string
	theirs bool // in the folder's own repository, with the user's settings
}

func (r *Repo) git(ctx context.Context, c call, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = cmp.Or(c.folder, r.dir), r.env, strings.NewReader(c.input)
	if c.theirs {
		cmd.Env, cmd.Args = append(slices.Clone(r.env), "LC_ALL=C"), slices.Insert(cmd.Args, 1, "-c", "core.fsmonitor=false")
	} else {
		// With a fixed author and date, the same files make the same commit.
		cmd.Env = append(slices.Clone(r.env), "GIT_DIR="+r.dir, "GIT_WORK_TREE="+cmd.Dir, "GIT_INDEX_FILE="+cmp.Or(c.index, filepath.Join(r.dir, "no-index")),
			"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "LC_ALL=C",
			"GIT_AUTHOR_NAME=oyakata", "GIT_AUTHOR_EMAIL=", "GIT_AUTHOR_DATE=@1000000000 +0000",
			"GIT_COMMITTER_NAME=oyakata", "GIT_COMMITTER_EMAIL=", "GIT_COMMITTER_DATE=@1000000000 +0000")
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New(needsGit)
	case err != nil:
		err = fmt.Errorf("git %s: %w: %s", args[0], err, text.Line(complaint.String(), 600))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// Commit makes a commit of a tree. parent may be empty.
func (r *Repo) Commit(ctx context.Context, tree, parent string) (string, error) {
	args := []string{"commit-tree", "-m", "The project's files, as the hub sent them", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.git(ctx, call{}, args...)
}

// Keep protects a commit under a name, or with "" stops doing so.
func (r *Repo) Keep(name, commit string) error {
	path := filepath.Join(r.dir, "refs/heads", name)
	if commit == "" {
		return os.RemoveAll(path)
	}
	return atomicfile.Write(path, []byte(commit+"\n"), atomicfile.Synced)
}

// Kept returns the commit under a name, or "".
func (r *Repo) Kept(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, "refs/heads", name))
	return strings.TrimSpace(string(data))
}

// Bundle writes the commit kept under a name to a file, less what the receiver has in another commit.
func (r *Repo) Bundle(ctx context.Context, file, name, has string) error {
	args := []string{"bundle", "create", "--quiet", file, "refs/heads/" + name}
	if _ = os.Remove(file + ".lock"); has != "" {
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

// Tidy gives up the names that are not wanted. Then, once a day or when there are many packs, it
// removes what has been neither kept nor used for a day.
func (r *Repo) Tidy(ctx context.Context, wanted func(name string, age time.Duration) bool) error {
	names, err := os.ReadDir(filepath.Join(r.dir, "refs/heads"))
	for _, name := range names {
		if info, gone := name.Info(); gone == nil && !wanted(name.Name(), time.Since(info.ModTime())) {
			err = errors.Join(err, r.Keep(name.Name(), ""))
		}
	}
	stamp := filepath.Join(r.dir, "tidied")
	packs, _ := fs.Glob(os.DirFS(r.dir), "objects/pack/*.pack")
	if info, never := os.Stat(stamp); err != nil || never == nil && time.Since(info.ModTime()) < 24*time.Hour && len(packs) < mostPacks {
		return err
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	// git does not know of these indexes, so they would go on naming what it removes.
	indexes, _ := fs.Glob(os.DirFS(r.dir), "index-*")
	for _, index := range indexes {
		if err := os.Remove(filepath.Join(r.dir, index)); err != nil {
			return err
		}
	}
	_, err = r.git(ctx, call{}, "gc", "--quiet")
	return errors.Join(err, os.WriteFile(stamp, nil, 0o600))
}

// IsID reports whether s, which another machine sent, is an object's id and so no option.
func IsID(s string) bool { return len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" }
