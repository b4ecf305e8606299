package faults

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"oyakata/internal/testkit/product"
)

// process is one process, told apart from a later one with its pid by its start time.
type process struct {
	pid, parent int
	start       string
	state       string
	args        string
}

func procFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(data)
}

// look reports false for a process that is gone, or is only waiting to be reaped.
func look(pid int) (process, bool) {
	stat := procFile(pid, "stat")
	f := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(f) < 20 || f[0] == "Z" && f[17] == "1" {
		return process{}, false
	}
	parent, _ := strconv.Atoi(f[1])
	return process{pid, parent, f[19], f[0], strings.ReplaceAll(procFile(pid, "cmdline"), "\x00", " ")}, true
}

func (p process) alive() bool {
	now, ok := look(p.pid)
	return ok && now.start == p.start
}

// signal reports whether it reached p. It can reach nothing else.
func (p process) signal(sig syscall.Signal) bool {
	pinned, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer func() { _ = pinned.Release() }()
	return p.alive() && pinned.Signal(sig) == nil
}

// kill returns once p has gone.
func (p process) kill(project *product.Project) {
	project.T.Helper()
	p.signal(syscall.SIGKILL)
	product.Eventually(project.T, p.args+"to die", func() bool { return !p.alive() })
}

func mustLook(p *product.Project, pid int) process {
	p.T.Helper()
	found, ok := look(pid)
	if !ok {
		p.T.Fatalf("process %d is not running", pid)
	}
	return found
}

// announced returns the process whose pid a worker writes to a file of the project.
func announced(p *product.Project, file string) process {
	p.T.Helper()
	return mustLook(p, number(p.T, p.AwaitFile(file)))
}

// census is one project's processes. They are known by the project's own home folder in their
// environment; a shim, which has no environment, by its parent or by the files that it has open.
type census struct{ hubs, clients, workers, shims, spares []process }

func count(p *product.Project) (c census) {
	home := "\x00" + p.Env[slices.IndexFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, "HOME=") })] + "\x00"
	all := map[int]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if found, ok := look(pid); ok {
				all[pid] = found
			}
		}
	}
	ours := func(pid int) bool { return strings.Contains("\x00"+procFile(pid, "environ"), home) }
	for _, found := range all {
		isShim := found.args == "oyakata __shim "
		switch {
		case strings.HasPrefix(found.args, "oyakata __") && all[found.parent].args == found.args: // a fork before its exec
		case isShim && holds(found.pid, p.State+"/"):
			c.shims = append(c.shims, found)
		case isShim && ours(found.parent):
			c.spares = append(c.spares, found)
		case !ours(found.pid):
		case strings.HasPrefix(found.args, "oyakata __hub "):
			c.hubs = append(c.hubs, found)
		case found.parent == os.Getpid():
			c.clients = append(c.clients, found)
		default:
			c.workers = append(c.workers, found)
		}
	}
	return c
}

// holds reports whether a process has a file open whose name begins with prefix.
func holds(pid int, prefix string) bool {
	fds := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(fds)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		target, _ := os.Readlink(fds + entry.Name())
		return strings.HasPrefix(target, prefix)
	})
}

// expectNoWorkers does not wait: an ending is reported only once the tree has gone.
func expectNoWorkers(p *product.Project) {
	p.T.Helper()
	for _, left := range count(p).workers {
		p.T.Errorf("left behind: %+v", left)
		left.signal(syscall.SIGKILL)
	}
}

// client is a command that runs while the test goes on.
type client struct {
	process
	out  bytes.Buffer
	wait func() error
}

func startClient(p *product.Project, args ...string) *client {
	p.T.Helper()
	cmd := p.Command(args...)
	c := &client{wait: cmd.Wait}
	cmd.Stdout, cmd.Stderr = &c.out, &c.out
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	c.process, _ = look(cmd.Process.Pid)
	return c
}

// awaitConnection waits until the client has a socket open, which it has only to a hub.
func (c *client) awaitConnection(p *product.Project) {
	p.T.Helper()
	product.Eventually(p.T, "the client to connect", func() bool { return holds(c.pid, "socket:") })
}

// finish waits for the client, which must succeed, and returns all that it printed.
func (c *client) finish(p *product.Project) string {
	p.T.Helper()
	if err := c.wait(); err != nil {
		p.T.Fatalf("%s: %v\n%s", c.args, err, &c.out)
	}
	return c.out.String()
}
