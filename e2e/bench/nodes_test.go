//go:build e2e

package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"oyakata/internal/testkit/product"
)

// BenchmarkNodes runs 32 tasks that sleep for two seconds on one node and on four, each of which takes
// two at a time. All are on this machine.
func BenchmarkNodes(b *testing.B) {
	hubs, took := map[int]*product.Project{}, map[int]time.Duration{}
	for _, count := range []int{1, 4} {
		hub := product.New(b, fmt.Sprintf("cluster: {listen: '127.0.0.1:%d'}", 14220+count))
		hub.Serve()
		for i := range count {
			hub.Invite(fmt.Sprint("n", i), product.New(b, "workers: {job: {kind: shell}}\nlimits: {concurrency: 2}")).Start()
		}
		var plan strings.Builder
		for i := range 32 {
			fmt.Fprintf(&plan, "- {name: s%d, worker: job, prompt: sleep 2}\n", i)
		}
		hub.Write("plan.yaml", "steps:\n"+plan.String())
		hubs[count] = hub
	}
	for b.Loop() {
		for count, hub := range hubs {
			began := time.Now()
			hub.Run("run", "plan.yaml")
			took[count] += time.Since(began)
		}
	}
	b.ReportMetric(took[1].Seconds()/took[4].Seconds(), "four/one")
	b.ReportMetric(took[4].Seconds()/float64(b.N), "four-s")
}
