//go:build e2e

package bench_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// BenchmarkResearchRound times a round of 5 queries of 8 pages, each on its own host and each
// taking 200 ms, as does its robots.txt: from the model's queries to the first request that has the
// pages' text. Beside it, the same pages alone are fetched one after another.
func BenchmarkResearchRound(b *testing.B) {
	hits := map[string][]map[string]string{}
	var queries []string
	for host := range 40 {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(200 * time.Millisecond)
			if r.URL.Path == "/robots.txt" {
				http.NotFound(w, r)
				return
			}
			fmt.Fprintf(w, "<title>%d</title>%s", host, strings.Repeat(fmt.Sprintf("<p>Pelican number %d holds eleven litres of water in its pouch.</p>", host), 300))
		}))
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.1.%d:0", host+1))
		if err != nil {
			b.Fatal(err)
		}
		_, server.Listener = server.Listener.Close(), listener
		server.Start()
		b.Cleanup(server.Close)
		query := fmt.Sprint("pelican ", host/8)
		hits[query] = append(hits[query], map[string]string{"url": server.URL + "/page"})
		if host%8 == 0 {
			queries = append(queries, query)
		}
	}
	search := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"results": hits[r.FormValue("q")]})
	}))
	b.Cleanup(search.Close)
	server, p := model.New(b), product.New(b, "")
	researcher, marks := server.Researcher(), make(chan time.Time, 2)
	marked := func(step model.Step) model.Step {
		return model.Func(func(*model.Request) model.Step { marks <- time.Now(); return step })
	}
	var serial, round time.Duration
	for b.Loop() {
		began := time.Now()
		for _, pages := range hits {
			for _, page := range pages {
				response, err := http.Get(page["url"])
				if err != nil {
					b.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		}
		serial += time.Since(began)

		p.Sh("rm -rf home")
		p.Write("home/config.yaml", fmt.Sprintf("ollama: {api_base: %q, model: %q}\nlanguage: en\nsearch: {backend: searxng, url: %q, allow_private_hosts: true}", server.URL, model.LocalModel, search.URL))
		researcher.Next(model.AskQueries, marked(model.JSON(model.Args{"queries": queries})))
		researcher.Next(model.AskFindings, marked(model.JSON(model.Args{"findings": []any{}})))
		p.Sh("hermes --home home run --query 5 --loops 0 --export r.md pelican; grep -q 'Pages read: 40' r.md")
		began = <-marks
		round += (<-marks).Sub(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(round.Seconds()/float64(b.N), "round-s")
	b.ReportMetric(round.Seconds()/serial.Seconds(), "of-serial")
}
