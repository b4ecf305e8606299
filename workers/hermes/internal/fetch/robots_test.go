package fetch

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRobotsRulesFollowRFC9309(t *testing.T) {
	const all = "User-agent: *\n"
	for _, c := range []struct{ file, allowed, refused string }{
		{all + "Disallow: /\nAllow: /$", "/ /robots.txt", "/private/ /?q=1"},
		{all + "Disallow: /page\nAllow: /page", "/page", ""},
		{all + "Allow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c", "/a/b"},
		{all + "Disallow: /*.pdf$\nDisallow: /*?s=", "/a.pdf?x /a.PDF", "/a/b.pdf /find?s=1"},
		{all + "Disallow: /\nAllow: /index.html", "/index.html", "/"},
		{all + "Disallow: /日\nDisallow: /%62az\nDisallow: /a%2Fb", "/a/b", "/%e6%97%a5 /baz /%62%61z /a%2fb"},
		{all + "Disallow: /a-%2A.html\nDisallow: /b-%24\nDisallow: /c$d", "/a-x.html /b- /c", "/a-*.html /b-$ /c$d"},
		{"User-agent: hermes\nDisallow:\n" + all + "Disallow: /", "/a", ""},
		{"User-agent: HERMES/1\nDisallow: /a\n" + all + "Disallow: /b\nUser-agent: x\nUser-agent: hermes\nDisallow: /c", "/b", "/a /c"},
		{"User-agent: herm\nUser-agent: hermes-two\nDisallow: /", "/a", ""},
		{"\ufeffUser-agent: * # all\rnonsense\rSitemap: /s\rDisallow: /a # why", "/b", "/a"},
		{"Disallow: /", "/a", ""},
	} {
		for want, paths := range map[bool]string{true: c.allowed, false: c.refused} {
			for path := range strings.FieldsSeq(paths) {
				u, err := parseURL(nil, "https://example.com"+path)
				if err != nil || parseRobots([]byte(c.file)).allow(u) != want {
					t.Errorf("%q: whether %s is allowed should be %t (%v)", c.file, path, want, err)
				}
			}
		}
	}
}

func TestTheCrawlDelayIsThatOfHermessGroup(t *testing.T) {
	for file, want := range map[string]time.Duration{
		"User-agent: *\nCrawl-delay: 2.5":                                   2500 * time.Millisecond,
		"User-agent: *\nCrawl-delay: 9\nUser-agent: Hermes\nCrawl-delay: 1": time.Second,
		"User-agent: *\nCrawl-delay: 9\nUser-agent: hermes\nDisallow: /a":   0,
		"User-agent: *\nDisallow: /a\nUser-agent: other\nCrawl-delay: 9":    0,
		"User-agent: *\nCrawl-delay: NaN":                                   0,
	} {
		if got := parseRobots([]byte(file)).crawlDelay; got != want {
			t.Errorf("%q: got %v, want %v", file, got, want)
		}
	}
}

func TestARefreshIsFollowedLikeARedirect(t *testing.T) {
	refresh := func(value string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Refresh", value)
			html("first")(w, r)
		}
	}
	s := serve(t, routes{"/now": refresh("0; url=/new"), "/later": refresh("900; url=/new"), "/new": html("second"), "/own": html("third")})
	f := open(t, Options{AllowPrivate: true, Env: []string{"HERMES_COOKIE_127_0_0_1=key=1"}})
	if now, later := mustGet(t, f, s.URL+"/now"), mustGet(t, f, s.URL+"/later"); string(now.Body) != "second" || string(later.Body) != "first" {
		t.Errorf("got %q and %q", now.Body, later.Body)
	}
	for _, first := range []string{"https://elsewhere.example/", s.URL} {
		if _, err := f.Follow(t.Context(), first, s.URL+"/own"); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.requests("/own"); got[0].Get("Cookie") != "" || got[1].Get("Cookie") != "key=1" {
		t.Errorf("only the page's own host may lead to its credentials: %v", got)
	}
}
