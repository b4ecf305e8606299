package web

import (
	"net"
	"net/http"
	"strings"
	"time"

	"oyakata/internal/api"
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
			writeError(w, api.Errorf(api.Refused, "the hub answers only to 127.0.0.1 and localhost"))
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			writeError(w, api.Errorf(api.Refused, "the hub does not answer pages from other sites"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// authenticated puts the caller in the request's context. With browsers, a session's cookie will do
// for a token.
func (s server) authenticated(next http.Handler, browsers bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.identify(r, browsers)
		if err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), caller)))
	})
}

func (s server) identify(r *http.Request, browsers bool) (api.Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return s.o.Authenticate(strings.TrimSpace(token))
	}
	cookie, err := r.Cookie(s.o.SessionName())
	if err != nil || !browsers {
		return s.o.Authenticate("")
	}
	// SameSite does not tell one port from another, and an image or a script is fetched with no Origin.
	if site := r.Header.Get("Sec-Fetch-Site"); site == "same-site" || site == "cross-site" {
		return api.Caller{}, api.Errorf(api.Refused, "the hub does not answer pages from other sites")
	}
	return s.o.AuthenticateSession(cookie.Value)
}

// signIn turns a one-time code into a cookie, and takes the code out of the address bar.
func (s server) signIn(w http.ResponseWriter, r *http.Request) {
	session, expires, ok := s.o.Redeem(r.URL.Query().Get("code"))
	if ok {
		http.SetCookie(w, s.cookie(session, int(time.Until(expires).Seconds())))
	} else if _, err := s.identify(r, true); err != nil {
		servePage(w, http.StatusUnauthorized) // which explains
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s server) signOut(w http.ResponseWriter, _ *http.Request) {
	http.SetCookie(w, s.cookie("", -1))
	writeJSON(w, http.StatusOK, none{})
}

func (s server) cookie(session string, seconds int) *http.Cookie {
	return &http.Cookie{Name: s.o.SessionName(), Value: session, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode}
}

func isLoopback(hostport string) bool {
	host, _, err := net.SplitHostPort(hostport)
	if err != nil {
		host = strings.Trim(hostport, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
