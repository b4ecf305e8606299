//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
)

func TestATasksPageFollowsItsTraits(t *testing.T) {
	p, page := open(t, "")
	script := p.Shell(`echo '**stars**' | tr a-z A-Z`)
	ticket := p.Run("delegate", "-w", "master", "Write the summary")
	p.Expect(script, api.Done, "STARS")
	base := p.Status().URL
	for id, want := range map[string]api.Traits{script: {Script: true}, ticket: {Ticket: true}} {
		if got := p.Task(id).Traits; got != want {
			t.Errorf("task %s has %+v, want %+v", id, got, want)
		}
	}
	takesReply := func() bool { return browser.Eval[bool](page, `!!document.querySelector(".card textarea")`) }

	page.Open(base + "/tasks/" + script)
	page.See(".card", "**STARS**") // a script's output is not Markdown
	if !takesReply() {
		t.Error("a script that has ended takes no reply")
	}

	page.Open(base + "/tasks/" + ticket)
	page.See(".card", "Write the summary")
	if takesReply() {
		t.Error("a ticket takes a reply")
	}
	page.Click("Accept")
	p.Expect(ticket, api.Done, "")
}
