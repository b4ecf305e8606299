package hooks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/goleak"

	"oyakata/internal/api"
)

type runningWatch struct {
	digests  chan api.FileChanges
	warnings chan string
}

// startFileWatch returns once the watch is ready. At the test's end it stops the watch, and checks
// that no goroutine or unexpected warning is left.
func startFileWatch(t *testing.T, root string, tune func(*fileWatch)) runningWatch {
	t.Helper()
	r := runningWatch{make(chan api.FileChanges, 1000), make(chan string, 10)}
	watch := newFileWatch(func(d api.FileChanges) { r.digests <- d }, func(message string) { r.warnings <- message })
	tune(watch)
	others := goleak.IgnoreCurrent()
	ready, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		watch.run(t.Context(), root, nil, func() { close(ready) })
	}()
	t.Cleanup(func() {
		awaitWatch(t, done)
		goleak.VerifyNone(t, others)
		if len(r.warnings) > 0 {
			t.Errorf("warned: %s", <-r.warnings)
		}
	})
	awaitWatch(t, ready)
	return r
}

func awaitWatch[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(watchTimeout):
		t.Fatal("the watch did not answer")
		panic("unreachable")
	}
}

func (r runningWatch) expect(t *testing.T, want string) {
	t.Helper()
	if got := briefDigest(awaitWatch(t, r.digests)); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// linkFiles fills dir with folders of a hundred hard links each.
func linkFiles(t testing.TB, dir string, folders int, content string) {
	t.Helper()
	for i := range folders {
		sub := filepath.Join(dir, fmt.Sprint("d", i/20), fmt.Sprint("e", i))
		first := filepath.Join(sub, "file0.go")
		err := os.MkdirAll(sub, 0o755)
		if err == nil {
			err = os.WriteFile(first, []byte(content), 0o644)
		}
		for j := 1; j < 100 && err == nil; j++ {
			err = os.Link(first, filepath.Join(sub, fmt.Sprint("file", j, ".go")))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// largeWatchProject has 50,000 files in 527 folders, beside an ignored node_modules.
func largeWatchProject(t testing.TB) string {
	root := watchProject(t, `git init -q; printf 'node_modules/\n*.log\n/dist\n**/tmp/*.o\n!keep.log\n' >.gitignore`)
	linkFiles(t, root+"/src", 500, "")
	linkFiles(t, root+"/node_modules", 50, "")
	return root
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestWatchReportsUntilCancelledAndLeavesNothing(t *testing.T) {
	root := watchProject(t, "mkdir state")
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	descriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(open)
	}
	before := descriptors()
	ctx, cancel := context.WithTimeout(t.Context(), watchTimeout)
	defer cancel()
	var got string
	Watch(ctx, root, []string{root + "/state"},
		func() { watchShell(t, root, "touch state/db a") },
		func(d api.FileChanges) { got = briefDigest(d); cancel() },
		func(message string) { t.Error(message) })
	if after := descriptors(); got != "+a" || after > before {
		t.Errorf("got %q; %d descriptors, from %d", got, after, before)
	}
}

func TestWatchOnALargeTree(t *testing.T) {
	root := largeWatchProject(t)
	t.Run("skips node_modules and stays small", func(t *testing.T) {
		var added atomic.Int32
		before := liveHeap()
		r := startFileWatch(t, root, func(w *fileWatch) {
			w.add = func(notify *fsnotify.Watcher, dir string) error { added.Add(1); return notify.Add(dir) }
		})
		if grown := liveHeap() - before; added.Load() != 527 || grown > 8<<20 {
			t.Errorf("%d watches and %d bytes", added.Load(), grown)
		}
		watchShell(t, root, "touch node_modules/d0/e0/new src/d24/e499/new")
		r.expect(t, "+src/d24/e499/new")
	})
	t.Run("abandons the first walk when cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		added, ready := 0, 0
		watch := newFileWatch(func(d api.FileChanges) { t.Error(d) }, func(message string) { t.Error(message) })
		watch.add = func(notify *fsnotify.Watcher, dir string) error {
			added++
			if added == 50 {
				cancel()
			}
			return notify.Add(dir)
		}
		watch.run(ctx, root, nil, func() { ready++ })
		if added != 50 || ready != 1 {
			t.Errorf("%d watches, ready %d times", added, ready)
		}
	})
}

func TestWatchGivesOneDigestForABranchSwitch(t *testing.T) {
	root := watchProject(t, "git init -q -b one")
	linkFiles(t, root+"/src", 20, "one")
	// The filter stalls git half way, for longer than the quiet spell.
	watchShell(t, root, `git add .; git commit -qm one; git checkout -qb two; rm -r src
echo 'src/d0/e15/file0.go filter=slow' >.git/info/attributes; git config filter.slow.smudge 'sleep 1; cat'`)
	linkFiles(t, root+"/src", 19, "two")
	linkFiles(t, root+"/lib", 5, "two")
	watchShell(t, root, "git add .; git commit -qm two")

	r := startFileWatch(t, root, func(w *fileWatch) { w.longest = time.Hour })
	watchShell(t, root, "git checkout -q one")
	d := awaitWatch(t, r.digests)
	// 1,900 files differ, one folder of 100 is new, and lib is one entry.
	if listed := len(d.Created) + len(d.Modified) + len(d.Deleted); listed != maxDigestPaths || listed+d.More != 2002 || d.Partial {
		t.Errorf("got %s", briefDigest(d))
	}
	watchShell(t, root, "touch next")
	r.expect(t, "+next")
}

func TestWatchReportsDuringEndlessChange(t *testing.T) {
	root := watchProject(t, "touch a")
	r := startFileWatch(t, root, func(w *fileWatch) { w.quiet, w.longest = time.Hour, 50*time.Millisecond })
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if err := os.WriteFile(root+"/a", []byte("x"), 0o644); err != nil {
				t.Error(err)
			}
		}
	})
	r.expect(t, "~a")
	r.expect(t, "~a")
}

