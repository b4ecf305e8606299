//go:build e2e

package team_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// The names of the vendors' formats, by which the scripted model tells their requests apart.
const claudeFormat, codexFormat = "anthropic", "responses"

// requestsOf counts a vendor's requests so far.
func (tm *team) requestsOf(format string) int {
	return len(slices.DeleteFunc(tm.model.Requests(), func(r *model.Request) bool { return r.Format != format }))
}

// useClaudeSubscription signs Claude in as a subscriber, without which it knows no usage limit.
func (tm *team) useClaudeSubscription() {
	tm.Env = append(tm.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=fake-token")
}

// awaitHeld returns a task once it is queued for a hold.
func (tm *team) awaitHeld(id string) (task api.Task) {
	tm.T.Helper()
	product.Eventually(tm.T, "task "+id+" to be held", func() bool {
		if task = tm.Task(id); task.State.Ended() {
			tm.T.Fatalf("got %+v", task)
		}
		return task.State == api.Queued && task.ResumeAt != nil
	})
	return task
}

// night is a model that has each conversation run one command, and meets each trouble just after that.
type night struct {
	mu         sync.Mutex
	finishing  map[string]int // by format
	outageEnds time.Time
	reset      time.Time // of Claude's limit, while that lasts
	troubles   []string
}

const nightsWork = "echo ran >> step-$OYAKATA_TASK_ID.txt"

func (n *night) play(tm *team, r *model.Request) model.Step {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case time.Now().Before(n.outageEnds):
		return map[string]model.Step{claudeFormat: model.Drop(), codexFormat: model.Status(500)}[r.Format]
	case r.Format == claudeFormat && !n.reset.IsZero():
		return model.UsageLimit(n.reset)
	case !strings.Contains(r.Body, "step-$OYAKATA_TASK_ID.txt"):
		return model.Shell(nightsWork)
	}
	n.finishing[r.Format]++
	trouble := fmt.Sprint(r.Format, " ", n.finishing[r.Format])
	step := model.Say("It is done.")
	switch trouble {
	case codexFormat + " 2":
		n.outageEnds, step = time.Now().Add(10*time.Second), model.Status(500)
	case claudeFormat + " 5":
		n.reset = time.Now().Add(5 * time.Hour)
		step = model.UsageLimit(n.reset)
	case codexFormat + " 8":
		step = model.Hang()
	case claudeFormat + " 10":
		step = tm.killingTheHub(step)
	default:
		return step
	}
	n.troubles = append(n.troubles, trouble)
	return step
}

// nightsPlan has three chains of five steps for Claude, two of seven for Codex, and a last step after all.
func nightsPlan() string {
	plan, ends := "steps:\n", []string{}
	for chain, worker := range []string{"claude", "claude", "claude", "codex", "codex"} {
		after := ""
		for step := range map[string]int{"claude": 5, "codex": 7}[worker] {
			name := fmt.Sprintf("c%d-%d", chain, step)
			plan += fmt.Sprintf("  %s: {worker: %s, prompt: do your part of the night, after: [%s]}\n", name, worker, after)
			after = name
		}
		ends = append(ends, after)
	}
	return plan + "  last: {worker: codex, prompt: do your part of the night, after: [" + strings.Join(ends, ", ") + "]}\n"
}

func TestAPlanOutlastsANightOfTroubles(t *testing.T) {
	tm := newTeam(t, "limits: {stall: 20s}")
	setAhead := tm.UseFakeClock()
	tm.useClaudeSubscription()
	tm.Sh("git init -q; git add -A; git commit -qm first")
	tm.Write("../plan.yaml", nightsPlan())
	n := &night{finishing: map[string]int{}}
	play := model.Func(func(r *model.Request) model.Step { return n.play(tm, r) })
	tm.model.On("", play, play)

	var printed strings.Builder
	run := tm.Command("run", "../plan.yaml")
	run.Stdout, run.Stderr = &printed, &printed
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	doneAtLeast := func(count int) {
		t.Helper()
		product.Eventually(t, fmt.Sprint(count, " steps"), func() bool { return tm.Status().Counts[api.Done] >= count })
	}
	doneAtLeast(10)
	doneAtLeast(4 + 14) // all that Codex can do without Claude
	product.Eventually(t, "only held tasks to be left", func() bool {
		s := tm.Status()
		return len(s.Holds) == 1 && s.Counts[api.Running] == 0 && tm.Task("22").State == api.Done && tm.Task("29").State == api.Done
	})
	whenHeld := tm.requestsOf(claudeFormat)
	product.Contains(t, tm.Run("status"), "Held:    claude: usage limit from", "resumes at")

	setAhead(4*time.Hour + 50*time.Minute)
	tm.KillHub()
	tm.Expect(tm.Shell("true"), api.Done, "") // the next hub has looked at its queue
	holds := tm.Status().Holds
	n.mu.Lock()
	if len(holds) != 1 || holds[0].ResumeAt.Sub(n.reset).Abs() > time.Minute || tm.requestsOf(claudeFormat) != whenHeld {
		t.Errorf("%d requests while held, with %+v", tm.requestsOf(claudeFormat)-whenHeld, holds)
	}
	n.reset = time.Time{}
	n.mu.Unlock()
	setAhead(5*time.Hour + time.Minute)
	doneAtLeast(25)
	doneAtLeast(31)
	if err := run.Wait(); err != nil || !strings.Contains(printed.String(), "30 of 30 steps done") {
		t.Errorf("%v:\n%s", err, printed.String())
	}
	if got := tm.Sh("ls step-* | wc -l; cat step-* | wc -l"); got != "30\n30" || len(n.troubles) != 4 {
		t.Errorf("after %q, there are this many files and lines:\n%s", n.troubles, got)
	}
	r := product.JSON[api.Report](tm.Project, "report")
	if lost := time.Duration(r.LostSec) * time.Second; len(r.NeedsYou)+len(r.Failed) > 0 || len(r.Landed) != 30 || (lost-5*time.Hour).Abs() > 2*time.Minute {
		t.Errorf("got %+v", r)
	}
	report := tm.Run("report")
	product.Contains(t, report, "31 done", "Nothing needs you", "Landed (30)", "Lost to limits: ", "claude", "codex")
	if strings.Count(report, "\n") > 24 || !r.Usage.CostKnown {
		t.Errorf("it is not one screen, or its cost is not known:\n%s", report)
	}
}
