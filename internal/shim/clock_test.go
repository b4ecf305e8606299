package shim

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestClockCountsOnlyWhileItRuns(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		limit := time.Duration(rapid.IntRange(0, 40).Draw(r, "limit")) * time.Minute
		steps := rapid.SliceOf(rapid.SampledFrom([]string{"pause", "resume", "minute", "minute", "week"})).Draw(r, "steps")
		wrongAt := -1
		synctest.Test(t, func(*testing.T) {
			c, ran, paused := newClock(limit), time.Duration(0), false
			for i, step := range steps {
				switch passing := map[string]time.Duration{"minute": time.Minute, "week": 7 * 24 * time.Hour}[step]; {
				case passing == 0:
					paused = step == "pause"
					c.pause(paused)
				case paused:
					time.Sleep(passing)
				default:
					time.Sleep(passing)
					ran += passing
				}
				expired := false
				select {
				case <-c.expired():
					expired = true
				default:
				}
				if expired != (limit > 0 && ran >= limit) {
					wrongAt = i
				}
				if expired || wrongAt >= 0 {
					return
				}
			}
		})
		if wrongAt >= 0 {
			r.Fatalf("the clock is wrong after step %d", wrongAt)
		}
	})
}
