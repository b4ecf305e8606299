package search

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// perplexity uses the Search API, not the chat models: a generated answer is not a source.
func perplexity() service {
	return service{
		name: "perplexity", address: "https://api.perplexity.ai/search", keyVariable: "PERPLEXITY_API_KEY",
		pace: 350 * time.Millisecond, maxChars: 1000, maxHits: 20, ask: askPerplexity,
	}
}

func askPerplexity(ctx context.Context, b *backend, q request) ([]Hit, *failure) {
	r, f := b.postJSON(ctx, map[string]any{"query": q.query, "max_results": q.n, "max_tokens_per_page": 512})
	if f != nil {
		return nil, f
	}
	if r.status == http.StatusOK {
		return r.results()
	}
	detail := cmp.Or(r.field("error", "message"), r.field("detail"))
	switch {
	case r.status == http.StatusPaymentRequired, r.field("error", "type") == "insufficient_quota":
		return nil, r.overQuota(detail)
	case r.status == http.StatusUnauthorized:
		return nil, b.keyRefused(r, detail)
	}
	return nil, r.failure(detail)
}
