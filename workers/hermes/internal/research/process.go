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
	if r.isLocal() {
		err = errors.New(phrase.HermesNoRelevantDocuments.In(r.settings.Language, len(r.Documents)) + strings.Join(slices.Insert(r.Notes, 0, ""), "\n"))
	} else if len(r.Sources) > 0 {
		err = errors.New(phrase.HermesNoRelevantPages.In(r.settings.Language, len(r.Sources)))
	} else if i := slices.IndexFunc(own, func(q query) bool { return !q.Error.IsZero() }); i >= 0 {
		err = &home.ToolError{Err: errors.New(phrase.HermesNoPagesRead.In(r.settings.Language, r.describeQuery(own[i], 0)))}
	}
	r.Next, r.Round, r.Queries, r.Notes = generateQueries, 0, r.Queries[:r.Inherited], nil
	if r.isLocal() { // the user may have added to them by then
		r.Next, r.Shown = readDocuments, nil
	}
	return errors.Join(err, r.save())
}

// parseDownloads reads the downloads concurrently, and stores them as sources in the order of the hits.
func (r *researcher) parseDownloads(ctx context.Context) error {
	r.progress(phrase.HermesExtractingText.With(len(r.Downloads)))
	r.log.Info("", "component", "CONTAINER", "step", "normalize_text", "pages", len(r.Downloads))
	pages, errs := make([]extract.Page, len(r.Downloads)), make([]error, len(r.Downloads))
	var all sync.WaitGroup
	for i := range r.Downloads {
		all.Go(func() { pages[i], errs[i] = r.readDownload(ctx, &r.Downloads[i]) })
	}
	all.Wait()
	if err := parserError(ctx, errs); err != nil {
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

// parserError returns what stops the run after several calls of the parser, or nil.
func parserError(ctx context.Context, errs []error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := cmp.Or(errs...); err != nil {
		return &home.ToolError{Err: err}
	}
	return nil
}

// maxRefreshes bounds the pages that may send a reader on, one to the next.
const maxRefreshes = 5

// parseThroughRefreshes parses a download, or the page that its meta refresh leads to, which d then describes.
func (r *researcher) parseThroughRefreshes(ctx context.Context, d *download) (extract.Page, error) {
	body, _ := os.ReadFile(rawFile(r.dir, d.Hit)) // one that has gone reads as an empty page
	reached := *d
	for range maxRefreshes + 1 {
		page, err := r.parser.Parse(ctx, extract.Input{URL: reached.URL, ContentType: reached.ContentType, Body: body})
		if err != nil || page.Redirect == "" {
			*d = reached
			return page, err
		}
		doc, err := r.fetcher.Follow(ctx, d.Hit, page.Redirect)
		if err != nil {
			return extract.Page{Err: phrase.Sprintf("it sends its reader on to another page: %v", err)}, nil
		}
		reached.URL, reached.ContentType, reached.Fetched, body = doc.URL, doc.ContentType, doc.Fetched, doc.Body
	}
	return extract.Page{Err: phrase.Sprintf("it sends its reader on more than %d times", maxRefreshes)}, nil
}

// readDownload parses a download. A page that needs the browser is read again through it, and d.URL becomes
// the address that the browser ended at. Where that fails, the first reading stands.
func (r *researcher) readDownload(ctx context.Context, d *download) (extract.Page, error) {
	page, err := r.parseThroughRefreshes(ctx, d)
	needsBrowser := r.settings.Browser == "auto" && page.NeedsScript || r.settings.Browser == "always" && strings.Contains(d.ContentType, "html")
	if err != nil || !needsBrowser {
		return page, err
	}
	r.progress(phrase.HermesOpeningBrowser.With(d.URL))
	doc, err := r.fetcher.Render(ctx, d.URL)
	switch {
	case errors.Is(err, fetch.ErrNoBrowser):
		r.addNote(phrase.HermesNoBrowser.With())
		return page, nil
	case err != nil:
		r.log.Warn("the browser could not read a page", "component", "BROWSER", "url", d.URL, "reason", err.Error())
		return page, nil
	}
	rendered, err := r.parser.Parse(ctx, extract.Input{URL: doc.URL, ContentType: doc.ContentType, Body: doc.Body})
	if err != nil || rendered.Text == "" {
		return page, err
	}
	d.URL = doc.URL
	return rendered, nil
}

// addSource stores a parsed page as a source, unless it is one already under another address. For a page that
// could not be read, it records the reason in the queries that found it.
func (r *researcher) addSource(d download, page extract.Page) error {
	if !page.Err.IsZero() || strings.TrimSpace(page.Text) == "" {
		reason := phrase.Or(page.Err, phrase.HermesSkippedEmpty.With())
		r.Known[d.Hit] = -1
		r.log.Warn("skipped a page", "component", "CONTAINER", "url", d.URL, "reason", reason.String())
		for i, q := range r.Queries {
			if slices.Contains(q.Pages, d.Hit) {
				r.Queries[i].Error = phrase.Sprintf("%s: %s", d.URL, reason)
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
	r.Known[d.Hit] = len(r.Sources)
	return r.storeSource(s, page)
}

// storeSource adds a source, and writes its text to the run's folder.
func (r *researcher) storeSource(s cite.Source, page extract.Page) error {
	n := len(r.Sources)
	r.Sources = append(r.Sources, s)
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
