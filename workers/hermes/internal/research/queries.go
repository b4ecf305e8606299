package research

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/passage"
)

const maxQueryLength = 120

func (r *researcher) iterative() bool { return r.settings.Strategy == home.Iterative }

// normalise gives the topic ordinary widths and spacing, as search engines index them.
// NFKC would go too far: it makes 10⁶ into 106.
func (r *researcher) normalise(context.Context) (step, error) {
	var lines []string
	for line := range strings.Lines(text.Plain(norm.NFC.String(width.Fold.String(strings.TrimPrefix(r.Topic, "\uFEFF"))))) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" {
			lines = append(lines, line)
		}
	}
	r.Topic = strings.Join(lines, "\n")
	if r.isLocal() {
		return readDocuments, nil
	}
	return generateQueries, nil
}

// topicPrompt returns the part of a request that gives the topic, and the follow-ups and instructions since.
func (r *researcher) topicPrompt() string {
	s := r.prompts.topic + r.clipToWindow(r.Topic, 6)
	if len(r.Requests) > 0 {
		latest := slices.Clone(r.Requests)
		slices.Reverse(latest)
		s += "\n" + r.prompts.requests + r.clipToWindow(strings.Join(latest, "\n"), 8)
	}
	return s
}

// currentRequest returns the topic with the latest follow-up, short enough to search for.
func (r *researcher) currentRequest() string {
	s := r.Topic
	if n := len(r.Requests); n > 0 {
		s = passage.Lead(s, 100) + " " + r.Requests[n-1]
	}
	return text.Line(passage.Lead(s, 300), 300)
}

func (r *researcher) generateQueries(ctx context.Context) (step, error) {
	r.progress(phrase.HermesWritingQueries.With(r.model.Name))
	own, english := r.settings.Queries, 0
	if r.iterative() {
		own = 1
	} else if passage.Japanese(r.Topic) {
		english = max(own/2, 1)
		own = max(own-english, 1)
	}
	queries, err := r.askQueries(ctx, own, r.prompts.writeQueries)
	if err != nil {
		return "", err
	}
	if len(queries) == 0 {
		queries = []string{r.fallbackQuery("")}
	}
	if english > 0 {
		more, err := r.askEnglishQueries(ctx, english, "")
		if err != nil {
			return "", err
		}
		queries = append(queries, more...)
	}
	return r.startRound(queries), nil
}

// askQueries asks the model for up to n queries that have not been searched for. It may return none.
func (r *researcher) askQueries(ctx context.Context, n int, instruction string) (queries []string, err error) {
	_, err = r.ask(ctx, question{
		name:   "queries",
		system: fmt.Sprintf(instruction, n) + "\n" + r.prompts.today + time.Now().Format(time.DateOnly),
		user:   func(int) string { return r.backgroundPrompt() + r.searchedPrompt() + r.topicPrompt() },
		schema: objectSchema("queries", arraySchema(stringSchema(maxQueryLength), 1, n)),
		accept: func(reply string) bool {
			for _, o := range jsonObjects[struct{ Queries, Query stringList }](reply) {
				queries = r.newQueries(slices.Concat(queries, o.Queries, o.Query), n)
			}
			return len(queries) > 0
		},
	})
	return queries, err
}

// askEnglishQueries asks for English queries on a Japanese topic, for a gap if one is named.
func (r *researcher) askEnglishQueries(ctx context.Context, n int, gap string) ([]string, error) {
	instruction := writeEnglishQueries
	if gap != "" {
		instruction += "\nThey should answer this: " + strings.ReplaceAll(gap, "%", "%%")
	}
	queries, err := r.askQueries(ctx, n, instruction)
	queries = slices.DeleteFunc(queries, passage.Japanese)
	if len(queries) > 0 || err != nil {
		return queries, err
	}
	r.addNote(phrase.HermesNoEnglishQuery.With())
	latin := strings.FieldsFunc(r.Topic, func(c rune) bool { return c <= ' ' || c > '~' })
	if words := strings.Trim(strings.Join(latin, " "), "?!., "); len(words) >= 3 {
		return r.newQueries([]string{text.Line(words, maxQueryLength)}, 1), nil
	}
	return nil, nil
}

// fallbackQuery makes a query from the topic, for when the model gives none. It repeats an earlier query only
// as a last resort, and even that brings passages which the model has not yet seen.
func (r *researcher) fallbackQuery(gap string) string {
	more := fmt.Sprintf(r.prompts.tellMeMore, r.currentRequest())
	forGap := strings.TrimSpace(passage.Lead(r.currentRequest(), 100) + " " + passage.Lead(gap, maxQueryLength))
	q := more
	if unasked := r.newQueries([]string{r.currentRequest(), more, forGap}, 1); len(unasked) > 0 {
		q = unasked[0]
	}
	r.addNote(phrase.HermesFallbackQuery.With(q))
	return q
}

// newQueries returns the first n of the queries that have not been asked.
func (r *researcher) newQueries(queries []string, n int) (kept []string) {
	key := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	asked := map[string]bool{"": true}
	for _, q := range r.Queries {
		asked[key(q.Text)] = true
	}
	for _, q := range queries {
		if !asked[key(q)] && len(kept) < n {
			asked[key(q)] = true
			kept = append(kept, q)
		}
	}
	return kept
}

// startRound adds the queries as a new round, and returns the step that searches for them.
func (r *researcher) startRound(queries []string) step {
	r.Round++
	for _, q := range slices.Compact(queries) {
		r.Queries = append(r.Queries, query{Text: q})
		r.log.Info("", "query_idx", len(r.Queries)-1, "query", q)
	}
	return research
}

func (r *researcher) backgroundPrompt() string {
	if r.Background == "" {
		return ""
	}
	return r.prompts.background + "\n" + r.clipToWindow(r.Background, 8) + "\n\n"
}

// searchedPrompt lists the latest queries, so that the model does not repeat them.
func (r *researcher) searchedPrompt() string {
	if len(r.Queries) == 0 {
		return ""
	}
	var lines string
	for _, q := range slices.Backward(r.Queries) {
		lines += "\n- " + q.Text
	}
	return r.prompts.searched + r.clipToWindow(lines, 12) + "\n\n"
}
