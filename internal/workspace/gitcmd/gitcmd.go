// Package gitcmd runs git. Its callers choose the repository, the settings and the environment.
package gitcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Git says how git is run.
type Git struct {
	Program string
	Dir     string
	Env     []string
	Config  []string // settings, as NAME=value, that override all others
	Stdin   string
	Input   io.Reader // in place of Stdin, for input that may be large
	// WaitDelay is how long git's children, or a slow reader of its output, may take once it has ended.
	// The default is a minute.
	WaitDelay time.Duration
}

// repositoryVariables are those that would aim git at something other than the folder that it is run in.
var repositoryVariables = strings.Fields(`GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX GIT_NAMESPACE
	GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_IMPLICIT_WORK_TREE
	GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_CONFIG GIT_ATTR_SOURCE GIT_DIFF_OPTS GIT_EXTERNAL_DIFF
	GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS`)

// WithoutRepository returns a copy of env in which git goes only by the folder that it is run in.
func WithoutRepository(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(repositoryVariables, name)
	})
}

// WithEnv returns g with more variables.
func (g Git) WithEnv(pairs ...string) Git {
	g.Env = slices.Concat(g.Env, pairs)
	return g
}

// WithOwnIdentity returns g with oyakata as the author and committer, so that it needs no user.name to commit.
func (g Git) WithOwnIdentity() Git {
	return g.WithEnv("GIT_AUTHOR_NAME=oyakata", "GIT_AUTHOR_EMAIL=oyakata@localhost", "GIT_COMMITTER_NAME=oyakata", "GIT_COMMITTER_EMAIL=oyakata@localhost")
}

// WithStdin returns g with that input.
func (g Git) WithStdin(stdin string) Git {
	g.Stdin = stdin
	return g
}

// Command returns a command that has not started, and has no input.
func (g Git) Command(ctx context.Context, args ...string) *exec.Cmd {
	var argv []string
	for _, setting := range g.Config {
		argv = append(argv, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, g.Program, append(argv, args...)...)
	cmd.Dir, cmd.Env = g.Dir, g.Env
	// On SIGTERM git removes its lock files, and ends its filters.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Stream runs a command, and writes its output to stdout. If ctx ended it, the error is ctx's.
// Otherwise the error quotes what git said, and wraps that of os/exec.
func (g Git) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr strings.Builder
	cmd := g.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = g.Input, stdout, &stderr
	if g.Stdin != "" {
		cmd.Stdin = strings.NewReader(g.Stdin)
	}
	cmd.WaitDelay = cmp.Or(g.WaitDelay, time.Minute)
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return phrase.Errorf("git %s: %s (%w)", args[0], text.Line(text.Tail(stderr.String(), 1000), 1000), err)
}

// Output runs a command, and returns what it printed less the last newline, even if it failed.
func (g Git) Output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.Stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Run runs a command whose output is of no use.
func (g Git) Run(ctx context.Context, args ...string) error {
	return g.Stream(ctx, io.Discard, args...)
}

// List returns the records of a command that was given -z.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Output(ctx, args...)
	return Split(out), err
}

// Ask runs a command that answers a question: yes with exit status 0, and no with 1.
func (g Git) Ask(ctx context.Context, args ...string) (bool, error) {
	err := g.Run(ctx, args...)
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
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
