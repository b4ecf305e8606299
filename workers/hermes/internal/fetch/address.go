package fetch

import (
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// parseAddr reads an address as browsers and C libraries do, for which 2130706433, 0177.0.0.1
// and 0x7f.1 are all 127.0.0.1.
func parseAddr(host string) (netip.Addr, bool) {
	if a, err := netip.ParseAddr(host); err == nil {
		return a.Unmap(), true
	}
	parts := strings.Split(strings.TrimSuffix(strings.ToLower(host), "."), ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var sum uint64
	for i, part := range parts {
		base, bits := 10, 8
		if hex, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, "0"+hex
		} else if strings.HasPrefix(part, "0") {
			base = 8
		}
		if i == len(parts)-1 {
			bits = 32 - 8*i // the last part fills what is left
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		sum = sum<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)}), true
}

func isLoopbackName(host string) bool {
	if a, ok := parseAddr(host); ok {
		return a.IsLoopback()
	}
	return strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost")
}

// parseURL reads an http or https address, relative to base if there is one, and gives its host
// one spelling. A user name and password in it are dropped, so that no report or log holds them.
func parseURL(base *url.URL, address string) (*url.URL, error) {
	if len(address) > maxURL {
		return nil, phrase.Errorf("the address is longer than %s", text.Size(maxURL))
	}
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return nil, phrase.Errorf("the address is not a valid URL") // err may quote a password
	}
	if base != nil {
		u = base.ResolveReference(u)
	}
	name := strings.ToLower(u.Hostname())
	if u.Scheme != "http" && u.Scheme != "https" || name == "" {
		return nil, phrase.Errorf("only addresses that start with http:// or https:// and name a host are read")
	}
	if escapeBytes(name) != name {
		if name, err = idna.Lookup.ToASCII(u.Hostname()); err != nil || name == "" {
			return nil, phrase.Errorf("the address has an invalid host name")
		}
	}
	if a, ok := parseAddr(name); ok {
		name = a.String()
		if a.Is6() {
			name = "[" + name + "]"
		}
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return nil, phrase.Errorf("the address has an invalid port")
		}
		if s := strconv.FormatUint(port, 10); s != defaultPort(u) {
			name += ":" + s
		}
	}
	u.Host, u.User = name, nil
	u.RawQuery = escapeBytes(u.RawQuery)
	if u.Path == "" {
		u.Path = "/"
	}
	return u, nil
}

// escapeBytes percent-encodes spaces, controls and all that is not ASCII.
func escapeBytes(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func defaultPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "443"
	}
	return "80"
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func withoutFragment(u *url.URL) *url.URL {
	bare := *u
	bare.Fragment, bare.RawFragment = "", ""
	return &bare
}
