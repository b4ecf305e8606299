package hub_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTheReportGivesACommandThatWorksForAllThatWaits(t *testing.T) {
	p := cleanRepository(t, withCheck)
	product.Contains(t, p.Run("report"), "no tasks", "Nothing needs you")
	p.Write("../author", `[ $RUN = 2 ] && echo good > answer || echo bad > answer`)
	p.Write("../rival", "oyakata ask 'which port?'")
	p.Expect(p.Shell("touch landed", "--workspace", "auto", "--title", "Landed by itself"), api.Done, "")
	waits := finished(p, "touch waits")
	failed := p.Run("delegate", "-w", "author", "--check", "good", "answer")
	asks := p.Run("delegate", "-w", "rival", "serve")
	p.Expect(failed, api.NeedsReview, "")
	p.Expect(asks, api.Waiting, "")

	product.Contains(t, p.Run("report"), "Needs you (3)", "asks: which port?", "validation_failed: ", "Landed (1)", "Landed by itself · 1 file (landed)")
	r := product.JSON[api.Report](p, "report")
	equal(t, len(r.Failed), 1)
	for _, item := range r.NeedsYou {
		p.Sh(item.Command)
	}
	for _, id := range []string{waits, failed, asks} {
		p.Expect(id, api.Done, "")
	}
	product.Contains(t, p.Run("report"), "4 done", "Nothing needs you", "Landed (3)")
}

func TestSinceLeavesOutWhatEndedBeforeButNotWhatStillWaits(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	old := p.Expect(finished(p, "touch old", "--title", "Earlier"), api.Done, "")
	since := old.FinishedAt.Add(1e6).Format("2006-01-02T15:04:05.000Z07:00")
	p.Expect(p.Shell("true", "--title", "Later"), api.Done, "")
	listed := p.Run("tasks", "--since", since)
	product.Contains(t, listed, "Later")
	lacks(t, listed, "Earlier")
	product.Contains(t, p.Run("tasks", "--since", "1h"), "Later", "Earlier")
	product.Contains(t, p.Run("report", "--since", since), ": 1 done.", "oyakata accept 1")
	p.Fails(2, "--since", "report", "--since", "last night")
}

func TestALongReportFitsOneScreen(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	for range 12 {
		p.Shell("seq 500 >&2; exit 1")
	}
	p.Try("wait")
	report := p.Run("report")
	product.Contains(t, report, "Needs you (12", "more, which --all lists")
	if lines := strings.Count(report, "\n"); lines > 24 {
		t.Errorf("%d lines:\n%s", lines, report)
	}
	equal(t, strings.Count(p.Run("report", "--all"), "oyakata retry"), 12)
}

func TestStatusShowsAHookThatHasFallenBehind(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.done, run: 'until [ -e go ]; do sleep 0.02; done'}, {on: task.done, run: 'echo >> quick'}]`)
	p.Expect(p.Shell("true"), api.Done, "")
	p.Expect(p.Shell("true"), api.Done, "")
	product.Eventually(t, "the quick hook", func() bool { return p.Read("quick") == "\n\n" })
	product.Contains(t, p.Run("status"), "hooks[0] has 2 events to finish")
	p.Write("go", "")
	product.Eventually(t, "the backlog to go", func() bool { return len(p.Status().HookBacklog) == 0 })
}

func TestAScriptThatIsSilentIsNoStall(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {stall: 1s}\nworkers: {slow: {command: [sleep, '3']}}")
	script, command := p.Shell("sleep 3"), p.Run("delegate", "-w", "slow", "wait")
	equal(t, p.Expect(script, api.Done, "").Attempts, 1)
	equal(t, p.Expect(command, api.Done, "").Attempts, 1)
}
