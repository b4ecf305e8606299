package workers

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"oyakata/internal/sandbox/proxy"
)

const (
	addressFile = "address.json"
	dialTimeout = 4 * time.Second
)

// vendorHosts are the vendors' own servers, for an operator who gives one of them as a base_url.
var vendorHosts = []string{
	"api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com",
}

func isVendorsAddress(baseURL string) bool {
	host, err := proxy.ParseHost(baseURL)
	return err == nil && slices.Contains(vendorHosts, host.Name)
}

// addressToCheck returns the host and port of the worker's base_url. It returns "" if there is none, if it is a
// vendor's own, or if it is reached through the operator's proxy, so that a direct connection would prove nothing.
func (in Invocation) addressToCheck() string {
	baseURL := in.Worker.BaseURL
	host, err := proxy.ParseHost(baseURL)
	if err != nil || host.Port == 0 || isVendorsAddress(baseURL) {
		return ""
	}
	target, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	upstream := proxy.UpstreamOf(in.Environ)
	proxies := httpproxy.Config{HTTPProxy: upstream.HTTP, HTTPSProxy: upstream.HTTPS, NoProxy: upstream.Except}
	if via, err := proxies.ProxyFunc()(target); !in.Confine.Offline && (err != nil || via != nil) {
		return ""
	}
	return host.String()
}

// addressCheck is what came of connecting to a run's base_url.
type addressCheck struct {
	Problem string // why the address is wrong, or "" if it may be right
}

// checkAddress finds out whether nothing listens at an address, or its name does not exist. A CLI's own words
// cannot tell: Claude Code says the same of a dropped connection, and in a sandbox so do the others. It connects
// once for a run, sends nothing, and keeps the answer for a later hub.
func checkAddress(runDir, address string) (check addressCheck) {
	if readRecord(runDir, addressFile, &check) {
		return check
	}
	conn, err := net.DialTimeout("tcp", address, dialTimeout)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		_ = conn.Close()
	case isLookup && lookup.IsNotFound, errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.EHOSTUNREACH):
		check.Problem = err.Error()
	}
	_ = writeRecord(runDir, addressFile, check) // otherwise it only connects again
	return check
}
