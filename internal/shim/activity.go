package shim

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

const (
	// longestLook is the most time between two looks at whether a tree is working.
	longestLook = 5 * time.Second
	// busyShare is the share of one core above which a tree is working. The timers of an idle agent take less.
	busyShare = 0.03
)

// effort counts what a tree has done so far. Only differences between two counts mean anything.
type effort struct {
	cpu     time.Duration
	started uint64 // when its youngest process started
	// written is the bytes that commands have written. An agent shows their output only once they have ended.
	written int64
	// received is the bytes that each of its connections has brought.
	received map[uint64]uint64
}

// exceeds reports whether a tree has worked in the time since an earlier count.
func (e effort) exceeds(earlier effort, elapsed time.Duration) bool {
	for connection, bytes := range e.received {
		if bytes > earlier.received[connection] {
			return true
		}
	}
	return e.started > earlier.started || e.written != earlier.written || (e.cpu-earlier.cpu).Seconds() > busyShare*elapsed.Seconds()
}

// activity tells a tree that works from one that has stalled. Its clock stands still while the machine sleeps.
type activity struct {
	dir     string
	limit   time.Duration
	paused  bool
	printed atomic.Bool // since the last look

	looked, active time.Time
	effort         effort
}

func newActivity(dir string, limit time.Duration) *activity {
	return &activity{dir: dir, limit: limit, looked: time.Now(), active: time.Now()}
}

// hasStalled reports whether the tree has done nothing for the limit. If it has worked without printing, that
// is shown by the time of a file.
func (a *activity) hasStalled(leader int, members []member) bool {
	interval, elapsed := longestLook, time.Since(a.looked)
	if a.limit > 0 {
		interval = min(interval, a.limit/3)
	}
	if elapsed < interval {
		return false
	}
	now, known := effortOf(leader, members)
	worked := known && now.exceeds(a.effort, elapsed)
	a.looked, a.effort = time.Now(), now
	if worked {
		_ = os.WriteFile(filepath.Join(a.dir, activeFile), []byte{'\n'}, 0o600) // it is only for show
	}
	if a.printed.Swap(false) || worked || a.paused || !known {
		a.active = a.looked
	}
	return a.limit > 0 && a.looked.Sub(a.active) >= a.limit
}
