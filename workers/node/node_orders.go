package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/workers"
)

// What a node keeps in a run's folder, beside what the shim does and an endingFile.
const (
	orderFile    = "order.json"
	preparedFile = "prepared"
	reportedFile = "reported"
)

// A task's folder is kept for follow-ups, but not for ever.
const (
	idleTasksKept = 50
	idleFor       = 7 * 24 * time.Hour
)

// received is orderFile.
type received struct {
	order
	Boot string
}

// taskLock keeps a task's runs out of each other's folder.
type taskLock struct {
	sync.Mutex
	users int
}

// takeOver carries on with what an earlier process of this node left.
func (n *node) takeOver(ctx context.Context) {
	entries, _ := os.ReadDir(n.path("runs"))
	for _, entry := range entries {
		var r received
		if dir := n.path("runs", entry.Name()); !exists(filepath.Join(dir, reportedFile)) && load(filepath.Join(dir, orderFile), &r) == nil {
			n.begin(ctx, r)
		}
	}
}

// obey puts an order on disk, and acts on it. A run that it has had before is never started again.
func (n *node) obey(ctx context.Context, o order) error {
	if o.Instance != n.self.Instance || !filepath.IsLocal(o.Run) || !filepath.IsLocal(o.Task) {
		return nil // it was for a state folder that has gone, which may have begun it
	}
	dir := n.path("runs", o.Run)
	r := received{o, workers.BootID()}
	known := load(filepath.Join(dir, orderFile), &r) == nil
	if !known && o.Assignment == nil && o.Stop == "" {
		return nil
	}
	if err := n.permitOnce(o.Run); err != nil {
		return err
	}
	if o.Stop != "" {
		if err := n.runner.Stop(dir, o.Stop); err != nil {
			return err
		}
	}
	if !known {
		if err := save(filepath.Join(dir, orderFile), r); err != nil {
			return err
		}
	}
	if n.runner.Pause(dir, o.Paused); o.Assignment != nil || o.Stop != "" {
		n.begin(ctx, r) // if it is over, that sends its ending again
	}
	return nil
}

// permitOnce makes a run's folder, and lets the run start if this node has never had it. The note of
// that is kept apart from the folder, so that removing the folder cannot make the run start again.
func (n *node) permitOnce(run string) error {
	dir, note := n.path("runs", run), n.path("permitted", run)
	if exists(note) {
		return os.MkdirAll(dir, 0o700)
	}
	if err := errors.Join(workers.Permit(dir), os.MkdirAll(filepath.Dir(note), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(note, nil, 0o600)
}

func (n *node) begin(ctx context.Context, r received) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runs[r.Run] != nil {
		return
	}
	j := &job{node: n, received: r, dir: n.path("runs", r.Run), copied: map[int64]int64{}}
	var superseded []string
	for _, other := range n.runs {
		if other.Task == r.Task && other.attempt() < j.attempt() { // the hub has given it up
			superseded = append(superseded, other.dir)
		}
	}
	task := cmp.Or(n.tasks[r.Task], &taskLock{})
	n.runs[r.Run], n.tasks[r.Task] = j, task
	task.users++
	n.jobs.Go(func() {
		for _, dir := range superseded {
			_ = n.runner.Stop(dir, "superseded")
		}
		j.attend(ctx, task)
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.runs, r.Run)
		if task.users--; task.users == 0 {
			delete(n.tasks, r.Task)
		}
	})
}

func (n *node) stopAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, j := range n.runs {
		_ = n.runner.Stop(j.dir, "removed")
	}
}

// prune removes the folders of idle tasks, old runs and old bases.
func (n *node) prune() {
	for _, kind := range []struct {
		folder string
		kept   int
	}{{"tasks", idleTasksKept}, {"runs", 1 << 30}, {"permitted", 1 << 30}, {"bases", 3}} {
		entries, _ := os.ReadDir(n.path(kind.folder))
		age := map[string]time.Duration{}
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				age[entry.Name()] = time.Since(info.ModTime())
			}
		}
		slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(age[a.Name()], age[b.Name()]) })
		for i, entry := range entries {
			name, old := entry.Name(), n.path(kind.folder, entry.Name()+".old")
			if young := age[name] < idleFor && (i < kind.kept || age[name] < time.Hour); young && !strings.HasSuffix(name, ".old") {
				continue
			}
			n.mu.Lock()
			idle := n.tasks[name] == nil && n.runs[name] == nil && os.Rename(n.path(kind.folder, name), old) == nil
			n.mu.Unlock()
			if idle {
				_ = os.RemoveAll(old)
			}
		}
	}
}
