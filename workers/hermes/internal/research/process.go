package research

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/cite"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/fetch"
	"oyakata/workers/hermes/internal/home"
)

// process turns what was fetched into stored pages, and each query's pages into findings.
func (r *researcher) process(ctx context.Context) (step, error) {
	if len(r.Downloads) > 0 {
		if err := r.parseDownloads(ctx); err != nil {
			return "", err
		}
	}
	for i := range r.Queries {
		if q := &r.Queries[i]; !q.Studied {
			if err := r.study(ctx, q); err != nil {
				return "", err
			}
			q.Studied = true
			if err := r.save(); err != nil {
				return "", err
			}
		}
	}
	if len(r.Findings) == 0 {
		for _, f := range r.Spares {
			r.add(f)
		}
	}
	own := r.Queries[r.Inherited:]
	r.hear(ctx, phrase.HermesRoundDone.In(r.set.Language, r.Round, len(r.Queries), len(r.Sources), len(r.Findings)))
	switch {
	case len(r.Findings) > 0:
		return draft, nil
	case r.iterative() && len(own) < r.set.Searches:
		return reflect, nil
	case !r.iterative() && r.fresh([]string{r.focus()}, 1) != nil && slices.ContainsFunc(own, query.reached):
		return r.plan([]string{r.focus()}), nil // the model's queries may have been too narrow
	}
	return "", r.giveUp()
}

// reached reports whether a search service took the query.
func (q query) reached() bool { return q.Outcome == answered || q.Outcome == noHits }

// giveUp says why there is nothing to write from, and leaves the run to search afresh if it is resumed.
func (r *researcher) giveUp() error {
	own := r.Queries[r.Inherited:]
	err := errors.New(phrase.HermesNoHits.In(r.set.Language))
	if len(r.Sources) > 0 {
		err = errors.New(phrase.HermesNoRelevantPages.In(r.set.Language, len(r.Sources)))
	} else if i := slices.IndexFunc(own, func(q query) bool { return q.Error != "" }); i >= 0 {
		err = &home.ToolError{Err: errors.New(phrase.HermesNoPagesRead.In(r.set.Language, r.describe(own[i], 0)))}
	}
	r.Next, r.Round, r.Queries, r.Notes = generateQueries, 0, r.Queries[:r.Inherited], nil
	return errors.Join(err, r.save())
}

func (r *researcher) parseDownloads(ctx context.Context) error {
	r.tell(phrase.HermesExtractingText.With(len(r.Downloads)))
	r.log.Info("", "component", "CONTAINER", "step", "normalize_text", "pages", len(r.Downloads))
	pages, err := r.parse(ctx, r.Downloads)
	if err == nil {
		err = r.render(ctx, pages)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	for i, d := range r.Downloads {
		if err := r.store(d, pages[i]); err != nil {
			return err
		}
	}
	r.Downloads = nil
	return cmp.Or(r.save(), os.RemoveAll(filepath.Join(r.dir, "raw")))
}

func (r *researcher) parse(ctx context.Context, downloads []download) ([]extract.Page, error) {
	inputs := make([]extract.Input, len(downloads))
	for i, d := range downloads {
		body, _ := os.ReadFile(rawFile(r.dir, d.Hit)) // one that has gone reads as an empty page
		inputs[i] = extract.Input{URL: d.URL, ContentType: d.ContentType, Body: body}
	}
	pages, err := r.parser.Parse(ctx, inputs)
	if err != nil {
		return nil, &home.ToolError{Err: err}
	}
	return pages, nil
}

// render reads again, through the browser, the pages that need it. Where that fails, the page stays
// as it was.
func (r *researcher) render(ctx context.Context, pages []extract.Page) error {
	rendered, faults := make([]download, len(pages)), make([]error, len(pages))
	var all sync.WaitGroup
	for i, d := range r.Downloads {
		if r.set.Browser == "auto" && pages[i].NeedsScript || r.set.Browser == "always" && strings.Contains(d.ContentType, "html") {
			all.Go(func() {
				r.tell(phrase.HermesOpeningBrowser.With(d.URL))
				doc, err := r.fetcher.Render(ctx, d.URL)
				if faults[i] = err; err == nil {
					rendered[i], faults[i] = r.keep("rendered "+d.Hit, d.Title, doc)
				}
			})
		}
	}
	all.Wait()
	var again []download
	var places []int
	for i, err := range faults {
		switch {
		case errors.Is(err, fetch.ErrNoBrowser):
			r.note(phrase.HermesNoBrowser.With())
		case err != nil:
			r.log.Warn("the browser could not read a page", "component", "BROWSER", "url", r.Downloads[i].URL, "reason", err.Error())
		case rendered[i].Hit != "":
			again, places = append(again, rendered[i]), append(places, i)
		}
	}
	if again == nil {
		return nil
	}
	better, err := r.parse(ctx, again)
	for i, page := range better {
		if page.Err == "" && page.Text != "" {
			pages[places[i]], r.Downloads[places[i]].URL = page, again[i].URL
		}
	}
	return err
}

// store makes a page a source, unless it is one already under another address.
func (r *researcher) store(d download, page extract.Page) error {
	if page.Err != "" || strings.TrimSpace(page.Text) == "" {
		reason := cmp.Or(page.Err, "it has no text")
		r.Known[d.Hit] = -1
		r.log.Warn("skipped a page", "component", "CONTAINER", "url", d.URL, "reason", reason)
		for i, q := range r.Queries {
			if slices.Contains(q.Pages, d.Hit) {
				r.Queries[i].Error = d.URL + ": " + reason
			}
		}
		return nil
	}
	address, _, _ := strings.Cut(d.URL, "#")
	s := cite.Source{URL: address, Title: cmp.Or(page.Title, d.Title), Fetched: d.Fetched, SHA256: digest(page.Whole), Page: &cite.Page{Text: page.Whole}}
	if i := slices.IndexFunc(r.Sources, func(o cite.Source) bool { return o.URL == s.URL || o.SHA256 == s.SHA256 }); i >= 0 {
		r.Known[d.Hit] = i
		return nil
	}
	n := len(r.Sources)
	r.Sources, r.Known[d.Hit] = append(r.Sources, s), n
	return errors.Join(home.WriteFile(pageFile(r.dir, n, wholeText), []byte(page.Whole), 0o600), home.WriteFile(pageFile(r.dir, n, mainText), []byte(page.Text), 0o600))
}

// sourcesOf returns the pages of a query that could be read.
func (r *researcher) sourcesOf(q query) (sources []int) {
	for _, hit := range q.Pages {
		if i, known := r.Known[hit]; known && i >= 0 && r.Sources[i].Page != nil {
			sources = appendNew(sources, i)
		}
	}
	return sources
}
