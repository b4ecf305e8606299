package terminal

import (
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"oyakata/cmd/internal/terminal/menu"
	"oyakata/internal/agentcli"
	"oyakata/internal/api"
)

const (
	// A lone ESC is the Esc key if nothing follows at once. Other beginnings are no key at all, so
	// they can wait out a slow link.
	escapePatience   = 50 * time.Millisecond
	sequencePatience = 500 * time.Millisecond
	pastePatience    = 5 * time.Second
	// doublePress is how close two presses of the menu key must be to count as a double press.
	doublePress = 600 * time.Millisecond
	// mashing is how long, after an interrupt was passed on, the menu key goes straight to the master.
	mashing = time.Second
	// drainPatience bounds the wait for output from what the master left holding its terminal.
	drainPatience = 500 * time.Millisecond
)

// relay joins the operator's terminal to the master's. Its fields belong to run's goroutine.
type relay struct {
	*Session
	job       *job
	screen    *screen
	shadow    *shadow
	companion agentcli.Companion
	cooked    *term.State

	input    <-chan []byte
	toMaster chan string
	reports  *reporter
	pastes   chan pasteRequest
	keys     keyReader

	drafting bool // something has been typed since the last Enter
	lastKey  time.Time
	paste    *paste // a wake-up that is being typed

	menu     *menu.Menu
	opener   string // the press that opened it
	opened   time.Time
	passed   time.Time // when an interrupt was last passed on
	swallow  bool      // the release of a key that the master never saw pressed
	leaving  leaving
	signaled syscall.Signal
}

// leaving is why the master was told to end, if it was.
type leaving int

const (
	byItself leaving = iota
	byMenu
	bySignal
)

// run returns when the master has ended and all of its output has been shown.
func (r *relay) run() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	defer signal.Stop(signals)
	var copying sync.WaitGroup
	done := make(chan struct{})
	copying.Go(r.readOutput)
	copying.Go(func() { r.writeInput(done) })
	defer func() {
		r.closeMenu()
		close(done)
		_ = r.job.pty.SetDeadline(time.Now().Add(drainPatience))
		copying.Wait()
	}()

	var incomplete <-chan time.Time
	for {
		select {
		case data, open := <-r.input:
			if !open {
				r.input = nil
				r.end(bySignal, syscall.SIGHUP)
			}
			r.take(r.keys.read(data))
			incomplete = r.patience()
		case <-incomplete:
			r.take(r.keys.flush())
		case sig := <-signals:
			if sig == syscall.SIGWINCH {
				r.resize()
			} else {
				r.end(bySignal, sig.(syscall.Signal))
			}
		case <-r.menu.Done():
			r.closeMenu()
		case request := <-r.pastes:
			r.beginPaste(request)
		case <-r.paste.due():
			r.continuePaste()
		case <-r.job.stopped:
			r.suspend()
		case <-r.job.exited:
			return
		}
	}
}

// readOutput copies the master's output. Once the master has gone, a slow terminal still gets what
// the kernel holds, however long ago the deadline passed.
func (r *relay) readOutput() {
	const kernelHolds = 256 << 10
	if _, err := io.Copy(r.screen, r.job.pty); !os.IsTimeout(err) {
		return
	}
	if raw, err := r.job.pty.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			buf := make([]byte, 32<<10)
			for left, n := kernelHolds, 1; left > 0 && n > 0; left -= n {
				n, _ = syscall.Read(int(fd), buf)
				_, _ = r.screen.Write(buf[:max(n, 0)])
			}
		})
	}
}

// writeInput is a goroutine of its own, so that the menu opens over a master that has stopped reading.
func (r *relay) writeInput(done <-chan struct{}) {
	for {
		select {
		case data := <-r.toMaster:
			_, _ = io.WriteString(r.job.pty, data)
		case <-done:
			return
		}
	}
}

func (r *relay) send(data string) {
	if data == "" {
		return
	}
	select {
	case r.toMaster <- data:
	case <-r.job.exited:
	}
}

func (r *relay) patience() <-chan time.Time {
	switch pending := r.keys.pending; {
	case r.keys.inPaste:
		return time.After(pastePatience)
	case len(pending) == 0:
		return nil
	case string(pending) == "\x1b" && r.keys.sawKitty && r.menu == nil && r.screen.with((*modes).kittyKeys):
		// Esc itself comes as a sequence here, so this is the start of one.
	case pending[0] == esc && (len(pending) == 1 || len(pending) == 2 && pending[1] != '['):
		return time.After(escapePatience)
	}
	return time.After(sequencePatience)
}

// take routes tokens. Those for the master go in one write, as they came.
func (r *relay) take(tokens []token) {
	var out strings.Builder
	for _, t := range tokens {
		switch {
		case t.kind == released && (r.swallow || r.menu != nil):
			r.swallow = false
		case t.kind == unrelated || t.kind == released:
			out.WriteString(t.data)
		case r.paste != nil:
			r.paste.held = append(r.paste.held, t)
		case r.menu != nil:
			r.menuKey(t)
		case t.kind == menuKey && r.wantsMenu():
			r.send(out.String())
			out.Reset()
			r.openMenu(t.data)
		default:
			r.note(t)
			out.WriteString(t.data)
		}
	}
	r.send(out.String())
}

// note follows whether the master's prompt may hold a draft.
func (r *relay) note(t token) {
	r.lastKey, r.swallow = time.Now(), false
	switch {
	case t.kind == dismiss || t.kind == menuKey || r.companion.Activity() == agentcli.Dialog:
	case t.kind != enter:
		r.drafting = true
	case r.drafting:
		r.drafting = false
		r.reports.add(api.MasterReport{Submitted: true})
	}
}

func (r *relay) resize() {
	_ = pty.InheritSize(r.In, r.job.pty)
	cols, rows := r.size()
	r.shadow.resize(cols, rows)
	r.menu.Resize(cols, rows)
}

func (r *relay) end(why leaving, sig syscall.Signal) {
	if r.leaving == byItself {
		r.leaving, r.signaled = why, sig
	}
	r.job.hangUp()
}

// suspend stops this job as the master has stopped, and returns when the shell continues it. Where
// there is no such shell the kernel ignores the signal, and the master simply goes on.
func (r *relay) suspend() {
	r.closeMenu()
	time.Sleep(50 * time.Millisecond) // for its parting words
	r.screen.pause()
	_ = term.Restore(int(r.In.Fd()), r.cooked)
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-continued:
	case <-time.After(200 * time.Millisecond):
	}
	_, _ = term.MakeRaw(int(r.In.Fd()))
	r.resize()
	r.screen.resume()
	_ = syscall.Kill(-r.job.pid, syscall.SIGCONT)
}
