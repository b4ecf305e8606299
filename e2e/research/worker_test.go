package research_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// asWorker has a user who has never run hermes, and whose HOME is the folder "user" beside the project.
func asWorker(t *testing.T) *fixture {
	d := newFixture(t, "")
	d.Project = d.With("HOME=" + d.Dir + "/../user")
	d.Write("AGENT.yaml", fmt.Sprintf("workers:\n  gemma: {base_url: %[1]q}\n  hermes: {base_url: %[1]q, search: searxng, search_url: %q, allow_private_hosts: true}", d.server.URL, d.web.URL))
	return d
}

func TestTheWorkerReportsIsFollowedUpAndIsInTheHistory(t *testing.T) {
	d := asWorker(t)
	id := d.Run("delegate", "-w", "hermes", "--option", "strategy=iterative", "--option", "loops=1", "pelican")
	if task := d.Expect(id, api.Done, pouch); task.Usage.InputTokens != 3*model.InputTokens || !strings.Contains(task.Result, "## Summary") {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, d.Run("board"), "Research round 1 is done")
	product.Contains(t, d.Run("log", id), "Searching: pelican")

	d.model.Next(model.AskQueries, queries("albatross"))
	d.Run("reply", id, "and the albatross?")
	task := d.Expect(id, api.Done, wings)
	product.Contains(t, task.Result, pouch, "Also asked: and the albatross?")
	if task.Usage.InputTokens != 6*model.InputTokens {
		t.Errorf("got %+v", task.Usage)
	}
	d.searched("pelican", "albatross")
	history := product.JSON[[]struct{ ID, Status string }](d.Project, "hermes", "history")
	if len(history) != 2 {
		t.Fatalf("got %+v", history)
	}
	for _, run := range history {
		d.Run("hermes", "verify", run.ID)
	}
}

func TestTheWorkerIsNotRetriedIntoSearXNGsLimiter(t *testing.T) {
	d := asWorker(t)
	d.web.Refuse(func(string) int { return http.StatusTooManyRequests })
	task := d.Expect(d.Run("delegate", "-w", "hermes", "--option", "strategy=iterative", "pelican"), api.NeedsReview, "")
	product.Contains(t, task.Error, "pass_ip", "server.limiter")
	if task.Attempts != 1 || len(d.web.Searches()) != 1 {
		t.Errorf("%d attempts searched for %q", task.Attempts, d.web.Searches())
	}
}

func TestTheWorkerHearsAnInstruction(t *testing.T) {
	d := asWorker(t)
	d.model.Next(model.AskValidation, model.Func(func(*model.Request) model.Step {
		d.Try("post", "--to", "1", "--kind", "instruction", "keep it short")
		return model.JSON(model.Args{"sufficient": true})
	}))
	task := d.Expect(d.Run("delegate", "-w", "hermes", "pelican"), api.Done, "keep it short")
	product.Contains(t, d.model.Asked(model.AskDraft)[1].Prompt, "keep it short")
	if task.Attempts != 1 {
		t.Errorf("got %+v", task)
	}
}

func TestTheWorkerSharesGemmasTurnAndCanBeCancelled(t *testing.T) {
	d := asWorker(t)
	d.model.Next(model.AskDraft, hang())
	d.server.On("quick", model.Say("done now"))
	first, second := d.Run("delegate", "-w", "hermes", "pelican"), d.Run("delegate", "-w", "gemma", "quick")
	product.Eventually(t, "the draft", func() bool { return len(d.model.Asked(model.AskDraft)) == 1 })
	product.Contains(t, d.Task(second).Held, "1 at a time")
	d.Run("cancel", first)
	d.Expect(second, api.Done, "done now")
	product.Contains(t, d.Run("hermes", "history", "--json"), "interrupted")
}

func TestOptionsAreJudgedAtOnceAndCannotRedirectTheModel(t *testing.T) {
	d := asWorker(t)
	d.Fails(2, "strategy", "delegate", "-w", "hermes", "--option", "strategy=deep", "pelican")
	d.Fails(2, "language", "delegate", "-w", "hermes", "--option", "langauge=ja", "pelican")
	d.Fails(2, "no option", "delegate", "-w", "hermes", "--option", "api="+d.web.URL, "pelican")
	product.Contains(t, d.MCP(api.Master).Hello.Instructions, "- hermes (cloud", "strategy")
	product.Contains(t, d.Try("doctor").Out, "searching with searxng")
}

func TestAgentYAMLOverridesConfigYAMLAndAnotherProgramsHomeIsLeftAlone(t *testing.T) {
	d := asWorker(t)
	d.Write("../user/.hermes/config.yaml", "language: ja\nsearch: {backend: tavily}\nollama: {api_base: '"+d.web.URL+"'}\n")
	d.Expect(d.Run("delegate", "-w", "hermes", "pelican"), api.Done, "## 概要")

	d.Sh("rm -r ../user/.hermes")
	d.Write("../user/.hermes/config.yaml", "model: {default: x}\ntoolsets: [web]\nterminal: {backend: local}\n")
	d.Expect(d.Run("delegate", "-w", "hermes", "pelican"), api.Done, pouch)
	if got := d.Sh("ls -A ../user/.hermes"); got != "config.yaml" {
		t.Errorf("it holds %q", got)
	}
}
