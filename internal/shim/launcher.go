package shim

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"oyakata/internal/phrase"
)

const (
	// startTries allows for a shim being killed before it has claimed its run.
	startTries = 5
	// shutdownTimeout is how long a caller that is shutting down still waits for a shim to claim a run,
	// or to record one that has ended.
	shutdownTimeout = time.Second
	// warmDelay keeps a new spare's start-up from competing with the worker's.
	warmDelay = 20 * time.Millisecond
	// surplusLife is how long a free shim is kept when there is another.
	surplusLife = time.Second
)

// Launcher starts shims. It keeps one waiting, which takes its start-up off the dispatch path, and
// gives the next run to one that has finished its last cleanly. The zero value is ready to use.
type Launcher struct {
	mu       sync.Mutex
	free     []*child // the latest last
	drafts   []draftedRun
	warming  *time.Timer    // set while a spare is due to start
	spawning sync.WaitGroup // counts the spares that are due or starting
	closed   bool
}

// draftedRun is a run whose ending Run has returned from its draft. Its record may not be on disk yet.
type draftedRun struct {
	dir string
	at  time.Time
}

// Run starts the run in dir if it is still permitted, and then behaves as Await. prepare is called
// only if there is something to start, and its error is returned as the Exit's.
func (l *Launcher) Run(ctx context.Context, dir string, prepare func() (Spec, error), onOutput func()) (Exit, error) {
	prepare = sync.OnceValues(prepare)
	for range startTries {
		exit, err := await(ctx, dir, onOutput, func() bool { return l.trackDraft(dir) })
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
			return failToStart(ctx, dir, err.Error(), onOutput)
		}
	}
	return failToStart(ctx, dir, "its supervisor kept dying before it could start: is the machine out of memory?", onOutput)
}

// trackDraft makes Close wait for the record of the run in dir. It reports false if the Launcher has
// closed already.
func (l *Launcher) trackDraft(dir string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	l.drafts = slices.DeleteFunc(l.drafts, func(run draftedRun) bool { return time.Since(run.at) > shutdownTimeout })
	l.drafts = append(l.drafts, draftedRun{dir, time.Now()})
	return true
}

// failToStart ends a run that could not be started. Nothing may run after its failure has been reported,
// yet a shim of an earlier hub may be about to claim it. So either the failure is recorded first, or that
// shim's ending is returned.
func failToStart(ctx context.Context, dir, why string, onOutput func()) (Exit, error) {
	failure := Exit{Error: why}
	for claimedByOther(endUnstarted(dir, failure)) {
		exit, err := Await(ctx, dir, onOutput)
		if errors.Is(err, ErrUnstarted) {
			continue
		}
		if exit.Stop == StopLost && !launched(dir) {
			break // it was claimed by the shim that failed
		}
		return exit, err
	}
	return failure, nil
}

// start gives the run to a free shim, or to a new one. It returns nil both when the shim has claimed the
// run and when it died trying.
func (l *Launcher) start(ctx context.Context, spec Spec) (err error) {
	c := l.take()
	for ; c != nil && c.reaped.Load(); c = l.take() {
		c.close()
	}
	if c == nil {
		if c, err = spawn(); err != nil {
			return phrase.Errorf("its supervisor could not be started: %w", err)
		}
	}
	defer l.warmIn(warmDelay)
	// When ctx ends, the shim still gets time to answer. Otherwise the run could begin after its hub had
	// shut down and its folder had been removed.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTimeout, c.close) })()
	claimed, err := c.assign(spec)
	if !claimed {
		c.close()
		return err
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

// take removes and returns the shim that was freed last, or nil.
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
	c.freed = time.Now()
	l.free = append(l.free, c)
	if len(l.free) > 1 {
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
	l.spawning.Add(1)
	l.warming = time.AfterFunc(delay, func() {
		defer l.spawning.Done()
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
	l.closed = true
	if l.warming != nil && l.warming.Stop() {
		l.spawning.Done()
	}
	for _, c := range l.free {
		c.close()
	}
	drafts := l.drafts
	l.free, l.drafts = nil, nil
	l.mu.Unlock()
	for _, run := range drafts {
		for Live(run.dir) && time.Since(run.at) < shutdownTimeout {
			time.Sleep(retryDelay)
		}
	}
	l.spawning.Wait()
}
