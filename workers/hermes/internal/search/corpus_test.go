//go:build e2e

package search

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/corpus"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestRealSearx(t *testing.T) {
	c := corpus.Start(t)
	c.Add("/notes/quokka.txt", "text/plain", []byte("as served"), "Quokka notes", "The quokka lives on an island. 有袋類の一種です。")
	s, err := New(Options{Backends: []string{"searxng"}, URL: c.SearchURL})
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ language, query, page, contentType, words string }{
		{"en", "How do I parse TOML files?", "/python/library/tomllib.html", "text/html", "tomllib"},
		{"en", `!r "heap queue AND (priority* :algorithm`, "/python/library/heapq.html", "text/html", "heappush"},
		{"ja", "ホスト名の解決はどのように行われますか？", "/debian/ch05.ja.html", "text/html", "ホスト名"},
		{"ja", "aptitudeでパッケージを削除する方法", "/debian/ch02.ja.html", "text/html", "aptitude"},
		{"ja", "認証", "/debian/ch04.ja.html", "text/html", "認証"},
		{"en", "where do quokkas live", "/notes/quokka.txt", "text/plain", "as served"},
		{"ja", "有袋類とは", "/notes/quokka.txt", "text/plain", "as served"},
	} {
		t.Run(tc.query, func(t *testing.T) {
			hits, err := s.Search(t.Context(), tc.query, tc.language, 3)
			at := slices.IndexFunc(hits, func(h Hit) bool { return h.URL == c.PagesURL+tc.page })
			if err != nil || at < 0 || len(hits) > 3 || hits[at].Title == "" {
				t.Fatalf("got %v, %v; want %s", hits, err, tc.page)
			}
			resp, err := http.Get(hits[at].URL)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			if got := resp.Header.Get("Content-Type"); err != nil || got != tc.contentType || !strings.Contains(string(body), tc.words) {
				t.Fatalf("the page is %q, %v; want %q with %q", got, err, tc.contentType, tc.words)
			}
		})
	}
	for _, query := range []string{"zzqxjvkw", "???"} {
		if hits, err := s.Search(t.Context(), query, "en", 3); err != nil || len(hits) != 0 {
			t.Errorf("%s: got %v, %v; want no hits", query, hits, err)
		}
	}
}
