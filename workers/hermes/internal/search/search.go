// Package search asks web search services for pages. It keeps three outcomes apart: a service is
// blocked, it failed, or it answered that it has no hits.
package search

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
)

// services lists the back ends, the default first. Each is described wholly in its own file.
func services() []service {
	return []service{duckDuckGo(), searXNG(), tavily(), perplexity(), brave()}
}

// Hit is a page that a service found. URL is http or https; Title is one line of plain text.
type Hit struct{ URL, Title string }

// Options configure a Searcher.
type Options struct {
	// Backends are tried in order: any of duckduckgo (the default), searxng, tavily, perplexity, brave.
	Backends []string
	// URL is SearXNG's address if that is listed. Otherwise it replaces the first back end's address,
	// whose usual path is kept if URL has none.
	URL string
	// Env holds the keys and the proxy variables; the process's own environment is not read.
	Env []string
	// Log may be nil.
	Log *slog.Logger
}

// Error reports that no back end answered.
type Error struct {
	// Blocked means that at least one turned the query away with a CAPTCHA, a rate limit or a quota.
	Blocked bool

	causes []phrase.Phrase // one for each back end
}

func (e *Error) Error() string { return e.Words().String() }

// Words says what each back end did, and what to do about it.
func (e *Error) Words() phrase.Phrase {
	if e.Blocked {
		return phrase.Sprintf("search is blocked: %s", phrase.Join(". ", e.causes...))
	}
	return phrase.Sprintf("search failed: %s", phrase.Join(". ", e.causes...))
}

// Searcher is safe for concurrent use. Share one, since it tracks the rate limits and cooldowns.
type Searcher struct {
	backends []*backend
	log      *slog.Logger
}

// New checks the options without contacting anything. A back end that lacks its key or address is
// skipped with a warning, unless none would be left.
func New(o Options) (*Searcher, error) {
	s := &Searcher{log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("component", "SEARCH")}
	chosen, err := choose(o.Backends)
	if err != nil {
		return nil, err
	}
	addressed := max(0, slices.IndexFunc(chosen, func(v service) bool { return v.address == "" }))
	client := newClient(o.Env)
	var missing []phrase.Phrase
	for i, v := range chosen {
		b := &backend{service: v, client: client, log: s.log.With("backend", v.name), now: time.Now, sleep: wait.Sleep}
		address := ""
		if i == addressed {
			address = strings.TrimSpace(o.URL)
		}
		missingSetting, err := b.configure(address, o.Env)
		switch {
		case err != nil:
			return nil, err
		case !missingSetting.IsZero():
			missing = append(missing, phrase.Sprintf("%s needs %s", v.name, missingSetting))
		default:
			s.backends = append(s.backends, b)
		}
	}
	if len(s.backends) == 0 {
		return nil, api.Errorf(api.Invalid, "no search back end is usable: %s", phrase.Join("; ", missing...))
	}
	for _, reason := range missing {
		s.log.Warn("Skipping a search back end: " + reason.String())
	}
	return s, nil
}

func choose(names []string) ([]service, error) {
	all := services()
	if len(names) == 0 {
		return all[:1], nil
	}
	var known []string
	for _, v := range all {
		known = append(known, v.name)
	}
	var chosen []service
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, api.Errorf(api.Invalid, "unknown search.backend %s", text.Choose(name, known))
		}
		if !slices.Contains(names[:i], name) {
			chosen = append(chosen, all[at])
		}
	}
	return chosen, nil
}

// Search returns at most n hits from the first back end that has any; language is ja or en. If none
// has hits but one answered that there are none, the slice is empty and the error nil. If none
// answered, the error is an *Error. When ctx ends, the error is that of ctx.
func (s *Searcher) Search(ctx context.Context, query, language string, n int) ([]Hit, error) {
	query = strings.Join(strings.Fields(text.Plain(query)), " ")
	if query == "" || n < 1 {
		return nil, api.Errorf(api.Invalid, "a search needs a query and must ask for at least one hit")
	}
	var failed Error
	answered := false
	for _, b := range s.backends {
		hits, f := b.search(ctx, request{query: query, japanese: language == "ja", n: n})
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if f != nil {
			failed.Blocked = failed.Blocked || f.blocked
			failed.causes = append(failed.causes, phrase.Sprintf("%s: %s", b.name, f))
			b.log.Warn("No answer", "query", query, "blocked", f.blocked, "cause", f.String())
			continue
		}
		b.log.Info("Searched", "query", query, "hits", len(hits))
		if len(hits) > 0 {
			return hits, nil
		}
		answered = true
	}
	if answered {
		return []Hit{}, nil
	}
	return nil, &failed
}
