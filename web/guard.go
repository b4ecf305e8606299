package web

import (
	"net"
	"net/http"
	"strings"

	"oyakata/internal/api"
	"oyakata/orchestrator"
)

// Guard lets through only requests that name a loopback host, come from no other site, and carry a
// token. next finds the caller in the request's context.
func Guard(o *orchestrator.Orchestrator, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !isLoopback(r.Host) {
			writeError(w, api.Errorf(api.Refused, "the hub answers only to 127.0.0.1 and localhost"))
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
			writeError(w, api.Errorf(api.Refused, "the hub does not answer pages from other sites"))
			return
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		caller, err := o.Authenticate(strings.TrimSpace(token))
		if err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), caller)))
	})
}

func isLoopback(hostport string) bool {
	host, _, err := net.SplitHostPort(hostport)
	if err != nil {
		host = strings.Trim(hostport, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
