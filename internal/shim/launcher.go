package shim

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

// startTries allows for a shim being killed before it has claimed its run.
const startTries = 5

// Launcher starts shims. It keeps one waiting, which takes its start-up off the dispatch path.
// The zero value is ready to use.
type Launcher struct {
	mu      sync.Mutex
	spare   *child
	filling sync.WaitGroup
	busy    bool
	closed  bool
}

// child is a shim that has not been given its Spec.
type child struct {
	spec  *os.File
	reply *os.File
}

// Run starts the run in dir unless that has been done, and then behaves as Await. prepare is called
// only if there is something to start, and its error is returned as the Exit's.
func (l *Launcher) Run(ctx context.Context, dir string, prepare func() (Spec, error), onOutput func()) (Exit, error) {
	prepare = sync.OnceValues(prepare)
	for range startTries {
		exit, err := Await(ctx, dir, onOutput)
		if !errors.Is(err, ErrUnstarted) {
			return exit, err
		}
		if ctx.Err() != nil {
			return Exit{}, ctx.Err()
		}
		spec, err := prepare()
		if err == nil {
			spec.Dir = dir
			err = l.start(ctx, spec)
		}
		if err != nil {
			return giveUp(ctx, dir, err.Error(), onOutput)
		}
	}
	return giveUp(ctx, dir, "its supervisor kept dying before it could start: is the machine out of memory?", onOutput)
}

// giveUp ends a run that could not be started. A shim of an earlier hub may be about to claim it,
// so it is either barred or followed: nothing may run after its failure has been reported.
func giveUp(ctx context.Context, dir, why string, onOutput func()) (Exit, error) {
	failure := Exit{Error: why}
	for taken(forestall(dir, failure)) {
		exit, err := Await(ctx, dir, onOutput)
		if errors.Is(err, ErrUnstarted) {
			continue
		}
		if exit.Stop == StopLost && !launched(dir) {
			break // the mark is that of the shim that failed
		}
		return exit, err
	}
	return failure, nil
}

// start returns nil both when the shim has claimed the run and when it died trying.
func (l *Launcher) start(ctx context.Context, spec Spec) (err error) {
	l.mu.Lock()
	c := l.spare
	l.spare = nil
	l.mu.Unlock()
	if c == nil {
		if c, err = spawn(); err != nil {
			return fmt.Errorf("its supervisor could not be started: %w", err)
		}
	}
	defer l.Warm()
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	_ = gob.NewEncoder(c.spec).Encode(spec)
	if problem, _ := io.ReadAll(io.LimitReader(c.reply, 4096)); len(problem) > 0 {
		return fmt.Errorf("it could not be started: %s", problem)
	}
	return nil
}

// Warm starts a spare shim in the background, if there is none.
func (l *Launcher) Warm() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare != nil || l.busy || l.closed {
		return
	}
	l.busy = true
	l.filling.Go(func() {
		c, _ := spawn() // start reports the error, when it tries for itself
		l.mu.Lock()
		defer l.mu.Unlock()
		l.spare, l.busy = c, false
	})
}

// Close dismisses the spare. Shims that have a run go on.
func (l *Launcher) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.filling.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare != nil {
		l.spare.close()
		l.spare = nil
	}
}

func (c *child) close() {
	_ = c.spec.Close()
	_ = c.reply.Close()
}

func spawn() (*child, error) {
	self, err := Self()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	var c child
	stdin, spec, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	reply, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, spec.Close())
	}
	defer stdout.Close()
	c.spec, c.reply = spec, reply
	process, err := os.StartProcess(self, []string{"oyakata", argument}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0"},
		Files: []*os.File{stdin, stdout, null},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		c.close()
		return nil, err
	}
	go reapShim(process)
	return &c, nil
}

// reapShim lives as long as its shim, which may be longer than the Launcher.
func reapShim(p *os.Process) { _, _ = p.Wait() }
