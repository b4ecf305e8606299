//go:build e2e

package team_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// until plays trouble until over is set, and then step.
func until(over *atomic.Bool, trouble, step model.Step) model.Step {
	return model.Func(func(*model.Request) model.Step {
		if over.Load() {
			return step
		}
		return trouble
	})
}

// forCodex plays one step to Codex, and another to every other CLI.
func forCodex(its, others model.Step) model.Step {
	return model.Func(func(r *model.Request) model.Step {
		if r.Format == codexFormat {
			return its
		}
		return others
	})
}

func TestEachVendorsLimitHoldsItsTaskUntilTheReset(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "recovery: {retries: 0}")
		setAhead := tm.UseFakeClock()
		tm.useClaudeSubscription()
		var over atomic.Bool
		reset := time.Now().Add(3 * time.Hour)
		script := tm.model.On("two steps", until(&over, model.Shell("echo half > half"), model.Say("finished")), until(&over, model.UsageLimit(reset), model.Say("finished")))
		id := tm.Run("delegate", "-w", vendor, "two steps")
		if task := tm.awaitHeld(id); task.ResumeAt.Sub(reset).Abs() > 2*time.Minute || !strings.Contains(task.Held, "usage limit") {
			t.Errorf("got %+v", task)
		}
		over.Store(true)
		setAhead(3*time.Hour + 2*time.Minute)
		if task := tm.Expect(id, api.Done, "finished"); task.Attempts != 2 || task.ResumeAt != nil || tm.Read("half") != "half\n" {
			t.Errorf("got %+v", task)
		}
		product.Contains(t, script.Last().Body, "echo half") // it is the same conversation
	})
}

func TestOneTaskProbesALimitAtGrowingIntervalsAndTheRestFollow(t *testing.T) {
	tm := newTeam(t, "workers: {same: {kind: codex}}\nrecovery: {retries: 0}")
	setAhead := tm.UseFakeClock()
	var over atomic.Bool
	script := tm.model.On("a job", until(&over, model.UsageLimit(time.Time{}), model.Say("finished")))
	ids := []string{tm.Run("delegate", "-w", "codex", "a job")}
	due := *tm.awaitHeld(ids[0]).ResumeAt
	ids = append(ids, tm.Run("delegate", "-w", "codex", "a job"), tm.Run("delegate", "-w", "same", "a job"))
	product.Contains(t, tm.awaitHeld(ids[2]).Held, "usage limit")

	for probe, wait := range []time.Duration{2 * time.Minute, 4 * time.Minute} {
		ahead := time.Until(due) + time.Second
		setAhead(ahead)
		product.Eventually(t, "a probe to fail", func() bool {
			s := tm.Status()
			return s.Counts[api.Queued] == 3 && len(s.Holds) == 1 && s.Holds[0].ResumeAt != nil && s.Holds[0].ResumeAt.After(due)
		})
		due = *tm.Status().Holds[0].ResumeAt
		if left := time.Until(due) - ahead; script.Turns() != probe+2 || left > wait+5*time.Second || left < wait/2+5*time.Second {
			t.Errorf("after %d runs, the next is in %s", script.Turns(), left)
		}
	}
	over.Store(true)
	tm.Run("retry", ids[1]) // which tries at once
	for _, id := range ids {
		tm.Expect(id, api.Done, "finished")
	}
	if holds := tm.Status().Holds; len(holds) != 0 {
		t.Errorf("got %+v", holds)
	}
}

func TestSpentCreditsGoToTheOperatorOnce(t *testing.T) {
	tm := newTeam(t, `hooks: [{on: task.escalated, run: 'echo once >> "$HOME/escalated"'}]`)
	var over atomic.Bool
	tm.model.On("a job", until(&over, model.OutOfCredits(), model.Say("finished")))
	first, second := tm.Run("delegate", "-w", "codex", "a job"), tm.Run("delegate", "-w", "codex", "a job")
	tm.Expect(first, api.Queued, "credits")
	tm.Expect(second, api.Queued, "credits")
	product.Contains(t, tm.Run("report"), "Needs you (1", "worker codex out of credits", "oyakata reload")

	tm.Run("reload") // too soon
	tm.Expect(first, api.Queued, "credits")
	tm.Expect(second, api.Queued, "credits")
	over.Store(true)
	tm.Run("reload")
	tm.Expect(first, api.Done, "finished")
	tm.Expect(second, api.Done, "finished")
	product.Eventually(t, "the hook", func() bool { return len(tm.Status().HookBacklog) == 0 && tm.home.Read("escalated") != "" })
	if got := tm.home.Read("escalated"); got != "once\n" {
		t.Errorf("got %q", got)
	}
}

