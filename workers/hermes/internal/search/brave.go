package search

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"oyakata/internal/phrase"
)

func brave() service {
	return service{
		name: "brave", address: "https://api.search.brave.com/res/v1/web/search", keyVariable: "BRAVE_API_KEY",
		pace:     1100 * time.Millisecond, // the smallest plan has one request a second
		maxChars: 400, maxWords: 50, maxHits: 20, ask: askBrave,
	}
}

func askBrave(ctx context.Context, b *backend, q request) ([]Hit, *failure) {
	r, f := b.get(ctx, *b.url, url.Values{
		"q": {q.query}, "count": {strconv.Itoa(q.n)}, "search_lang": {q.byLanguage("jp", "en")}, "country": {q.byLanguage("JP", "US")},
	}, http.Header{"X-Subscription-Token": {b.key}, "Accept": {"application/json"}})
	if f != nil {
		return nil, f
	}
	if r.status != http.StatusOK {
		code, detail := r.field("error", "code"), r.field("error", "detail")
		switch {
		case code == "SUBSCRIPTION_TOKEN_INVALID", r.status == http.StatusUnauthorized:
			return nil, b.keyRefused(r, detail)
		case code == "QUOTA_LIMITED", r.status == http.StatusPaymentRequired:
			return nil, r.overQuota(detail)
		}
		return nil, r.failure(detail)
	}
	var body struct {
		Type string
		Web  *struct{ Results []result } // absent when there are no hits
	}
	switch err := json.Unmarshal(r.body, &body); {
	case err == nil && body.Web != nil && body.Web.Results != nil:
		return hitsOf(body.Web.Results), nil
	case err == nil && body.Web == nil && body.Type == "search":
		return nil, nil
	}
	return nil, badReply(phrase.Sprintf(`expected JSON with "web.results"`))
}
