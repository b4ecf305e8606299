package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"github.com/muesli/cancelreader"
	"golang.org/x/term"
)

// Loan is a pseudo-terminal through which a task's CLI has the operator's terminal for a while. The CLI never
// gets the real one, so nothing that it leaves behind can read or type there afterwards.
type Loan struct {
	in, out    *os.File
	pty, other *os.File

	// mu keeps a resize, which uses the bare descriptor, apart from Close, after which that may be another file's.
	mu     sync.Mutex
	closed bool
}

// Lend opens a pseudo-terminal with the size and the settings of the operator's. The caller closes it.
func Lend(in, out *os.File) (*Loan, error) {
	settings, err := term.GetState(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	ours, other, err := openPTY(in, settings)
	return &Loan{in: in, out: out, pty: ours, other: other}, err
}

// Device is the path at which the CLI opens it.
func (l *Loan) Device() string { return l.other.Name() }

// Close hangs up on the CLI, if that is still there.
func (l *Loan) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	_ = l.pty.Close()
	_ = l.other.Close()
}

// resize gives the pseudo-terminal the size of the operator's.
func (l *Loan) resize() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		_ = pty.InheritSize(l.in, l.pty)
	}
}

// Relay waits for the CLI's first output, and then joins the two terminals until the CLI has gone or ctx ends.
// It leaves the operator's terminal in its usual modes, however the CLI ended.
func (l *Loan) Relay(ctx context.Context) error {
	defer context.AfterFunc(ctx, l.Close)()
	buffer := make([]byte, 32<<10)
	n, err := l.pty.Read(buffer)
	if err != nil {
		return nil //nolint:nilerr // it has never started
	}
	_ = l.other.Close() // so that reading ends with the CLI
	keys, err := cancelreader.NewReader(l.in)
	if err != nil {
		return err
	}
	defer func() { _ = keys.Close() }()
	cooked, err := term.MakeRaw(int(l.in.Fd()))
	if err != nil {
		return err
	}
	resizes := make(chan os.Signal, 1)
	signal.Notify(resizes, syscall.SIGWINCH)
	l.resize()

	var passing sync.WaitGroup
	passing.Go(func() {
		for range resizes {
			l.resize()
		}
	})
	passing.Go(func() {
		_, _ = io.Copy(l.pty, keys)
		l.Close() // the operator's terminal may have gone
	})
	output := newScanner(func(string) {})
	for ended := error(nil); ended == nil; n, ended = l.pty.Read(buffer) {
		output.scan(buffer[:n])
		_, _ = l.out.Write(buffer[:n]) // a terminal that has gone also ends the keys
	}
	signal.Stop(resizes)
	close(resizes)
	l.Close()
	keys.Cancel()
	passing.Wait()
	_, err = l.out.WriteString(output.modes.leave() + output.modes.resetColours() + "\r\n")
	return errors.Join(err, term.Restore(int(l.in.Fd()), cooked))
}
