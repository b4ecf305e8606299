package research

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/cite"
	"oyakata/workers/hermes/internal/passage"
)

const (
	findingsPerQuery = 6
	// excerptsPerQuery is how many passages stand in for findings that the model could not give.
	excerptsPerQuery = 2
)

// modelFinding is a finding as the model gives it.
type modelFinding struct {
	Source       any
	Quote, Claim string
}

// passageKey names a passage in state.Shown.
func passageKey(p passage.Passage) string { return fmt.Sprint(p.Page, ":", p.Index) }

// extractFindings shows the model the passages of a query's pages that bear on it most, and keeps the findings
// whose quotations are in those pages.
func (r *researcher) extractFindings(ctx context.Context, q *query) error {
	all, err := r.passagesOf(r.sourcesOf(*q))
	if err != nil {
		return err
	}
	ranked := passage.Rank(all, q.Text, r.currentRequest())
	matched := len(ranked) > 0
	if !matched && r.isLocal() { // the user chose these documents, so the model may see what no keyword does
		ranked = all
	}
	ranked = slices.DeleteFunc(ranked, func(p passage.Passage) bool { return slices.Contains(r.Shown, passageKey(p)) })
	if len(ranked) == 0 {
		return nil
	}
	r.progress(phrase.HermesReadingPages.With(q.Text))
	var shown []passage.Passage
	var offers []modelFinding
	understood, err := r.ask(ctx, question{
		name:   "findings",
		system: fmt.Sprintf(r.prompts.find, findingsPerQuery),
		user: func(room int) (request string) {
			shown, request = r.listPassages(ranked, room)
			return request + r.prompts.query + q.Text + "\n" + r.topicPrompt()
		},
		schema: objectSchema("findings", arraySchema(string(objectSchema("source", `{"type":"integer"}`, "quote", stringSchema(400), "claim", stringSchema(300))), 0, findingsPerQuery)),
		accept: func(reply string) bool {
			offers = slices.DeleteFunc(jsonObjects[modelFinding](reply), func(o modelFinding) bool { return isPlaceholder(o.Quote) })
			return len(offers) > 0 || slices.ContainsFunc(jsonObjects[struct{ Findings []modelFinding }](reply), func(o struct{ Findings []modelFinding }) bool {
				return o.Findings != nil && len(o.Findings) == 0
			})
		},
	})
	if err != nil {
		return err
	}
	found, seen := 0, map[string]bool{}
	for _, o := range offers[:min(len(offers), 2*findingsPerQuery)] {
		if !seen[o.Quote] && r.acceptFinding(o, shown) {
			found++
		}
		seen[o.Quote] = true
	}
	r.Offered, r.Found = r.Offered+len(seen), r.Found+found
	for _, p := range shown {
		r.Shown = append(r.Shown, passageKey(p))
	}
	// Without a usable quotation, the best passages are quoted instead. If the model said that nothing
	// here helps, they are only kept as spares, in case the run finds nothing else.
	if found == 0 && matched {
		for _, p := range shown[:min(excerptsPerQuery, len(shown))] {
			page := r.Sources[p.Page].Page
			// The best paragraph may be too short to quote, as a table's row often is.
			f := cite.Finding{Quote: cmp.Or(page.Find(p.Best(q.Text, r.currentRequest())), page.Find(p.Text)), Source: p.Page}
			if !understood || len(offers) > 0 {
				r.addFinding(f)
			} else if f.Quote != "" && len(r.Spares) < excerptsPerQuery {
				r.Spares = append(r.Spares, f)
			}
		}
	}
	r.log.Info("", "component", "LLM", "query", q.Text, "passages", len(shown), "quotes", len(seen), "found", found)
	r.progress(phrase.HermesQuotesChecked.With(found, len(seen)))
	return nil
}

// listPassages returns the best passages that fit in room tokens, and their text for a request. The very best
// comes last, where small models attend most.
func (r *researcher) listPassages(ranked []passage.Passage, room int) (shown []passage.Passage, request string) {
	for _, p := range ranked {
		block := fmt.Sprintf("[%d] %s\n%s\n\n", p.Page+1, text.Line(strings.Trim(r.Sources[p.Page].Title+" / "+p.Heading, " /"), 120), p.Text)
		room -= llm.Tokens(block)
		if room < 0 && len(shown) > 0 {
			break
		}
		shown = append(shown, p)
		request = block + request
	}
	return shown, r.prompts.passages + "\n\n" + request
}

// acceptFinding adds a finding if its quotation is in a page that the model was shown, and reports whether it
// is. The page that the model names is searched first.
func (r *researcher) acceptFinding(o modelFinding, shown []passage.Passage) bool {
	var sources []int
	for _, p := range shown {
		if strings.Trim(fmt.Sprint(o.Source), "[]S") == fmt.Sprint(p.Page+1) {
			sources = append([]int{p.Page}, sources...)
		}
		sources = appendNew(sources, p.Page)
	}
	for _, source := range sources {
		if words := r.Sources[source].Page.Find(o.Quote); words != "" {
			claim := text.Line(o.Claim, 400)
			if isPlaceholder(claim) {
				claim = words
			}
			r.addFinding(cite.Finding{Claim: claim, Quote: words, Source: source})
			return true
		}
	}
	r.log.Warn("dropped a quotation that is in no page", "component", "LLM", "quote", text.Line(o.Quote, 200))
	return false
}

// addFinding adds f, unless it has no quotation or an earlier finding from its source already contains it.
func (r *researcher) addFinding(f cite.Finding) {
	if f.Quote != "" && !slices.ContainsFunc(r.Findings, func(o cite.Finding) bool { return o.Source == f.Source && strings.Contains(o.Quote, f.Quote) }) {
		r.Findings = append(r.Findings, f)
	}
}
