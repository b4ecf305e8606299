package research

import (
	"context"
	"fmt"
	"os"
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
	// excerpts is how many passages stand in for findings that the model could not give.
	excerpts = 2
)

// offer is a finding as the model gives it.
type offer struct {
	Source       any
	Quote, Claim string
}

func key(p passage.Passage) string { return fmt.Sprint(p.Page, ":", p.Index) }

// study shows the model the passages of a query's pages that bear on it most, and keeps the findings
// whose quotations are in those pages.
func (r *researcher) study(ctx context.Context, q *query) error {
	var all []passage.Passage
	for _, source := range r.sourcesOf(*q) {
		content, err := os.ReadFile(pageFile(r.dir, source, mainText))
		if err != nil {
			return err
		}
		all = append(all, passage.Split(source, string(content))...)
	}
	ranked := slices.DeleteFunc(passage.Rank(all, q.Text, r.focus()), func(p passage.Passage) bool { return slices.Contains(r.Shown, key(p)) })
	if len(ranked) == 0 {
		return nil
	}
	r.tell(phrase.HermesReadingPages.With(q.Text))
	var shown []passage.Passage
	var offers []offer
	understood, err := r.ask(ctx, question{
		name:   "findings",
		system: fmt.Sprintf(r.words.find, findingsPerQuery),
		user: func(room int) (request string) {
			shown, request = r.present(ranked, room)
			return request + r.words.query + q.Text + "\n" + r.subject()
		},
		schema: object("findings", list(string(object("source", `{"type":"integer"}`, "quote", stringSchema(400), "claim", stringSchema(300))), 0, findingsPerQuery)),
		usable: func(reply string) bool {
			offers = slices.DeleteFunc(objects[offer](reply), func(o offer) bool { return placeholder(o.Quote) })
			return len(offers) > 0 || slices.ContainsFunc(objects[struct{ Findings []offer }](reply), func(o struct{ Findings []offer }) bool {
				return o.Findings != nil && len(o.Findings) == 0
			})
		},
	})
	if err != nil {
		return err
	}
	found, seen := 0, map[string]bool{}
	for _, o := range offers[:min(len(offers), 2*findingsPerQuery)] {
		if !seen[o.Quote] && r.check(o, shown) {
			found++
		}
		seen[o.Quote] = true
	}
	r.Offered, r.Found = r.Offered+len(seen), r.Found+found
	for _, p := range shown {
		r.Shown = append(r.Shown, key(p))
	}
	// A model that says "nothing here" is believed, unless the run would be left with nothing.
	if found == 0 {
		for _, p := range shown[:min(excerpts, len(shown))] {
			f := cite.Finding{Quote: r.Sources[p.Page].Page.Find(p.Best(q.Text, r.focus())), Source: p.Page}
			if !understood || len(offers) > 0 {
				r.add(f)
			} else if f.Quote != "" && len(r.Spares) < excerpts {
				r.Spares = append(r.Spares, f)
			}
		}
	}
	r.log.Info("", "component", "LLM", "query", q.Text, "passages", len(shown), "quotes", len(seen), "found", found)
	r.tell(phrase.HermesQuotesChecked.With(found, len(seen)))
	return nil
}

// present writes the best passages that fit, the very best last, where small models attend most.
func (r *researcher) present(ranked []passage.Passage, room int) (shown []passage.Passage, request string) {
	for _, p := range ranked {
		block := fmt.Sprintf("[%d] %s\n%s\n\n", p.Page+1, text.Line(strings.Trim(r.Sources[p.Page].Title+" / "+p.Heading, " /"), 120), p.Text)
		if room -= llm.Tokens(block); room < 0 && len(shown) > 0 {
			break
		}
		shown, request = append(shown, p), block+request
	}
	return shown, r.words.passages + "\n\n" + request
}

// check looks for a quotation in the page that the model names, and then in the others that it saw.
func (r *researcher) check(o offer, shown []passage.Passage) bool {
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
			if placeholder(claim) {
				claim = words
			}
			r.add(cite.Finding{Claim: claim, Quote: words, Source: source})
			return true
		}
	}
	r.log.Warn("dropped a quotation that is in no page", "component", "LLM", "quote", text.Line(o.Quote, 200))
	return false
}

func (r *researcher) add(f cite.Finding) {
	if f.Quote != "" && !slices.ContainsFunc(r.Findings, func(o cite.Finding) bool { return o.Source == f.Source && strings.Contains(o.Quote, f.Quote) }) {
		r.Findings = append(r.Findings, f)
	}
}