func TestWatchIsNotSilencedByALeftoverLock(t *testing.T) {
	for script, longest := range map[string]time.Duration{
		"touch .git/index.lock":                 50 * time.Millisecond,
		"touch -t 200001010000 .git/index.lock": time.Hour,
	} {
		t.Run(script, func(t *testing.T) {
			root := watchProject(t, "git init -q; "+script)
			r := startFileWatch(t, root, func(w *fileWatch) { w.quiet, w.longest = 10*time.Millisecond, longest })
			watchShell(t, root, "mkdir a")
			r.expect(t, "+a/")
		})
	}
}

func TestWatchCatchesUpAfterAnOverflow(t *testing.T) {
	root := watchProject(t, "mkdir a")
	var notify *fsnotify.Watcher
	r := startFileWatch(t, root, func(w *fileWatch) {
		w.quiet = 10 * time.Millisecond
		w.add = func(n *fsnotify.Watcher, dir string) error {
			if filepath.Base(dir) == "a" {
				return nil // so its events are lost
			}
			return n.Add(dir)
		}
		w.open = func() (_ *fsnotify.Watcher, err error) { notify, err = fsnotify.NewWatcher(); return notify, err }
	})
	for _, name := range []string{"a/1", "a/2"} {
		watchShell(t, root, "touch "+name)
		notify.Errors <- fsnotify.ErrEventOverflow
		r.expect(t, "+"+name+" partial")
	}
	watchShell(t, root, "mkdir b")
	r.expect(t, "+b/")
	if warning := awaitWatch(t, r.warnings); !strings.Contains(warning, "max_queued_events") {
		t.Error(warning)
	}
}

func TestWatchWarnsWhenItCannotStart(t *testing.T) {
	r := startFileWatch(t, t.TempDir(), func(w *fileWatch) {
		w.open = func() (*fsnotify.Watcher, error) { return nil, syscall.EMFILE }
	})
	if warning := awaitWatch(t, r.warnings); !strings.Contains(warning, "max_user_instances") {
		t.Error(warning)
	}
}

func BenchmarkWatchFirstWalk(b *testing.B) {
	root := largeWatchProject(b)
	var live int64
	for b.Loop() {
		b.StopTimer()
		ctx, cancel := context.WithCancel(b.Context())
		before := liveHeap()
		b.StartTimer()
		Watch(ctx, root, nil, func() {
			b.StopTimer()
			live = liveHeap() - before
			cancel()
		}, func(api.FileChanges) {}, func(message string) { b.Error(message) })
		b.StartTimer()
	}
	b.ReportMetric(float64(live)/1e6, "live-MB")
}
