package search

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"oyakata/internal/phrase"
)

func searXNG() service {
	return service{
		name: "searxng", userVariable: "SEARXNG_USER", passwordVariable: "SEARXNG_PASSWORD",
		pace: time.Second, operators: "!:?<",
		maxChars: 400, // the least that the engines behind it take
		ask:      askSearXNG,
	}
}

func askSearXNG(ctx context.Context, b *backend, q request) ([]Hit, *failure) {
	address := b.url
	if path.Base(address.Path) != "search" {
		address = address.JoinPath("search")
	}
	// Accept-Language sets the language of the reasons why engines failed, not that of the search.
	r, f := b.get(ctx, *address, url.Values{"q": {q.query}, "format": {"json"}, "language": {q.byLanguage("ja", "en")}},
		http.Header{"Accept": {"application/json, text/html"}, "Accept-Language": {"en"}})
	switch {
	case f != nil:
		return nil, f
	case r.status == http.StatusUnauthorized:
		return nil, &failure{cause: r.describeAs("the server wants a valid user and password"), advice: phrase.Sprintf("set %s and %s in the environment or in the Hermes folder's .env", b.userVariable, b.passwordVariable), cooldown: refusedCooldown}
	case r.status == http.StatusForbidden:
		return nil, &failure{cause: r.describeAs("JSON replies are probably turned off"), advice: phrase.Sprintf("add json to search.formats in the server's settings.yml"), cooldown: refusedCooldown}
	case refusedByLimiter(r, address):
		// The limiter counts the requests of the last hour, refused ones too, so another try only prolongs the wait.
		return nil, &failure{
			cause:   r.describeAs("the server's limiter allows four JSON searches an hour"),
			advice:  orTryAnother("add this machine's address to botdetection.ip_lists.pass_ip in its limiter.toml, or set server.limiter to false in its settings.yml"),
			blocked: true, cooldown: time.Hour,
		}
	case r.status != http.StatusOK:
		return nil, r.failure(r.field("error"))
	}
	hits, f := r.results()
	if f != nil || len(hits) > 0 {
		return hits, f
	}
	return nil, unresponsiveEngines(r)
}

// refusedByLimiter reports whether r comes from SearXNG's limiter. That answers 429 with no Retry-After,
// which tells it from a proxy that names a wait. On a public instance it may instead redirect to the front page.
func refusedByLimiter(r reply, search *url.URL) bool {
	if r.status == http.StatusFound && r.location != "" {
		target, err := search.Parse(r.location)
		return err == nil && target.Host == search.Host && target.RawQuery == "" && path.Clean(target.Path) == path.Dir(path.Clean(search.Path))
	}
	return r.status == http.StatusTooManyRequests && r.retryAfter == 0
}

// unresponsiveEngines returns nil if every engine answered. The server suspends those that fail, so
// it needs neither a retry nor a cooldown.
func unresponsiveEngines(r reply) *failure {
	var body struct {
		Engines [][]string `json:"unresponsive_engines"` // each a name and a reason
	}
	if json.Unmarshal(r.body, &body) != nil {
		return badReply(phrase.Sprintf("unresponsive_engines has an unknown form"))
	}
	if len(body.Engines) == 0 {
		return nil
	}
	var engines []string
	for _, pair := range body.Engines {
		engines = append(engines, strings.Join(pair, ": "))
	}
	list := strings.Join(engines, ", ")
	signs := []string{"captcha", "too many requests", "access denied"}
	return &failure{
		cause:   phrase.Sprintf("no results, and engines did not respond (%s)", list),
		advice:  orTryAnother("enable other engines on the server, try again later"),
		blocked: slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(strings.ToLower(list), sign) }),
	}
}
