package sandbox

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const probeTimeout = 20 * time.Second

// bubblewrap is one installed bwrap, and what this process has learnt about it.
type bubblewrap struct {
	path        string
	options     func() []string // the words of its --help; nil if that failed
	passedCheck atomic.Bool
}

// bubblewraps maps a path to its *bubblewrap.
var bubblewraps sync.Map

// Available returns nil if a supervised sandbox can run with the bwrap on the PATH of env. Otherwise
// the error wraps ErrUnavailable, and says what to do.
func Available(env []string) error {
	bwrap, err := findBubblewrap(env)
	if err != nil {
		return err
	}
	return bwrap.checkSupervised()
}

func findBubblewrap(env []string) (*bubblewrap, error) {
	path, err := environ.LookPath(env, "bwrap")
	if err != nil {
		return nil, phrase.Errorf("%w: bubblewrap is not installed; install the package `bubblewrap`", ErrUnavailable)
	}
	bwrap := &bubblewrap{path: path}
	bwrap.options = sync.OnceValue(bwrap.readOptions)
	known, _ := bubblewraps.LoadOrStore(path, bwrap)
	return known.(*bubblewrap), nil
}

func (b *bubblewrap) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.path, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = []string{}, "/", time.Second
	return cmd
}

func (b *bubblewrap) readOptions() []string {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	help, err := b.command(ctx, "--help").Output()
	if err != nil {
		return nil
	}
	return strings.Fields(string(help))
}

// optional returns an option with its value, or nothing if this bubblewrap is known to be too old for it.
func (b *bubblewrap) optional(option, value string) []string {
	if known := b.options(); len(known) > 0 && !slices.Contains(known, option) {
		return nil
	}
	return []string{option, value}
}

// checkSupervised tries the namespaces and options that a supervised sandbox needs. Only a success is
// remembered, so that the user can repair the machine while the hub runs.
func (b *bubblewrap) checkSupervised() error {
	if b.passedCheck.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	args := append(Profile{Base: ReadOnly, Supervisor: ownImage}.namespaces(),
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--perms", "0444", "--tmpfs", "/dev/shm", "--", "/bin/sh", "-c", ":")
	if err := probe(b.command(ctx, args...)); err != nil {
		return phrase.Errorf("%w; it must be 0.5 or later, and be allowed user namespaces by the kernel, any container and AppArmor, for which oyakata's .deb has a profile", err)
	}
	b.passedCheck.Store(true)
	return nil
}

// probe runs a trial command, and reports its failure as ErrUnavailable with what it printed.
func probe(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	reason := text.Line(string(out), 200)
	if reason == "" {
		reason = err.Error()
	}
	return phrase.Errorf("%w: bubblewrap cannot run here (%s)", ErrUnavailable, reason)
}
