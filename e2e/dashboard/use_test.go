//go:build e2e

package dashboard_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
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
	page.Click("Search tasks")
	page.Compose("dochi")
	page.Until(`document.activeElement.value == "dochi" && !location.search`)
	page.Enter("どちら")
	page.Until(`document.querySelectorAll(".task-row").length == 1 && location.search.includes("search=")`)
	page.Click("Overview")
	page.Until(`document.querySelectorAll(".task-row").length == 2 && !document.querySelector("[type=search]").value`)
}

func TestDelegatingCancellingAndStoppingEverything(t *testing.T) {
	p, page := open(t, "")
	page.Click("New task")
	page.Fill("Prompt", "sleep 600")
	page.Click("More options")
	page.Fill("After tasks, such as 3, 4", "９")
	page.Click("Delegate")
	page.InView("dialog [role=alert]", "there is no task 9")
	page.Open(p.Status().URL)
	page.Click("New task")
	page.Until(`document.querySelector("textarea").value == "sleep 600"`)
	page.Click("After tasks, such as 3, 4") // in view, since the draft has it
	page.Press("\bnine\r")
	page.See("dialog [role=alert]", "by number")
	page.Press("\b\b\b\b\r")
	page.See("h1", "sleep 600 #1")

	page.Click("Cancel task")
	page.See("dialog", "Cancel task 1?")
	page.Click("Cancel task")
	page.See(".task-head", "Cancelled")
	page.Until(`document.activeElement.matches(".task-head") && document.title.startsWith("#1 ")`)
	page.Click("Retry")
	page.Click("Retry")
	page.See(".task-head", "Running")
	second := p.Shell("sleep 600")
	page.Click("Stop all")
	page.Press("\x1b")
	page.Until(`!document.querySelector("dialog") && document.activeElement.innerText == "Stop all"`)
	page.Click("Stop all")
	page.Click("Back")
	if p.Task(second).State != api.Running {
		t.Error("it stopped without being confirmed")
	}
	page.Click("Stop all")
	page.Click("Stop everything")
	p.Expect(second, api.Cancelled, "")
}

// A browser reports that a dialog has closed a frame late, which on a busy machine is long enough for a click.
func TestADialogOpensAgainRightAfterItCloses(t *testing.T) {
	_, page := open(t, "")
	for _, opener := range []string{"Stop all", "New task"} {
		page.Click(opener)
		for _, closing := range []string{`button("Back").click()`, `document.querySelector("dialog").requestClose()`, `dispatchEvent(new PopStateEvent("popstate"))`} {
			if !browser.Eval[bool](page, `(async () => {
				const button = name => [...document.querySelectorAll("button")].find(e => e.innerText.trim() == name)
				`+closing+`
				const closed = !document.querySelector("dialog[open]")
				button("`+opener+`").click()
				for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame)
				return closed && !!document.querySelector("dialog[open]")
			})()`) {
				t.Errorf("a click on %q was lost after %s", opener, closing)
				page.Click(opener)
			}
		}
		page.Click("Back")
	}
}

func TestAfterAHubRestartItCatchesUpWithNoGapOrRepeat(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell(p.Gate("go")+"echo over > over", "--title", "Outlives the hub")
	page.See(".group-running", "Outlives the hub")
	p.KillHub()
	page.See("[role=status]", "Reconnecting")
	page.Click("Board")
	page.Fill("Message", "聞こえますか")
	page.Click("Post")
	page.See("[role=alert]", "The hub did not answer")
	page.Click("Overview")
	p.Write("go", "")
	p.AwaitFile("over")
	p.Expect(id, api.Done, "")
	page.See(".group-finished", "Outlives the hub")
	page.See("header", "Live")
	page.Click("Board")
	page.Click("Post")
	page.See(".message", "聞こえますか")
	page.Until(`!document.querySelector("textarea").value`)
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

func TestTwoProjectsAtOnceAndNothingAfterSigningOut(t *testing.T) {
	t.Parallel()
	first, second := product.New(t, ""), product.New(t, "")
	first.Serve() // a background hub would leave while the browser shows the other project
	second.Serve()
	page := signedIn(t, first)
	first.Shell("true", "--title", "In the first")
	second.Shell("true", "--title", "In the second")
	page.Open(second.Run("dashboard"))
	page.See("main", "In the second")
	page.Open(first.Status().URL)
	page.See("main", "In the first")
	page.Click("Sign out")
	page.See("dialog", "Sign out?")
	page.Click("Sign out")
	page.See("main", "Sign in from your terminal")
	page.Open(first.Status().URL + "/tasks/1")
	page.See("main", "Sign in from your terminal")
	if status := browser.Eval[int](page, `fetch("/api/v1/tasks").then(r => r.status)`); status != 401 {
		t.Errorf("got status %d", status)
	}
	page.Open(second.Status().URL)
	page.See("main", "In the second")
}

func TestManyTasksKeepTheirPlaceAndTheirShape(t *testing.T) {
	p, page := open(t, "limits: {concurrency: 2}")
	plan := "worker: shell\nsteps:\n- {name: root, prompt: 'true'}\n"
	for i := range 50 {
		plan += fmt.Sprintf("- {name: step%d, prompt: 'true', after: [root]}\n", i)
	}
	p.Write("PLAN.yaml", plan)
	p.Run("run", "PLAN.yaml")
	page.See(".vitals", "51 of 51 done")
	page.Click("Show more")
	page.Click("#1 root")
	page.See("h1", "root")
	page.Until(`scrollY == 0 && document.activeElement.matches("main")`)
	browser.Eval[bool](page, "history.back(), true")
	page.InView("[data-task='1']", "root")
	page.Click("Plan")
	page.InView(".node", "root")
	page.Until(`(([, first, second]) => first.offsetTop < second.offsetTop)(document.querySelectorAll(".node"))`)
}

func TestTheMenusLinkSignsIn(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	master := termtest.Start(t, p.Program("start_master", "--master", "shell"))
	master.WaitFor("You are the master")
	master.Submit("echo $((6*7))")
	master.WaitFor("42")
	master.Type("\x03")
	master.WaitFor("w dashboard")
	master.Type("w")
	master.WaitFor("/signin?code=")
	page := browser.New(t)
	page.Open(regexp.MustCompile(`http://\S+`).FindString(master.Screen()))
	page.See(".vitals", "You, in a shell")
}
