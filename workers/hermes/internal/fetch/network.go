package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/proxy"
	sandboxproxy "oyakata/internal/sandbox/proxy"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
)

const (
	dialTimeout     = 15 * time.Second
	fallbackTimeout = 3 * time.Second // for an address that is not a host's last
	maxHeader       = 256 << 10
)

// network makes every connection, including the browser's. It enforces the address guard, which refuses
// private and loopback addresses unless the user allows them.
type network struct {
	allowPrivate bool
	lookup       func(ctx context.Context, host string) ([]netip.Addr, error)
	public       func(netip.AddrPort) bool
	proxyFor     func(*url.URL) (*url.URL, error)

	// Each has a pool of its own, so that no request reuses a connection made under other rules.
	direct      *http.Transport
	privateOnly *http.Transport // to private addresses only, for credentials over plain http
	proxied     *http.Transport // to the user's proxy, wherever that is
}

func newNetwork(allowPrivate bool, env []string) *network {
	n := &network{
		allowPrivate: allowPrivate,
		lookup: func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		},
		public:   func(a netip.AddrPort) bool { return sandbox.PublicAddress(a.Addr()) },
		proxyFor: ProxyFromEnv(env),
	}
	n.direct = newTransport(func(ctx context.Context, _, address string) (net.Conn, error) { return n.dial(ctx, address, false) })
	n.privateOnly = newTransport(func(ctx context.Context, _, address string) (net.Conn, error) { return n.dial(ctx, address, true) })
	n.proxied = newTransport((&net.Dialer{Timeout: dialTimeout}).DialContext)
	n.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return n.proxyFor(r.URL) }
	return n
}

// ProxyFromEnv returns a function that gives the proxy which env sets for an address, or nil if it sets none.
func ProxyFromEnv(env []string) func(*url.URL) (*url.URL, error) {
	return sandboxproxy.UpstreamOf(env).ForURL
}

func newTransport(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConns: 2 * maxRequests, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxHeader,
	}
}

func (n *network) close() {
	n.direct.CloseIdleConnections()
	n.privateOnly.CloseIdleConnections()
	n.proxied.CloseIdleConnections()
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort(u)))
}

// resolve returns the addresses of a host and port, or errPrivate if the guard refuses any.
func (n *network) resolve(ctx context.Context, address string) ([]netip.AddrPort, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, err
	}
	var addrs []netip.Addr
	if a, ok := parseAddr(host); ok {
		addrs = []netip.Addr{a}
	} else if isLoopbackName(host) {
		addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	} else {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if addrs, err = n.lookup(ctx, host); err != nil {
			return nil, err
		}
	}
	var found []netip.AddrPort
	for _, a := range addrs {
		target := netip.AddrPortFrom(a.Unmap(), uint16(port))
		if !n.allowPrivate && !n.public(target) {
			return nil, phrase.Errorf("%s: %w", text.Line(host, 100), errPrivate)
		}
		found = append(found, target)
	}
	if len(found) == 0 {
		return nil, phrase.Errorf("%s has no address", text.Line(host, 100))
	}
	return found, nil
}

// dial connects only to the IP addresses that the guard checked, so a name that resolves differently the next
// time cannot get past it.
func (n *network) dial(ctx context.Context, address string, requirePrivate bool) (conn net.Conn, err error) {
	targets, err := n.resolve(ctx, address)
	if err != nil {
		return nil, err
	}
	if requirePrivate && slices.ContainsFunc(targets, n.public) {
		return nil, phrase.Errorf("credentials are not sent to a public address over plain http; use https")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// The second try is in the other family, since a broken route fails a whole family slowly.
	if i := slices.IndexFunc(targets, func(t netip.AddrPort) bool { return t.Addr().Is4() != targets[0].Addr().Is4() }); i > 1 {
		targets[1], targets[i] = targets[i], targets[1]
	}
	for i, target := range targets {
		var d net.Dialer
		if i < len(targets)-1 {
			d.Timeout = fallbackTimeout
		}
		if conn, err = d.DialContext(ctx, "tcp", target.String()); err == nil {
			break
		}
	}
	return conn, err
}

// route returns the user's proxy for u, or nil. A proxy dials for itself, so the guard can only
// check what the name means here.
func (n *network) route(ctx context.Context, u *url.URL) (*url.URL, error) {
	via, err := n.proxyFor(u)
	if err != nil || via == nil || n.allowPrivate {
		return via, err
	}
	if _, err = n.resolve(ctx, hostPort(u)); err != nil && !errors.Is(err, errPrivate) {
		err = phrase.Errorf("cannot tell whether the host is public (if only the proxy resolves names, set search.allow_private_hosts): %w", err)
	}
	return via, err
}

// canSendCredentials reports whether a request for u cannot be read on the internet: it uses https, or goes
// directly to a private address.
func (n *network) canSendCredentials(ctx context.Context, u *url.URL) bool {
	if u.Scheme == "https" {
		return true
	}
	if via, err := n.proxyFor(u); err != nil || via != nil {
		return false
	}
	targets, err := n.resolve(ctx, hostPort(u))
	return err == nil && !slices.ContainsFunc(targets, n.public)
}

// send makes one request. secret says that it carries credentials, which the caller has checked with
// canSendCredentials.
func (n *network) send(r *http.Request, secret bool) (*http.Response, error) {
	if secret && r.URL.Scheme == "http" {
		return n.privateOnly.RoundTrip(r)
	}
	via, err := n.route(r.Context(), r.URL)
	if err != nil {
		return nil, err
	}
	if via != nil {
		return n.proxied.RoundTrip(r)
	}
	return n.direct.RoundTrip(r)
}

// tunnel opens a stream to address, through the user's proxy if one applies.
func (n *network) tunnel(ctx context.Context, address string) (net.Conn, error) {
	via, err := n.route(ctx, &url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return n.dial(ctx, address, false)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var d proxy.ContextDialer = &net.Dialer{}
	switch via.Scheme {
	case "https":
		d = &tls.Dialer{}
	case "socks5", "socks5h":
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := d.DialContext(ctx, "tcp", hostPort(via))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, via, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, via *url.URL, address string) error {
	r := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		r.Header.Set("Proxy-Authorization", basicAuth(via.User.Username()+":"+password))
	}
	if err := r.Write(conn); err != nil {
		return err
	}
	// The buffered reader cannot consume bytes of the tunnel, since in TLS and WebSocket the client speaks first.
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeader)), r) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return phrase.Errorf("the proxy refused: %w", statusError(reply.StatusCode))
	}
	return nil
}
