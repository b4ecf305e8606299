package research

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/cite"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/local"
	"oyakata/workers/hermes/internal/passage"
)

const (
	// maxLocalText bounds the text of all a run's documents, since each query ranks all of it.
	maxLocalText = 32 << 20
	// documentsAtOnce bounds how many documents are in memory, unparsed.
	documentsAtOnce = 4
	// maxNamedSkips is how many skipped files a report names. The log names them all.
	maxNamedSkips = 50
)

// isLocal reports whether the run researches the user's documents. Such a run has no searcher and no fetcher.
func (r *researcher) isLocal() bool { return len(r.settings.Documents) > 0 }

// readDocuments stores the user's documents as sources, and notes each file that it leaves out.
func (r *researcher) readDocuments(ctx context.Context) (step, error) {
	listing, err := local.List(r.settings.Documents, r.Bounds)
	if err != nil {
		return "", err
	}
	r.progress(phrase.HermesReadingDocuments.With(len(listing.Documents)))
	r.Documents, r.Notes = nil, nil
	var unread []local.Skipped
	size := 0
	for batch := range slices.Chunk(listing.Documents, documentsAtOnce) {
		pages, err := r.parseDocuments(ctx, batch)
		if err != nil {
			return "", err
		}
		for i, page := range pages {
			size += len(page.Whole)
			if size > maxLocalText {
				return "", home.BadInput(phrase.HermesTooMuchText, text.Size(maxLocalText))
			}
			reason, err := r.addDocument(batch[i], page)
			if err != nil {
				return "", err
			}
			if !reason.IsZero() {
				unread = append(unread, local.Skipped{Name: batch[i].Name, Reason: reason})
			}
		}
	}
	r.dropOutdatedFindings()
	// Documents that could not be read come first, since they matter more than files of other kinds.
	r.noteSkipped(append(unread, listing.Skipped...), listing.LeftOut)
	if len(r.Documents) == 0 {
		return "", home.BadInput(phrase.HermesNoDocuments, strings.Join(slices.Insert(r.Notes, 0, ""), "\n"))
	}
	return generateQueries, nil
}

// parseDocuments reads documents concurrently. One that cannot be read has Err set in its page.
func (r *researcher) parseDocuments(ctx context.Context, documents []local.Document) ([]extract.Page, error) {
	pages, errs := make([]extract.Page, len(documents)), make([]error, len(documents))
	var all sync.WaitGroup
	for i, d := range documents {
		all.Go(func() {
			body, err := d.Read()
			if err != nil {
				pages[i].Err = phrase.Of(err)
				return
			}
			pages[i], errs[i] = r.parser.Parse(ctx, extract.Input{URL: d.URL(), ContentType: d.ContentType, Body: body})
		})
	}
	all.Wait()
	return pages, parserError(ctx, errs)
}

// dropOutdatedFindings forgets what an earlier run found in files that have since changed or gone, and its draft.
func (r *researcher) dropOutdatedFindings() {
	before := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, func(f cite.Finding) bool { return !slices.Contains(r.Documents, f.Source) })
	if len(r.Findings) < before {
		r.Draft, r.Drafted = "", 0
	}
}

// addDocument makes a parsed document one of those that are searched, or returns why it is left out.
func (r *researcher) addDocument(d local.Document, page extract.Page) (skipped phrase.Phrase, err error) {
	switch {
	case !page.Err.IsZero():
		return page.Err, nil
	case strings.TrimSpace(page.Text) == "":
		return phrase.HermesSkippedEmpty.With(), nil
	case page.Cut:
		r.addNote(phrase.HermesReadInPart.With(d.Name))
	}
	s := cite.Source{URL: d.URL(), Title: d.Name, Fetched: time.Now(), SHA256: digest(page.Whole), Page: &cite.Page{Text: page.Whole}}
	if page.Title != "" {
		s.Title += ": " + page.Title
	}
	source := slices.IndexFunc(r.Sources, func(other cite.Source) bool { return other.SHA256 == s.SHA256 && other.Page != nil })
	if slices.Contains(r.Documents, source) {
		return phrase.HermesSkippedCopy.With(r.Sources[source].Title), nil
	}
	if source < 0 {
		// A follow-up also has the earlier run's copy of a file that has changed.
		if slices.ContainsFunc(r.Sources, func(other cite.Source) bool { return other.URL == s.URL }) {
			s.URL += "?version=" + s.SHA256[:8]
		}
		source = len(r.Sources)
		err = r.storeSource(s, page)
	}
	r.Documents = append(r.Documents, source)
	r.Known[r.Sources[source].URL] = source
	return phrase.Phrase{}, err
}

func (r *researcher) noteSkipped(skipped []local.Skipped, hidden int) {
	for i, s := range skipped {
		note := phrase.HermesSkipped.With(text.Line(s.Name, 200), s.Reason)
		if i < maxNamedSkips {
			r.addNote(note)
		} else {
			r.log.Warn(note.In(r.settings.Language))
		}
	}
	if len(skipped) > maxNamedSkips {
		r.addNote(phrase.HermesSkippedMore.With(len(skipped) - maxNamedSkips))
	}
	if hidden > 0 {
		r.addNote(phrase.HermesSkippedHidden.With(hidden))
	}
}

// searchDocuments gives each of the round's queries the documents whose passages rank highest for it. A query
// that shares no word with any, such as a request for a summary, gets the first documents.
func (r *researcher) searchDocuments(ctx context.Context) (step, error) {
	all, err := r.passagesOf(r.Documents)
	if err != nil {
		return "", err
	}
	for i := range r.Queries {
		q := &r.Queries[i]
		if q.Outcome != pending || ctx.Err() != nil {
			continue
		}
		r.progress(phrase.HermesSearching.With(q.Text))
		ranked := passage.Rank(all, q.Text, r.currentRequest())
		if len(ranked) == 0 {
			ranked = all
		}
		for _, p := range ranked {
			if len(q.Pages) < r.settings.MaxSources {
				q.Pages = appendNew(q.Pages, r.Sources[p.Page].URL)
			}
		}
		q.Outcome = answered
		r.log.Info("", "query_idx", i, "source_count", len(q.Pages))
	}
	return process, nil
}

// passagesOf returns the passages of the main text of some sources.
func (r *researcher) passagesOf(sources []int) (all []passage.Passage, err error) {
	for _, source := range sources {
		content, err := os.ReadFile(pageFile(r.dir, source, mainText))
		if err != nil {
			return nil, phrase.Errorf("read a stored page: %w", err)
		}
		all = append(all, passage.Split(source, string(content))...)
	}
	return all, nil
}
