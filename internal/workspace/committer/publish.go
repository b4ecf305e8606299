package committer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/wait"
	"oyakata/internal/workspace/gitcmd"
)

// publishScript changes the index, whose new entries are on its stdin, and then the ref. If the ref cannot
// be moved, it puts back the entries on descriptor 3. It is one process, which a kill of the hub does not
// stop half way. After a power cut the changes are only staged, and a second Publish finishes the job.
//
// Editors run git in the background, so the index may be locked for a moment.
const publishScript = `git=$1 lock=$2; shift 2
for try in 1 2 3; do [ -e "$lock" ] && sleep 1; done
"$git" -c core.hooksPath=/dev/null update-index -z --index-info || exit
"$git" -c core.hooksPath=/dev/null update-ref "$@" || { "$git" -c core.hooksPath=/dev/null update-index -z --index-info <&3; exit 1; }`

// Publish moves the target to the last commit, unless someone else has moved it. What the operator has
// staged stays staged.
func (s *Scratch) Publish(ctx context.Context) error {
	subject, err := s.git.Output(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%s", s.Last, "--")
	if err != nil {
		return err
	}
	update := []string{"-m", "commit: " + subject, s.ref(), s.Last, ""}
	if s.Exists {
		update[len(update)-1] = s.Tip
	}
	if !s.CheckedOut {
		return s.Repo.Run(context.WithoutCancel(ctx), append([]string{"update-ref"}, update...)...)
	}
	next, before, err := s.indexEntries(ctx)
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", publishScript, "sh", s.Repo.Program, s.indexLock()}, update)...) //nolint:noctx // it must finish
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.Repo.Top, s.Repo.Env, &syscall.SysProcAttr{Setpgid: true}
	for i, entries := range []string{next, before} {
		file, err := s.fileOf(fmt.Sprint("oyakata-entries-", i), entries)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	cmd.Stdin, cmd.ExtraFiles = cmd.ExtraFiles[0], cmd.ExtraFiles[1:]
	err = s.logging(context.WithoutCancel(ctx), "moving your branch", func(log *os.File) error {
		cmd.Stderr = log
		return cmd.Run()
	})
	if err == nil {
		_ = s.Repo.Run(ctx, "update-index", "-q", "--refresh") // the next git status would do the same
	}
	return err
}

func (s *Scratch) fileOf(name, content string) (*os.File, error) {
	if err := os.WriteFile(s.inGit(name), []byte(content), 0o600); err != nil {
		return nil, err
	}
	return os.Open(s.inGit(name))
}

// CheckIndex refuses commits that cannot be told from what the operator has staged.
func (s *Scratch) CheckIndex(ctx context.Context) error {
	if !s.CheckedOut {
		return nil
	}
	if !s.lockGoes(ctx) {
		return api.Errorf(api.Conflict, "another git is using the project's index: wait for it to end or, if none is running, delete %s", s.indexLock())
	}
	_, _, err := s.indexEntries(ctx)
	return err
}

// indexEntries returns, in the form of `git update-index -z --index-info`, what merges the commits into
// the operator's index, and what takes them out again.
func (s *Scratch) indexEntries(ctx context.Context) (next, before string, err error) {
	git := s.git.WithEnv("GIT_AUTHOR_NAME=oyakata", "GIT_AUTHOR_EMAIL=oyakata@localhost", "GIT_COMMITTER_NAME=oyakata", "GIT_COMMITTER_EMAIL=oyakata@localhost")
	staged, err := s.stagedTree(ctx)
	if err != nil {
		return "", "", err
	}
	commit := []string{"commit-tree", "--no-gpg-sign", "-m", "Staged", staged}
	if s.Tip != "" {
		commit = append(commit, "-p", s.Tip)
	}
	stagedCommit, err := git.Output(ctx, commit...)
	if err != nil {
		return "", "", err
	}
	merged, err := git.List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", stagedCommit, s.Last)
	if gitcmd.ExitCode(err) == 1 && len(merged) > 1 {
		return "", "", api.Errorf(api.Conflict, "it cannot be told from what you have staged in %s: commit or unstage that first", phrase.Files(merged[1:]))
	}
	if err != nil {
		return "", "", err
	}
	records, err := git.List(ctx, "diff-tree", "-r", "-z", "--raw", staged, merged[0], "--")
	var added, removed []string
	for pair := range slices.Chunk(records, 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":")) // "OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS"
		added, removed = append(added, f[1]+" "+f[3]+"\t"+pair[1]), append(removed, f[0]+" "+f[2]+"\t"+pair[1])
	}
	return gitcmd.Join(added), gitcmd.Join(removed), err
}

// stagedTree returns the tree of the operator's index. It works on a copy, since git would write in theirs.
func (s *Scratch) stagedTree(ctx context.Context) (string, error) {
	index, err := os.ReadFile(filepath.Join(s.Repo.GitDir, "index"))
	if errors.Is(err, os.ErrNotExist) {
		return s.Repo.EmptyTree(ctx)
	}
	if err := errors.Join(err, os.WriteFile(s.inGit("oyakata-index"), index, 0o600)); err != nil {
		return "", err
	}
	tree, err := s.Repo.WithEnv("GIT_INDEX_FILE="+s.inGit("oyakata-index")).Output(ctx, "write-tree")
	if gitcmd.ExitCode(err) != 0 {
		return "", api.Errorf(api.Conflict, "your index cannot be committed over: resolve its conflicts first (%v)", err)
	}
	return tree, err
}

// RunHookAfter runs the operator's post-commit hook, once the commits are published. As in git, its failure
// changes nothing.
func (s *Scratch) RunHookAfter(ctx context.Context) {
	git := s.git
	if s.CheckedOut {
		git = s.Repo.Git
	}
	git.Config = []string{"core.hooksPath=" + s.hooks}
	_ = s.runLong(ctx, git, "hook", "run", "--ignore-missing", hookAfter)
}

func (s *Scratch) indexLock() string { return filepath.Join(s.Repo.GitDir, "index.lock") }

// lockGoes reports whether the operator's index is unlocked, or becomes so within a few seconds.
func (s *Scratch) lockGoes(ctx context.Context) bool {
	for range 30 {
		if _, err := os.Lstat(s.indexLock()); err != nil || wait.Sleep(ctx, 100*time.Millisecond) != nil {
			return true
		}
	}
	return false
}
