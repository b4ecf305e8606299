package shim

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A shim reads Specs on stdin, until that ends. It answers each on stdout with a line: saidClaimed,
// or else why it could not, after which it exits. Later it says saidFree, if it can take another.
const (
	saidClaimed = "claimed\n"
	saidFree    = "free\n"
)

// child is a Launcher's end of a shim.
type child struct {
	in, out *os.File
	specs   *gob.Encoder
	sending *bufio.Writer
	replies *bufio.Reader
	freed   time.Time
	reaped  atomic.Bool
}

// spawn starts a shim, which then waits for a run.
func spawn() (*child, error) {
	if !canBeShim.Load() {
		return nil, errors.New("this program cannot be a shim, because it has not called shim.RunIfAsked")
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
	c := &child{in: in, out: out, sending: bufio.NewWriter(in), replies: bufio.NewReader(out)}
	c.specs = gob.NewEncoder(c.sending)
	process, err := os.StartProcess(self, []string{"oyakata", argument}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1", "GOGC=25", "GORACE=atexit_sleep_ms=0"}, // a heap of 1 MB, not 4
		Files: []*os.File{stdin, stdout, null},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		c.close()
		return nil, err
	}
	go c.reap(process)
	c.send(Spec{}) // so that both sides have learnt the type before there is a hurry
	return c, nil
}

// reap lives as long as its shim, which may be longer than the Launcher.
func (c *child) reap(p *os.Process) {
	_, _ = p.Wait()
	c.reaped.Store(true)
}

// send leaves a shim that has died to be noticed by its silence.
func (c *child) send(spec Spec) { _, _ = c.specs.Encode(spec), c.sending.Flush() }

// give hands over a run. There is no problem if the shim died, or another had come first.
func (c *child) give(spec Spec) (claimed bool, problem error) {
	c.send(spec)
	reply, _ := c.replies.ReadString('\n')
	if reply != saidClaimed && reply != "" {
		problem = fmt.Errorf("it could not be started: %s", strings.TrimSpace(reply))
	}
	return reply == saidClaimed, problem
}

// awaitFree lasts as long as the run, which may be longer than the Launcher.
func (c *child) awaitFree() bool {
	reply, _ := c.replies.ReadString('\n')
	return reply == saidFree
}

func (c *child) close() {
	_ = c.in.Close()
	_ = c.out.Close()
}
