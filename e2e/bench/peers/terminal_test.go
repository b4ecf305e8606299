//go:build e2e

package peers_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"oyakata/internal/testkit/product"
)

// window is the operator's end of a terminal. It reads as fast as it can, and draws nothing.
type window struct {
	b   *testing.B
	cmd *exec.Cmd
	pty *os.File
	buf []byte
}

func openWindow(b *testing.B, cmd *exec.Cmd) *window {
	f, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	must(b, err)
	w := &window{b, cmd, f, make([]byte, 64<<10)}
	b.Cleanup(w.close)
	return w
}

func (w *window) close() {
	_ = w.pty.Close()
	_ = w.cmd.Wait()
}

// press types keys, and returns how long the mark took to appear.
func (w *window) press(keys string, mark byte) time.Duration {
	defer time.AfterFunc(product.Timeout, func() { _ = w.cmd.Process.Kill() }).Stop()
	return timed(func() {
		_, err := w.pty.WriteString(keys)
		for n := 0; bytes.IndexByte(w.buf[:n], mark) < 0; n, err = w.pty.Read(w.buf) {
			must(w.b, err)
		}
	})
}

// The marks are characters that neither tmux nor oyakata writes by itself.
const (
	ready    = '~'
	finished = '^'
)

// windows runs a script, which must first write the mark ready, in each kind of terminal.
func windows(b *testing.B, script string, sample func(*window) time.Duration) ([]*entrant, *product.Project) {
	u, p := newUser(b), product.New(b, "master_agent: {command: [./master]}")
	p.Write("master", "#!/bin/sh\n"+script)
	program, server := p.Dir+"/master", tmuxServer(u)
	var all []*entrant
	for i, cmd := range []*exec.Cmd{u.command(program), u.command("tmux", append(server, "new-session", "exec '"+program+"'")...), p.Command("start")} {
		w := openWindow(b, cmd)
		w.press("", ready)
		all = append(all, &entrant{name: []string{"bare PTY", "tmux", "oyakata"}[i], sample: func() time.Duration { return sample(w) }})
	}
	return all, p
}

func BenchmarkKeyEcho(b *testing.B) {
	all, _ := windows(b, "stty raw -echo; printf '~'; exec cat", func(w *window) time.Duration {
		time.Sleep(5 * time.Millisecond)
		return w.press("^", finished)
	})
	race("key echo", 1001, all, "bare PTY", "tmux")
}

func BenchmarkBulkOutput(b *testing.B) {
	const size = 20_000_000
	text := b.TempDir() + "/text"
	var lines strings.Builder
	for i := 0; lines.Len() < size; i++ {
		fmt.Fprintf(&lines, "\x1b[32mok\x1b[m  example.com/project/package/%07d  the quick brown fox jumps over it\n", i)
	}
	must(b, os.WriteFile(text, []byte(lines.String()[:size]), 0o600))
	// The mark is wiped between rounds, or tmux would draw it again.
	script := fmt.Sprintf(`printf '~'; while read x; do cat '%s'; printf '\n^'; read x; printf '\033[H\033[2J~'; done`, text)
	all, p := windows(b, script, func(w *window) time.Duration {
		time.Sleep(5 * settle)
		defer w.press("\r", ready)
		return w.press("\r", finished)
	})
	race("20 MB of output", 9, all, "bare PTY", "tmux")
	product.Contains(b, p.Run("log", "master"), "the quick brown fox")
}

// BenchmarkStart times a master's first output, with no hub running beforehand.
func BenchmarkStart(b *testing.B) {
	u, p := newUser(b), product.New(b, "master_agent: {command: [./master]}")
	p.Write("master", "#!/bin/sh\nprintf '~'; read x")
	launch := func(cmd *exec.Cmd) time.Duration {
		time.Sleep(settle)
		var w *window
		took := timed(func() { w = openWindow(b, cmd); w.press("", ready) })
		w.close()
		return took
	}
	race("start to the master's first output", 21, []*entrant{
		{name: "the master alone", sample: func() time.Duration { return launch(u.command(p.Dir + "/master")) }},
		{name: "oyakata start, with no hub", sample: func() time.Duration { p.Try("stop"); return launch(p.Command("start")) }},
		{name: "oyakata start, with a hub", sample: func() time.Duration { return launch(p.Command("start")) }},
		{name: "oyakata start, in a new project", sample: func() time.Duration {
			fresh := p.With("OYAKATA_STATE_DIR=" + b.TempDir())
			defer fresh.Try("stop")
			return launch(fresh.Command("start"))
		}},
	}, "the master alone")
}
