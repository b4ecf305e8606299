package committer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/text"
	"oyakata/internal/workspace/gitcmd"
)

// Timeout bounds the hooks of one commit, and also its signing.
const Timeout = 30 * time.Minute

// tetherScript runs its arguments, and ends its process group if descriptor 3 closes first. So a hook does
// not outlive a hub that is killed, to run beside that of the next try.
const tetherScript = `(read -r _ <&3; kill -TERM 0) &
"$@" 3<&-; status=$?
kill $!; exit $status`

// runLong runs a git that may run the operator's programs, with any mounts, and returns all that it printed.
func (s *Scratch) runLong(ctx context.Context, what phrase.Fixed, git gitcmd.Git, layers []mounts.Mount, args ...string) (output string, err error) {
	timed, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer theirs.Close()
	defer ours.Close()
	cmd := git.Command(timed, args...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", tetherScript, "sh"}, cmd.Args...)
	cmd.ExtraFiles, cmd.SysProcAttr, cmd.WaitDelay = []*os.File{theirs}, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if layers != nil {
		if err := mounts.Wrap(cmd, layers); err != nil {
			return "", err
		}
	}
	return s.logging(ctx, what, func(log *os.File) error {
		cmd.Stdout, cmd.Stderr = log, log
		return errors.Join(cmd.Run(), timed.Err())
	})
}

// logging gives run a file for its output, and returns that output or an error that quotes it. Unlike a
// pipe, a file lets a process outlive this one, and makes nobody wait for an agent that signing has started.
func (s *Scratch) logging(ctx context.Context, what phrase.Fixed, run func(log *os.File) error) (string, error) {
	log, err := os.Create(s.inGit("oyakata-log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	err = run(log)
	logged, readErr := os.ReadFile(log.Name())
	output := strings.TrimSpace(string(logged))
	if err == nil || ctx.Err() != nil {
		return output, cmp.Or(ctx.Err(), readErr)
	}
	output = text.Plain(text.Clip(cmp.Or(output, err.Error()), 3000))
	if errors.Is(err, context.DeadlineExceeded) {
		return "", api.Errorf(api.Conflict, "%s was stopped after %s, and so failed:\n%s", what, text.Span(Timeout), output)
	}
	return "", api.Errorf(api.Conflict, "%s failed:\n%s", what, output)
}
