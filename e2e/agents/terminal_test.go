//go:build e2e

package agents_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"oyakata/internal/testkit/termtest"
	"oyakata/workers/agentcli"
)

// master is a CLI in a terminal, followed by its Companion.
type master struct {
	*termtest.Terminal
	agentcli.Launch
	a   *agent
	tap *os.File
	// wasWoken says that the CLI has taken a wake-up, and so has finished starting.
	wasWoken bool
}

// master starts the CLI and waits for its prompt.
func (a *agent) master(args ...string) *master {
	m := a.start(args...)
	m.WaitFor(prompts[a.kind])
	return m
}

func (a *agent) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

// self is the test's own program, under a name that needs every kind of quoting.
func (a *agent) self() string {
	program, err := os.Executable()
	a.must(err)
	link := filepath.Join(a.home.Dir, `親方's "$HOME" ${HOME} program`)
	_ = os.Remove(link)
	a.must(os.Symlink(program, link))
	return link
}

// start gives the CLI a second PTY for its output, so that the Companion sees that before the
// terminal does, as in the relay.
func (a *agent) start(args ...string) *master {
	session := a.prepare()
	launch, err := a.cli.Master(agentcli.MasterOptions{Session: session, Brief: brief, Args: args, Self: a.self()})
	a.must(err)
	m := &master{Launch: launch, a: a}
	a.Cleanup(m.finish)
	tap, stdout, err := pty.Open()
	a.must(err)
	defer stdout.Close()
	a.must(pty.Setsize(tap, &pty.Winsize{Cols: termtest.Cols, Rows: termtest.Rows}))
	cmd := a.home.Command(a.cli.Info().Program, launch.Args...)
	cmd.Env, cmd.Stdout = slices.Concat(session.Env, launch.Env), stdout
	m.Terminal, m.tap = termtest.Start(a, cmd), tap
	screen, err := os.OpenFile(cmd.Stdin.(*os.File).Name(), os.O_WRONLY|syscall.O_NOCTTY, 0)
	a.must(err)
	go m.relay(screen)
	return m
}

var osc = regexp.MustCompile("\x1b\\]([^\a\x1b]*)(?:\a|\x1b\\\\)")

func (m *master) relay(screen *os.File) {
	defer screen.Close()
	defer m.tap.Close()
	var unread []byte
	for buf := make([]byte, 32<<10); ; {
		n, err := m.tap.Read(buf)
		if err != nil {
			return
		}
		unread = append(unread, buf[:n]...)
		for at := osc.FindSubmatchIndex(unread); at != nil; at = osc.FindSubmatchIndex(unread) {
			if reply := m.Companion.Observe(string(unread[at[2]:at[3]])); reply != "" {
				m.Type(reply + reply) // the second is that of a terminal which knows the query too
			}
			unread = unread[at[1]:]
		}
		unread = unread[max(0, len(unread)-4096):]
		_, _ = screen.Write(buf[:n])
	}
}

func (m *master) resize(cols, rows int) {
	m.a.must(pty.Setsize(m.tap, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}))
	m.Resize(cols, rows)
}

func (m *master) finish() {
	if m.Finish != nil {
		if err := m.Finish(); err != nil {
			m.a.Error(err)
		}
	}
}

// quit also checks that no hook is left waiting.
func (m *master) quit() {
	m.a.Helper()
	m.Submit("/quit")
	if code := m.Wait(); code != 0 {
		m.a.Errorf("exit code %d", code)
	}
	m.finish()
	m.eventually("no helper is left", func() bool { return m.helpers() == 0 })
}

func (m *master) helpers() (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(agentcli.HelperCommand)) && bytes.Contains(line, []byte(m.a.session.Dir)) {
			count++
		}
	}
	return count
}

func (m *master) eventually(what string, ok func() bool) {
	m.a.Helper()
	for deadline := time.Now().Add(m.Timeout); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.a.Fatalf("it never came true that %s; the activity is %d", what, m.Companion.Activity())
		}
	}
}

func (m *master) await(want agentcli.Activity) {
	m.a.Helper()
	m.eventually(fmt.Sprint("the activity is ", want), func() bool { return m.Companion.Activity() == want })
}

func (m *master) empty() bool { return m.Companion.PromptIsEmpty(strings.Split(m.Screen(), "\n")) }