func TestAHeldTaskMovesToItsFallbackWithItsWork(t *testing.T) {
	tm := newTeam(t, "workers: {codex: {fallback: [reader, claude]}, reader: {kind: gemini, access: read}, claude: {access: full}}")
	script := tm.model.On("write the parser",
		forCodex(model.Shell("echo first-half > parser.txt"), model.Shell("echo second-half >> parser.txt")),
		forCodex(model.UsageLimit(time.Now().Add(3*time.Hour)), model.Say("taken over")))
	task := tm.Expect(tm.Run("delegate", "-w", "codex", "write the parser"), api.Done, "taken over")
	if task.Worker != "claude" || task.Access != "edit" || tm.Read("parser.txt") != "first-half\nsecond-half\n" {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, script.Last().Prompt, "write the parser", "Another worker began this task", "It has changed parser.txt", "echo first-half")
	product.Contains(t, tm.Run("audit"), "handover", "from codex, held for usage_limit, at edit access")

	asked := tm.requestsOf(codexFormat)
	if next := tm.Expect(tm.Run("delegate", "-w", "codex", "write the parser"), api.Done, "taken over"); next.Attempts != 1 || tm.requestsOf(codexFormat) != asked {
		t.Errorf("got %+v", next)
	}
}

func TestAHandoverKeepsToTheDataPolicy(t *testing.T) {
	tm := newTeam(t, `
workers: {codex: {fallback: [claude]}}
security_policy: {data_classification: [{type: private, allowed_workers: [codex, gemini], local_only: false}]}`)
	tm.model.On("sum the ledger", forCodex(model.UsageLimit(time.Now().Add(3*time.Hour)), model.Say("summed")))
	id := tm.Run("delegate", "-w", "codex", "--class", "private", "sum the ledger")
	tm.awaitHeld(id)
	tm.Fails(4, "private", "reply", id, "-w", "claude", "go on")
	tm.Run("reply", id, "-w", "gemini", "go on")
	if task := tm.Expect(id, api.Done, "summed"); task.Worker != "gemini" || tm.requestsOf(claudeFormat) != 0 {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, tm.Run("audit"), "from codex, by a reply")
}

func TestADollarBudgetThatCannotBeKeptIsRefused(t *testing.T) {
	tm := newTeam(t, "limits: {daily_budget_usd: 1}\nworkers: {codex: {model: unheard-of}}")
	tm.model.On("a job", model.Say("finished"))
	tm.Fails(2, "set workers.codex.price", "delegate", "-w", "codex", "a job")
	o := tm.Try("doctor")
	product.Contains(t, o.Out, "daily_budget_usd", "workers.codex.price")

	tm.Write("AGENT.yaml", "workers: {codex: {model: unheard-of}}")
	tm.Run("reload")
	if u := tm.Expect(tm.Run("delegate", "-w", "codex", "a job"), api.Done, "finished").Usage; u.CostKnown || u.Tokens() == 0 {
		t.Errorf("got %+v", u)
	}
	product.Contains(t, tm.Run("report"), "cost unknown")
	product.Contains(t, tm.Run("status"), "cost unknown")

	tm.Write("AGENT.yaml", "limits: {daily_budget_usd: 1}\nworkers: {codex: {model: unheard-of, price: {input: 100000, output: 0}}}")
	tm.Run("reload")
	tm.Expect(tm.Run("delegate", "-w", "codex", "a job"), api.Done, "finished")
	tm.Expect(tm.Run("delegate", "-w", "codex", "a job"), api.Queued, "budget")
	product.Contains(t, tm.Run("report"), "Needs you (1)", "budget")
}

func TestAReloadEndsAHoldForWhichNoTaskWaits(t *testing.T) {
	tm := newTeam(t, "workers: {codex: {fallback: [claude]}}")
	setAhead := tm.UseFakeClock()
	tm.model.On("a job", forCodex(model.OutOfCredits(), model.Say("finished")))
	tm.Expect(tm.Run("delegate", "-w", "codex", "a job"), api.Done, "finished")
	setAhead(3 * time.Hour)
	if r := product.JSON[api.Report](tm.Project, "report"); len(r.NeedsYou) != 1 || r.LostSec > 120 {
		t.Errorf("got %+v", r)
	}
	tm.Run("reload")
	product.Contains(t, tm.Run("report"), "Nothing needs you")
}

func TestAReviewDoesNotFallBackToItsAuthor(t *testing.T) {
	tm := newTeam(t, "workers: {codex: {fallback: [claude, qwen]}}")
	tm.model.On("a job", model.Shell("touch made"), model.Say("finished"))
	tm.model.On("as a careful colleague", forCodex(model.UsageLimit(time.Now().Add(3*time.Hour)), model.Say("VERDICT: APPROVE")))
	if review := tm.Expect(tm.Run("delegate", "-w", "claude", "--review", "codex", "a job"), api.Done, "finished").Review; review.Worker != "qwen" {
		t.Errorf("got %+v", review)
	}
}
