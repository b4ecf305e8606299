//go:build e2e

package peers_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/testkit/product"
)

// megabytes adds up fields of a process's smaps_rollup.
func megabytes(b *testing.B, pid int, fields ...string) (sum float64) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	must(b, err)
	for _, field := range fields {
		_, rest, _ := strings.Cut(string(data), "\n"+field+":")
		kib, err := strconv.Atoi(strings.Fields(rest)[0])
		must(b, err)
		sum += float64(kib) * 1024 / 1e6
	}
	return sum
}

// onCPU is how long a process's present threads have run.
func onCPU(b *testing.B, pid int) (sum time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	must(b, err)
	for _, thread := range threads {
		data, _ := os.ReadFile(thread)
		var ran time.Duration
		_, err := fmt.Sscan(string(data), &ran)
		must(b, err)
		sum += ran
	}
	return sum
}

// share is the percentage of a core that the processes take over a while.
func share(b *testing.B, while time.Duration, pids ...int) float64 {
	var used time.Duration
	for _, pid := range pids {
		used -= onCPU(b, pid)
	}
	time.Sleep(while)
	for _, pid := range pids {
		used += onCPU(b, pid)
	}
	return 100 * used.Seconds() / while.Seconds()
}

func BenchmarkIdleHub(b *testing.B) {
	p := serving(b, slots, "")
	pid := p.Status().PID
	batch(b, overMCP("oyakata", p, nil), 100)
	busy := megabytes(b, pid, "Anonymous")
	time.Sleep(15 * time.Second)
	cpu := share(b, 30*time.Second, pid)
	fmt.Printf("\nan idle hub, 45 s after 100 tasks: %.1f MB of private memory (%.1f when busy), and %.1f MB resident with the program's shared file; %.3f%% of a core\n",
		megabytes(b, pid, "Anonymous"), busy, megabytes(b, pid, "Rss"), cpu)
}

func BenchmarkManyAtOnce(b *testing.B) {
	const tasks = 200
	p := serving(b, tasks, "")
	hub, master, notes := p.Status().PID, overMCP("oyakata", p, nil), filepath.Join(b.TempDir(), "shims")
	before := megabytes(b, hub, "Anonymous")
	var pids []string
	took := timed(func() {
		for range tasks {
			master.submit(fmt.Sprintf("echo $PPID >>'%s'; echo working; exec sleep 600", notes))
		}
		product.Eventually(b, "all to run", func() bool {
			data, _ := os.ReadFile(notes)
			pids = strings.Fields(string(data))
			return len(pids) == tasks
		})
	})
	var shims []int
	for _, word := range pids {
		pid, _ := strconv.Atoi(word)
		shims = append(shims, pid)
	}
	cpu, private := share(b, 60*time.Second, shims...), megabytes(b, hub, "Anonymous")-before
	for _, pid := range shims {
		private += megabytes(b, pid, "Private_Clean", "Private_Dirty")
	}
	stop := timed(func() { p.Run("cancel", "--all") })
	fmt.Printf("\n%d tasks at once: running after %.1f s, cancelled in %.1f s; after a minute each costs %.1f MB of private memory and %.2f%% of a core\n",
		tasks, took.Seconds(), stop.Seconds(), private/tasks, cpu/tasks)
}

// BenchmarkLongRun follows a hub over 20,000 tasks. Its goroutines are counted in the dump that
// SIGQUIT ends it with, so the earlier count is another hub's.
func BenchmarkLongRun(b *testing.B) {
	const round = 1000
	fmt.Printf("\n%-8s %14s %12s %11s %10s\n", "tasks", "private MB", "descriptors", "goroutines", "tasks/s")
	for _, rounds := range []int{1, 20} {
		p := product.New(b, fmt.Sprintf("available_workers: [shell]\nlimits: {concurrency: %d}", slots))
		log, err := os.Create(filepath.Join(b.TempDir(), "log"))
		must(b, err)
		hub := p.Command("serve")
		hub.Stderr = log
		must(b, hub.Start())
		product.Eventually(b, "the hub", func() bool { return p.Status().Running })
		master := overMCP("oyakata", p, nil)
		for n := 1; n <= rounds; n++ {
			took := batch(b, master, round)
			if n < rounds && n%5 != 0 {
				continue
			}
			time.Sleep(5 * time.Second)
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", hub.Process.Pid))
			private, goroutines := megabytes(b, hub.Process.Pid, "Anonymous"), ""
			if n == rounds {
				must(b, hub.Process.Signal(syscall.SIGQUIT))
				_ = hub.Wait() // the signal makes it fail
				dump, _ := os.ReadFile(log.Name())
				goroutines = strconv.Itoa(len(regexp.MustCompile(`(?m)^goroutine [1-9]`).FindAll(dump[bytes.Index(dump, []byte("SIGQUIT")):], -1)))
			}
			fmt.Printf("%-8d %14.1f %12d %11s %10.0f\n", n*round, private, len(open), goroutines, round/took.Seconds())
		}
		must(b, log.Close())
	}
}

// withHistory returns a project whose board has this many finished tasks, which no master has read.
func withHistory(b *testing.B, tasks int) *product.Project {
	p := product.New(b, "")
	must(b, os.MkdirAll(p.State, 0o700))
	board, err := bulletin.Open(statedir.Dir(p.State).Board(), func(api.Event) {})
	must(b, err)
	must(b, board.Update(func(tx *bulletin.Tx) (err error) {
		for i := 0; i < tasks && err == nil; i++ {
			t := &bulletin.Task{Title: fmt.Sprint("task ", i), Worker: "shell", Kind: "shell", Workspace: api.Shared}
			err = errors.Join(tx.Add(t, api.Delegation{Prompt: "echo done"}), tx.Move(t, api.Running), tx.Move(t, api.Done), tx.SetResult(t.ID, "done"), tx.Notify(t.ID))
		}
		return err
	}))
	must(b, board.Close())
	p.Serve()
	return p
}

func BenchmarkLongHistory(b *testing.B) {
	small, large := withHistory(b, 1000), withHistory(b, 100_000)
	for _, way := range []struct {
		name string
		list func(*product.Project) func()
	}{
		{"the default listing by CLI", func(p *product.Project) func() { return func() { p.Run("tasks") } }},
		{"the default listing over MCP", func(p *product.Project) func() {
			master := p.MCP(api.Master)
			return func() { master.Call("get_tasks", nil) }
		}},
	} {
		few, many := way.list(small), way.list(large)
		race(way.name, 21, []*entrant{
			{name: "1,000 tasks", sample: func() time.Duration { return timed(few) }},
			{name: "100,000 tasks", sample: func() time.Duration { return timed(many) }},
		}, "1,000 tasks")
	}
}
