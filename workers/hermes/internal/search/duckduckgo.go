package search

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"oyakata/internal/phrase"
)

// duckDuckGo has no API, so it reads the two editions that need no JavaScript.
func duckDuckGo() service {
	return service{
		name: "duckduckgo", address: "https://html.duckduckgo.com/html/",
		pace: 2 * time.Second, maxChars: 499, operators: `!\`, ask: askDuckDuckGo,
	}
}

func askDuckDuckGo(ctx context.Context, b *backend, q request) ([]Hit, *failure) {
	hits, first := askEdition(ctx, b, b.url, q)
	if first == nil || first.after > 0 {
		return hits, first
	}
	b.log.Debug("Trying the lite edition")
	if f := b.awaitTurn(ctx); f != nil {
		return nil, f
	}
	hits, second := askEdition(ctx, b, liteAddress(b.url), q)
	if second != nil && first.blocked && !second.blocked {
		return nil, first
	}
	return hits, second
}

// liteAddress returns the lite edition's address, given the html edition's, which search.url may have
// replaced.
func liteAddress(address *url.URL) *url.URL {
	lite := address.JoinPath("../lite/")
	if lite.Host == "html.duckduckgo.com" {
		lite.Host = "lite.duckduckgo.com"
	}
	return lite
}

func askEdition(ctx context.Context, b *backend, address *url.URL, q request) ([]Hit, *failure) {
	form := url.Values{"q": {q.query}, "b": {""}, "kl": {q.byLanguage("jp-jp", "wt-wt")}}
	r, f := b.send(ctx, http.MethodPost, address, http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"text/html"}, "Accept-Language": {q.byLanguage("ja", "en")},
	}, []byte(form.Encode()))
	if f != nil {
		return nil, f
	}
	page, err := html.Parse(bytes.NewReader(r.body))
	switch {
	case err != nil:
		return nil, badReply(phrase.Of(err))
	case hasElement(page, "form#challenge-form, .anomaly-modal__modal"):
		return nil, blocked(phrase.Sprintf("it asked for a CAPTCHA"))
	case r.status == http.StatusAccepted:
		return nil, r.rateLimited("")
	case r.status != http.StatusOK:
		return nil, r.failure("")
	}
	hits := readResults(page)
	if len(hits) == 0 && !saysNoResults(page) {
		return nil, badReply(phrase.Sprintf("the page's layout may have changed"))
	}
	return hits, nil
}

// readResults returns the hits on a page of either edition, without adverts.
func readResults(page *html.Node) []Hit {
	link := cascadia.MustCompile("#links .web-result h2 a, a.result-link")
	advert := cascadia.MustCompile(".result--ad *, .result-sponsored *")
	var hits []Hit
	for _, n := range link.MatchAll(page) {
		if address := linkTarget(dom.GetAttribute(n, "href")); address != "" && !advert.Match(n) {
			hits = append(hits, Hit{URL: address, Title: dom.TextContent(n)})
		}
	}
	return hits
}

// saysNoResults looks for the notice, which in the lite edition has no class of its own.
func saysNoResults(page *html.Node) bool {
	return hasElement(page, `.no-results, .result--no-result, body :matchesOwn(^\s*No\s+(more\s+)?results(\s+found|\.))`)
}

// linkTarget returns where a link leads, or "" for DuckDuckGo's adverts and own searches.
func linkTarget(link string) string {
	u, err := url.Parse(link)
	if err != nil {
		return ""
	}
	if u.Host != "" && !strings.HasSuffix("."+u.Hostname(), ".duckduckgo.com") {
		return link
	}
	switch {
	case u.Path == "/l/":
		return linkTarget(u.Query().Get("uddg"))
	case u.Host == "", u.Path == "/y.js", u.Query().Has("q"):
		return ""
	}
	return link
}

func hasElement(page *html.Node, selector string) bool {
	return cascadia.MustCompile(selector).MatchFirst(page) != nil
}
