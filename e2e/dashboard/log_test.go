//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
)

func TestALongLogIsFollowedSearchedAndScrolledInPieces(t *testing.T) {
	p, page := open(t, "")
	p.Shell("echo the first words\n" + p.Gate("flood") + "seq -f 'line %.0f of a long log' 400000; echo > flooded\n" + p.Gate("go") + "echo the very end")
	page.Open(p.Status().URL + "/tasks/1/log")
	page.See(".lines", "the first words")

	// A reader who follows a flood is sent five pages a second for as long as it lasts. So the flood comes while
	// the hub is away, and the reader finds itself the whole of it behind, on a machine of any speed.
	p.KillHub()
	p.Write("flood", "")
	p.AwaitFile("flooded")
	p.Run("tasks")
	page.See(".lines", "line 400000 of")
	p.Write("go", "")
	page.See(".lines", "the very end")
	page.Fill("Search the whole log", "LINE 123456 ")
	page.Press("\r")
	page.InView(".line[aria-current] mark", "line 123456")
	// The rows on show must stay consecutive as pages come and go, in both directions.
	const scroll = `(by => { const list = document.querySelector(".lines"), n = [...list.querySelectorAll(".line")].map(e => +e.innerText.split(" ")[1]).filter(Boolean)
		if (n.some((x, i) => i && x != n[i-1] + 1)) throw new Error(n.join()); list.scrollTop += by; return n[0] })`
	page.Until(scroll + "(-40000) < 70000")
	page.Until(scroll + "(40000) > 100000")
	page.Click("Go to the start")
	page.See(".lines", "the first words")
	page.Click("Follow")
	page.See(".lines", "the very end")
	if _, _, all := page.Traffic(); all > 4<<20 {
		t.Errorf("it read %d bytes of a log of 10 MB", all)
	}
}

func TestALogStaysCurrentWhetherOrNotItIsFollowed(t *testing.T) {
	const following = `document.querySelector(".toolbar [aria-pressed]").ariaPressed == `
	p, page := open(t, "")
	id := p.Shell(p.Gate("start") + "echo needle one\n" + p.Gate("flood") +
		"until [ -e calm ]; do seq 20000; sleep 0.05; done; echo needle two; seq 100; echo needle three\n" + p.Gate("end") + "echo the very end; echo >> runs; echo run $(wc -l < runs)")
	page.Open(p.Status().URL + "/tasks/1/log")
	page.See(".log", "Nothing has been written yet")
	p.Write("start", "")
	page.InView(".line", "needle one")

	p.Write("flood", "")
	page.Until(`document.querySelector(".lines").scrollTop > 0`)
	page.Wheel(".lines", -30)
	page.Until(following + `"false"`)
	p.Write("calm", "")
	page.Click("Follow")
	page.InView(".line", "needle three")

	page.Fill("Search the whole log", "needle")
	for _, match := range []string{"one", "two", "three"} {
		page.Press("\r")
		page.InView(".line[aria-current]", "needle "+match)
	}
	p.KillHub()
	page.See("[role=status]", "Reconnecting")
	p.Write("end", "")
	p.Expect(id, api.Done, "")
	page.See(".lines", "the very end") // though it is not following
	page.Click("Previous match")
	page.InView(".line[aria-current]", "needle two")

	page.Click("Follow")
	p.Run("retry", id)
	page.InView(".line", "run 2")
}

func TestALogStaysPutAsItsTaskWritesAndFinishes(t *testing.T) {
	const top = `document.querySelector(".log").getBoundingClientRect().top`
	p, page := open(t, "")
	p.Shell("echo first\n" + p.Gate("end"))
	page.Open(p.Status().URL + "/tasks/1")
	page.See(".callout", "first")
	page.Click("Log")
	page.See(".lines", "first")
	running := browser.Eval[float64](page, top)
	p.Write("end", "")
	page.See(".task-head", "Done")
	if done := browser.Eval[float64](page, top); done != running {
		t.Errorf("it moved from %v to %v", running, done)
	}
}
