//go:build e2e

package peers_test

import (
	"fmt"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// backlog is a hub with one task that keeps running, and that blocks every later one.
type backlog struct {
	project *product.Project
	pid     int
	master  runner
	queued  int

	cpu, elapsed time.Duration // of the submissions that were measured
}

// newBacklog queues this many tasks. They depend on the running one, or else need its worker's only slot.
func newBacklog(b *testing.B, byDependency bool, tasks int) *backlog {
	settings := "workers: {shell: {concurrency: 1}}"
	if byDependency {
		settings = ""
	}
	p := serving(b, slots, settings)
	blocker := p.Shell("echo > began; exec sleep 3600")
	p.AwaitFile("began")
	options := product.Args{}
	if byDependency {
		options["depends_on"] = []int64{p.Task(blocker).ID}
	}
	q := &backlog{project: p, pid: p.Status().PID, master: overMCP("oyakata", p, options)}
	q.submit(tasks)
	return q
}

func (q *backlog) submit(tasks int) {
	for range tasks {
		q.master.submit("true")
	}
	q.queued += tasks
}

// measure submits tasks, and adds up what they cost, with any work that the hub does just after.
func (q *backlog) measure(b *testing.B, tasks int) {
	before := onCPU(b, q.pid)
	q.elapsed += timed(func() { q.submit(tasks) })
	time.Sleep(settle)
	q.cpu += onCPU(b, q.pid) - before
}

// BenchmarkBacklog submits 1,000 more blocked tasks to a hub that has none, and to one that has 5,000.
// The two take turns, so that both meet the same machine.
func BenchmarkBacklog(b *testing.B) {
	const turns, tasks, behind = 10, 1000, 5000
	for _, way := range []struct {
		name         string
		byDependency bool
	}{{"a running dependency", true}, {"a worker's full slot", false}} {
		b.Run(way.name, func(b *testing.B) {
			empty, long := newBacklog(b, way.byDependency, 0), newBacklog(b, way.byDependency, behind)
			for range turns {
				empty.measure(b, tasks/turns)
				long.measure(b, tasks/turns)
			}
			for _, q := range []*backlog{empty, long} {
				if counts := q.project.Status().Counts; counts[api.Running] != 1 || counts[api.Queued] != q.queued {
					b.Fatalf("want 1 task running and %d blocked, got %v", q.queued, counts)
				}
			}
			fmt.Printf("\n%-54s %12s %12s\n", "submitting 1,000 tasks blocked by "+way.name, "hub's CPU s", "elapsed s")
			const row = "  %-52s %12.2f %12.2f\n"
			fmt.Printf(row, "behind none", empty.cpu.Seconds(), empty.elapsed.Seconds())
			fmt.Printf(row, "behind 5,000", long.cpu.Seconds(), long.elapsed.Seconds())
			fmt.Printf(row, "ratio", long.cpu.Seconds()/empty.cpu.Seconds(), long.elapsed.Seconds()/empty.elapsed.Seconds())
		})
	}
}
