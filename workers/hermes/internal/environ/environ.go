// Package environ reads a list of NAME=value, in which the later of two settings wins.
package environ

import (
	"cmp"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Lookup returns a variable's value, and whether it is set. On Windows the name's case does not count.
func Lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Proxy returns a function that gives the user's proxy for an address, or nil.
func Proxy(env []string) func(*url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(Get(env, name), Get(env, strings.ToLower(name))) }
	return (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
}
