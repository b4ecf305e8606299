package search

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestNewSaysWhatIsWrong(t *testing.T) {
	for words, o := range map[string]Options{
		"searxng needs search.url":         {Backends: []string{"searxng"}},
		"TAVILY_API_KEY in the env":        {Backends: []string{"tavily"}, Env: []string{"TAVILY_API_KEY= "}},
		".env; brave needs BRAVE_API_KEY":  {Backends: []string{"perplexity", "brave"}},
		"did you mean brave":               {Backends: []string{"duckduckgo", "brav"}},
		"must be an http or https address": {Backends: []string{"searxng"}, URL: "me:" + testKey + "@localhost:8080"},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), testKey) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestNewAssignsTheAddress(t *testing.T) {
	for names, want := range map[string]string{
		"":                      "http://127.0.0.1:1/html/",
		"tavily brave tavily":   "http://127.0.0.1:1/search " + brave().address,
		"tavily searxng":        tavily().address + " http://127.0.0.1:1/",
		"perplexity duckduckgo": duckDuckGo().address,
	} {
		var log bytes.Buffer
		s, err := New(Options{
			Backends: strings.Fields(names), URL: "http://127.0.0.1:1",
			Env: append(keys(), "PERPLEXITY_API_KEY="), Log: slog.New(slog.NewTextHandler(&log, nil)),
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, b := range s.backends {
			got = append(got, b.url.String())
		}
		same(t, names, strings.Join(got, " "), want)
		warned := strings.Contains(log.String(), "PERPLEXITY_API_KEY") && strings.Contains(log.String(), "component=SEARCH")
		same(t, names+" warned", warned, strings.Contains(names, "perplexity"))
	}
}

func TestTheNextBackEndIsTried(t *testing.T) {
	unused := serve(t, ok(oneResult))
	s, _ := searcher(t, "duckduckgo perplexity tavily brave", serve(t, ok(captcha)), serve(t, ok(noResults)), serve(t, ok(oneResult)), unused)
	wantHits(t, s, "go", "en", theHit)
	same(t, "requests after a hit", len(unused.requests()), 0)

	s, _ = searcher(t, "duckduckgo tavily", serve(t, ok(captcha)), serve(t, ok(noResults)))
	wantHits(t, s, "go", "en")

	s, _ = searcher(t, "duckduckgo tavily", serve(t, ok(captcha)), serve(t, answer{status: 401}))
	wantError(t, s, true, "duckduckgo: it asked for a CAPTCHA; try again later", "tavily: the key was refused")
}

func TestPace(t *testing.T) {
	for name, want := range map[string]time.Duration{"tavily": 2 * tavily().pace, "searxng": 0} {
		s, c := searcher(t, name, serve(t, ok(oneResult)))
		for range 3 {
			wantHits(t, s, "go", "en", theHit)
		}
		same(t, name, c.elapsed, want)
	}
}

func TestBackOff(t *testing.T) {
	for after, want := range map[string]time.Duration{
		"": firstBackoff, "soon": firstBackoff, "7": 7 * time.Second, "Tue, 01 Jan 2030 00:00:09 GMT": 9 * time.Second,
	} {
		s, c := searcher(t, "tavily", serve(t, answer{status: 429, header: []string{"Retry-After", after}}, ok(oneResult)))
		wantHits(t, s, "go", "en", theHit)
		same(t, "Retry-After "+after, c.elapsed, want)
	}
}

func TestALongRetryAfterIsRememberedNotAwaited(t *testing.T) {
	v := serve(t, answer{status: 429, header: []string{"Retry-After", "900"}}, ok(oneResult))
	s, c := searcher(t, "tavily", v)
	wantError(t, s, true)
	same(t, "wait", c.elapsed, 0)

	c.elapsed = 899 * time.Second
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := s.Search(t.Context(), "go", "en", 5); err == nil || !strings.Contains(err.Error(), "not asked again for 1s") {
				t.Errorf("got %v", err)
			}
		})
	}
	wg.Wait()
	same(t, "requests", len(v.requests()), 1)

	c.elapsed = 900 * time.Second
	wantHits(t, s, "go", "en", theHit)
}

// waitingClock runs a function during the first sleep.
type waitingClock struct {
	fakeClock
	meanwhile func()
}

func (c *waitingClock) sleep(ctx context.Context, d time.Duration) error {
	err := c.fakeClock.sleep(ctx, d)
	if f := c.meanwhile; f != nil {
		c.meanwhile = nil
		f()
	}
	return err
}

