package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Host is one entry of a list of servers.
type Host struct {
	// Name is in lower case. A * in it stands for any text.
	Name string
	// Port is 0 for the web's two ports, 80 and 443.
	Port int
}

var defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

// ParseHost reads a URL, a host, or host:port.
func ParseHost(entry string) (Host, error) {
	name, port := strings.Trim(entry, "[]"), ""
	if u, err := url.Parse(entry); err == nil && strings.Contains(entry, "://") {
		name, port = u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme], "none")
	} else if n, p, err := net.SplitHostPort(entry); err == nil {
		name, port = n, cmp.Or(p, "none")
	}
	h := Host{Name: strings.TrimSuffix(strings.ToLower(name), ".")}
	if !validName(h.Name) {
		return Host{}, errors.New("write a host like example.com, *.example.com or localhost:5432")
	}
	if port == "" {
		return h, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Host{}, errors.New("give it a port from 1 to 65535")
	}
	h.Port = int(number)
	return h, nil
}

// validName reports whether name is an address, or has only the characters of a host name and *.
func validName(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.Zone() == ""
	}
	return name != "" && len(name) <= 253 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_*") == ""
}

// Loopback reports whether h has one of the names by which a sandbox means its own loopback. Such a
// server is reached by forwarding its port, since programs do not ask a proxy for it.
func (h Host) Loopback() bool {
	return h.Name == "localhost" || h.Name == "127.0.0.1" || h.Name == "::1"
}

// String returns h as a list would have it.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// covers reports whether the entry h stands for a server.
func (h Host) covers(server Host) bool {
	named, _ := path.Match(h.Name, server.Name)
	named = named || h.Loopback() && server.Loopback()
	return named && (h.Port == server.Port || h.Port == 0 && server.onWebPort())
}

func (h Host) onWebPort() bool { return h.Port == 80 || h.Port == 443 }
