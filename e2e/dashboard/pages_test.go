//go:build e2e

package dashboard_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/browser"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/smallweb"
	"oyakata/internal/testkit/termtest"
)

var pictures = flag.String("pictures", "", "a folder for a screenshot of every page")

// busyProject has a task in every state. Its workers are the built-in agents, on a scripted model.
func busyProject(t *testing.T) *product.Project {
	server, web := model.New(t), smallweb.New(t)
	researcher, base := server.Researcher(), t.TempDir()
	p := product.In(t, filepath.Join(base, "price-watch"), product.New(t, "").Env, fmt.Sprintf(`workers:
  coder: {kind: gemma, base_url: %[1]q, locality: cloud, concurrency: 4, access: full}
  gemma: {base_url: %[1]q, concurrency: 2}
  hermes: {base_url: %[1]q, concurrency: 1, search_url: %q, allow_private_hosts: true}
limits: {daily_budget_tokens: 5000, concurrency: 6}
checks: {test: "sh test.sh"}
security_policy:
  isolation: off
  data_classification: [{type: personal_info, allowed_workers: [gemma], paths: ["data/customers/**"]}]`, server.URL, web.URL))
	p.Write("fetch.py", "import requests\n\n\ndef fetch(url):\n    return requests.get(url).text\n")
	p.Write("test.sh", "echo 'test_fetch.py ..'\ngrep -q timeout fetch.py && echo '2 passed' || { echo 'FAILED test_timeout: no timeout is set'; exit 1; }\n")
	p.Sh("git init -q; git add -A; git commit -qm start")
	web.Add("robots-rules", "Crawlers should not use a cached robots.txt for more than 24 hours, unless the file is unreachable.")
	researcher.Next(model.AskDraft, model.Say("A cached robots.txt may be used for up to a day, and for longer only while the file cannot be reached [1]."))
	hang := model.Func(func(r *model.Request) model.Step { <-r.Context().Done(); return model.Empty() })
	for _, task := range []struct {
		worker, title, flags string
		steps                []model.Step
	}{
		{"hermes", "How long may robots.txt be cached?", "--wait", nil},
		{"coder", "Add a timeout and retries to the fetcher", "--wait --workspace worktree --check test", []model.Step{
			model.Call("read_file", model.Args{"path": "fetch.py"}),
			model.Write("fetch.py", "import requests\n\n\ndef fetch(url, tries=3):\n    for _ in range(tries):\n        reply = requests.get(url, timeout=10)\n        if reply.ok:\n            return reply.text\n"),
			model.Shell("sleep 1; sh test.sh"), model.Say("## Done\n\n`fetch` now gives up after **10 seconds**, and tries three times.\n\n| Case | Result |\n|---|---|\n| Slow host | times out |\n| 503 | retried |"),
		}},
		{"coder", "Parse prices with thousands separators", "--wait --check test", []model.Step{model.Say("Parsed.")}},
		{"gemma", "顧客リストの重複を整理する", "--wait --class personal_info", []model.Step{model.Write("summary.md", "重複は 12 件でした。\n"), model.Say("重複を 12 件見つけました。")}},
		{"coder", "Choose a store for the price history", "--after 1", []model.Step{model.Call("ask_master", model.Args{"text": "SQLite or Postgres? There will be about two million rows a year."})}},
		{"coder", "Write the scraper for the second shop", "--after 1", []model.Step{model.Call("post", model.Args{"text": "The second shop paginates with a cursor."}), model.Call("grep", model.Args{"pattern": "def fetch"}), hang}},
		{"coder", "Chart the weekly price changes", "--after 5,6", nil},
		{"coder", "Update the README", "--after 2,7", nil},
	} {
		server.On(task.title, task.steps...)
		p.Try(append([]string{"delegate", "-w", task.worker, task.title}, strings.Fields(task.flags)...)...)
	}
	p.Expect("5", api.Waiting, "")
	p.Run("post", "--kind", "caution", "Keep to one request a second on every shop.")
	p.Fails(4, "", "delegate", "-w", "coder", "read data/customers/list.csv")
	master := termtest.Start(t, p.Program("start_master", "--master", "shell"))
	master.WaitFor("You are the master")
	master.Submit("oyakata tasks")
	return p
}

