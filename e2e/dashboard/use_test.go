//go:build e2e

package dashboard_test

import (
	"encoding/json"
	"strings"
	"testing"

	"oyakata/e2e/rig/browser"
	"oyakata/e2e/rig/product"
	"oyakata/internal/api"
)

func TestATaskAppearsAsksAndFinishesWithoutAReload(t *testing.T) {
	p, page := open(t, "")
	page.See("main", "No tasks yet")
	browser.Eval[bool](page, "window.unreloaded = true")
	id := p.Shell("echo looking; "+p.Gate("go")+"oyakata ask 'どちらにしますか？'", "--title", "Pick one")
	page.See(".group-running", "looking")
	p.Write("go", "")
	page.See(".group-attention", "どちらにしますか？")
	page.Until(`document.title.startsWith("(1) ")`)
	page.Fill("Your answer", "青にします")
	page.Press("\t\r")
	page.See(".group-finished", "Pick one")
	p.Expect(id, api.Done, "青にします")
	page.Until(`!document.title.startsWith("(") && window.unreloaded`)

	p.Shell("true", "--title", "Another")
	page.Fill("Search tasks", "どちら")
	page.Until(`document.querySelectorAll(".task-row").length == 1 && location.search.includes("search=")`)
}

func TestDelegatingCancellingAndStoppingEverything(t *testing.T) {
	p, page := open(t, "")
	page.Click("New task")
	page.Fill("Prompt", "sleep 600")
	page.Click("More options")
	page.Fill("After tasks, such as 3, 4", "９")
	page.Click("Delegate")
	page.See("dialog [role=alert]", "there is no task 9")
	page.Open(p.Status().URL)
	page.Click("New task")
	page.Until(`document.querySelector("textarea").value == "sleep 600"`)
	page.Click("More options")
	page.Click("After tasks, such as 3, 4")
	page.Press("\b\r")
	page.See("h1", "sleep 600 #1")

	page.Click("Cancel task")
	page.See("dialog", "Cancel task 1?")
	page.Click("Cancel task")
	page.See(".task-head", "Cancelled")
	page.Click("Retry")
	page.Click("Retry")
	page.See(".task-head", "Running")
	second := p.Shell("sleep 600")
	page.Click("Stop all")
	page.Click("Back")
	if p.Task(second).State != api.Running {
		t.Error("it stopped without being confirmed")
	}
	page.Click("Stop all")
	page.Click("Stop everything")
	p.Expect(second, api.Cancelled, "")
}

func TestAfterAHubRestartItCatchesUpWithNoGapOrRepeat(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell(p.Gate("go")+"echo over > over", "--title", "Outlives the hub")
	page.See(".group-running", "Outlives the hub")
	p.KillHub()
	page.See("[role=status]", "Reconnecting")
	p.Write("go", "")
	p.AwaitFile("over")
	p.Expect(id, api.Done, "")
	page.See(".group-finished", "Outlives the hub")
	page.See("header", "Live")
	product.Eventually(t, "the last event", func() bool {
		_, frames, _ := page.Traffic()
		var e api.Event
		for i, frame := range frames {
			if err := json.Unmarshal([]byte(frame), &e); err != nil || e.Seq != int64(i+1) {
				t.Fatalf("got %q", frames)
			}
		}
		return e.Seq == p.Status().Seq
	})
}

func TestMarkupStaysText(t *testing.T) {
	const markup = "<script>window.pwned=1</script><img src=x onerror=window.pwned=1>\n\n![pixel](http://127.0.0.1:9/p.png) [go](javascript:window.pwned=1) **bold** \x1b[31mred\x1b]0;title\a"
	p, page := open(t, "workers: {echo: {command: [cat]}}")
	id := p.Run("delegate", "-w", "echo", markup)
	p.Run("post", markup)
	p.Expect(id, api.Done, "")
	base := p.Status().URL
	for path, selector := range map[string]string{"/": ".task-row", "/tasks/1": ".markdown", "/tasks/1/log": ".lines", "/board": ".message"} {
		page.Open(base + path)
		page.See(selector, "<script>window.pwned=1</script><img src=x")
		if browser.Eval[bool](page, `!!(window.pwned || document.querySelector("main :is(img, script, a[href^=javascript])") || /\x1b|\[31m/.test(document.body.textContent))`) {
			t.Errorf("at %s, something was live", path)
		}
	}
	page.Open(base + "/tasks/1")
	page.See(".markdown strong", "bold")
	requests, _, _ := page.Traffic()
	for _, address := range requests {
		if !strings.HasPrefix(address, base+"/") || strings.HasSuffix(address, "/x") {
			t.Errorf("it asked for %s", address)
		}
	}
}

func TestALongLogIsFollowedSearchedAndScrolledInPieces(t *testing.T) {
	p, page := open(t, "")
	p.Shell("seq -f 'line %.0f of a long log' 400000; " + p.Gate("go") + "echo the very end")
	page.Open(p.Status().URL + "/tasks/1/log")
	page.See(".lines", "line 400000 of")
	p.Write("go", "")
	page.See(".lines", "the very end")
	page.Fill("Search the whole log", "LINE 123456 ")
	page.Press("\r")
	page.See("mark", "line 123456")
	// The rows on show must stay consecutive as pages come and go, in both directions.
	const scroll = `(by => { const list = document.querySelector(".lines"), n = [...list.querySelectorAll(".line")].map(e => +e.innerText.split(" ")[1]).filter(Boolean)
		if (n.some((x, i) => i && x != n[i-1] + 1)) throw new Error(n.join()); list.scrollTop += by; return n[0] })`
	page.Until(scroll + "(-40000) < 70000")
	page.Until(scroll + "(40000) > 100000")
	page.Click("Go to the start")
	page.See(".lines", "line 1 of")
	page.Click("Follow")
	page.See(".lines", "the very end")
	if _, _, all := page.Traffic(); all > 5<<20 {
		t.Errorf("it read %d bytes of a log of 10 MB", all)
	}
}

func TestTwoProjectsAtOnceAndNothingAfterSigningOut(t *testing.T) {
	first, page := open(t, "")
	second := product.New(t, "")
	first.Shell("true", "--title", "In the first")
	second.Shell("true", "--title", "In the second")
	page.Open(second.Run("dashboard"))
	page.See("main", "In the second")
	first.Run("tasks")
	page.Open(first.Status().URL)
	page.See("main", "In the first")
	page.Click("Sign out")
	product.Eventually(t, "the cookie to go", func() bool {
		page.Open(first.Status().URL + "/tasks/1")
		return browser.Eval[int](page, `fetch("/api/v1/tasks").then(r => r.status)`) == 401
	})
	page.See("main", "Sign in from your terminal")
}
