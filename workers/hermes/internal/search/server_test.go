package search

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const testKey = "key-5f3a9c"

func keys() []string {
	return []string{"TAVILY_API_KEY=" + testKey, "PERPLEXITY_API_KEY=" + testKey, "BRAVE_API_KEY=" + testKey}
}

// fakeClock jumps over every sleep.
type fakeClock struct {
	mu      sync.Mutex
	elapsed time.Duration
}

func (c *fakeClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(c.elapsed)
}

func (c *fakeClock) sleep(ctx context.Context, d time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.elapsed += d
	return ctx.Err()
}

type answer struct {
	status int
	body   string
	header []string // a name and a value
}

func ok(body string) answer { return answer{status: http.StatusOK, body: body} }

type received struct {
	*http.Request
	body string
}

// server gives its answers in order, and then repeats the last.
type server struct {
	url string
	mu  sync.Mutex
	got []received
}

func serve(t *testing.T, answers ...answer) *server {
	s := &server{}
	h := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		a := answers[min(len(s.got), len(answers)-1)]
		s.got = append(s.got, received{r, string(body)})
		s.mu.Unlock()
		if a.header != nil {
			w.Header().Set(a.header[0], a.header[1])
		}
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(h.Close)
	s.url = h.URL
	return s
}

func (s *server) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.got)
}

// searcher puts every back end on a local server, in order, and on a fake clock.
func searcher(t *testing.T, names string, servers ...*server) (*Searcher, *fakeClock) {
	t.Helper()
	return searcherWith(t, Options{Backends: strings.Fields(names), URL: servers[0].url, Env: keys()}, servers...)
}

func searcherWith(t *testing.T, o Options, servers ...*server) (*Searcher, *fakeClock) {
	t.Helper()
	s, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	c := &fakeClock{}
	for i, b := range s.backends {
		local, err := url.Parse(servers[i].url)
		if err != nil {
			t.Fatal(err)
		}
		b.url.Scheme, b.url.Host = local.Scheme, local.Host
		b.now, b.sleep = c.now, c.sleep
	}
	return s, c
}

func wantHits(t *testing.T, s *Searcher, query, language string, want ...Hit) {
	t.Helper()
	got, err := s.Search(t.Context(), query, language, 5)
	if err != nil || got == nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v\nwant %q", got, err, want)
	}
}

func wantError(t *testing.T, s *Searcher, blocked bool, words ...string) {
	t.Helper()
	hits, err := s.Search(t.Context(), "query", "en", 5)
	e, isOurs := errors.AsType[*Error](err)
	if !isOurs || e.Blocked != blocked || hits != nil || strings.Contains(e.Error(), testKey) {
		t.Fatalf("got %v, %v; want an error with Blocked %v and without the key", hits, err, blocked)
	}
	for _, w := range words {
		if !strings.Contains(e.Error(), w) {
			t.Errorf("%q does not say %q", e, w)
		}
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
