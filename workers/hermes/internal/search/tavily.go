package search

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// Tavily's own statuses.
const (
	tavilyPlanLimit  = 432
	tavilySpendLimit = 433
)

func tavily() service {
	return service{
		name: "tavily", address: "https://api.tavily.com/search", keyVariable: "TAVILY_API_KEY",
		pace:     600 * time.Millisecond, // a development key has 100 requests a minute
		maxChars: 400, maxHits: 20, ask: askTavily,
	}
}

func askTavily(ctx context.Context, b *backend, q request) ([]Hit, *failure) {
	r, f := b.postJSON(ctx, map[string]any{"query": q.query, "max_results": q.n, "include_raw_content": false})
	if f != nil {
		return nil, f
	}
	if r.status == http.StatusOK {
		return r.results()
	}
	detail := cmp.Or(r.field("detail", "error"), r.field("detail"))
	switch r.status {
	case http.StatusUnauthorized:
		return nil, b.keyRefused(r, detail)
	case tavilyPlanLimit, tavilySpendLimit:
		return nil, r.overQuota(detail)
	}
	return nil, r.failure(detail)
}
