package research

import (
	"context"
	"errors"
	"slices"
	"sync"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/passage"
	"oyakata/workers/hermes/internal/search"
)

// round is one round of searches. It fetches each page once, however many of its queries find it.
type round struct {
	*researcher
	fetchingMu sync.Mutex
	fetching   map[string]func() (download, error)
}

// research runs the round's queries concurrently, and saves the pages that they fetch for the process step.
func (r *researcher) research(ctx context.Context) (step, error) {
	round := &round{researcher: r, fetching: map[string]func() (download, error){}}
	queries := slices.Clone(r.Queries) // a copy, so that an interrupted round changes nothing
	var all sync.WaitGroup
	for i := range queries {
		if queries[i].Outcome == pending {
			all.Go(func() { round.run(ctx, i, &queries[i]) })
		}
	}
	all.Wait()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	r.Queries = queries
	for _, q := range queries {
		for _, hit := range q.Pages {
			if get := round.fetching[hit]; get != nil {
				if d, err := get(); err == nil {
					r.Downloads = appendNew(r.Downloads, d)
				}
			}
		}
	}
	return process, nil
}

// run searches for one query, downloads its hits, and records the outcome in q.
func (r *round) run(ctx context.Context, index int, q *query) {
	log := r.log.With("component", "BROWSER", "query_idx", index)
	language := "en"
	if passage.Japanese(q.Text) {
		language = "ja"
	}
	r.progress(phrase.HermesSearching.With(q.Text))
	// The hits beyond max_sources are spares, read only in order to reach min_sources.
	hits, err := r.searcher.Search(ctx, q.Text, language, r.settings.MaxSources+r.settings.MinSources)
	switch e, _ := errors.AsType[*search.Error](err); {
	case ctx.Err() != nil:
		return
	case e != nil && e.Blocked:
		q.Outcome, q.Error = blocked, phrase.Of(err)
	case err != nil:
		q.Outcome, q.Error = failed, phrase.Of(err)
	case len(hits) == 0:
		q.Outcome = noHits
	default:
		q.Outcome = answered
	}
	for wanted := r.settings.MaxSources; wanted > 0 && len(hits) > 0; wanted = r.settings.MinSources - len(q.Pages) {
		wave := hits[:min(wanted, len(hits))]
		hits = hits[len(wave):]
		errs := make([]error, len(wave))
		var all sync.WaitGroup
		for i, hit := range wave {
			all.Go(func() { errs[i] = r.download(ctx, hit) })
		}
		all.Wait()
		for i, err := range errs {
			if err == nil {
				q.Pages = append(q.Pages, wave[i].URL)
				continue
			}
			q.Error = phrase.Of(err)
			if ctx.Err() == nil {
				log.Warn("skipped a page", "url", wave[i].URL, "reason", q.Error.String())
			}
		}
	}
	if len(q.Pages) > 0 {
		log.Info("", "source_count", len(q.Pages))
	} else {
		log.Warn("skipped the query", "source_count", 0, "outcome", q.Outcome, "reason", q.Error.String())
	}
	r.progress(r.describeQuery(*q, len(q.Pages)))
}

// download fetches a hit into the run's folder, where it stays until it is parsed.
func (r *round) download(ctx context.Context, hit search.Hit) error {
	if source, known := r.Known[hit.URL]; known && source >= 0 {
		return nil
	}
	r.fetchingMu.Lock()
	if r.fetching[hit.URL] == nil {
		r.fetching[hit.URL] = sync.OnceValues(func() (download, error) {
			doc, err := r.fetcher.Get(ctx, hit.URL)
			if err != nil {
				return download{}, err
			}
			d := download{Hit: hit.URL, URL: doc.URL, Title: text.Line(hit.Title, 200), ContentType: doc.ContentType, Fetched: doc.Fetched}
			return d, home.WriteFile(rawFile(r.dir, hit.URL), doc.Body, 0o600)
		})
	}
	get := r.fetching[hit.URL]
	r.fetchingMu.Unlock()
	_, err := get()
	return err
}
