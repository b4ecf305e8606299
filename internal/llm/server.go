package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oyakata/internal/wait"
)

// maxReply bounds what is kept of a reply, and maxStream what is read, with its framing.
const (
	maxReply  = 8 << 20
	maxStream = 128 << 20
)

// server makes HTTP requests of one model server.
type server struct {
	address
	key    string
	client *http.Client
}

func newServer(a address, key string, o Options) *server {
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		// A connection costs nothing beside a reply, and this way a Model needs no closing.
		DisableKeepAlives: true,
	}
	switch {
	case o.Proxied && !strings.HasPrefix(a.hostport, "127.0.0.1:"): // the one address that a sandbox forwards
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(envValue(o.Env, "HTTP_PROXY")) }
	case !a.loopback && !o.LocalOnly: // a proxy may be anywhere, so what must stay local takes none
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &server{address: a, key: key, client: &http.Client{Transport: transport, CheckRedirect: sameOrigin}}
}

// sameOrigin keeps prompts and the key on the server that was named.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) > 3 || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

// open posts body as JSON, or gets if it is nil, and returns the body of a successful response.
func (s *server) open(ctx context.Context, target string, body any) (io.ReadCloser, *Error) {
	method := http.MethodGet
	var payload bytes.Buffer
	if body != nil {
		method = http.MethodPost
		encoder := json.NewEncoder(&payload)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, newError(Mistake, "the request cannot be written as JSON: %v", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, target, &payload)
	if err != nil {
		return nil, newError(Mistake, "cannot ask %s: %v", s.root, err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.key != "" {
		request.Header.Set("Authorization", "Bearer "+s.key)
	} else if s.user != nil {
		password, _ := s.user.Password()
		request.SetBasicAuth(s.user.Username(), password)
	}
	response, err := s.client.Do(request)
	if err != nil {
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		e := s.outage("cannot be reached: %v", err)
		e.unreachable = true
		return nil, e
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	raw, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is enough without it
	e := s.classify(response.StatusCode, raw)
	e.retryAfter, _ = wait.RetryAfter(response.Header, time.Now())
	return nil, e
}

// requestJSON calls open, and decodes the JSON answer into into.
func (s *server) requestJSON(ctx context.Context, target string, body, into any) *Error {
	reply, e := s.open(ctx, target, body)
	if e != nil {
		return e
	}
	defer reply.Close()
	if err := json.NewDecoder(io.LimitReader(reply, maxReply)).Decode(into); err != nil {
		return newError(NoModel, "%s does not answer as a model server does: %v", s.root, err)
	}
	return nil
}
