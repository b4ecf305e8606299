//go:build e2e

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/browser"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// withAgents returns a project whose user has the vendors' real CLIs, on a scripted model.
func withAgents(t *testing.T, agentYAML string) (*product.Project, *model.Server) {
	t.Parallel()
	server := model.New(t)
	home := testkit.NewHome(t, server.URL)
	return product.In(t, home.Project, home.Env, agentYAML), server
}

func TestARealMasterAndWorkerShowTheirWorkAndCostAndOneOfTwoAnswersCounts(t *testing.T) {
	p, server := withAgents(t, "workers: {codex: {price: {input: 1000, output: 1000}}}")
	worker := server.On("pick a database", model.Call("ask_master", model.Args{"text": "どのDB？"}),
		model.Func(func(r *model.Request) model.Step { return model.Say("was told " + r.LastResult()) }))
	question := make(chan int64, 1)
	master := server.On("please delegate",
		model.Await("delegate", model.Call("delegate", model.Args{"worker": "codex", "access": "read", "prompt": "pick a database"})),
		model.Call("wait", model.Args{}),
		model.Func(func(r *model.Request) model.Step {
			select {
			case id := <-question:
				return model.Call("reply", model.Args{"task_id": 1, "text": "Postgres", "question_id": id})
			case <-r.Context().Done():
				return model.Empty()
			}
		}),
		model.Say("All reported."))
	term := termtest.Start(t, p.Program("start_master", "--master", "claude"))
	term.WaitFor("❯")
	page := signedIn(t, p)
	page.See(".vitals", "Claude Code")
	term.Submit("please delegate")

	page.See(".group-attention blockquote", "どのDB？")
	page.Click("Your answer")
	page.Compose("sqlite")
	page.PressDuringComposition(true)
	page.PressDuringComposition(false)
	page.Enter("SQLiteで")
	if task := p.Task("1"); task.State != api.Waiting {
		t.Fatalf("Enter has sent a conversion that was under way: %+v", task)
	}
	product.Eventually(t, "the master to have the question", func() bool { return strings.Contains(master.Last().LastResult(), "どのDB？") })
	question <- p.Task("1").QuestionID
	page.Click("Send")
	term.WaitFor("All reported.")

	task := p.Expect("1", api.Done, "was told")
	told := worker.Last().Body
	pageWon, masterWon := strings.Contains(told, "SQLiteで"), strings.Contains(told, "Postgres")
	if pageWon == masterWon || task.Attempts != 1 {
		t.Fatalf("the page's answer counted: %t; the master's: %t; %+v", pageWon, masterWon, task)
	}
	if masterWon { // what the operator typed is kept, and they are told
		page.Until(`document.querySelector("textarea").value.includes("SQLiteで")`)
		page.See("main", "The task has moved on")
	} else if refusal := master.Last().LastResult(); !strings.Contains(refusal, "was not sent") {
		t.Errorf("the master was told %s", refusal)
	}

	cost := fmt.Sprintf("$%.2f", task.Usage.CostUSD)
	if task.Usage.CostUSD < 0.01 {
		t.Fatalf("got %+v", task.Usage)
	}
	page.Click("Overview")
	page.See(".vitals", cost)
	page.See(".task-row .spent", cost)
	page.Click("Report")
	page.See(".costs", cost)
	page.See(".costs", fmt.Sprint(task.Usage.Tokens()%1000))
	// Only the lines in view are drawn, and a slow CLI's progress lines can push any other out of it.
	for _, words := range []string{"delegate {", "All reported."} {
		page.Open(p.Status().URL + "/master")
		page.Fill("Search the whole log", words)
		page.Press("\r")
		page.InView(".line[aria-current]", words)
	}
}

func TestALimitShowsWhenItResetsByTheReadersClock(t *testing.T) {
	p, server := withAgents(t, "recovery: {retries: 0}")
	server.On("a job", model.UsageLimit(time.Now().Add(3*time.Hour)))
	page := browser.New(t)
	page.SetTimeZone("Asia/Kathmandu")
	page.Open(p.Run("dashboard"))
	p.Run("delegate", "-w", "codex", "a job")
	page.See(".hold", "codex: at its usage limit")
	resumes := p.Task("1").ResumeAt.In(time.FixedZone("", (5*60+45)*60)).Format("15:04")
	page.See(".hold", resumes)
	page.See(".group-queued .pill", resumes)
	page.Click("Report")
	page.See("main", "Lost to limits")
	page.See(".hold", resumes)
}
