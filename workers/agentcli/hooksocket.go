package agentcli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/phrase"
)

const (
	// maxWaiters keeps spares, since Claude Code runs no hook after an interrupt.
	maxWaiters = 4
	// SocketTimeout bounds one exchange on a local socket, so that no hook holds up a prompt.
	SocketTimeout = 2 * time.Second
	// maxSocketPath is a little under the shortest limit among the systems, macOS's.
	maxSocketPath = 100
)

// What a hook asks for.
const (
	VerbWait   = "wait"   // the next wake-up, whenever it comes
	VerbPrompt = "prompt" // what is unread now
	VerbNote   = "note"   // as VerbPrompt, for Copilot CLI, which wants another form of answer
	VerbHello  = "hello"  // nothing: it only brings its variables
)

// hookCall is a hook's one message. The answer is plain text, up to the end of the connection.
type hookCall struct {
	Verb    string
	Env     []string // those of its variables that its command line names
	Session string   // the conversation that it was run for
}

// HookSocket is the socket by which a master's hooks reach its Companion. A hook that waits ends
// with its connection, and so cannot outlive this process.
type HookSocket struct {
	self, path string
	heard      chan struct{} // closed at the first call
	heardOnce  sync.Once

	mu       sync.Mutex
	waiters  []net.Conn // oldest first
	pending  string
	env      []string // of the latest hook that brought any
	session  string   // likewise
	calledAt time.Time
}

// NewHookSocket names the socket. Nothing is held until Listen.
func NewHookSocket(o MasterOptions) *HookSocket {
	return &HookSocket{self: o.Self, path: filepath.Join(o.Dir, "hooks.sock"), heard: make(chan struct{})}
}

// Hook returns a settings entry that runs the helper, or none if there is no program to run. If one of
// more is the name of a variable that the hook has, its value comes to HookEnv.
func (s *HookSocket) Hook(settings object, verb string, more ...string) []object {
	if s.self == "" {
		return []object{}
	}
	command := "exec"
	for _, word := range slices.Concat([]string{s.self, HelperCommand, verb, s.path}, more) {
		// The quotes after a dollar sign keep a CLI from expanding a variable in its settings.
		command += " '" + strings.NewReplacer(`'`, `'\''`, `$`, `$''`).Replace(word) + "'"
	}
	hook := object{"type": "command", "command": command}
	maps.Copy(hook, settings)
	return []object{{"hooks": []object{hook}}}
}

// Listen serves hooks until finish is called.
func (s *HookSocket) Listen() (finish func() error, err error) {
	if s.self == "" {
		return func() error { return nil }, nil
	}
	_ = os.Remove(s.path) // left by a launch that was killed
	var listener *net.UnixListener
	err = byShortPath(s.path, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, phrase.Errorf("listen for the master's hooks; check that the state folder is writable: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	open, stop := context.WithCancel(context.Background())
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
				s.serve(conn)
			})
		}
	})
	return sync.OnceValue(func() error {
		stop()
		err := listener.Close()
		served.Wait()
		_ = os.Remove(s.path)
		return err
	}), nil
}

func (s *HookSocket) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var call hookCall
	_ = conn.SetDeadline(time.Now().Add(SocketTimeout))
	if json.NewDecoder(io.LimitReader(conn, 4<<10)).Decode(&call) != nil {
		return
	}
	s.mu.Lock()
	if len(call.Env) > 0 {
		s.env = call.Env
	}
	s.session = cmp.Or(call.Session, s.session)
	s.calledAt = time.Now()
	pending := s.pending
	s.mu.Unlock()
	s.heardOnce.Do(func() { close(s.heard) })
	switch call.Verb {
	case VerbPrompt, VerbNote:
		_, _ = io.WriteString(conn, pending)
	case VerbWait:
		s.hold(conn)
	}
}

// hold keeps a waiter until it is woken, is replaced by a newer one, or dies.
func (s *HookSocket) hold(conn net.Conn) {
	_ = conn.SetDeadline(time.Time{})
	s.mu.Lock()
	s.waiters = append(s.waiters, conn)
	if len(s.waiters) > maxWaiters {
		_ = s.waiters[0].Close()
		s.waiters = s.waiters[1:]
	}
	s.mu.Unlock()
	_, _ = io.Copy(io.Discard, conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters = slices.DeleteFunc(s.waiters, func(c net.Conn) bool { return c == conn })
}

// WakeWaiter gives text to exactly one waiter, and reports whether there was one.
func (s *HookSocket) WakeWaiter(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiters) > 0 {
		conn := s.waiters[0]
		s.waiters = s.waiters[1:]
		_ = conn.SetWriteDeadline(time.Now().Add(SocketTimeout))
		_, err := io.WriteString(conn, text)
		_ = conn.Close()
		if err == nil {
			return true
		}
	}
	return false
}

// Pending sets the answer to VerbPrompt.
func (s *HookSocket) Pending(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = text
}

// Heard is closed once any hook has run.
func (s *HookSocket) Heard() <-chan struct{} { return s.heard }

// HookEnv returns the variables that a hook last brought, as NAME=value.
func (s *HookSocket) HookEnv() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.env
}

// LastHook returns the conversation that a hook was last run for, or "", and when that was.
func (s *HookSocket) LastHook() (session string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session, s.calledAt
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
