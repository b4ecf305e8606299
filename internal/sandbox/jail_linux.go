package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"oyakata/internal/text"
)

// A jail is a line of processes: the keeper, bubblewrap, the warden (pid 1 inside), the command.
const (
	keeperCommand = "__jail"
	wardenCommand = "__warden"

	// The descriptors that the keeper hands down.
	selfFD    = 3 // this program, which need not be visible inside
	controlFD = 4
	stderrFD  = 5 // the command's; bubblewrap has one of its own
	passwdFD  = 6

	// rootStandIn is root's number inside. Under 0, nothing could make a sandbox of its own.
	rootStandIn = "60999"
	ownImage    = "/proc/self/exe"
	// exitNoJail is the exit code when the command could not be started, as it is a shell's.
	exitNoJail = 126
)

// Dispatching from init makes any program that links this package a keeper, whatever its name.
func init() {
	if len(os.Args) < 5 {
		return
	}
	var code int
	var err error
	switch args := os.Args[2:]; os.Args[1] {
	case keeperCommand:
		code, err = keep(strings.Fields(args[0]), args[1:])
	case wardenCommand:
		code, err = ward(strings.Fields(args[0]), args[1], args[2:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "oyakata: the sandbox could not start its command:", err)
		code = exitNoJail
	}
	os.Exit(code)
}

// proven holds each bwrap that has passed its probe.
var proven sync.Map

// Available returns nil if a Jail can run with the bwrap on the PATH of env. Otherwise the error
// wraps ErrUnavailable, and says what to do.
func Available(env []string) error {
	_, err := provenBwrap(env)
	return err
}

func provenBwrap(env []string) (string, error) {
	bwrap, err := LookPath("bwrap", env)
	if err != nil {
		return "", fmt.Errorf("%w: bubblewrap is not installed; install the package `bubblewrap`", ErrUnavailable)
	}
	if _, ok := proven.Load(bwrap); ok {
		return bwrap, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*probeTimeout)
	defer cancel()
	probe := exec.CommandContext(ctx, bwrap, append(Jail{ReadOnly: true, Offline: true}.namespaces(),
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--perms", "0444", "--tmpfs", "/dev/shm", "--", "/bin/sh", "-c", ":")...)
	probe.Env, probe.Dir, probe.WaitDelay = []string{}, "/", time.Second
	if out, err := probe.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: bubblewrap cannot run here (%s); it must be 0.5 or later, and be allowed user namespaces by the kernel, AppArmor and any container",
			ErrUnavailable, cmp.Or(text.Line(string(out), 200), err.Error()))
	}
	proven.Store(bwrap, true)
	return bwrap, nil
}

func (j Jail) namespaces() []string {
	args := []string{"--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"}
	if os.Getuid() == 0 {
		args = append(args, "--uid", rootStandIn)
	}
	if j.ReadOnly {
		args = append(args, "--unshare-ipc")
	}
	if j.Offline {
		args = append(args, "--unshare-net")
	}
	return args
}

// Wrap returns the command line that runs argv in the jail. It is to be run at once, with env, in
// dir. self is this program, and argv[0] is absolute.
//
// The result ends as argv does, and killing it ends all that is inside. It does not pass on a
// signal that is sent to it alone: signal its process group, or each process of its tree. What
// argv leaves running gets SIGTERM, and five seconds.
func (j Jail) Wrap(self, dir string, env, argv []string) ([]string, error) {
	if len(argv) == 0 || !filepath.IsAbs(argv[0]) || !filepath.IsAbs(self) {
		return nil, errors.New("the sandbox needs its program's absolute path")
	}
	bwrap, err := provenBwrap(env)
	if err != nil {
		return nil, err
	}
	ports, servers, err := j.forwards()
	if err != nil {
		return nil, err
	}
	if dir, err = realPath(dir); err != nil {
		return nil, fmt.Errorf("find the working folder: %w", err)
	}
	v, err := j.view(dir, env)
	if err != nil {
		return nil, err
	}
	program, err := v.admit(self, argv[0])
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{self, keeperCommand, strings.Join(servers, " "), bwrap}, j.namespaces(), v.arguments())
	if j.ReadOnly {
		args = append(args, "--setenv", "TMPDIR", "/tmp")
	}
	args = append(args, "--chdir", dir, "--", "/proc/self/fd/"+strconv.Itoa(selfFD), wardenCommand, strings.Join(ports, " "), program)
	return append(args, argv...), nil
}

func (j Jail) forwards() (ports, servers []string, err error) {
	for _, f := range j.Reach {
		port := strconv.Itoa(f.Port)
		switch i := slices.Index(ports, port); {
		case !j.Offline || i >= 0 && servers[i] == f.To:
		case f.Port < 1024 || f.Port > 65535:
			return nil, nil, fmt.Errorf("the sandbox cannot offer port %d for %s: use one from 1024 to 65535", f.Port, f.To)
		case i >= 0:
			return nil, nil, fmt.Errorf("the sandbox cannot offer port %d for both %s and %s: move one of them", f.Port, servers[i], f.To)
		case !strings.Contains(f.To, ":") || len(strings.Fields(f.To)) != 1:
			return nil, nil, fmt.Errorf("the sandbox cannot reach %q: give host:port", f.To)
		default:
			ports, servers = append(ports, port), append(servers, f.To)
		}
	}
	return ports, servers, nil
}