func TestAWaitingQueryLearnsOfARefusal(t *testing.T) {
	v := serve(t, ok(oneResult), answer{status: 401})
	s, _ := searcher(t, "tavily", v)
	c := &waitingClock{meanwhile: func() { wantError(t, s, false, "refused") }}
	s.backends[0].now, s.backends[0].sleep = c.now, c.sleep
	wantHits(t, s, "go", "en", theHit)
	wantError(t, s, false, "not asked again")
	same(t, "requests", len(v.requests()), 2)
}

func TestKeysFollowNoRedirect(t *testing.T) {
	for _, name := range []string{"searxng", "tavily", "perplexity", "brave"} {
		elsewhere := serve(t, ok(oneResult))
		s, _ := searcher(t, name, serve(t, answer{status: 307, header: []string{"Location", elsewhere.url}}))
		wantError(t, s, false, "redirect")
		same(t, "requests elsewhere", len(elsewhere.requests()), 0)
	}
}

func TestProxyVariables(t *testing.T) {
	proxy := serve(t, ok(oneResult))
	s, err := New(Options{Backends: []string{"searxng"}, URL: "http://searx.invalid", Env: []string{"http_proxy=" + proxy.url}})
	if err != nil {
		t.Fatal(err)
	}
	wantHits(t, s, "go", "en", theHit)
	same(t, "host", proxy.requests()[0].Host, "searx.invalid")
}

func TestServersThatDoNotAnswer(t *testing.T) {
	start := func(t *testing.T, h http.HandlerFunc) *Searcher {
		v := httptest.NewServer(h)
		t.Cleanup(v.Close)
		s, _ := searcher(t, "brave", &server{url: v.URL})
		return s
	}
	t.Run("a dropped connection", func(t *testing.T) {
		wantError(t, start(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), false, "cannot reach 127.0.0.1")
	})
	t.Run("silence", func(t *testing.T) {
		s := start(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		s.backends[0].client.Timeout = 10 * time.Millisecond
		wantError(t, s, false, "did not answer in time")
	})
	t.Run("cancellation is not held against the service", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		s := start(t, func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() == nil {
				cancel()
				<-r.Context().Done()
			}
			_, _ = w.Write([]byte(`{"type":"search"}`))
		})
		if _, err := s.Search(ctx, "go", "en", 5); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		wantHits(t, s, "go", "en")
	})
}

func TestAnEmptyQueryIsNotSent(t *testing.T) {
	v := serve(t, ok(oneResult))
	s, _ := searcher(t, "tavily", v)
	if _, err := s.Search(t.Context(), " \n\x00", "en", 5); err == nil || len(v.requests()) > 0 {
		t.Fatalf("got %v", err)
	}
}

func TestQueriesAreCutToLimits(t *testing.T) {
	for _, tc := range []struct {
		service     service
		query, want string
		n           int
	}{
		{brave(), strings.Repeat("a ", 60), strings.Repeat("a ", 49) + "a", 20},
		{tavily(), strings.Repeat("abcdef ", 80), strings.Repeat("abcdef ", 56) + "abcdef", 20},
		{duckDuckGo(), "go " + strings.Repeat("語", 600), "go " + strings.Repeat("語", 496), 50},
		{duckDuckGo(), "!w go! 語", "'!w' go! 語", 50},
		{searXNG(), "css :has", "css ':has'", 50},
	} {
		same(t, tc.service.name, tc.service.fitRequest(request{query: tc.query, n: 50}), request{query: tc.want, n: tc.n})
	}
}

func TestHitsAreTidied(t *testing.T) {
	got := cleanHits(hitsOf([]result{
		{URL: "javascript:alert(1)"}, {URL: "file:///notes"}, {URL: "/relative"}, {URL: "https://me:pw@a.example/"},
		{URL: "https://A.example/p#top", Title: "<b>It&#39;s</b>\n\x1b[31mred"},
		{URL: "http://a.example/p/", Title: "the same page"},
		{URL: "https://a.example/p?x=1", Title: "vector<int> and <span>"},
		{URL: "https://b.example"},
		{URL: "https://c.example", Title: "one too many"},
	}), 3)
	want := []Hit{{"https://a.example/p", "It's red"}, {"https://a.example/p?x=1", "vector<int> and <span>"}, {"https://b.example", "b.example"}}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}
