//go:build e2e

package team_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// eachKind is eachVendor for these kinds of worker.
func eachKind(t *testing.T, test func(t *testing.T, kind string), kinds ...string) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

// untilResumed plays step until a later attempt continues the conversation.
func untilResumed(step model.Step) model.Step {
	return model.Func(func(r *model.Request) model.Step {
		if strings.Contains(r.Body, "last run was cut short") {
			return model.Say("finished after all")
		}
		return step
	})
}

func TestACLIOutlastsAnOutageAndShowsItsRetries(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "recovery: {retries: 0}")
		var over atomic.Bool
		tm.model.On("carry on", model.Shell("true"), model.Func(func(*model.Request) model.Step {
			if over.Load() {
				return model.Say("outlasted")
			}
			return model.Status(500)
		}))
		id := tm.Run("delegate", "-w", vendor, "carry on")
		product.Eventually(t, "a retry as the step", func() bool { return strings.HasPrefix(tm.Task(id).Step, "retrying after failure") })
		over.Store(true)
		tm.Expect(id, api.Done, "outlasted")
	})
}

// Each kind meets a failure at which it soon gives up by itself.
func TestAPassingFailureIsRetriedInTheSameConversation(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		tm := newTeam(t, "")
		tm.Write("AGENT.yaml", fmt.Sprintf("recovery: {backoff: 100ms}\nworkers: {gemma: {base_url: %q}}", tm.model.URL))
		failure := map[string]model.Step{
			"codex":  model.Status(429),
			"gemma":  model.Drop(),
			"gemini": model.Once(model.Status(503), model.Status(401)),
			"qwen":   model.Once(model.Status(529), model.Status(401)),
		}[kind]
		resumed := tm.model.On("two steps", untilResumed(model.Write(tm.path("step.txt"), "1\n")), untilResumed(failure))
		task := tm.Expect(tm.Run("delegate", "-w", kind, "two steps"), api.Done, "finished after all")
		product.Contains(t, resumed.Last().Body, "step.txt")
		if task.Attempts != 2 {
			t.Errorf("%d attempts", task.Attempts)
		}
	}, "codex", "gemma", "gemini", "qwen")
}

func TestOneRefusalAfterAnOverloadDoesNotStopClaude(t *testing.T) {
	tm := newTeam(t, "recovery: {retries: 0}")
	tm.model.On("refresh", model.Once(model.Status(529), model.Once(model.Status(401), model.Say("refreshed"))))
	tm.Expect(tm.Run("delegate", "-w", "claude", "refresh"), api.Done, "refreshed")
}

func TestAWrongAddressIsNotRetried(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		tm := newTeam(t, "")
		// A sandbox forwards the first address, and reaches the second through its proxy.
		closed := testkit.ClosedURL(t)
		elsewhere := strings.Replace(closed, "127.0.0.1", "127.0.0.2", 1)
		tm.Write("AGENT.yaml", fmt.Sprintf(`limits: {timeout: 100s}
workers:
  near: {kind: %s, model: m, base_url: %q}
  far: {kind: %[1]s, model: m, base_url: %[3]q}
  open: {kind: %[1]s, model: m, base_url: %[2]q, access: full}`, kind, closed, elsewhere))
		var ids []string
		for _, worker := range []string{"near", "far", "open"} {
			ids = append(ids, tm.Run("delegate", "-w", worker, "hello"))
		}
		for _, id := range ids {
			if task := tm.Expect(id, api.NeedsReview, "127.0.0."); task.Reason != api.ReasonError || task.Attempts != 1 {
				t.Errorf("%s: %d attempts, %s: %s", task.Worker, task.Attempts, task.Reason, task.Error)
			}
		}
	}, "gemini", "claude", "codex", "qwen", "gemma")
}

func TestHermesTellsAnOutageFromAWrongAddress(t *testing.T) {
	tm := newTeam(t, "")
	tm.Write("AGENT.yaml", fmt.Sprintf("recovery: {retries: 0}\nworkers: {hermes: {base_url: %q}, nowhere: {kind: hermes, base_url: %q}}",
		tm.model.URL, testkit.ClosedURL(t)))
	tm.model.Researcher().Next(model.AskQueries, slices.Repeat([]model.Step{model.Status(500)}, 20)...)
	for worker, want := range map[string]api.Reason{"hermes": api.ReasonExhausted, "nowhere": api.ReasonError} {
		if task := tm.Expect(tm.Run("delegate", "-w", worker, "pelicans"), api.NeedsReview, "model server"); task.Reason != want {
			t.Errorf("%s: %s: %s", worker, task.Reason, task.Error)
		}
	}
}

func TestAStoppedRunIsCountedAndPricedOnce(t *testing.T) {
	t.Parallel()
	// One reply costs this many millionths of a dollar on each model.
	for _, c := range []struct {
		kind, settings string
		reply          float64
	}{
		{"codex", "access: edit", 1200},
		{"codex", "access: full, model: gpt-5.5", 800},
		{"gemini", "access: edit, model: gemini-3.8-flash", 112.5},
		{"gemini", "access: full, model: gemini-3.8-flash", 112.5},
		{"claude", "access: edit", 600},
		{"qwen", "access: edit, model: qwen3.8-max", 260},
	} {
		t.Run(c.kind+" "+c.settings, func(t *testing.T) {
			tm := newTeam(t, "workers: {"+c.kind+": {"+c.settings+"}}")
			wantReplies := func(task api.Task, replies int64) {
				t.Helper()
				u := task.Usage
				if u.InputTokens != replies*model.InputTokens || math.Abs(u.CostUSD*1e6-float64(replies)*c.reply) > 0.01 {
					t.Errorf("after %d replies: %+v", replies, u)
				}
			}
			var hung, resumed atomic.Bool
			unlessResumed := func(step model.Step) model.Step {
				return model.Func(func(*model.Request) model.Step {
					if resumed.Load() {
						return model.Say("finished")
					}
					return step
				})
			}
			hang := model.Func(func(*model.Request) model.Step { hung.Store(true); return model.Hang() })
			tm.model.On("", unlessResumed(model.Shell("echo 1")), unlessResumed(model.Shell("echo 2")), unlessResumed(hang))
			id := tm.Run("delegate", "-w", c.kind, "count")
			product.Eventually(t, "the third request", hung.Load)
			tm.KillHub()
			tm.Run("cancel", id)
			wantReplies(tm.Wait(id), 2)

			resumed.Store(true)
			tm.Run("reply", id, "go on")
			wantReplies(tm.Expect(id, api.Done, "finished"), 3)
		})
	}
}
