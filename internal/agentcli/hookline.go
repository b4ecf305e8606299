package agentcli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxWaiters keeps spares, since Claude Code runs no hook after an interrupt.
	maxWaiters = 4
	// lineTimeout bounds one exchange on a local socket, so that no hook holds up a prompt.
	lineTimeout = 2 * time.Second
	// maxSocketPath is a little under the shortest limit among the systems, macOS's.
	maxSocketPath = 100
)

// What a hook asks for.
const (
	verbWait   = "wait"   // the next wake-up, whenever it comes
	verbPrompt = "prompt" // what is unread now
	verbHello  = "hello"  // nothing: it only brings its inbox
)

// hookCall is a hook's one message. The answer is plain text, up to the end of the connection.
type hookCall struct {
	Verb  string
	Inbox qwenInbox
}

// hookLine is the socket by which a master's hooks reach its Companion. A hook that waits ends
// with its connection, and so cannot outlive this process.
type hookLine struct {
	self, path string
	heard      chan struct{} // closed at the first call
	hear       sync.Once

	mu      sync.Mutex
	waiters []net.Conn // oldest first
	pending string
	inbox   qwenInbox
}

// newHookLine names the socket. Nothing is held until listen.
func newHookLine(o MasterOptions) *hookLine {
	return &hookLine{self: o.Self, path: filepath.Join(o.Dir, "hooks.sock"), heard: make(chan struct{})}
}

// hook is a settings entry that runs the helper. With no program to run, there is none.
func (l *hookLine) hook(settings object, verb string, more ...string) []object {
	if l.self == "" {
		return []object{}
	}
	command := "exec"
	for _, word := range slices.Concat([]string{l.self, HelperCommand, verb, l.path}, more) {
		// The quotes after a dollar sign keep a CLI from expanding a variable in its settings.
		command += " '" + strings.NewReplacer(`'`, `'\''`, `$`, `$''`).Replace(word) + "'"
	}
	hook := object{"type": "command", "command": command}
	merge(hook, settings)
	return []object{{"hooks": []object{hook}}}
}

// listen serves hooks until finish is called.
func (l *hookLine) listen() (finish func() error, err error) {
	if l.self == "" {
		return func() error { return nil }, nil
	}
	_ = os.Remove(l.path) // left by a launch that was killed
	var listener *net.UnixListener
	err = byShortPath(l.path, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listen for the master's hooks; check that the state folder is writable: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	open, hangUp := context.WithCancel(context.Background())
	var served sync.WaitGroup
	served.Go(func() {
		for open.Err() == nil {
			conn, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					time.Sleep(100 * time.Millisecond) // out of descriptors, say
				}
				continue
			}
			served.Go(func() {
				defer context.AfterFunc(open, func() { _ = conn.Close() })()
				l.serve(conn)
			})
		}
	})
	return sync.OnceValue(func() error {
		hangUp()
		err := listener.Close()
		served.Wait()
		_ = os.Remove(l.path)
		return err
	}), nil
}

func (l *hookLine) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var call hookCall
	_ = conn.SetDeadline(time.Now().Add(lineTimeout))
	if json.NewDecoder(io.LimitReader(conn, 4<<10)).Decode(&call) != nil {
		return
	}
	l.mu.Lock()
	if call.Inbox.Socket != "" {
		l.inbox = call.Inbox
	}
	pending := l.pending
	l.mu.Unlock()
	l.hear.Do(func() { close(l.heard) })
	switch call.Verb {
	case verbPrompt:
		_, _ = io.WriteString(conn, pending)
	case verbWait:
		l.hold(conn)
	}
}

// hold keeps a waiter until it is woken, is replaced by a newer one, or dies.
func (l *hookLine) hold(conn net.Conn) {
	_ = conn.SetDeadline(time.Time{})
	l.mu.Lock()
	if l.waiters = append(l.waiters, conn); len(l.waiters) > maxWaiters {
		_ = l.waiters[0].Close()
		l.waiters = l.waiters[1:]
	}
	l.mu.Unlock()
	_, _ = io.Copy(io.Discard, conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters = slices.DeleteFunc(l.waiters, func(c net.Conn) bool { return c == conn })
}

// release gives text to exactly one waiter, and reports whether there was one.
func (l *hookLine) release(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.waiters) > 0 {
		conn := l.waiters[0]
		l.waiters = l.waiters[1:]
		_ = conn.SetWriteDeadline(time.Now().Add(lineTimeout))
		_, err := io.WriteString(conn, text)
		_ = conn.Close()
		if err == nil {
			return true
		}
	}
	return false
}

func (l *hookLine) Pending(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = text
}

func (l *hookLine) latestInbox() qwenInbox {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inbox
}

// byShortPath calls use with a name for path that fits a socket address: if need be, through a
// link to its folder that lasts for the call.
func byShortPath(path string, use func(string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "oyakata") // TMPDIR may be too long as well
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
