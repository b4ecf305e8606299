package research

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"oyakata/internal/api"
	"oyakata/workers/hermes/internal/fetch"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/search"
)

func TestAHitThatCannotBeFetchedAgainIsNoDownload(t *testing.T) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	gone := server.URL + "/gone"
	mux.HandleFunc("/search", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"results":[{"url":%q}]}`, gone) })
	searcher, err := search.New(search.Options{Backends: []string{"searxng"}, URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	r := &researcher{
		Options:  Options{Progress: func(string, api.Usage) {}},
		settings: home.Defaults(), dir: t.TempDir(), log: slog.New(slog.DiscardHandler),
		searcher: searcher, fetcher: fetch.New(fetch.Options{AllowPrivate: true}),
		// An earlier round fetched the page, and could not parse it.
		state: &state{
			Queries: []query{{Text: "earlier", Outcome: answered, Pages: []string{gone}}, {Text: "now"}},
			Known:   map[string]int{gone: -1},
		},
	}
	defer r.fetcher.Close()
	if _, err := r.research(t.Context()); err != nil || r.Queries[1].Outcome != answered || len(r.Downloads) > 0 {
		t.Fatalf("got %+v and %+v, %v", r.Queries, r.Downloads, err)
	}
}
