package node

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/workers"
)

func TestANodesObstacleReachesTheHubOnlyIfItIsBelievable(t *testing.T) {
	now := time.Now()
	soon, never := now.Add(time.Hour), now.AddDate(10, 0, 0)
	type obstacle struct {
		name  api.Obstacle
		reset time.Time
	}
	for _, c := range []struct {
		reason     api.Reason
		sent, want obstacle
	}{
		{api.ReasonExhausted, obstacle{api.UsageLimit, soon}, obstacle{api.UsageLimit, soon}},
		{api.ReasonExhausted, obstacle{api.UsageLimit, never}, obstacle{name: api.UsageLimit}},
		{api.ReasonError, obstacle{api.ExpiredLogin, soon}, obstacle{name: api.ExpiredLogin}},
		{api.ReasonError, obstacle{"invented", soon}, obstacle{}},
		{"", obstacle{api.UsageLimit, soon}, obstacle{}},
	} {
		data, err := json.Marshal(ending{Outcome: workers.Outcome{Reason: c.reason, Obstacle: c.sent.name, ResetAt: c.sent.reset}})
		if err != nil {
			t.Fatal(err)
		}
		var e ending
		if err := json.Unmarshal(data, &e); err != nil {
			t.Fatal(err)
		}
		if got := boundObstacle(e.Outcome, now); got.Obstacle != c.want.name || !got.ResetAt.Equal(c.want.reset) {
			t.Errorf("%+v became %s until %v", c.sent, got.Obstacle, got.ResetAt)
		}
	}
}

func TestANodesRepeatingCallIsOneShortLine(t *testing.T) {
	got := boundProgress(workers.Progress{Answered: true, Repeating: strings.Repeat("make\n", 1000)})
	if !got.Answered || strings.Contains(got.Repeating, "\n") || len([]rune(got.Repeating)) > workers.StepLength {
		t.Errorf("%+v", got)
	}
}
