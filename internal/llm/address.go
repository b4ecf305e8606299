package llm

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/loopback"
)

const ollamaPort = "11434"

// address is where a server is.
type address struct {
	root     string // before /api and /props
	base     string // before /chat/completions
	hostport string // the same for every spelling
	loopback bool
	user     *url.Userinfo // kept out of root and base, which appear in messages
}

// Endpoint returns the host and port that a URL means, spelt the same for every way of writing it. An empty
// URL means OLLAMA_HOST in env, or else Ollama's default. An invalid one gives "" and false.
func Endpoint(url string, env []string) (hostport string, loopback bool) {
	a, _ := parseAddress(cmp.Or(strings.TrimSpace(url), envValue(env, "OLLAMA_HOST"), ":"+ollamaPort))
	return a.hostport, a.loopback
}

// Forwarded reports whether a model's name tells Ollama to forward it to its vendor's cloud.
func Forwarded(model string) bool {
	name := strings.ToLower(strings.TrimSpace(model))
	i := strings.LastIndex(name, ":")
	return i >= 0 && (name[i+1:] == "cloud" || strings.HasSuffix(name[i+1:], "-cloud"))
}

// envValue returns a variable's value without the spaces and quotes that Ollama also ignores.
func envValue(env []string, name string) string {
	return strings.Trim(environ.Get(env, name), " \t\r\n\"'")
}

// parseAddress follows OLLAMA_HOST's rules: with neither scheme nor port, the port is Ollama's.
func parseAddress(raw string) (address, bool) {
	port := ""
	if !strings.Contains(raw, "://") {
		if ip, err := netip.ParseAddr(raw); err == nil && ip.Is6() {
			raw = "[" + raw + "]"
		}
		raw, port = "http://"+raw, ollamaPort
	}
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return address{}, false
	}
	port = cmp.Or(u.Port(), port)
	host := cmp.Or(strings.ToLower(u.Hostname()), "127.0.0.1")
	ip, _ := netip.ParseAddr(host)
	ip = ip.Unmap()
	switch {
	case ip == netip.IPv4Unspecified(): // where a server listens; Windows cannot dial it
		host = "127.0.0.1"
	case ip == netip.IPv6Unspecified():
		host = "::1"
	}
	a := address{user: u.User, loopback: loopback.IsHost(host)}
	origin := u.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	if host == "localhost" || host == "::1" {
		host = "127.0.0.1"
	}
	if port == "" && u.Scheme == "https" {
		port = "443"
	}
	a.hostport = net.JoinHostPort(host, cmp.Or(port, "80"))
	root, base := splitPath(u.EscapedPath())
	a.root, a.base = origin+root, origin+base
	return a, true
}

// splitPath finds the server's root, and the base of its OpenAI API, in a path to any part of it.
func splitPath(path string) (root, base string) {
	path = strings.TrimRight(path, "/")
	for _, end := range []string{"/chat/completions", "/models"} {
		if base, ok := strings.CutSuffix(path, end); ok {
			return strings.TrimSuffix(base, "/v1"), base
		}
	}
	for _, end := range []string{"/v1", "/api/chat", "/api/generate", "/api/tags", "/api"} {
		if root, ok := strings.CutSuffix(path, end); ok {
			return root, root + "/v1"
		}
	}
	return path, path + "/v1"
}
