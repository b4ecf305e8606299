package sandbox

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/text"
)

const (
	bareFolder     = "/job"
	bareFolderSize = 16 << 20
)

// Bare is a container that holds one program and its shared libraries,
// read-only. It has no network, no home, no devices, and no variable but PWD.
// The working folder is the only writable one. It lives in memory and ends
// with the command, so that not even a killed caller leaves it behind.
type Bare struct {
	bwrap string
	args  []string
}

// NewBare prepares a container for the compiled program probe[0], and tries it
// by running probe, which must succeed. bwrap is found on the PATH of env.
// The error wraps ErrUnavailable if the container is what fails.
func NewBare(probe, env []string) (*Bare, error) {
	bwrap, err := LookPath("bwrap", env)
	if err != nil {
		return nil, fmt.Errorf("%w: bubblewrap is not installed", ErrUnavailable)
	}
	program, err := realPath(probe[0])
	if err != nil {
		return nil, fmt.Errorf("find the container's program: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*probeTimeout)
	defer cancel()
	libraries, err := sharedLibraries(ctx, program)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot list the libraries of %s: %w", ErrUnavailable, program, err)
	}
	// The program keeps the name it was called by, and the loader finds $ORIGIN through /proc/self/exe.
	called := filepath.Join("/program", filepath.Base(probe[0]))
	args := []string{"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--ro-bind", program, program, "--symlink", program, called, "--symlink", program, "/proc/self/exe"}
	for _, file := range libraries {
		args = append(args, "--ro-bind-try", file, file)
	}
	rest := []string{"--tmpfs", bareFolder, "--remount-ro", "/", "--chdir", bareFolder, "--", called}
	var out []byte
	// Older releases of bubblewrap have no --size.
	for _, size := range [][]string{{"--size", strconv.Itoa(bareFolderSize)}, nil} {
		b := &Bare{bwrap: bwrap, args: slices.Concat(args, size, rest)}
		if out, err = b.Command(ctx, probe[1:]...).CombinedOutput(); err == nil {
			return b, nil
		}
	}
	return nil, fmt.Errorf("%w: bubblewrap cannot run here (%s)", ErrUnavailable, cmp.Or(text.Line(string(out), 200), err.Error()))
}

// Command returns the program with args, confined and ready to start. The end
// of ctx, or of the thread that started it, ends all that it started.
func (b *Bare) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.bwrap, slices.Concat(b.args, args)...)
	cmd.Env = []string{}
	cmd.WaitDelay = time.Second
	// Until bubblewrap has tied its child's life to its own, only the group reaches both.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// sharedLibraries asks the program's own loader which files it needs, as ldd
// does. A static program needs none.
func sharedLibraries(ctx context.Context, program string) ([]string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil, nil
	}
	name, err := io.ReadAll(file.Progs[i].Open())
	if err != nil {
		return nil, err
	}
	loader := strings.TrimRight(string(name), "\x00")
	list := exec.CommandContext(ctx, loader, "--list", program)
	list.Env = []string{}
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	files := []string{loader, "/etc/ld.so.cache"}
	for line := range strings.Lines(string(out)) {
		// "libc.so.6 => /lib/libc.so.6 (0x00007f…)"
		if from, to := strings.Index(line, "/"), strings.LastIndex(line, " (0x"); from >= 0 && from < to {
			files = append(files, line[from:to])
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}
