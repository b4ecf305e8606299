package search

import (
	"cmp"
	"html"
	"net/url"
	"strings"

	"oyakata/internal/text"
)

const (
	maxURL   = 4096 // bytes
	maxTitle = 300  // characters
)

// fitRequest cuts a request to the service's limits, and quotes words that it would take for commands.
func (v service) fitRequest(r request) request {
	words := strings.Fields(r.query)
	if v.maxWords > 0 {
		words = words[:min(len(words), v.maxWords)]
	}
	for i, word := range words {
		if strings.ContainsAny(word[:1], v.operators) {
			words[i] = "'" + word + "'"
		}
	}
	r.query = strings.Join(words, " ")
	if chars := []rune(r.query); v.maxChars > 0 && len(chars) > v.maxChars {
		r.query = string(chars[:v.maxChars])
		// End with a whole word, unless spaces are rare, as in Japanese.
		if space := strings.LastIndexByte(r.query, ' '); chars[v.maxChars] != ' ' && space > len(r.query)*9/10 {
			r.query = r.query[:space]
		}
	}
	if v.maxHits > 0 {
		r.n = min(r.n, v.maxHits)
	}
	return r
}

// cleanHits keeps the first n distinct web pages.
func cleanHits(found []Hit, n int) []Hit {
	var hits []Hit
	seen := map[string]bool{}
	for _, h := range found {
		u, err := url.Parse(strings.TrimSpace(h.URL))
		if err != nil || !isWebURL(u) || u.User != nil || len(h.URL) > maxURL || text.Plain(h.URL) != h.URL {
			continue
		}
		u.Host, u.Fragment = strings.ToLower(u.Host), ""
		page := u.Host + strings.TrimSuffix(u.Path, "/") + "?" + u.RawQuery
		if seen[page] {
			continue
		}
		seen[page] = true
		hits = append(hits, Hit{u.String(), cmp.Or(text.Line(h.Title, maxTitle), u.Host)})
		if len(hits) == n {
			break
		}
	}
	return hits
}

func isWebURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

var inlineTag = text.Regexp(`(?i)</?(a|b|i|u|em|strong|mark|span|code|small|sub|sup|font)(\s[^<>]*)?>`)

// stripMarkup removes highlighting and entities. It spares text that only looks like markup, such as
// "vector<int>" or "The <span> element".
func stripMarkup(s string) string {
	if strings.Contains(s, "</") {
		s = inlineTag().ReplaceAllString(s, "")
	}
	return html.UnescapeString(s)
}
