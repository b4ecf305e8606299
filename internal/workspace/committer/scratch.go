package committer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/userrepo"
)

// Timeout bounds one commit, with its hooks and its signing.
const Timeout = 30 * time.Minute

// hooksBefore are the hooks that run before a commit is made, and can stop it.
var hooksBefore = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}

const hookAfter = "post-commit"

// Scratch is a repository in which commits are made for a Target.
type Scratch struct {
	Target
	dir   string
	git   gitcmd.Git
	hooks string // the folder of the operator's
	// Last is the latest commit, which is Tip until one has been made.
	Last string
}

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

// NewScratch makes a repository in the empty folder dir, which the caller removes. Only if there are hooks
// to run does it check files out.
func NewScratch(ctx context.Context, dir string, target Target) (*Scratch, error) {
	r := target.Repo
	s := &Scratch{Target: target, dir: dir, git: r.Git, Last: target.Tip}
	hooksDir, hooks, err := Hooks(ctx, r)
	if err != nil {
		return nil, err
	}
	settings, err := r.Settings(ctx)
	if err != nil {
		return nil, err
	}
	s.hooks, s.git.Dir, s.git.Config = hooksDir, s.Files(), nil
	if err := errors.Join(s.writeGitFolder(ctx, settings), s.writeHooks(hooks)); err != nil {
		return nil, err
	}
	if target.Tip == "" {
		return s, nil
	}
	if len(hooks) == 0 {
		return s, s.git.Run(ctx, "read-tree", target.Tip)
	}
	if err := s.git.WithEnv("GIT_LFS_SKIP_SMUDGE=1").Run(ctx, "read-tree", "--reset", "-u", target.Tip); err != nil {
		return nil, err
	}
	return s, s.linkUntracked(ctx, settings)
}

// Files is the top of the work tree. The caller writes the files of each commit there, and follows no link.
func (s *Scratch) Files() string { return filepath.Join(s.dir, filepath.Base(s.Repo.Top)) }

func (s *Scratch) inGit(name string) string { return filepath.Join(s.Files(), ".git", name) }

// privateFolders are those of a repository's folders that the scratch one does not share.
var privateFolders = []string{"refs", "logs", "reftable", "worktrees", "modules", "rebase-merge", "rebase-apply", "sequencer", "rr-cache"}

// placeSettings begin the names of the settings that hold only for the operator's own work tree.
var placeSettings = []string{
	"include.", "includeif.", "core.worktree", "core.bare", "core.sparsecheckout", "core.splitindex", "core.fsmonitor", "core.untrackedcache",
	"index.sparse", "extensions.worktreeconfig", "extensions.refstorage", "remote.",
}

// writeGitFolder gives the repository the operator's refs and settings, and links to their objects and
// to whatever else tools keep there. The settings are written out, since some hold only under their path.
func (s *Scratch) writeGitFolder(ctx context.Context, settings userrepo.Settings) error {
	refs, err := s.Repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Repo.Common)
	if err := errors.Join(err, os.MkdirAll(s.inGit("refs/heads"), 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		shared := filepath.Join(s.Repo.Common, entry.Name())
		if info, missing := os.Stat(shared); missing == nil && (info.IsDir() && !slices.Contains(privateFolders, entry.Name()) || entry.Name() == "shallow") {
			err = errors.Join(err, os.Symlink(shared, s.inGit(entry.Name())))
		}
	}
	settings = settings.Without(placeSettings...).With(
		"core.repositoryformatversion", "1", "core.hookspath", s.inGit("oyakata-hooks"), "core.fsmonitor", "false",
		"lfs.storage", cmp.Or(settings.Get("lfs.storage"), filepath.Join(s.Repo.Common, "lfs")),
		// Its refs do not lead to all of the operator's objects, so it must never delete any.
		"extensions.preciousobjects", "true", "gc.auto", "0", "maintenance.auto", "false")
	files := map[string]string{"config": settings.Text(), "packed-refs": strings.TrimLeft(refs+"\n", "\n"), "HEAD": s.Tip + "\n"}
	if s.Branch != "" {
		files["HEAD"] = "ref: " + branchPrefix + s.Branch + "\n"
	}
	if s.Branch != "" && s.Tip != "" {
		files[branchPrefix+s.Branch] = s.Tip + "\n"
	}
	for name, content := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(s.inGit(name)), 0o700), os.WriteFile(s.inGit(name), []byte(content), 0o600))
	}
	return err
}

