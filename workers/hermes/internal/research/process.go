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
			if err := r.extractFindings(ctx, q); err != nil {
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
			r.addFinding(f)
		}
	}
	own := r.Queries[r.Inherited:]
	r.readInstructions(ctx, phrase.HermesRoundDone.In(r.settings.Language, r.Round, len(r.Queries), len(r.Sources), len(r.Findings)))
	switch {
	case len(r.Findings) > 0:
		return draft, nil
	case r.iterative() && len(own) < r.settings.Searches:
		return reflect, nil
	case !r.iterative() && r.newQueries([]string{r.currentRequest()}, 1) != nil && slices.ContainsFunc(own, query.wasAnswered):
		return r.startRound([]string{r.currentRequest()}), nil // the model's queries may have been too narrow
	}
	return "", r.failWithoutSources()
}

// wasAnswered reports whether a search service answered the query, with or without hits.
func (q query) wasAnswered() bool { return q.Outcome == answered || q.Outcome == noHits }

// failWithoutSources returns the error that says why there is nothing to write from. It also resets the state,
// so that the run searches again if it is resumed.
func (r *researcher) failWithoutSources() error {
	own := r.Queries[r.Inherited:]
	err := errors.New(phrase.HermesNoHits.In(r.settings.Language))
	if len(r.Sources) > 0 {
		err = errors.New(phrase.HermesNoRelevantPages.In(r.settings.Language, len(r.Sources)))
	} else if i := slices.IndexFunc(own, func(q query) bool { return q.Error != "" }); i >= 0 {
		err = &home.ToolError{Err: errors.New(phrase.HermesNoPagesRead.In(r.settings.Language, r.describeQuery(own[i], 0)))}
	}
	r.Next, r.Round, r.Queries, r.Notes = generateQueries, 0, r.Queries[:r.Inherited], nil
	return errors.Join(err, r.save())
}

func (r *researcher) parseDownloads(ctx context.Context) error {
	r.progress(phrase.HermesExtractingText.With(len(r.Downloads)))
	r.log.Info("", "component", "CONTAINER", "step", "normalize_text", "pages", len(r.Downloads))
	pages, err := r.parse(ctx, r.Downloads)
	if err == nil {
		err = r.render(ctx, pages)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	for i, d := range r.Downloads {
		if err := r.addSource(d, pages[i]); err != nil {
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
	rendered, errs := make([]download, len(pages)), make([]error, len(pages))
	var all sync.WaitGroup
	for i, d := range r.Downloads {
		if r.settings.Browser == "auto" && pages[i].NeedsScript || r.settings.Browser == "always" && strings.Contains(d.ContentType, "html") {
			all.Go(func() {
				r.progress(phrase.HermesOpeningBrowser.With(d.URL))
				doc, err := r.fetcher.Render(ctx, d.URL)
				if err == nil {
					rendered[i], err = r.saveDownload("rendered "+d.Hit, d.Title, doc)
				}
				errs[i] = err
			})
		}
	}
	all.Wait()
	var again []download
	var places []int
	for i, err := range errs {
		switch {
		case errors.Is(err, fetch.ErrNoBrowser):
			r.addNote(phrase.HermesNoBrowser.With())
		case err != nil:
			r.log.Warn("the browser could not read a page", "component", "BROWSER", "url", r.Downloads[i].URL, "reason", err.Error())
		case rendered[i].Hit != "":
			again = append(again, rendered[i])
			places = append(places, i)
		}
	}
	if again == nil {
		return nil
	}
	better, err := r.parse(ctx, again)
	for i, page := range better {
		if page.Err == "" && page.Text != "" {
			pages[places[i]] = page
			r.Downloads[places[i]].URL = again[i].URL
		}
	}
	return err
}

// addSource stores a parsed page as a source, unless it is one already under another address. For a page that
// could not be read, it records the reason in the queries that found it.
func (r *researcher) addSource(d download, page extract.Page) error {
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
	r.Sources = append(r.Sources, s)
	r.Known[d.Hit] = n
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
