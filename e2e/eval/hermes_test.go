//go:build eval

package eval_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"oyakata/internal/testkit/corpus"
	"oyakata/internal/testkit/product"
)

var (
	window     = flag.Int("window", 2048, "Hermes's window; the default keeps two cores to a few minutes a question")
	hermesTime = flag.Duration("hermes-time", time.Hour, "the time after which Hermes is asked no further question")
)

// stride mixes the languages, so that a run which is cut short has both. It has no factor in common with the number of questions.
const stride = 7

// TestHermes asks each question under one strategy and then the other, while there is time. An answer counts as right only if it is in
// the model's own summary. That it is among the quoted findings is counted apart.
func TestHermes(t *testing.T) {
	server, name := modelServer(t)
	web, deadline := corpus.Start(t), time.Now().Add(*hermesTime)
	for _, strategy := range []struct{ name, flags string }{
		{"workflow", "--query 1 --min-validation 1 --max-validation 1"}, {"iterative", "--loops 2"},
	} {
		var asked, reports, right, quoted, quotes, found int
		began := time.Now()
		for ; asked < len(questions) && time.Now().Before(deadline); asked++ {
			i := asked * stride % len(questions)
			q := questions[i]
			p, started := product.New(t, ""), time.Now()
			p.Write("config.yaml", fmt.Sprintf("ollama: {api_base: %q, model: %q, context: %d}\nsearch: {backend: searxng, url: %q, allow_private_hosts: true}",
				server, *model, *window, web.SearchURL))
			cmd := p.Program("hermes", append(strings.Fields("--home . run --export report.md "+strategy.flags), "--strategy", strategy.name, "--language", q.language, "--prompt", q.ask)...)
			_, complaint, _ := run(cmd, 10**patience)
			var history []struct {
				Quotes int `json:"quote_count"`
				Found  int `json:"quotes_found"`
			}
			if err := json.Unmarshal([]byte(p.Sh("hermes --home . history --json")), &history); err != nil || len(history) != 1 {
				t.Fatalf("%v: %s", err, complaint)
			}
			report, verdict := p.Read("report.md"), "no report"
			if parts := strings.Split(report, "\n## "); len(parts) > 2 {
				p.Sh("hermes --home . verify $(date +%Y)-0001")
				reports, verdict, quotes, found = reports+1, "wrong", quotes+history[0].Quotes, found+history[0].Found
				if q.answer.MatchString(prose(parts[2], "> ")) {
					quoted, verdict = quoted+1, "only quoted"
				}
				if q.answer.MatchString(prose(parts[1], "")) {
					right, verdict = right+1, "right"
				}
			}
			fmt.Printf("%-11s %4.0f s  %s: %s\n", verdict, time.Since(started).Seconds(), strategy.name, q.ask)
			keep(t, fmt.Sprintf("%s-%02d.md", strategy.name, i+1), report+complaint+p.Sh("cat debug_log/*"))
		}
		fmt.Printf("%s, %s: of %d questions, %d reports, %d right, %d with the answer in a quotation; %d of %d quotations found; %.0f s\n",
			name, strategy.name, asked, reports, right, quoted, found, quotes, time.Since(began).Seconds())
	}
}

// prose returns a section's lines that have a prefix, without the citations, which could pass for an answer.
func prose(section, prefix string) (kept string) {
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, prefix) {
			kept += citation.ReplaceAllString(strings.ReplaceAll(line, `\`, ""), "")
		}
	}
	return kept
}

var citation = regexp.MustCompile(`\[S?\d+\]|^\s*\d+\. `)
