//go:build e2e

package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestAHungAgentIsResumedOnceAndThenNeedsReview(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		tm := newTeam(t, "")
		tm.Write("AGENT.yaml", "limits: {stall: 8s}\nworkers: {gemma: {base_url: "+tm.model.URL+"}}")
		script := tm.model.On("a job", model.Shell("echo once >> ran"), model.Hang())
		tm.model.On("nothing had happened", model.Hang())
		id := tm.Run("delegate", "-w", kind, "a job")
		product.Eventually(t, "the request that hangs", func() bool { return len(script.Requests()) >= 2 })
		if task := tm.Task(id); task.LastActivityAt == nil || time.Since(*task.LastActivityAt).Abs() > time.Minute {
			t.Errorf("got %+v", task)
		}
		if task := tm.Expect(id, api.NeedsReview, ""); task.Reason != api.ReasonStalled || task.Attempts != 2 {
			t.Errorf("got %+v", task)
		}
		product.Contains(t, tm.Run("report"), "stalled: ", "oyakata reply "+id)
		product.Contains(t, tm.Run("diff", id), "+once")
	}, "gemini", "claude", "codex", "qwen", "gemma")
}

func TestASlowBuildThatWorksIsNoStall(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "limits: {stall: 6s}")
		tm.model.On("build it", model.SlowShell("timeout 14 sh -c 'while :; do :; done'; echo built"), model.Say("finished"))
		if task := tm.Expect(tm.Run("delegate", "-w", vendor, "build it"), api.Done, "finished"); task.Attempts != 1 {
			t.Errorf("got %+v", task)
		}
	})
}

func TestTheMasterIsToldOfALoopOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		tm := newTeam(t, "")
		// Another call comes between, since some CLIs themselves stop a run of equal calls.
		var steps []model.Step
		for i := range 7 {
			steps = append(steps, model.Shell("make missing-target"), model.Shell(fmt.Sprint("echo ", i)))
		}
		tm.model.On("a job", append(steps, model.Say("gave up"))...)
		tm.Expect(tm.Run("delegate", "-w", kind, "a job"), api.Done, "gave up")
		board := tm.Run("board")
		product.Contains(t, board, "keeps making the same call", "make missing-target")
		if strings.Count(board, "keeps making") != 1 {
			t.Errorf("got\n%s", board)
		}
	}, "gemini", "claude", "codex", "qwen")
}
