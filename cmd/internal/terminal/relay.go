package terminal

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"oyakata/cmd/internal/terminal/menu"
	"oyakata/internal/api"
	"oyakata/internal/drain"
	"oyakata/internal/phrase"
	"oyakata/workers/agentcli"
)

const (
	// A lone ESC is the Esc key if nothing follows at once. Other beginnings are no key at all, so
	// they can wait out a slow link.
	escapeTimeout   = 50 * time.Millisecond
	sequenceTimeout = 500 * time.Millisecond
	pasteTimeout    = 5 * time.Second
	// doublePress is how close two presses of the menu key must be to count as a double press.
	doublePress = 600 * time.Millisecond
	// secondPressPause lets a CLI take in the first of two presses. Qwen Code exits only if it has redrawn in between.
	secondPressPause = 250 * time.Millisecond
	// passThroughWindow is how long, after an interrupt was passed on, the menu key goes straight to the master.
	passThroughWindow = time.Second
	// drainTimeout bounds the wait for output from processes that outlive the master on its terminal.
	drainTimeout = 500 * time.Millisecond
	// maxInPTY is more than the kernel holds of the master's output.
	maxInPTY = 256 << 10
)

// relay joins the operator's terminal to the master's. Only loop's goroutine may use keys and the fields below
// it, except promptSent.
type relay struct {
	*Session
	process   *process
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
	// promptSent is when the operator sent a prompt, or nil once the master's activity has changed since.
	promptSent atomic.Pointer[time.Time]

	menu        *menu.Menu
	opener      string // the press that opened it
	opened      time.Time
	passed      time.Time // when an interrupt was last passed on
	dropRelease bool      // drop the next key release, since the master never saw that key pressed

	endCode *int // the session's exit code, once the master has been told to end
}

// readInput reads the terminal for the rest of the process's life: that read cannot be interrupted
// without changing a descriptor that the shell shares.
func readInput(in *os.File) <-chan []byte {
	input := make(chan []byte)
	go func() {
		defer close(input)
		for buf := make([]byte, 4096); ; {
			n, err := in.Read(buf)
			if err != nil {
				return
			}
			input <- slices.Clone(buf[:n])
		}
	}()
	return input
}

// run relays the terminal until the master ends. Beside that it follows the master's notices, wakes
// the master, and reports its activity and transcript to the hub.
func (r *relay) run(ctx context.Context) {
	r.shadow = newShadow(r.size())
	defer r.shadow.close()
	activityChanged := make(chan struct{}, 1)
	watcher := &activityWatcher{activity: r.companion.Activity, changed: func(now agentcli.Activity) {
		r.promptSent.Store(nil)
		r.reports.add(api.MasterReport{TurnEnded: now == agentcli.Idle, Activity: activities[now]})
		notify(activityChanged)
	}}
	defer watcher.stop()
	r.screen = newScreen(r.Out, r.shadow, filepath.Base(r.Root), func(osc string) {
		if reply := r.companion.Observe(osc); reply != "" {
			select {
			case r.toMaster <- reply:
			default: // the master is not reading its input
			}
		}
		watcher.check()
	})
	defer r.screen.close()

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	w := &waker{activity: r.companion.Activity, wake: r.wake, pending: r.companion.Pending, alert: func(count int, ring bool) {
		r.screen.showCount(count)
		if ring {
			r.screen.ring(phrase.TerminalAttention.In(r.Language, count))
		}
	}}
	if r.Master.cli != nil {
		w.grace = startupGrace
	}
	if notifier, ok := r.companion.(agentcli.Notifier); ok {
		background.Go(func() { watcher.follow(ctx, notifier.Changes()) })
	}
	updates := make(chan api.Notices)
	background.Go(func() { r.followNotices(ctx, updates) })
	background.Go(func() { w.run(ctx, updates, activityChanged) })
	background.Go(func() { r.reports.run(ctx, r.shadow) })
	r.loop()
}

