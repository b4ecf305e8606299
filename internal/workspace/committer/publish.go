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
	"oyakata/internal/text"
	"oyakata/internal/wait"
	"oyakata/internal/workspace/gitcmd"
)

// publishScript changes the index, and then the ref. If the ref cannot be moved, it changes the index back.
// Each change is read from three descriptors: the entries, and the paths that get each mark of an indexChange.
// It is one process, which a kill of the hub does not stop half way. After a power cut the changes are only
// staged, and a second Publish finishes the job.
//
// Editors run git in the background, so the index may be locked for a moment.
const publishScript = `program=$1 lock=$2; shift 2
run() { "$program" -c core.hooksPath=/dev/null "$@"; }
change() {
	run update-index -z --index-info <&"$1" || return
	run update-index --skip-worktree -z --stdin <&"$2"
	run update-index --assume-unchanged -z --stdin <&"$3"
	return 0
}
for try in 1 2 3; do [ -e "$lock" ] && sleep 1; done
change 3 4 5 || exit
run update-ref "$@" || { change 6 7 8; exit 1; }`

// indexChange is what brings the operator's index to the commits.
type indexChange struct {
	// next is the input of `git update-index --index-info` that does so, and before is what undoes that.
	next, before []string
	// skipped and assumed are the changed paths that are marked skip-worktree and assume-unchanged.
	skipped, assumed []string
}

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
	c, err := s.indexChange(ctx)
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", publishScript, "sh", s.Repo.Program, s.indexLock()}, update)...) //nolint:noctx // it must finish
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.Repo.Top, s.Repo.Env, &syscall.SysProcAttr{Setpgid: true}
	for i, records := range [][]string{c.next, c.skipped, c.assumed, c.before, c.skipped, c.assumed} {
		file, err := s.fileOf(fmt.Sprint("oyakata-entries-", i), gitcmd.Join(records))
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	_, err = s.logging(context.WithoutCancel(ctx), "moving your branch", func(log *os.File) error {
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

// CheckIndex refuses commits that cannot be told from what the operator has staged, or that were made for
// a HEAD which they have since left.
func (s *Scratch) CheckIndex(ctx context.Context) error {
	if !s.CheckedOut {
		return nil
	}
	if !s.lockGoes(ctx) {
		return api.Errorf(api.Conflict, "another git is using the project's index: wait for it to end or, if none is running, delete %s", s.indexLock())
	}
	_, err := s.indexChange(ctx)
	return err
}

// indexChange merges the commits into the operator's index, and changes nothing.
func (s *Scratch) indexChange(ctx context.Context) (c indexChange, err error) {
	now, err := Head(ctx, s.Repo)
	if err != nil {
		return c, err
	}
	if now.Branch != s.Branch || now.Tip != s.Tip {
		return c, api.Errorf(api.Conflict, "you have switched branch or committed meanwhile: accept it again")
	}
	git := s.git.WithOwnIdentity()
	staged, err := s.stagedTree(ctx)
	if err != nil {
		return c, err
	}
	commit := []string{"commit-tree", "--no-gpg-sign", "-m", "Staged", staged}
	if s.Tip != "" {
		commit = append(commit, "-p", s.Tip)
	}
	stagedCommit, err := git.Output(ctx, commit...)
	if err != nil {
		return c, err
	}
	merged, err := git.List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", stagedCommit, s.Last)
	if gitcmd.ExitCode(err) == 1 && len(merged) > 1 {
		return c, api.Errorf(api.Conflict, "it cannot be told from what you have staged in %s: commit or unstage that first", text.Files(merged[1:]))
	}
	if err != nil {
		return c, err
	}
	records, err := git.List(ctx, "diff-tree", "-r", "-z", "--raw", staged, merged[0], "--")
	if err != nil {
		return c, err
	}
	isModified := map[string]bool{}
	for pair := range slices.Chunk(records, 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":")) // "OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS"
		c.next, c.before = append(c.next, f[1]+" "+f[3]+"\t"+pair[1]), append(c.before, f[0]+" "+f[2]+"\t"+pair[1])
		isModified[pair[1]] = f[4] != "A" && f[4] != "D"
	}
	entries, err := s.Repo.List(ctx, "ls-files", "-z", "-v")
	for _, entry := range entries {
		mark, name, _ := strings.Cut(entry, " ")
		if isModified[name] && strings.EqualFold(mark, "S") {
			c.skipped = append(c.skipped, name)
		}
		if isModified[name] && mark != strings.ToUpper(mark) {
			c.assumed = append(c.assumed, name)
		}
	}
	return c, err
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
