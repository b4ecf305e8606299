package shim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// startTries allows for a shim being killed before it has claimed its run.
	startTries = 5
	// leavePatience is how long a caller that is leaving still waits for a shim to claim a run, or
	// to record one that has ended.
	leavePatience = time.Second
	// warmDelay keeps a new spare's start-up from competing with the worker's.
	warmDelay = 20 * time.Millisecond
	// surplusLife is how long a free shim is kept when there is another.
	surplusLife = time.Second
)

// Launcher starts shims. It keeps one waiting, which takes its start-up off the dispatch path, and
// gives the next run to one that has finished its last cleanly. The zero value is ready to use.
type Launcher struct {
	mu      sync.Mutex
	free    []*child // the latest last
	ended   []ending // lately, before their records were on disk
	warming *time.Timer
	filling sync.WaitGroup
	closed  bool
}

type ending struct {
	dir string
	at  time.Time
}

// Run starts the run in dir if it is still permitted, and then behaves as Await. prepare is called
// only if there is something to start, and its error is returned as the Exit's.
func (l *Launcher) Run(ctx context.Context, dir string, prepare func() (Spec, error), onOutput func()) (Exit, error) {
	prepare = sync.OnceValues(prepare)
	for range startTries {
		exit, err := await(ctx, dir, onOutput, func() bool { return l.seeOut(dir) })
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

// seeOut has Close wait for the record of a run that has ended, and reports whether it will.
func (l *Launcher) seeOut(dir string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.ended = append(slices.DeleteFunc(l.ended, func(e ending) bool { return time.Since(e.at) > leavePatience }), ending{dir, time.Now()})
	}
	return !l.closed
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
	c := l.take()
	for ; c != nil && c.reaped.Load(); c = l.take() {
		c.close()
	}
	if c == nil {
		if c, err = spawn(); err != nil {
			return fmt.Errorf("its supervisor could not be started: %w", err)
		}
	}
	defer l.warmIn(warmDelay)
	// Were it dropped at once, the run could begin after its hub had gone and been cleared away.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(leavePatience, c.close) })()
	if claimed, problem := c.give(spec); !claimed {
		c.close()
		return problem
	}
	go func() {
		if c.awaitFree() {
			l.put(c)
		} else {
			c.close()
		}
	}()
	return nil
}

func (l *Launcher) take() (c *child) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.free); n > 0 {
		c, l.free = l.free[n-1], l.free[:n-1]
	}
	return c
}

func (l *Launcher) put(c *child) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		c.close()
		return
	}
	if c.freed, l.free = time.Now(), append(l.free, c); len(l.free) > 1 {
		time.AfterFunc(surplusLife, l.dismissSurplus)
	}
}

func (l *Launcher) dismissSurplus() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.free) > 1 && time.Since(l.free[0].freed) >= surplusLife {
		l.free[0].close()
		l.free = l.free[1:]
	}
}

// Warm starts a spare shim in the background, if there is none.
func (l *Launcher) Warm() { l.warmIn(0) }

func (l *Launcher) warmIn(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.free) > 0 || l.warming != nil || l.closed {
		return
	}
	l.filling.Add(1)
	l.warming = time.AfterFunc(delay, func() {
		defer l.filling.Done()
		l.mu.Lock()
		wanted := len(l.free) == 0
		l.warming = nil
		l.mu.Unlock()
		if !wanted {
			return
		}
		if c, err := spawn(); err == nil { // start reports the error, when it tries for itself
			l.put(c)
		}
	})
}

// Close dismisses the free shims. Those that have a run go on, and then exit.
func (l *Launcher) Close() {
	l.mu.Lock()
	if l.closed = true; l.warming != nil && l.warming.Stop() {
		l.filling.Done()
	}
	for _, c := range l.free {
		c.close()
	}
	ended := l.ended
	l.free, l.ended = nil, nil
	l.mu.Unlock()
	for _, e := range ended {
		for Live(e.dir) && time.Since(e.at) < leavePatience {
			time.Sleep(settle)
		}
	}
	l.filling.Wait()
}
