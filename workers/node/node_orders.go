package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/sandbox/mounts"
	"oyakata/workers"
)

// The folders in a node's state folder.
const (
	runsFolder      = "runs"
	tasksFolder     = "tasks"     // each task's copy of its files
	basesFolder     = "bases"     // the bundles that many runs share
	permittedFolder = "permitted" // an empty file for each run that has had its permit
)

// What a node keeps in a run's folder, beside the shim's records and an endingFile.
const (
	orderFile    = "order.json"
	preparedFile = "prepared" // the task's folders hold what the hub sent
	reportedFile = "reported" // JetStream has the ending
)

// A task's folder is kept for follow-ups, but not for ever.
const (
	maxIdleTasks = 50
	maxBases     = 3
	maxIdleTime  = 7 * 24 * time.Hour
)

// storedOrder is what orderFile holds: the first order of a run, and the boot in which it came.
type storedOrder struct {
	order
	Boot string
}

// recoverRuns carries on with the runs that an earlier process of this node had not reported.
func (n *node) recoverRuns(ctx context.Context) error {
	entries, err := os.ReadDir(n.path(runsFolder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		dir := n.path(runsFolder, entry.Name())
		var stored storedOrder
		if exists(filepath.Join(dir, reportedFile)) || load(filepath.Join(dir, orderFile), &stored) != nil {
			continue
		}
		// Protocol 1 had no permits. Without one, a run that never started would be reported as lost.
		if stored.Assignment != nil && stored.Assignment.Outdated {
			if err := n.permitOnce(stored.Run); err != nil {
				return err
			}
		}
		n.startRun(ctx, stored)
	}
	return nil
}

// handleOrder puts an order on disk, and acts on it. A run that the node has had before is never started again.
func (n *node) handleOrder(ctx context.Context, o order) error {
	// An order for another instance was meant for a state folder that has gone, and may have run there.
	if o.Instance != n.identity.Instance || !filepath.IsLocal(o.Run) || !filepath.IsLocal(o.Task) {
		return nil
	}
	dir := n.path(runsFolder, o.Run)
	var stored storedOrder
	known := load(filepath.Join(dir, orderFile), &stored) == nil
	wantsEnding := o.Assignment != nil || o.Stop != ""
	if !known && !wantsEnding {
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
		stored = storedOrder{o, workers.BootID()}
		if err := save(filepath.Join(dir, orderFile), stored); err != nil {
			return err
		}
	}
	n.runner.Pause(dir, o.Paused)
	if wantsEnding {
		n.startRun(ctx, stored) // if the run is over, this sends its ending again
	}
	return nil
}

// permitOnce makes a run's folder, and lets the run start if this node has never had it. The note of
// that is kept apart from the folder, so that removing the folder cannot make the run start again.
func (n *node) permitOnce(run string) error {
	dir, note := n.path(runsFolder, run), n.path(permittedFolder, run)
	if exists(note) {
		return os.MkdirAll(dir, 0o700)
	}
	if err := errors.Join(workers.Permit(dir), os.MkdirAll(filepath.Dir(note), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(note, nil, 0o600)
}

// startRun runs and reports a run in the background, unless that is under way already. It stops the
// runs of the task's earlier attempts, which the hub has given up.
func (n *node) startRun(ctx context.Context, stored storedOrder) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runs[stored.Run] != nil {
		return
	}
	r := &localRun{storedOrder: stored, node: n, dir: n.path(runsFolder, stored.Run), taskMu: new(sync.Mutex), sentLog: map[int64]int64{}}
	var superseded []string
	for _, other := range n.runs {
		if other.Task != r.Task {
			continue
		}
		r.taskMu = other.taskMu
		if other.attempt() < r.attempt() {
			superseded = append(superseded, other.dir)
		}
	}
	n.runs[r.Run] = r
	n.goroutines.Go(func() {
		for _, dir := range superseded {
			_ = n.runner.Stop(dir, "superseded")
		}
		r.runAndReport(ctx)
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.runs, r.Run)
	})
}

func (n *node) stopAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.runs {
		_ = n.runner.Stop(r.dir, "removed")
	}
}

// prune removes the folders of idle tasks, old runs and old bases.
func (n *node) prune() {
	n.pruneFolder(tasksFolder, maxIdleTasks)
	n.pruneFolder(runsFolder, math.MaxInt)
	n.pruneFolder(permittedFolder, math.MaxInt)
	n.pruneFolder(basesFolder, maxBases)
}

// pruneFolder keeps the entries that are in use, those of the last hour, and the latest most for up to
// maxIdleTime. It renames the others before it removes them, so that none is ever seen half removed.
func (n *node) pruneFolder(folder string, most int) {
	entries, _ := os.ReadDir(n.path(folder))
	age := map[string]time.Duration{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			age[entry.Name()] = time.Since(info.ModTime())
		}
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(age[a.Name()], age[b.Name()]) })
	for i, entry := range entries {
		name := entry.Name()
		if recent := age[name] < maxIdleTime && (i < most || age[name] < time.Hour); recent && !strings.HasSuffix(name, ".old") {
			continue
		}
		trash := n.path(folder, name+".old")
		n.mu.Lock()
		inUse := slices.ContainsFunc(slices.Collect(maps.Values(n.runs)), func(r *localRun) bool { return r.Run == name || r.Task == name })
		renamed := !inUse && os.Rename(n.path(folder, name), trash) == nil
		n.mu.Unlock()
		if renamed {
			_ = mounts.RemoveAll(trash)
		}
	}
}
