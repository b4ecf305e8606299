// Package termtest runs a command in a PTY with a terminal emulator behind it, so that a test can
// type and read the screen as a person would. The emulator answers the command's queries.
package termtest

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// The size that a terminal starts with.
const (
	Cols = 120
	Rows = 40
)

const (
	defaultTimeout = 60 * time.Second
	// submitPause keeps Enter apart from the text: Gemini CLI takes a quick Enter as part of a paste.
	submitPause = 300 * time.Millisecond
	grace       = 2 * time.Second
)

// Terminal is a running command's terminal. Its methods fail the test rather than return errors,
// so call them from the test's goroutine.
type Terminal struct {
	// Timeout bounds each wait.
	Timeout time.Duration

	t       testing.TB
	cmd     *exec.Cmd
	pty     *os.File
	changed chan struct{}
	drained chan struct{} // closed when the PTY has no more output
	exited  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	output   []byte
}

// Start runs cmd as the leader of a new session. When the test ends the terminal is hung up, the
// command's process group is killed if it lingers, and a failed test logs the screen.
func Start(t testing.TB, cmd *exec.Cmd) *Terminal {
	t.Helper()
	catchIgnored(syscall.SIGHUP, syscall.SIGINT)
	blocking, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: Cols, Rows: Rows})
	if err != nil {
		t.Fatalf("start %s in a terminal: %v", cmd.Path, err)
	}
	file, err := nonBlocking(blocking)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.Fatalf("prepare the terminal: %v", err)
	}
	term := &Terminal{
		Timeout: defaultTimeout, t: t, cmd: cmd, pty: file, emulator: vt.NewEmulator(Cols, Rows),
		changed: make(chan struct{}, 1), drained: make(chan struct{}), exited: make(chan struct{}),
	}
	var group sync.WaitGroup
	group.Go(term.readOutput)
	group.Go(func() {
		_, _ = io.Copy(file, term.emulator)
		// The emulator blocks until its answers are read, even once nobody wants them.
		_, _ = io.Copy(io.Discard, term.emulator)
	})
	group.Go(func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(term.exited)
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen of %s:\n%s", cmd.Path, term.Screen())
		}
		term.stop()
		group.Wait()
	})
	return term
}

// catchIgnored keeps children from inheriting the signals that this process ignores, as it does
// under nohup or in a script's background: a caught signal has its default action after exec.
func catchIgnored(signals ...os.Signal) {
	for _, sig := range signals {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

// nonBlocking replaces a PTY with a copy whose Close ends a Read.
func nonBlocking(f *os.File) (*os.File, error) {
	defer func() { _ = f.Close() }()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(f.Fd()))
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		_ = syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

func (term *Terminal) readOutput() {
	defer close(term.drained)
	buf := make([]byte, 32<<10)
	for {
		n, err := term.pty.Read(buf)
		term.mu.Lock()
		term.output = append(term.output, buf[:n]...)
		_, _ = term.emulator.Write(buf[:n])
		term.mu.Unlock()
		select {
		case term.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

func (term *Terminal) stop() {
	term.Hangup()
	select {
	case <-term.exited:
	case <-time.After(grace):
		_ = syscall.Kill(-term.Pid(), syscall.SIGKILL)
	}
	<-term.drained
	// Emulator.Close races with Emulator.Read; closing its pipe does not.
	if pipe, ok := term.emulator.InputPipe().(io.Closer); ok {
		_ = pipe.Close()
	}
}

// Pid is the command's process id.
func (term *Terminal) Pid() int { return term.cmd.Process.Pid }

// Hangup closes the terminal, as closing its window would.
func (term *Terminal) Hangup() { _ = term.pty.Close() }

// Type sends keys as raw bytes.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := io.WriteString(term.pty, keys); err != nil {
		term.t.Fatalf("type %q: %v", keys, err)
	}
}

// Submit types a line, pauses, and presses Enter.
func (term *Terminal) Submit(line string) {
	term.t.Helper()
	before := term.Screen()
	term.Type(line)
	// A CLI that is too busy to read the line before Enter would take the two for a paste.
	withoutSpace := func(s string) string { return strings.Join(strings.Fields(s), "") } // a line may wrap at a space
	end := withoutSpace(line[max(0, len(line)-4):])
	for began := time.Now(); time.Since(began) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if now := term.Screen(); now != before && strings.Contains(withoutSpace(now), end) {
			break
		}
	}
	time.Sleep(submitPause)
	term.Type("\r")
}

// MoveDownInDialog presses Down in a CLI's numbered dialog until a choice below the first is marked.
// That proves that the dialog is still open, and that the CLI has read all earlier input. One press
// may not do, since Claude Code can drop a key that comes just as a dialog opens.
func (term *Terminal) MoveDownInDialog() {
	term.t.Helper()
	moved := regexp.MustCompile(`[●❯›>] *[2-9]\. `)
	term.typeUntil("\x1b[B", "a dialog to answer the Down key", moved.MatchString)
}

// Foreground types fg at a shell, and waits until start_master has taken the terminal back and its CLI
// reads keys. Codex drops those that come before it has learnt where the cursor is. The proof that it
// reads is a word, which stays in its prompt.
func (term *Terminal) Foreground() {
	term.t.Helper()
	shown := len(term.Output())
	term.Type("fg\r")
	term.WaitUntil("the program to turn bracketed paste on", func(string) bool {
		_, resumed, _ := strings.Cut(term.Output()[shown:], "start_master")
		return strings.Contains(resumed, "\x1b[?2004h")
	})
	term.typeUntil("ahem ", "the CLI to read keys", func(screen string) bool { return strings.Contains(screen, "ahem") })
}

// typeUntil types keys once a second, until the screen is as wanted.
func (term *Terminal) typeUntil(keys, what string, wanted func(screen string) bool) {
	term.t.Helper()
	var typed time.Time
	for began := time.Now(); !wanted(term.Screen()); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > term.Timeout {
			term.t.Fatalf("timed out waiting for %s", what)
		}
		if time.Since(typed) > time.Second {
			term.Type(keys)
			typed = time.Now()
		}
	}
}

// Screen returns the text that is visible now.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String()
}

// Output returns all that the command has written, escape sequences included.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.output)
}

// WaitFor waits until text is on the screen.
func (term *Terminal) WaitFor(text string) {
	term.t.Helper()
	term.WaitUntil(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// WaitUntil waits until ok accepts the screen. what names the awaited thing in a failure.
func (term *Terminal) WaitUntil(what string, ok func(screen string) bool) {
	term.t.Helper()
	timeout := time.After(term.Timeout)
	for !ok(term.Screen()) {
		select {
		case <-term.changed:
		case <-term.drained:
			if !ok(term.Screen()) {
				term.t.Fatalf("the terminal closed without showing %q, and the exit code is %d", what, term.Wait())
			}
		case <-timeout:
			term.t.Fatalf("the terminal did not show %q within %v", what, term.Timeout)
		}
	}
}

// Resize changes the size of the window.
func (term *Terminal) Resize(cols, rows int) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(cols, rows)
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}); err != nil {
		term.t.Fatalf("resize the terminal: %v", err)
	}
}

// Wait waits for the command to end and for its last output, and returns its exit code: as in a
// shell, 128 plus the signal if one ended it.
func (term *Terminal) Wait() int {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(term.Timeout):
		term.t.Fatalf("%s did not end within %v", term.cmd.Path, term.Timeout)
	}
	select {
	case <-term.drained:
	case <-time.After(grace): // a child still holds the terminal
	}
	if status, ok := term.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return term.cmd.ProcessState.ExitCode()
}
