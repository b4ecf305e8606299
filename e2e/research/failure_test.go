package research_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestNoSourcesIsAFailureAndNeverAReport(t *testing.T) {
	for name, c := range map[string]struct {
		topic, words string
		code         int
		prepare      func(*fixture)
	}{
		"blocked": {"pelican", "blocked", 3, func(d *fixture) { d.web.Refuse(func(string) int { return http.StatusTooManyRequests }) }},
		"no hits": {"dodo", "no search had any hits", 1, func(*fixture) {}},
		"private": {"pelican", "allow_private_hosts", 3, func(d *fixture) { d.Sh("sed -i 's/hosts: true/hosts: false/' home/config.yaml") }},
	} {
		for _, strategy := range []string{"workflow", "iterative"} {
			t.Run(name+" "+strategy, func(t *testing.T) {
				d := newFixture(t, "")
				c.prepare(d)
				product.Contains(t, d.must(c.code, "run", "--prompt", c.topic, "--strategy", strategy), "no report", c.words)
				product.Contains(t, d.Read("home/history/report-"+d.latest()+".meta.yaml"), "failed", c.words)
				if d.Read("home/history/report-"+d.latest()+".md") != "" || len(d.model.Asked(model.AskDraft))+len(d.web.Fetched()) > 0 {
					t.Error("it went on")
				}
			})
		}
	}
}

func TestAReportSaysWhatToDoAboutSearXNGsLimiter(t *testing.T) {
	d := newFixture(t, "")
	d.web.Refuse(func(query string) int {
		if query == "pelican" {
			return 0
		}
		return http.StatusTooManyRequests
	})
	d.model.Next(model.AskQueries, queries("pelican"))
	report := d.research("pelican", "--strategy", "iterative", "--loops", "3")
	product.Contains(t, report, pouch, "four JSON searches an hour", "limiter.toml")
	if searches := d.web.Searches(); len(searches) != 2 {
		t.Errorf("after the refusal it searched again: %q", searches)
	}
}

func TestARunThatFoundNothingSearchesAgainWhenResumed(t *testing.T) {
	d := newFixture(t, "")
	d.must(1, "run", "--prompt", "heron")
	d.web.Add("heron", "A heron stands still for an hour at a time.")
	d.must(0, "run", "--task-id", d.latest())
	product.Contains(t, d.must(0, "history", d.latest()), "stands still")
}

func TestAFailedRunResumesAtItsStep(t *testing.T) {
	d := newFixture(t, "retry: 1")
	d.model.Next(model.AskDraft, model.Status(500), model.Drop())
	d.must(3, "run", "--prompt", "pelican")
	product.Contains(t, d.must(0, "log", "--task-id", d.latest()), "[ERROR] [OLLAMA]", "retry=1")
	d.must(0, "run", "--task-id", d.latest())
	d.must(0, "verify", d.latest())
	d.searched("pelican")
	if len(d.model.Asked(model.AskFindings)) != 1 || len(d.model.Asked(model.AskDraft)) != 3 {
		t.Errorf("got %v", d.server.Requests())
	}
}

func TestAnInterruptedOrKilledRunIsRecordedAndResumes(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			d := newFixture(t, "")
			d.model.Next(model.AskFindings, hang())
			run := d.Program("hermes", "--home", "home", "run", "--prompt", "pelican")
			if err := run.Start(); err != nil {
				t.Fatal(err)
			}
			product.Eventually(t, "the request", func() bool { return len(d.model.Asked(model.AskFindings)) == 1 })
			_ = run.Process.Signal(signal)
			_ = run.Wait()
			product.Contains(t, d.must(0, "history", "--json"), "interrupted")
			d.must(0, "run", "--task-id", d.latest())
			d.searched("pelican")
		})
	}
}

func TestSilenceIsRetried(t *testing.T) {
	d := newFixture(t, "timeout_sec: 1, first_token_sec: 3")
	d.model.Next(model.AskQueries, hang())
	d.research("pelican")
	product.Contains(t, d.must(0, "log", "--task-id", d.latest()), "did not begin its reply")
}

func TestWithNoModelServerItSaysWhatToRun(t *testing.T) {
	d := newFixture(t, "")
	product.Contains(t, d.must(3, "run", "--prompt", "pelican", "--api", d.web.URL, "--retry", "0"), "ollama serve")
	product.Contains(t, d.must(3, "run", "--prompt", "pelican", "--model", "absent"), "absent")
}

func TestHermesLinksNeitherNATSNorSQLite(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "oyakata/cmd/hermes").Output()
	if err != nil || !strings.Contains(string(out), "oyakata/workers/hermes") {
		t.Fatal(err)
	}
	lacks(t, string(out), "nats-io", "sqlite")
}
