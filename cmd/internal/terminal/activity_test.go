package terminal

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"oyakata/workers/agentcli"
)

func TestATurnThatEndsWhileTheCLIIsStartingIsReportedAsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var reported []agentcli.Activity
		w := &activityWatcher{
			changed: func(now agentcli.Activity) { reported = append(reported, now) },
			activity: func() agentcli.Activity {
				switch elapsed := time.Since(began); {
				case elapsed < time.Second:
					return agentcli.Busy
				case elapsed < 5*time.Second:
					return agentcli.Unknown
				}
				return agentcli.Idle
			},
		}
		w.check()
		time.Sleep(time.Second)
		w.check() // the CLI's last output
		time.Sleep(time.Minute)
		w.stop()
		if want := []agentcli.Activity{agentcli.Busy, agentcli.Unknown, agentcli.Idle}; !slices.Equal(reported, want) {
			t.Errorf("reported %v, want %v", reported, want)
		}
	})
}