// writeHooks leads git to the hooks that run before a commit. A link would not do, since hooks find
// their own files by their path.
func (s *Scratch) writeHooks(names []string) error {
	err := os.MkdirAll(s.inGit("oyakata-hooks"), 0o700)
	for _, name := range names {
		if name != hookAfter {
			script := "#!/bin/sh\nexec '" + strings.ReplaceAll(filepath.Join(s.hooks, name), "'", `'\''`) + "' \"$@\"\n"
			err = errors.Join(err, writeScript(filepath.Join(s.inGit("oyakata-hooks"), name), script))
		}
	}
	return err
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// linkUntracked shows hooks what git does not track of the operator's files, such as installed tools. The
// links are ignored, so that no hook commits them.
func (s *Scratch) linkUntracked(ctx context.Context, settings userrepo.Settings) error {
	names, err := s.Repo.List(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Files())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	excludes := s.Repo.Excludes(settings) + "\n"
	for _, name := range names {
		name = strings.TrimSuffix(name, "/")
		if root.Symlink(filepath.Join(s.Repo.Top, name), name) == nil { // otherwise the branch has something there
			excludes += "/" + patternEscapes.Replace(name) + "\n"
		}
	}
	s.git.Config = []string{"core.excludesFile=" + s.inGit("oyakata-excludes")}
	return os.WriteFile(s.inGit("oyakata-excludes"), []byte(excludes), 0o600)
}

// Commit commits the files at some paths, as the work tree has them or lacks them. It does nothing if git
// finds them as they were. It returns the paths that hooks have changed in the commit.
func (s *Scratch) Commit(ctx context.Context, message string, deleted, written []string) (byHooks []string, err error) {
	if err := s.git.WithStdin(gitcmd.Join(deleted)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return nil, err
	}
	if err := s.git.WithStdin(gitcmd.Join(written)).Run(ctx, "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	same, err := s.git.Ask(ctx, "diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv")
	if same || err != nil {
		return nil, err
	}
	staged, err := s.git.Output(ctx, "write-tree")
	if err := errors.Join(err, os.WriteFile(s.inGit("oyakata-message"), []byte(message), 0o600)); err != nil {
		return nil, err
	}
	if err := s.runLong(ctx, s.git, "commit", "--quiet", "--cleanup=whitespace", "--file", s.inGit("oyakata-message")); err != nil {
		return nil, err
	}
	if s.Last, err = s.git.Output(ctx, "rev-parse", "HEAD"); err != nil {
		return nil, err
	}
	return s.git.List(ctx, "diff-tree", "-r", "-z", "--name-only", staged, s.Last, "--")
}

// runLong runs a git that may run the operator's programs. Its error quotes what they printed.
func (s *Scratch) runLong(ctx context.Context, git gitcmd.Git, args ...string) error {
	timed, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return s.logging(ctx, "git "+args[0], func(log *os.File) error { return errors.Join(git.RunLogged(timed, log, args...), timed.Err()) })
}

// logging gives run a file for its output. Unlike a pipe, that lets a process outlive this one, and makes
// nobody wait for an agent that signing has started.
func (s *Scratch) logging(ctx context.Context, what string, run func(log *os.File) error) error {
	log, err := os.Create(s.inGit("oyakata-log"))
	if err != nil {
		return err
	}
	defer log.Close()
	err = run(log)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		what += " was stopped after " + text.Span(Timeout) + ", and so"
	}
	output, _ := os.ReadFile(log.Name()) // the failure stands without it
	return api.Errorf(api.Conflict, "%s failed:\n%s", what, text.Plain(text.Clip(cmp.Or(strings.TrimSpace(string(output)), err.Error()), 3000)))
}

// writeScript writes a file that is about to be run. A process that is forked meanwhile would hold it
// open, and so keep it from running.
func writeScript(file, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(file, []byte(script), 0o700)
}
