package search

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
	"oyakata/workers/hermes/internal/fetch"
)

const (
	requestTimeout = 30 * time.Second // to the end of the reply
	maxReply       = 4 << 20          // bytes, after decompression
	userAgent      = "Mozilla/5.0 (compatible; Hermes research agent)"
)

// newClient follows no redirect, so that keys and queries reach only the configured address.
func newClient(env []string) *http.Client {
	proxy := fetch.ProxyFromEnv(env)
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			ForceAttemptHTTP2: true,
			DisableKeepAlives: true, // requests are few, and a Searcher then needs no closing
		},
	}
}

type reply struct {
	status     int
	retryAfter time.Duration
	location   string // where a redirect leads
	body       []byte
}

// get adds params to those that the address has.
func (b *backend) get(ctx context.Context, address url.URL, params url.Values, header http.Header) (reply, *failure) {
	query := address.Query()
	maps.Copy(query, params)
	address.RawQuery = query.Encode()
	return b.send(ctx, http.MethodGet, &address, header, nil)
}

// postJSON sends the key as a bearer token.
func (b *backend) postJSON(ctx context.Context, fields map[string]any) (reply, *failure) {
	body, _ := json.Marshal(fields) // only strings and numbers go in
	header := http.Header{"Authorization": {"Bearer " + b.key}, "Content-Type": {"application/json"}, "Accept": {"application/json"}}
	return b.send(ctx, http.MethodPost, b.url, header, body)
}

func (b *backend) send(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (reply, *failure) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, unreachable(address, err)
	}
	req.Header.Set("User-Agent", userAgent)
	if b.basic != "" {
		req.Header.Set("Authorization", "Basic "+b.basic)
	}
	maps.Copy(req.Header, header)
	resp, err := b.client.Do(req)
	if err != nil {
		return reply{}, unreachable(address, err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return reply{}, unreachable(address, err)
	}
	if len(data) > maxReply {
		return reply{}, badReply(phrase.Sprintf("it is over %s", text.Size(maxReply)))
	}
	after, _ := wait.RetryAfter(resp.Header, b.now())
	return reply{resp.StatusCode, after, resp.Header.Get("Location"), data}, nil
}

func unreachable(address *url.URL, err error) *failure {
	f := &failure{advice: orTryAnother("check the network, the proxy variables and search.url"), retry: true, cooldown: failedCooldown}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		f.cause, f.retry = phrase.Sprintf("%s did not answer in time", address.Host), false
		return f
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the whole address
	}
	f.cause = phrase.Sprintf("cannot reach %s: %v", address.Host, err)
	return f
}

// field returns the string at a path in a JSON body, or "". Errors come in many shapes, and from
// gateways not as JSON at all.
func (r reply) field(path ...string) string {
	var value any
	_ = json.Unmarshal(r.body, &value) // leaves nil
	for _, name := range path {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	s, _ := value.(string)
	return s
}

// result is an entry in a JSON reply.
type result struct{ URL, Title string }

// results reads a reply that has them at the top. A reply without the list is not "no hits".
func (r reply) results() ([]Hit, *failure) {
	var body struct{ Results []result }
	if json.Unmarshal(r.body, &body) != nil || body.Results == nil {
		return nil, badReply(phrase.Sprintf(`expected JSON with "results"`))
	}
	return hitsOf(body.Results), nil
}

func hitsOf(results []result) []Hit {
	var hits []Hit
	for _, r := range results {
		hits = append(hits, Hit{r.URL, stripMarkup(r.Title)})
	}
	return hits
}
