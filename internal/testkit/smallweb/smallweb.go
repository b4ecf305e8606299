// Package smallweb stands in for the outside web: a few pages, and a search service in SearXNG's format.
package smallweb

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Web is one loopback server.
type Web struct {
	URL string

	mu       sync.Mutex
	pages    map[string]string
	order    []string
	searches []string
	fetched  []string
	status   func(query string) int
}

// New starts a web with no pages.
func New(t testing.TB) *Web {
	w := &Web{pages: map[string]string{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.URL = server.URL
	return w
}

// Add makes a page that searches for a word of its name find. An empty page is found, but is gone.
func (w *Web) Add(name string, paragraphs ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.order = append(w.order, name)
	if paragraphs != nil {
		w.pages[name] = fmt.Sprintf("<!doctype html><title>%s</title><article><p>%s</p></article>", name, strings.Join(paragraphs, "</p><p>"))
	}
}

// Refuse gives the HTTP status of each search; 0 answers it.
func (w *Web) Refuse(status func(query string) int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status = status
}

// Searches returns the queries so far.
func (w *Web) Searches() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.searches)
}

// Fetched returns the names of the pages asked for so far.
func (w *Web) Fetched() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.fetched)
}

func (w *Web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if name, ok := strings.CutPrefix(r.URL.Path, "/page/"); ok {
		w.fetched = append(w.fetched, name)
		if w.pages[name] != "" {
			fmt.Fprint(out, w.pages[name])
			return
		}
	}
	if r.URL.Path != "/search" {
		http.NotFound(out, r)
		return
	}
	query := r.FormValue("q")
	w.searches = append(w.searches, query)
	if w.status != nil && w.status(query) != 0 {
		out.WriteHeader(w.status(query))
		return
	}
	results := []map[string]string{}
	for _, name := range w.order {
		if slices.ContainsFunc(strings.Split(name, "-"), func(word string) bool { return strings.Contains(strings.ToLower(query), word) }) {
			results = append(results, map[string]string{"url": w.URL + "/page/" + name, "title": name, "content": "A snippet that is on no page."})
		}
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(map[string]any{"results": results})
}
