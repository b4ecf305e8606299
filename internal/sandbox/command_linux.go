package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/sandbox/pid1"
)

// Command returns argv in the sandbox, ready to start. argv[0] must be absolute. The files are looked
// at now, so the command should be started at once. If bubblewrap is the trouble, the error wraps
// ErrUnavailable. Killing the command, or the end of ctx, ends all that is inside.
//
// A supervised command ends as argv does, with the same code or signal, and may also be started from its
// Path, Args, Env and Dir alone, with mounts.Unshare if it has layers. It does not pass on a signal that is
// sent to it alone: signal its process group, or each process of its tree.
//
// Any other command has a process group of its own, and dies with the thread that started it.
func (p Profile) Command(ctx context.Context, argv ...string) (*exec.Cmd, error) {
	if err := p.validate(argv); err != nil {
		return nil, err
	}
	bwrap, err := findBubblewrap(p.hostEnv())
	if err == nil && p.supervised() {
		err = bwrap.checkSupervised()
	}
	if err != nil {
		return nil, err
	}
	v, err := newView(p)
	if err != nil {
		return nil, err
	}
	program, err := v.showProgram(ctx, argv[0])
	if err != nil {
		return nil, err
	}
	line := slices.Concat([]string{bwrap.path}, p.namespaces(), v.arguments(bwrap))
	if p.Base == ReadOnly || p.Base == System {
		line = append(line, "--setenv", "TMPDIR", "/tmp")
	}
	line = append(line, "--chdir", v.dir, "--")

	if p.supervised() {
		return p.supervisedCommand(ctx, v, line, program, argv)
	}
	cmd := exec.CommandContext(ctx, line[0], slices.Concat(line[1:], []string{program}, argv[1:])...)
	cmd.WaitDelay = time.Second
	// Until bubblewrap has tied its child's life to its own, only the group reaches both.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = append([]string{}, p.Env...) // nil would pass on this process's environment
	return cmd, nil
}

// supervisedCommand returns the supervisor that runs bubblewrap's command line, with init and argv inside.
func (p Profile) supervisedCommand(ctx context.Context, v *view, bwrap []string, program string, argv []string) (*exec.Cmd, error) {
	ports, servers, err := p.forwards()
	if err != nil {
		return nil, err
	}
	todo := plan{Servers: servers, ProxyVariables: p.ProxyVariables, MountPoints: v.mountPoints(), Records: p.Records}
	if p.Proxy != nil {
		todo.Proxy = *p.Proxy
	}
	if todo.Copies, err = v.copies(); err != nil {
		return nil, err
	}
	variable, err := todo.variable()
	if err != nil {
		return nil, err
	}
	if p.Network && p.Base == System {
		ports = []string{pid1.ScopeSockets}
	}
	inside := []string{"/proc/self/fd/" + strconv.Itoa(pid1.SelfFD), pid1.Argument, strings.Join(ports, " "), program}
	cmd := exec.CommandContext(ctx, p.Supervisor, slices.Concat([]string{supervisorArgument}, bwrap, inside, argv)...)
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clone(p.Env), variable)
	if overlays := v.overlayMounts(); len(overlays) > 0 {
		err = mounts.Wrap(cmd, overlays)
	}
	return cmd, err
}

// Try runs argv in the sandbox, because many systems that have bubblewrap forbid the namespaces that it
// needs. If argv does not succeed, the error wraps ErrUnavailable.
func (p Profile) Try(argv ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd, err := p.Command(ctx, argv...)
	if err != nil {
		return err
	}
	return probe(cmd)
}

func (p Profile) validate(argv []string) error {
	switch {
	case len(argv) == 0 || !filepath.IsAbs(argv[0]) || p.supervised() && !filepath.IsAbs(p.Supervisor):
		return phrase.Errorf("the sandbox needs its program's absolute path")
	case p.supervised() && !canSupervise.Load():
		return phrase.Errorf("this program cannot supervise a sandbox, because it has not called sandbox.RunIfAsked")
	case p.Dir == "":
		return phrase.Errorf("the sandbox needs a working folder")
	case p.supervised() && p.Base == Empty:
		return phrase.Errorf("an empty sandbox cannot have a supervisor")
	case !p.supervised() && (len(p.Forward) > 0 || p.Proxy != nil):
		return phrase.Errorf("the sandbox needs a supervisor to forward ports")
	case !p.supervised() && slices.ContainsFunc(p.Show, func(b Bind) bool { return len(b.Layers) > 0 }):
		return phrase.Errorf("the sandbox needs a supervisor to have layers")
	case len(p.Copies) > 0 && (!p.supervised() || p.Records == ""):
		return phrase.Errorf("the sandbox needs a supervisor and a folder for its records to have copies")
	}
	return nil
}

func (p Profile) supervised() bool { return p.Supervisor != "" }

// mapsRoot reports whether the command runs under rootStandIn.
func (p Profile) mapsRoot() bool { return p.supervised() && os.Getuid() == 0 }

// replacesPasswd reports whether the command gets the supervisor's standInPasswd.
func (p Profile) replacesPasswd() bool {
	return p.mapsRoot() || p.supervised() && p.Base == System && standInPasswd(p.Env) != ""
}

func (p Profile) hostEnv() []string {
	if p.HostEnv == nil {
		return p.Env
	}
	return p.HostEnv
}

// namespaces returns bubblewrap's arguments for all but the file system.
func (p Profile) namespaces() []string {
	// Root keeps its capabilities unless they are dropped, and could then remount.
	args := []string{"--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"}
	if p.supervised() {
		args = append(args, "--unshare-user", "--as-pid-1")
	} else {
		args = append(args, "--unshare-user-try", "--unshare-uts", "--unshare-cgroup-try", "--new-session")
	}
	if p.mapsRoot() {
		args = append(args, "--uid", rootStandIn)
	}
	if p.Base != Writable {
		args = append(args, "--unshare-ipc")
	}
	if !p.Network {
		args = append(args, "--unshare-net")
	}
	return args
}

// forwards checks Forward, and returns each port inside with its server at the same index. The proxy's is "".
func (p Profile) forwards() (ports, servers []string, err error) {
	if p.Network {
		return nil, nil, nil
	}
	if p.Proxy != nil {
		ports, servers = []string{strconv.Itoa(ProxyPort)}, []string{""}
	}
	for _, f := range p.Forward {
		port := strconv.Itoa(f.Port)
		earlier := slices.Index(ports, port)
		switch {
		case earlier >= 0 && servers[earlier] == f.To:
			continue
		case f.Port < 1024 || f.Port > 65535:
			return nil, nil, phrase.Errorf("the sandbox cannot offer port %d for %s: use one from 1024 to 65535", f.Port, f.To)
		case f.Port == ProxyPort || len(ports) == maxForwards:
			return nil, nil, phrase.Errorf("the sandbox cannot offer port %d for %s: it keeps port %d for its proxy, and has at most %d", f.Port, f.To, ProxyPort, maxForwards)
		case earlier >= 0:
			return nil, nil, phrase.Errorf("the sandbox cannot offer port %d for both %s and %s: move one of them", f.Port, servers[earlier], f.To)
		case !strings.Contains(f.To, ":") || len(strings.Fields(f.To)) != 1:
			return nil, nil, phrase.Errorf("the sandbox cannot reach %q: give host:port", f.To)
		}
		ports = append(ports, port)
		servers = append(servers, f.To)
	}
	return ports, servers, nil
}
