//go:build e2e && linux

package copies_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// BenchmarkChain runs a plan of 40 tasks, each of which needs the file of the one before, beside a plan of 10.
func BenchmarkChain(b *testing.B) {
	p := largeProject(b)
	timeWritingTask(b, p) // the first task of a project does more
	for _, workspace := range []string{api.Auto, api.Worktree} {
		var short, long []time.Duration
		for round := range 3 {
			short = append(short, timeChain(p, workspace, 10, round))
			long = append(long, timeChain(p, workspace, 40, round))
		}
		base := median(short).Seconds()
		printHeading("a chain of tasks, in the workspace "+workspace, "median s", "of 10 tasks")
		printRow("10 tasks", base, base)
		printRow("40 tasks", median(long).Seconds(), base)
	}
}

func timeChain(p *product.Project, workspace string, length, round int) time.Duration {
	file := func(step int) string { return fmt.Sprintf("%s-%d-%d-%d.txt", workspace, length, round, step) }
	var plan strings.Builder
	fmt.Fprintf(&plan, "worker: shell\naccess: edit\nworkspace: %s\nsteps:\n", workspace)
	fmt.Fprintf(&plan, "- {name: step0, prompt: echo first > %s}\n", file(0))
	for step := 1; step < length; step++ {
		fmt.Fprintf(&plan, "- {name: step%d, after: [step%d], prompt: cp %s %s}\n", step, step-1, file(step-1), file(step))
	}
	p.Write("../plan.yaml", plan.String())
	return timed(func() { p.Run("run", "../plan.yaml") })
}
