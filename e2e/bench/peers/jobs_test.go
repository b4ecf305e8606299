//go:build e2e

package peers_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// settle lets one sample's aftermath pass, or a waiter block, before the clock starts.
const settle = 60 * time.Millisecond

// stopwatch is two FIFOs, on which a job says that it runs and then waits to be let go.
type stopwatch struct {
	b        *testing.B
	up, gate *os.File
}

func newStopwatch(b *testing.B, dir string) stopwatch {
	fifo := func(name string) *os.File {
		must(b, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
		must(b, err)
		b.Cleanup(func() { _ = f.Close() })
		return f
	}
	return stopwatch{b, fifo("up"), fifo("gate")}
}

// run times one job: from its submission to its first instruction, and from its last to its
// waiter's return.
func (s stopwatch) run(r runner) (start, end time.Duration) {
	time.Sleep(settle + rand.N(r.ticks+1))
	first := make(chan time.Time, 1)
	go func() {
		_ = s.up.SetReadDeadline(time.Now().Add(product.Timeout))
		if _, err := s.up.Read(make([]byte, 1)); err != nil {
			s.b.Error(r.name, err)
		}
		first <- time.Now()
	}()
	began := time.Now()
	wait := r.submit(fmt.Sprintf("echo >'%s'; read x <'%s'", s.up.Name(), s.gate.Name()))
	start = (<-first).Sub(began)
	released := make(chan time.Time, 1)
	time.AfterFunc(settle+rand.N(r.polls+1), func() {
		released <- time.Now()
		_, _ = s.gate.WriteString("\n")
	})
	wait()
	return start, time.Since(<-released)
}

// latencies races the runners on both halves of a job's life.
func (s stopwatch) latencies(turns int, runners []runner, bases ...string) {
	var starts, ends []*entrant
	for _, r := range runners {
		var ended []time.Duration
		every := 1 + int(r.polls/time.Second) // or it would take all the time
		starts = append(starts, &entrant{name: r.name, every: every, sample: func() time.Duration {
			start, end := s.run(r)
			ended = append(ended, end)
			return start
		}})
		ends = append(ends, &entrant{name: r.name, every: every, sample: func() (end time.Duration) {
			end, ended = ended[0], ended[1:]
			return end
		}})
	}
	race("submit to the job's first instruction", turns, starts, bases...)
	race("job's exit to the waiter's return", turns, ends, bases...)
}

func everyRunner(b *testing.B) (all []runner, byCommand *product.Project) {
	byCommand = serving(b, slots, "")
	return []runner{forkExec(b), taskSpooler(b), tmux(b), pueue(b), overMCP("oyakata over MCP", serving(b, slots, ""), nil), byCLI(byCommand)}, byCommand
}

func BenchmarkOneJob(b *testing.B) {
	all, _ := everyRunner(b)
	newStopwatch(b, b.TempDir()).latencies(151, all, "task-spooler", "tmux", "pueue")
}

// BenchmarkBesideTmux is the part of BenchmarkOneJob that needs no other peer.
func BenchmarkBesideTmux(b *testing.B) {
	newStopwatch(b, b.TempDir()).latencies(151, []runner{tmux(b), overMCP("oyakata over MCP", serving(b, slots, ""), nil)}, "tmux")
}

// BenchmarkSandbox is BenchmarkOneJob with and without a data policy that puts every task in a sandbox.
func BenchmarkSandbox(b *testing.B) {
	confined := serving(b, slots, `
security_policy:
  isolation: required
  data_classification:
    - {type: private, allowed_workers: [gemma], paths: ["private/**"]}
    - {type: public, allowed_workers: [shell]}
`)
	confined.Write("private/list.csv", "hidden")
	confined.Write("peek", "#!/bin/sh\ncat private/list.csv || echo in a sandbox")
	confined.Expect(confined.Shell("./peek", "--class", "public"), api.Done, "in a sandbox")
	newStopwatch(b, confined.Dir).latencies(31, []runner{
		overMCP("no sandbox", serving(b, slots, ""), nil), overMCP("bubblewrap", confined, product.Args{"data_class": "public"}),
	}, "no sandbox")
}

// batch runs jobs that each add a byte to a file, and checks that all did. A runner with a queue is
// given them one after another; the others are kept full.
func batch(b *testing.B, r runner, jobs int) time.Duration {
	tally := filepath.Join(b.TempDir(), "tally")
	script := fmt.Sprintf("echo >>'%s'", tally)
	took := timed(func() {
		if r.drain != nil {
			for range jobs {
				r.submit(script)
			}
			r.drain()
			return
		}
		var busy sync.WaitGroup
		for range slots {
			busy.Go(func() {
				for range jobs / slots {
					r.submit(script)()
				}
			})
		}
		busy.Wait()
	})
	if ran, _ := os.ReadFile(tally); len(ran) != jobs {
		b.Fatalf("%s ran %d of %d jobs", r.name, len(ran), jobs)
	}
	return took
}

// BenchmarkBatch gives each runner 1,000 jobs, in five turns so that all meet the same machine, and
// then lists them.
func BenchmarkBatch(b *testing.B) {
	const turns, jobs = 5, 1000
	all, byCommand := everyRunner(b)
	var listings []*entrant
	total := map[string]time.Duration{}
	for range turns {
		for _, r := range all {
			total[r.name] += batch(b, r, jobs/turns)
		}
	}
	fmt.Printf("\n%-52s %10s %16s %16s\n", "1,000 trivial jobs, 8 at a time", "a second", "x tmux", "x pueue")
	for _, r := range all {
		took := total[r.name].Seconds()
		fmt.Printf("  %-50s %10.0f %16.2f %16.2f\n", r.name, jobs/took, total["tmux"].Seconds()/took, total["pueue"].Seconds()/took)
		if r.list == nil {
			continue
		}
		if lines := strings.Count(r.list(), "\n"); lines < jobs {
			b.Fatalf("%s lists %d lines", r.name, lines)
		}
		listings = append(listings, &entrant{name: r.name, sample: func() time.Duration { return timed(func() { r.list() }) }})
	}
	listings = append(listings, &entrant{name: "oyakata by CLI, the default listing", sample: func() time.Duration {
		return timed(func() { byCommand.Run("tasks") })
	}})
	race("list, with 1,000 finished", 51, listings, "task-spooler", "pueue")
}
