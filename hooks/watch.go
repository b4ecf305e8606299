package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// Watch reports what changes under root, as one digest for each burst of changes. It returns when ctx
// ends, leaving no goroutine or descriptor. exclude lists absolute folders inside root to leave out, as are .git and
// whatever git ignores. ready is called once, when the first walk is over or has failed; warn at most
// once per kind of trouble. All three functions are called on the caller's goroutine. Changes still
// pending when ctx ends are not reported.
func Watch(ctx context.Context, root string, exclude []string, ready func(), report func(api.FileChanges), warn func(string)) {
	newFileWatch(report, warn).run(ctx, root, exclude, ready)
}

// fileWatch decides when to look at the tree and when to report. Events only say which folders to
// read again; a digest is the difference between two readings, and so holds the net effect.
type fileWatch struct {
	quiet      time.Duration // how long nothing must change before a digest is reported
	longest    time.Duration // the most time from a change to its digest
	maxFolders int
	maxEntries int // files and folders in the watched folders
	open       func() (*fsnotify.Watcher, error)
	add        func(*fsnotify.Watcher, string) error

	report func(api.FileChanges)
	warn   func(string)
	warned map[string]bool
}

func newFileWatch(report func(api.FileChanges), warn func(string)) *fileWatch {
	w := &fileWatch{
		quiet: 500 * time.Millisecond, longest: 10 * time.Second,
		maxFolders: 10_000, maxEntries: 200_000,
		open: fsnotify.NewWatcher, add: (*fsnotify.Watcher).Add,
		report: report, warn: warn, warned: map[string]bool{},
	}
	if runtime.GOOS != "linux" {
		w.maxFolders, w.maxEntries = 256, 2_000 // kqueue takes a descriptor for each entry
	} else if data, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches"); err == nil {
		if allowed, err := strconv.Atoi(strings.TrimSpace(string(data))); err == nil {
			w.maxFolders = min(w.maxFolders, allowed/2) // the user's other programs draw on them too
		}
	}
	return w
}

func (w *fileWatch) run(ctx context.Context, root string, exclude []string, ready func()) {
	notify, err := w.open()
	if err != nil {
		w.warn(fmt.Sprintf("file changes are not reported: %v; raise fs.inotify.max_user_instances (sysctl) or the limit on open files (ulimit -n), then restart the hub", err))
		ready()
		<-ctx.Done()
		return
	}

	// fsnotify may send an error while it holds the lock that Add, Remove and Close need, so errors
	// are taken on a goroutine that calls none of them.
	lost := make(chan error, 1)
	var errorReader sync.WaitGroup
	errorReader.Go(func() {
		for err := range notify.Errors {
			if errors.Is(err, syscall.EINVAL) {
				continue // it tried to unwatch a moved folder that was already deleted
			}
			select {
			case lost <- err:
			default:
			}
		}
	})
	defer errorReader.Wait()
	defer func() { _ = notify.Close() }()

	tree := newFileTree(w, notify, root, exclude)
	tree.refresh(ctx)
	tree.forgetChanges()
	ready()
	w.follow(ctx, tree, lost)
}

// follow handles events until ctx ends. It reads the changed folders half way through the quiet period,
// and reports at its end. A new folder is thus watched in time for changes inside it to delay the report.
func (w *fileWatch) follow(ctx context.Context, tree *fileTree, lost <-chan error) {
	timer := time.NewTimer(w.longest)
	timer.Stop()
	var due time.Time // zero while idle
	wait := func() {
		if due.IsZero() {
			due = time.Now().Add(w.longest)
		}
		timer.Reset(min(w.quiet/2, time.Until(due)))
	}
	overdue := func() bool { return !due.IsZero() && !time.Now().Before(due) }
	flush := func() {
		timer.Stop()
		due = time.Time{}
		tree.refresh(ctx)
		if changes, ok := tree.digest(); ok && ctx.Err() == nil {
			w.report(changes)
		}
		tree.forgetChanges()
	}

	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case event, ok := <-tree.notify.Events:
			if !ok {
				return
			}
			if tree.markEvent(event) {
				wait()
			}
		case err := <-lost:
			w.warnOnce("lost", lostEventsWarning(err))
			tree.lostEvents = true
			tree.markAll()
			wait()
		case <-timer.C:
			switch {
			case overdue():
			case tree.repo.busy():
				wait()
			case tree.stale:
				tree.refresh(ctx)
				wait()
			default:
				flush()
			}
		}
		if overdue() {
			flush()
		}
	}
}

func (w *fileWatch) warnOnce(kind, message string) {
	if !w.warned[kind] {
		w.warned[kind] = true
		w.warn(message)
	}
}

// errWatchCap means that a folder does not fit within maxFolders and maxEntries.
var errWatchCap = phrase.Errorf("too much to watch")

// warnUnwatched says why a folder is not watched, and what to do about it.
func (w *fileWatch) warnUnwatched(err error) {
	const lead = "changes in some folders are not reported: "
	switch {
	case errors.Is(err, errWatchCap):
		w.warnOnce("cap", fmt.Sprintf(lead+"at most %d folders and %d files are watched, nearest first; list large folders in .gitignore", w.maxFolders, w.maxEntries))
	case errors.Is(err, syscall.ENOSPC):
		w.warnOnce("watches", lead+"the system is out of watches; raise fs.inotify.max_user_watches (sysctl), then restart the hub")
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		w.warnOnce("descriptors", lead+"too many files are open; raise the limit (ulimit -n), then restart the hub")
	default:
		w.warnOnce("unreadable", fmt.Sprintf(lead+"%v; make the folder readable, or list it in .gitignore", err))
	}
}

func lostEventsWarning(err error) string {
	if errors.Is(err, fsnotify.ErrEventOverflow) {
		return "files changed faster than the system could tell, so some changes may be missed; raise fs.inotify.max_queued_events (sysctl)"
	}
	return fmt.Sprintf("some file changes may be missed: %v", err)
}
