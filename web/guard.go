package web

import (
	"net"
	"net/http"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/loopback"
)

// contentPolicy lets a page use only the hub's own scripts, styles and images, and call only the hub.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard lets through only requests that name a loopback host and come from no other site.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback(r.Host):
			writeError(w, r, api.Errorf(api.Refused, "the hub answers only to 127.0.0.1 and localhost"))
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			writeError(w, r, api.Errorf(api.Refused, "the hub does not answer pages from other sites"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(hostport string) bool {
	host, _, err := net.SplitHostPort(hostport)
	if err != nil {
		host = strings.Trim(hostport, "[]")
	}
	return loopback.IsHost(host)
}
