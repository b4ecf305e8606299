//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
)

func TestEachAttemptShowsItsPromptItsEndingAndItsPlaceInTheLog(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell("seq 100000; exit 3")
	p.Expect(id, api.NeedsReview, "")
	p.Run("reply", id, "echo second begins; seq 100000; exit 4")
	p.Expect(id, api.NeedsReview, "exit status 4")
	page.Open(p.Status().URL + "/tasks/1/attempts")
	page.See("section.card:last-child", "seq 100000; exit 3")
	page.See("section.card:last-child", "the worker failed (exit status 3)")
	page.See("section.card:first-of-type", "echo second begins")
	page.Click("Show in the log")
	page.InView(".line", "second begins")
}

func TestATaskThatHasGoneQuietIsMarkedAndTheReportListsWhatLanded(t *testing.T) {
	p, page := open(t, "")
	p.Expect(p.Shell("echo x > made", "--workspace", "auto", "--title", "Make a file"), api.Done, "")
	p.Expect(p.Shell("exit 1", "--title", "Break"), api.NeedsReview, "")
	p.Shell("sleep 600")
	page.See(".group-running", "sleep 600")
	if browser.Eval[bool](page, `document.body.innerText.includes("Quiet for")`) {
		t.Error("a task that has just begun counts as quiet")
	}
	browser.Eval[bool](page, `{ const now = Date.now; Date.now = () => now() + 300_000 }; true`)
	page.See(".group-running .pill", "Quiet for 5m")
	page.Click("Report")
	page.See("[aria-label=Landed]", "1 file (made)")
	page.See(".report", "Break")
	page.See(".costs", "shell")
	page.Click("#1 Make a file")
	page.See(".task-head", "Done")
}