// loop handles keys, signals and wake-ups. It returns when the master has ended and all of its output has been shown.
func (r *relay) loop() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	defer signal.Stop(signals)
	var copying sync.WaitGroup
	done := make(chan struct{})
	copying.Go(func() { _, _ = io.Copy(r.screen, &drain.Reader{File: r.process.pty, Late: maxInPTY}) })
	copying.Go(func() { r.writeInput(done) })
	defer func() {
		r.closeMenu()
		close(done)
		_ = r.process.pty.SetDeadline(time.Now().Add(drainTimeout))
		copying.Wait()
	}()

	var incomplete <-chan time.Time
	for {
		select {
		case data, open := <-r.input:
			if !open {
				r.input = nil
				r.end(signalCode(syscall.SIGHUP))
			}
			r.route(r.keys.read(data))
			incomplete = r.flushTimer()
		case <-incomplete:
			r.route(r.keys.flush())
		case sig := <-signals:
			if sig == syscall.SIGWINCH {
				r.resize()
			} else {
				r.end(signalCode(sig.(syscall.Signal)))
			}
		case <-r.menu.Done():
			r.closeMenu()
		case request := <-r.pastes:
			r.beginPaste(request)
		case <-r.paste.due():
			r.continuePaste()
		case <-r.process.stopped:
			r.suspend()
		case <-r.process.exited:
			return
		}
	}
}

// writeInput is a goroutine of its own, so that the menu opens over a master that has stopped reading.
func (r *relay) writeInput(done <-chan struct{}) {
	for {
		select {
		case data := <-r.toMaster:
			_, _ = io.WriteString(r.process.pty, data)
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
	case <-r.process.exited:
	}
}

// flushTimer fires when input that is still incomplete should be taken as it is. It is nil if there is none.
func (r *relay) flushTimer() <-chan time.Time {
	switch pending := r.keys.pending; {
	case r.keys.inPaste:
		return time.After(pasteTimeout)
	case len(pending) == 0:
		return nil
	case string(pending) == "\x1b" && r.keys.sawKitty && r.menu == nil && r.screen.checkModes((*modes).kittyKeys):
		// Esc itself comes as a sequence here, so this is the start of one.
	case pending[0] == esc && (len(pending) == 1 || len(pending) == 2 && pending[1] != '['):
		return time.After(escapeTimeout)
	}
	return time.After(sequenceTimeout)
}

// route gives each token to the master or the menu, or holds it during a wake-up. Those for the master go in one write, as they came.
func (r *relay) route(tokens []token) {
	var out strings.Builder
	for _, t := range tokens {
		switch {
		case t.kind == released && (r.dropRelease || r.menu != nil):
			r.dropRelease = false
		case t.kind == unrelated || t.kind == released:
			out.WriteString(t.data)
		case r.paste != nil:
			r.paste.held = append(r.paste.held, t)
		case r.menu != nil:
			r.sendToMenu(t)
		case t.kind == menuKey && r.wantsMenu():
			r.send(out.String())
			out.Reset()
			r.openMenu(t.data)
		default:
			if t.kind == dismiss || t.kind == menuKey {
				r.reportInterrupt()
			}
			r.trackDraft(t)
			out.WriteString(t.data)
		}
	}
	r.send(out.String())
}

// reportInterrupt tells the hub of a key that may end the master's turn. The CLI itself says so late, or
// not at all. Under the shell master, what was printed stays on the screen.
func (r *relay) reportInterrupt() {
	if !r.Master.IsShell() && r.companion.Activity() != agentcli.Idle {
		r.reports.add(api.MasterReport{Interrupted: true})
	}
}

// trackDraft follows whether the master's prompt may hold a draft.
func (r *relay) trackDraft(t token) {
	r.lastKey, r.dropRelease = time.Now(), false
	switch {
	case t.kind == dismiss || t.kind == menuKey || r.companion.Activity() == agentcli.Dialog:
	case t.kind != enter:
		r.drafting = true
	case r.drafting:
		r.drafting = false
		r.promptSent.Store(new(time.Now()))
		r.reports.add(api.MasterReport{Submitted: true})
	}
}

func (r *relay) resize() {
	_ = pty.InheritSize(r.In, r.process.pty)
	cols, rows := r.size()
	r.shadow.resize(cols, rows)
	r.menu.Resize(cols, rows)
}

// end hangs up on the master. The first call's code becomes the session's.
func (r *relay) end(code int) {
	r.endCode = cmp.Or(r.endCode, &code)
	_ = r.process.leader.Process.Signal(syscall.SIGHUP)
}

// suspend stops this job as the master has stopped, and returns when the shell continues it. Where
// there is no such shell the kernel ignores the signal, and the master simply goes on.
func (r *relay) suspend() {
	r.closeMenu()
	time.Sleep(50 * time.Millisecond) // lets the master's last output through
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
	_ = syscall.Kill(-r.process.pid, syscall.SIGCONT)
}
