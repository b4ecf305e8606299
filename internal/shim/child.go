package shim

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"oyakata/internal/phrase"
)

// A shim reads Specs on stdin, until that ends. It answers each on stdout with a line: either replyClaimed,
// or the reason why it cannot claim the run, after which it exits. When the run has ended it sends
// replyFree, if it can take another.
const (
	replyClaimed = "claimed\n"
	replyFree    = "free\n"
)

// child is a Launcher's end of a shim.
type child struct {
	in, out *os.File
	specs   *gob.Encoder
	replies *bufio.Reader
	freed   time.Time
	reaped  atomic.Bool
}

// spawn starts a shim, which then waits for a run.
func spawn() (*child, error) {
	if !canBeShim.Load() {
		return nil, phrase.Errorf("this program cannot be a shim, because it has not called shim.RunIfAsked")
	}
	self, err := Self()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()
	c := &child{in: in, out: out, specs: gob.NewEncoder(in), replies: bufio.NewReader(out)}
	process, err := os.StartProcess(self, []string{"oyakata", argument}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1", "GOGC=25", "GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE")}, // GOGC keeps the heap at 1 MB rather than 4
		Files: []*os.File{stdin, stdout, null},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		c.close()
		return nil, err
	}
	go c.reap(process)
	c.send(Spec{}) // gob describes a type on first use, which would otherwise delay the first run
	return c, nil
}

// reap waits for the shim to exit, which may be after the Launcher has closed.
func (c *child) reap(p *os.Process) {
	_, _ = p.Wait()
	c.reaped.Store(true)
}

// send ignores errors, because they mean that the shim has died, and reading its reply shows that.
func (c *child) send(spec Spec) { _ = c.specs.Encode(spec) }

// assign gives the shim a run, and reports whether it has claimed it. The error is the reason that the
// shim gave. It is nil if the shim died, or if another had claimed the run first.
func (c *child) assign(spec Spec) (claimed bool, err error) {
	c.send(spec)
	reply, _ := c.replies.ReadString('\n')
	if reply != replyClaimed && reply != "" {
		err = phrase.Errorf("it could not be started: %s", strings.TrimSpace(reply))
	}
	return reply == replyClaimed, err
}

// awaitFree waits for the run to end, which may be after the Launcher has closed. It reports whether
// the shim can take another.
func (c *child) awaitFree() bool {
	reply, _ := c.replies.ReadString('\n')
	return reply == replyFree
}

func (c *child) close() {
	_ = c.in.Close()
	_ = c.out.Close()
}
