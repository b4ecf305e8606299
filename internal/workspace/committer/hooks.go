package committer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/text"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/userrepo"
)

// hooksBefore are the hooks that run before a commit is made, and can stop it.
var hooksBefore = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}

const hookAfter = "post-commit"

// Hooks returns the folder of the operator's hooks, and the names of those that a commit runs.
func Hooks(ctx context.Context, r userrepo.Repo) (dir string, names []string, err error) {
	r.Config = nil // which turns hooks off
	dir, err = r.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	for _, name := range append(slices.Clone(hooksBefore), hookAfter) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			names = append(names, name)
		}
	}
	return dir, names, err
}

// writeHooks leads git to the hooks that run before a commit. A link would not do, since hooks find
// their own files by their path.
func (s *Scratch) writeHooks(names []string) error {
	err := os.MkdirAll(s.inGit("oyakata-hooks"), 0o700)
	for _, name := range names {
		if name != hookAfter {
			script := "#!/bin/sh\nexec " + text.ShellWord(filepath.Join(s.hooks, name)) + " \"$@\"\n"
			err = errors.Join(err, writeScript(filepath.Join(s.inGit("oyakata-hooks"), name), script))
		}
	}
	return err
}

// writeScript writes a file that is about to be run. A process that is forked meanwhile would hold it
// open, and so keep it from running.
func writeScript(file, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(file, []byte(script), 0o700)
}

// runHooked runs a git in the scratch repository that runs hooks.
func (s *Scratch) runHooked(ctx context.Context, git gitcmd.Git, args ...string) error {
	var layers []mounts.Mount
	if s.overlaysCheckout {
		written := filepath.Join(s.dir, "written")
		if err := os.MkdirAll(written, 0o700); err != nil {
			return err
		}
		layers = []mounts.Mount{
			{At: s.Repo.Top, From: written, Layers: []string{s.Repo.Top}, Optional: true},
			// Either of these may lie in the checkout, and what is written in them must be kept.
			{At: s.Repo.Common, From: s.Repo.Common},
			{At: s.dir, From: s.dir},
		}
	}
	_, err := s.runLong(ctx, phrase.Fixed("git "+args[0]), git, layers, args...)
	return err
}

// RunHookAfter runs the operator's post-commit hook, once the commits are published. As in git, its failure
// changes nothing.
func (s *Scratch) RunHookAfter(ctx context.Context) {
	args := []string{"hook", "run", "--ignore-missing", hookAfter}
	git := s.git
	if s.CheckedOut {
		git = s.Repo.Git
	}
	git.Config = []string{"core.hooksPath=" + s.hooks}
	if s.CheckedOut {
		_, _ = s.runLong(ctx, hookAfter, git, nil, args...)
	} else {
		_ = s.runHooked(ctx, git, args...)
	}
}

// What may be copied for hooks, of the files that git does not track, where there are no overlays.
const (
	maxCopiedBytes = 1 << 30
	maxCopiedFiles = 200_000
)

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// showUntracked shows hooks what git does not track of the operator's files, such as installed tools. Those
// are ignored, so that no hook commits them. They are links if an overlay takes what is written through
// them, or if they are too large to copy.
//
// With no hooks, it shows only .gitattributes files, which may name filters. Git follows no link to one.
func (s *Scratch) showUntracked(ctx context.Context, hasHooks bool) error {
	names, err := s.Repo.List(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Files())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var excludes strings.Builder
	excludes.WriteString(s.Repo.Excludes(s.settings) + "\n")
	room := allowance{maxCopiedBytes, maxCopiedFiles}
	for _, name := range names {
		name = strings.TrimSuffix(name, "/")
		from, isAttributes := filepath.Join(s.Repo.Top, name), filepath.Base(name) == ".gitattributes"
		if !hasHooks && !isAttributes {
			continue
		}
		if root.MkdirAll(filepath.Dir(name), 0o755) != nil || root.Symlink(from, name) != nil { // the branch has something there
			continue
		}
		excludes.WriteString("/" + patternEscapes.Replace(name) + "\n")
		if (isAttributes || !s.overlaysCheckout && room.take(from)) && root.Remove(name) == nil {
			_ = exec.CommandContext(ctx, "/bin/cp", "-RPp", from, filepath.Join(s.Files(), name)).Run() // it leaves out what cannot be read
		}
	}
	s.git.Config = []string{"core.excludesFile=" + s.inGit("oyakata-excludes")}
	return errors.Join(ctx.Err(), os.WriteFile(s.inGit("oyakata-excludes"), []byte(excludes.String()), 0o600))
}

// allowance is how much more may be copied.
type allowance struct{ bytes, files int64 }

// take reports whether all that is at a path fits, and if so counts it.
func (a *allowance) take(path string) bool {
	left := *a
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what cannot be read is not copied either
		}
		if info, err := entry.Info(); err == nil {
			left.bytes, left.files = left.bytes-info.Size(), left.files-1
		}
		if left.bytes < 0 || left.files < 0 {
			return fs.SkipAll
		}
		return nil
	})
	if left.bytes < 0 || left.files < 0 {
		return false
	}
	*a = left
	return true
}
