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

const longestQuery = 120

func (r *researcher) iterative() bool { return r.set.Strategy == home.Iterative }

// normalise gives the topic ordinary widths and spacing, as search engines index them.
// NFKC would go too far: it makes 10⁶ into 106.
func (r *researcher) normalise(context.Context) (step, error) {
	var lines []string
	for line := range strings.Lines(text.Plain(norm.NFC.String(width.Fold.String(strings.TrimPrefix(r.Topic, "\uFEFF"))))) {
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			lines = append(lines, line)
		}
	}
	r.Topic = strings.Join(lines, "\n")
	return generateQueries, nil
}

// subject is the topic, and what has been asked since, as the model is told them.
func (r *researcher) subject() string {
	s := r.words.topic + r.share(r.Topic, 6)
	if len(r.Requests) > 0 {
		latest := slices.Clone(r.Requests)
		slices.Reverse(latest)
		s += "\n" + r.words.requests + r.share(strings.Join(latest, "\n"), 8)
	}
	return s
}

// focus is what was asked last, short enough to search for.
func (r *researcher) focus() string {
	s := r.Topic
	if n := len(r.Requests); n > 0 {
		s = passage.Lead(s, 100) + " " + r.Requests[n-1]
	}
	return text.Line(passage.Lead(s, 300), 300)
}

func (r *researcher) generateQueries(ctx context.Context) (step, error) {
	r.tell(phrase.HermesWritingQueries.With(r.model.Name))
	own, english := r.set.Queries, 0
	if r.iterative() {
		own = 1
	} else if passage.Japanese(r.Topic) {
		english = max(own/2, 1)
		own = max(own-english, 1)
	}
	queries, err := r.write(ctx, own, r.words.writeQueries)
	if err != nil {
		return "", err
	}
	if len(queries) == 0 {
		queries = []string{r.fallback("")}
	}
	if english > 0 {
		more, err := r.inEnglish(ctx, english, "")
		if queries = append(queries, more...); err != nil {
			return "", err
		}
	}
	return r.plan(queries), nil
}

// write asks for n new queries.
func (r *researcher) write(ctx context.Context, n int, instruction string) (queries []string, err error) {
	_, err = r.ask(ctx, question{
		name:   "queries",
		system: fmt.Sprintf(instruction, n) + "\n" + r.words.today + time.Now().Format(time.DateOnly),
		user:   func(int) string { return r.background() + r.searched() + r.subject() },
		schema: object("queries", list(stringSchema(longestQuery), 1, n)),
		usable: func(reply string) bool {
			for _, o := range objects[struct{ Queries, Query phrases }](reply) {
				queries = r.fresh(slices.Concat(queries, o.Queries, o.Query), n)
			}
			return len(queries) > 0
		},
	})
	return queries, err
}

// inEnglish asks for English queries on a Japanese topic, for a gap if one is named.
func (r *researcher) inEnglish(ctx context.Context, n int, gap string) ([]string, error) {
	instruction := writeEnglishQueries
	if gap != "" {
		instruction += "\nThey should answer this: " + strings.ReplaceAll(gap, "%", "%%")
	}
	queries, err := r.write(ctx, n, instruction)
	if queries = slices.DeleteFunc(queries, passage.Japanese); len(queries) > 0 || err != nil {
		return queries, err
	}
	r.note(phrase.HermesNoEnglishQuery.With())
	latin := strings.FieldsFunc(r.Topic, func(c rune) bool { return c <= ' ' || c > '~' })
	if words := strings.Trim(strings.Join(latin, " "), "?!., "); len(words) >= 3 {
		return r.fresh([]string{text.Line(words, longestQuery)}, 1), nil
	}
	return nil, nil
}

// fallback stands in for a query that the model did not give. One is repeated only as a last
// resort, and then brings passages that the model has not yet seen.
func (r *researcher) fallback(gap string) string {
	more := fmt.Sprintf(r.words.tellMeMore, r.focus())
	q := append(r.fresh([]string{r.focus(), more, strings.TrimSpace(passage.Lead(r.focus(), 100) + " " + passage.Lead(gap, longestQuery))}, 1), more)[0]
	r.note(phrase.HermesFallbackQuery.With(q))
	return q
}

// fresh returns the first n of the queries that have not been asked.
func (r *researcher) fresh(queries []string, n int) (kept []string) {
	key := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	asked := map[string]bool{"": true}
	for _, q := range r.Queries {
		asked[key(q.Text)] = true
	}
	for _, q := range queries {
		if !asked[key(q)] && len(kept) < n {
			asked[key(q)], kept = true, append(kept, q)
		}
	}
	return kept
}

// plan makes the queries the next round.
func (r *researcher) plan(queries []string) step {
	r.Round++
	for _, q := range slices.Compact(queries) {
		r.Queries = append(r.Queries, query{Text: q})
		r.log.Info("", "query_idx", len(r.Queries)-1, "query", q)
	}
	return research
}

func (r *researcher) background() string {
	if r.Background == "" {
		return ""
	}
	return r.words.background + "\n" + r.share(r.Background, 8) + "\n\n"
}

// searched lists the latest queries, so that the model does not repeat them.
func (r *researcher) searched() string {
	if len(r.Queries) == 0 {
		return ""
	}
	var lines string
	for _, q := range slices.Backward(r.Queries) {
		lines += "\n- " + q.Text
	}
	return r.words.searched + r.share(lines, 12) + "\n\n"
}
