// Package gitcmd runs git. Its callers choose the repository, the settings and the environment.
package gitcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/text"
)

// Git says how git is run.
type Git struct {
	Program string
	Dir     string
	Env     []string
	Config  []string // settings, as NAME=value, that override all others
	Stdin   string
}

// Stream runs a command, and writes its output to stdout. If ctx ended it, the error is ctx's.
// Otherwise the error quotes what git said, and wraps that of os/exec.
func (g Git) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var argv []string
	for _, setting := range g.Config {
		argv = append(argv, "-c", setting)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, g.Program, append(argv, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.Dir, g.Env, stdout, &stderr
	if g.Stdin != "" {
		cmd.Stdin = strings.NewReader(g.Stdin)
	}
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute // also the time that a slow stdout has, once git is done
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("git %s: %s (%w)", args[0], text.Line(text.Tail(stderr.String(), 1000), 1000), err)
}

// Output runs a command, and returns what it printed less the last newline, even if it failed.
func (g Git) Output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.Stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Version returns what `git version` prints, and whether that is 2.38 or newer. That was the first
// with `merge-tree --write-tree`.
func (g Git) Version(ctx context.Context) (version string, supported bool, err error) {
	version, err = g.Output(ctx, "version")
	var major, minor int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor) // anything else counts as 0.0
	return version, major > 2 || major == 2 && minor >= 38, err
}

// ExitCode returns the status of a git that ran and failed, and 0 for any other error.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// Split returns the records that a command printed with -z.
func Split(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// Join returns records as the input of a command that is given -z.
func Join(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}