func TestEveryPageShowsItsPartAndPassesAxe(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile(filepath.Join(testkit.Root(), "web/ui/node_modules/axe-core/axe.min.js"))
	if err != nil {
		t.Fatalf("run `make e2e`, which installs axe: %v", err)
	}
	p := busyProject(t)
	page, base := signedIn(t, p), p.Status().URL
	examine := func(what string) {
		findings := browser.Eval[[]string](page, string(axe)+`; axe.run().then(r => r.violations.filter(v => v.impact == "serious" || v.impact == "critical")
				.map(v => v.id + ": " + v.nodes.slice(0, 3).map(n => n.html.slice(0, 200) + n.failureSummary).join("\n")))`)
		if browser.Eval[bool](page, "document.documentElement.scrollWidth > innerWidth") {
			findings = append(findings, "it is wider than the screen")
		}
		if len(findings) > 0 {
			t.Errorf("%s:\n%s", what, strings.Join(findings, "\n"))
		}
	}
	for _, look := range []struct {
		name, language, theme string
		width                 int64
	}{{"wide", "en", "light", 1280}, {"phone", "ja", "dark", 375}, {"wide-dark", "ja", "dark", 1280}} {
		if look.name == "wide-dark" && *pictures == "" { // it adds a picture, and nothing to check
			continue
		}
		page.Resize(look.width, 900)
		browser.Eval[bool](page, fmt.Sprintf("localStorage.language = %q, localStorage.theme = %q, true", look.language, look.theme))
		for _, view := range [][3]string{
			{"/", ".group-running", "def fetch"}, {"/tasks/1", ".markdown a[href='#cite-S1']", "[S1]"}, {"/tasks/2", ".markdown td", "retried"},
			{"/tasks/2/changes", ".change.add", "timeout=10"}, {"/tasks/2/log", ".lines", "2 passed"}, {"/tasks/3/attempts", ".card .output", "FAILED test_timeout"},
			{"/tasks/5/messages", ".message", "SQLite or Postgres?"}, {"/board", ".message", "one request a second"}, {"/plan", ".node", "Update the README"},
			{"/report", ".costs", "coder"}, {"/timeline", ".timeline", "hermes"}, {"/master", ".lines", "Update the README"}, {"/audit", ".audit", "personal_info"},
		} {
			page.Open(base + view[0])
			page.See(view[1], view[2])
			if *pictures != "" {
				time.Sleep(300 * time.Millisecond)
				page.Screenshot(filepath.Join(*pictures, look.name+strings.ReplaceAll(view[0], "/", "-")+".png"))
			}
			examine(view[0] + ", " + look.name)
		}
	}

	browser.Eval[bool](page, "delete localStorage.language, delete localStorage.theme, true")
	page.Open(base + "/tasks/2/changes")
	original := p.Read("fetch.py")
	p.Write("fetch.py", "# rewritten by hand\n")
	page.Click("Accept and merge")
	page.See(".task-head [role=alert]", "fetch.py")
	p.Write("fetch.py", original)
	page.Click("Accept and merge")
	page.See(".task-head", "Done")
	page.Open(base + "/tasks/4")
	page.Click("Release…")
	page.See("dialog", "summary.md")
	examine("the dialog of a release")
	page.Click("Release")
	page.See(".task-head", "Done")
	product.Contains(t, p.Read("fetch.py")+p.Read("summary.md"), "timeout=10", "12 件")
	page.Click("Board")
	page.Fill("Message", "お疲れさま")
	page.Click("Post")
	page.See(".message", "お疲れさま")
	page.Click("Audit")
	page.See("select", "personal_info")
	page.Click("Verify the chain")
	page.See("[role=status]", "intact")
	page.Click("Switch project")
	page.See(".projects", "price-watch")
	if *pictures != "" {
		page.Screenshot(filepath.Join(*pictures, "projects.png"))
	}
	examine("the list of projects")
	page.Press("\x1b")
	page.Click("New task")
	page.Click("More options")
	examine("the dialog of a new task")
}
