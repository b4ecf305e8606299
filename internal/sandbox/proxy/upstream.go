package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"oyakata/internal/environ"
)

var dialer = &net.Dialer{Timeout: dialTimeout}

// Upstream is the operator's own proxy. Its addresses may hold a password. The zero value is none.
type Upstream struct{ HTTP, HTTPS, Except string }

// UpstreamOf returns the proxy that an environment names.
func UpstreamOf(env []string) Upstream {
	all := cmp.Or(environ.Get(env, "ALL_PROXY"), environ.Get(env, "all_proxy"))
	return Upstream{
		HTTP:   cmp.Or(environ.Get(env, "HTTP_PROXY"), environ.Get(env, "http_proxy"), all),
		HTTPS:  cmp.Or(environ.Get(env, "HTTPS_PROXY"), environ.Get(env, "https_proxy"), all),
		Except: cmp.Or(environ.Get(env, "NO_PROXY"), environ.Get(env, "no_proxy")),
	}
}

// ForURL returns the proxy through which target is reached, or nil for none.
func (u Upstream) ForURL(target *url.URL) (*url.URL, error) {
	config := httpproxy.Config{HTTPProxy: u.HTTP, HTTPSProxy: u.HTTPS, NoProxy: u.Except}
	return config.ProxyFunc()(target)
}

func (u Upstream) forRequest(r *http.Request) (*url.URL, error) { return u.ForURL(r.URL) }

// dial connects to host:port, through the operator's proxy if that applies.
func (u Upstream) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	target := &url.URL{Scheme: "https", Host: address}
	if target.Port() == "80" { // some clients ask for a tunnel even for plain HTTP
		target.Scheme = "http"
	}
	via, err := u.ForURL(target)
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return dialer.DialContext(ctx, "tcp", address)
	case via.Scheme == "http" || via.Scheme == "https":
		return connectThrough(ctx, via, address)
	}
	other, err := socks.FromURL(via, dialer)
	withContext, ok := other.(socks.ContextDialer)
	if err != nil || !ok {
		return nil, errors.New("the operator's proxy is not an http, https or socks5 one")
	}
	return withContext.DialContext(ctx, "tcp", address)
}

// connectThrough asks an HTTP proxy for a tunnel to address.
func connectThrough(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	dial := dialer.DialContext
	if via.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), defaultPorts[via.Scheme])))
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	if err := askForTunnel(conn, request); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}

func askForTunnel(conn net.Conn, request *http.Request) error {
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the operator's proxy answered %s", response.Status)
	}
	return err
}

// byteByByte keeps a buffered reader from taking what follows a response: some servers speak first.
type byteByByte struct{ net.Conn }

func (b byteByByte) Read(p []byte) (int, error) { return b.Conn.Read(p[:1]) }
