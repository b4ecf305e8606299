// Package proxy is the HTTP proxy through which a sandbox reaches the servers on its list. It runs
// outside the sandbox, and does not look into what it carries.
package proxy

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"oyakata/internal/permission"
)

const (
	dialTimeout = 30 * time.Second
	// maxConnections bounds the connections that one listener has open. More wait their turn.
	maxConnections = 512
	// passUser is the user's name that goes with a Pass.
	passUser = "task"
)

// Rules say which servers a sandbox may reach.
type Rules struct {
	// Needed are the servers that the run cannot work without, and Listed those that the operator added.
	Needed, Listed []Host
	// Granted are those that the operator has allowed this task alone.
	Granted []Host
	// Operator is asked for any other.
	Operator permission.Hub
	// Quiet are refused without asking, and are not recorded.
	Quiet []Host
	// LocalOnly says that the operator cannot add any.
	LocalOnly bool
	// Pass, if set, opens every server to a client that gives it as its password, and none to any other. It is
	// for a proxy on the machine's own network, where every user can connect.
	Pass     string
	Upstream Upstream
}

// Proxy serves one sandbox.
type Proxy struct {
	rules   Rules
	records string
	plain   *httputil.ReverseProxy

	mu      sync.Mutex // also for rules.Granted
	refused []Host
}

// New returns a proxy that records what it refuses in the folder records, unless that is empty.
func New(rules Rules, records string) *Proxy {
	return &Proxy{rules: rules, records: records, plain: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: &http.Transport{
			Proxy: rules.Upstream.forRequest, DialContext: dialer.DialContext, DisableCompression: true, IdleConnTimeout: time.Minute,
		},
		FlushInterval: -1,
		ErrorLog:      silent(),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { unreachable(w, err) },
	}}
}

// silent returns a log that keeps the proxy's troubles out of the command's output.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }

// Serve answers the listener's connections until ctx ends. A tunnel lasts until one of its ends closes.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler: p, ErrorLog: silent(), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(netutil.LimitListener(listener, maxConnections))
}

// ServeHTTP answers a CONNECT, or a request for an absolute URL.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.URL.Host
	if r.Method != http.MethodConnect {
		target = r.URL.Scheme + "://" + target
	}
	server, err := ParseHost(target)
	switch {
	case p.rules.Pass != "" && !p.hasPass(r):
		w.Header().Set("Proxy-Authenticate", `Basic realm="oyakata"`)
		http.Error(w, "this is the proxy of oyakata's sandbox: use its whole address, as in HTTPS_PROXY", http.StatusProxyAuthRequired)
	case err != nil || server.Port == 0 || strings.Contains(server.Name, "*"):
		http.Error(w, "this is the proxy of oyakata's sandbox: ask it for a host and a port", http.StatusBadRequest)
	case !p.admit(context.WithoutCancel(r.Context()), server): // which would end once a client had finished sending
		http.Error(w, fmt.Sprintf("oyakata's sandbox does not let this task reach %s", server), http.StatusForbidden)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r, server)
	default:
		p.plain.ServeHTTP(w, r)
	}
}

// URL returns how a client names the proxy with this Pass, which listens at address.
func (r Rules) URL(address net.Addr) string {
	return "http://" + passUser + ":" + r.Pass + "@" + address.String()
}

func (p *Proxy) hasPass(r *http.Request) bool {
	wanted := base64.StdEncoding.EncodeToString([]byte(passUser + ":" + p.rules.Pass))
	_, given, _ := strings.Cut(r.Header.Get("Proxy-Authorization"), " ")
	return subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) == 1
}

// admit decides whether a connection to server is made, and records it if not. It may wait for the operator.
func (p *Proxy) admit(ctx context.Context, server Host) bool {
	covers := func(entry Host) bool { return entry.covers(server) }
	p.mu.Lock()
	known := slices.Concat(p.rules.Needed, p.rules.Listed, p.rules.Granted)
	p.mu.Unlock()
	switch {
	case p.rules.Pass != "" || slices.ContainsFunc(known, covers):
		return true
	case slices.ContainsFunc(p.rules.Quiet, covers):
		return false
	case server.onWebPort():
		server.Port = 0
	}
	p.recordRefusal(server) // now, since the run may end before the answer comes
	if p.rules.Operator.Ask(ctx, permission.Request{Kind: permission.Host, Subject: server.String()}).State != permission.Allowed {
		return false
	}
	p.recordGrant(server)
	return true
}

func unreachable(w http.ResponseWriter, err error) {
	http.Error(w, "oyakata's sandbox allows this host, but cannot reach it: "+err.Error(), http.StatusBadGateway)
}

// tunnel joins the client to server. It closes the client's connection when the server has no more to say.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, server Host) {
	// The request's own context would also end when the client has only finished sending.
	outer, err := p.rules.Upstream.dial(context.WithoutCancel(r.Context()), server.String())
	if err != nil {
		unreachable(w, err)
		return
	}
	defer func() { _ = outer.Close() }()
	inner, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer func() { _ = inner.Close() }()
	_, _ = io.WriteString(inner, "HTTP/1.1 200 Connection established\r\n\r\n")
	sending.Go(func() {
		_, err := io.Copy(outer, buffered.Reader)
		if half, ok := outer.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			_ = outer.Close()
		}
	})
	_, _ = io.Copy(inner, outer)
}
