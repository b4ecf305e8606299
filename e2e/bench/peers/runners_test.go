//go:build e2e

package peers_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

// slots is how many jobs each runner takes at a time.
const slots = 8

// runner is a way of running a sh script in the background, with its server already up.
type runner struct {
	name string
	// submit returns what waits for the job.
	submit func(script string) (wait func())
	// drain waits for every job. It is nil for a runner that has no queue.
	drain func()
	list  func() string
	// The periods of its scheduler and its waiter, if they poll. Samples come at random phases of them.
	ticks, polls time.Duration
}

// user runs programs as one user, in a folder short enough for sockets.
type user struct {
	b   *testing.B
	dir string
	env []string
}

func newUser(b *testing.B) *user {
	dir, err := os.MkdirTemp("", "peer")
	must(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	env := []string{"HOME=" + dir, "TMPDIR=" + dir, "XDG_RUNTIME_DIR=" + dir, "PATH=/usr/bin:/bin", "SHELL=/bin/sh", "USER=bench", "LANG=C.UTF-8", "TERM=xterm-256color"}
	return &user{b, dir, withDesktopVariables(env)}
}

// withDesktopVariables makes env as large as that of a developer's shell. Every runner hands all of it to a job,
// and oyakata also searches it for secrets.
func withDesktopVariables(env []string) []string {
	for i := range 60 {
		env = append(env, fmt.Sprintf("DESKTOP_SETTING_%d=a value of the usual length", i))
	}
	return env
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	if cmd.Err != nil {
		u.b.Fatalf("%v: install Debian's task-spooler and tmux", cmd.Err)
	}
	return cmd
}

// run may be called from any goroutine.
func (u *user) run(program string, args ...string) string {
	out, err := u.command(program, args...).Output()
	if err != nil {
		u.b.Errorf("%s %q: %v", program, args, err)
	}
	return strings.TrimSpace(string(out))
}

func forkExec(b *testing.B) runner {
	u := newUser(b)
	return runner{name: "fork+exec", submit: func(script string) func() {
		cmd := u.command("/bin/sh", "-c", script)
		if err := cmd.Start(); err != nil {
			b.Error(err)
		}
		return func() { _ = cmd.Wait() }
	}}
}

func taskSpooler(b *testing.B) runner {
	u := newUser(b)
	u.env = append(u.env, "TS_SOCKET="+filepath.Join(u.dir, "socket"), "TS_MAXFINISHED=100000", fmt.Sprint("TS_SLOTS=", slots))
	u.run("tsp")
	b.Cleanup(func() { u.run("tsp", "-K") })
	return runner{
		name: "task-spooler",
		submit: func(script string) func() {
			id := u.run("tsp", "/bin/sh", "-c", script)
			return func() { u.run("tsp", "-w", id) }
		},
		drain: func() { u.run("tsp", "-n", "-f", "-N", strconv.Itoa(slots), "true") },
		list:  func() string { return u.run("tsp", "-l") },
	}
}

// tmuxServer starts a server with no configuration, and returns the arguments that reach it.
func tmuxServer(u *user) []string {
	server := []string{"-S", filepath.Join(u.dir, "socket"), "-f", os.DevNull}
	u.run("tmux", append(server, "new-session", "-d", "cat")...)
	u.b.Cleanup(func() { u.run("tmux", append(server, "kill-server")...) })
	return server
}

// tmux runs a job in a new window, and learns of its end by wait-for, as agent orchestrators do.
func tmux(b *testing.B) runner {
	u := newUser(b)
	server := tmuxServer(u)
	var jobs atomic.Int64
	return runner{name: "tmux", submit: func(script string) func() {
		channel := fmt.Sprint("job", jobs.Add(1))
		u.run("tmux", append(server, "new-window", "-d", script+"; exec tmux wait-for -S "+channel)...)
		return func() { u.run("tmux", append(server, "wait-for", channel)...) }
	}}
}

func pueue(b *testing.B) runner {
	u := newUser(b)
	program := filepath.Join(testkit.Root(), ".tools", "pueue", "bin", "pueue")
	daemon := u.command(program + "d")
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := daemon.Start(); err != nil {
		b.Fatalf("%v: run e2e/tools/conda.sh pueue", err)
	}
	b.Cleanup(func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	})
	product.Eventually(b, "pueued", func() bool { return u.command(program, "parallel", strconv.Itoa(slots)).Run() == nil })
	return runner{
		name: "pueue", ticks: 300 * time.Millisecond, polls: 2 * time.Second,
		submit: func(script string) func() {
			id := u.run(program, "add", "--print-task-id", "--", script)
			return func() { u.run(program, "wait", "--quiet", id) }
		},
		drain: func() { u.run(program, "wait", "--quiet", "--all") },
		list:  func() string { return u.run(program, "status") },
	}
}

// serving returns a project with a hub. Its settings are the defaults, durability included.
func serving(b *testing.B, concurrency int, more string) *product.Project {
	p := product.New(b, fmt.Sprintf("available_workers: [shell]\nlimits: {concurrency: %d}\n%s", concurrency, more))
	p.Env = withDesktopVariables(p.Env)
	p.Serve()
	return p
}

// overMCP is a master's way, through one connection.
func overMCP(name string, p *product.Project, options product.Args) runner {
	master := p.MCP(api.Master)
	return runner{
		name: name,
		submit: func(script string) func() {
			args := product.Args{"worker": "shell", "prompt": script}
			for name, value := range options {
				args[name] = value
			}
			id := master.Call("delegate", args).ID
			return func() {
				if t := master.Call("wait", product.Args{"ids": []int64{id}}).Tasks[0]; t.State != api.Done {
					p.T.Errorf("got %+v", t)
				}
			}
		},
		drain: func() { p.Run("wait") },
	}
}

func byCLI(p *product.Project) runner {
	return runner{
		name: "oyakata by CLI",
		submit: func(script string) func() {
			id := p.Shell(script)
			return func() { p.Run("wait", id) }
		},
		drain: func() { p.Run("wait") },
		list:  func() string { return p.Run("tasks", "--all") }, // as the others list all
	}
}
