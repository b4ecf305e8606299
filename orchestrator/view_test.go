package orchestrator

import (
	"fmt"
	"testing"

	"oyakata/internal/api"
	"oyakata/workers"
)

// ladder returns a plan in which each step comes after the width steps before it.
func ladder(steps, width int) (plan api.Plan) {
	for i := range steps {
		step := api.Step{Name: fmt.Sprint(i), Delegation: api.Delegation{Worker: "w", Prompt: "work"}}
		for earlier := max(0, i-width); earlier < i; earlier++ {
			step.After = append(step.After, fmt.Sprint(earlier))
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan
}

// Allocations stand for the work done, since they do not depend on the machine's load.
func TestALongChainCostsNoMorePerTaskThanAShortOne(t *testing.T) {
	costs := func(steps, width int) map[string]float64 {
		s := newScheduler(t, Settings{}, node("n", 1, workers.Worker{Name: "w"}))
		measure := func(operation func() (any, error)) float64 {
			return testing.AllocsPerRun(1, func() {
				if _, err := operation(); err != nil {
					t.Fatal(err)
				}
			})
		}
		perTask := map[string]float64{}
		perTask["submit"] = measure(func() (any, error) { return s.Submit(operator, ladder(steps, width)) }) / float64(steps)
		perTask["list"] = measure(func() (any, error) { return s.Tasks(operator, api.TaskQuery{}) }) / float64(steps)
		if width == 1 {
			perTask["read the last"] = measure(func() (any, error) { return s.Task(operator, int64(steps)) })
		}
		return perTask
	}
	for width := 1; width <= 2; width++ {
		short, long := costs(20, width), costs(120, width)
		for operation := range short {
			if long[operation] > 2*short[operation] {
				t.Errorf("%s, at width %d: %.0f allocations a task in the long chain, and %.0f in the short", operation, width, long[operation], short[operation])
			}
		}
	}
}

func TestAHeldTaskNamesFirstTheDependenciesThatNeedHelp(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 9, workers.Worker{Name: "w"}))
	s.give("w")
	s.give("w")
	s.give("w", 1)
	s.give("w", 2)
	s.give("w", 3, 4)
	s.finish(2, workers.Outcome{Reason: api.ReasonError})
	s.expect("running", "needs_review", "queued", "queued", "queued: waiting for task 4 (queued), task 3 (queued)")
}
