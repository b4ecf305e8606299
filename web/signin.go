package web

import (
	"net/http"
	"strings"

	"oyakata/internal/api"
)

// A browser sends a host's cookies to all of its ports, and so to any server that an agent starts.
// The hub therefore sets and reads no cookie. The dashboard keeps its session's secret in
// localStorage, which belongs to one port, and sends it as a bearer token.

// A page cannot set a WebSocket's headers, only its subprotocols. The dashboard offers
// socketProtocol, which the hub selects, and its secret as a second one.
const socketProtocol = "oyakata"

// authenticated puts the caller in the request's context. If allowSessions is set, the secret of a
// browser's session is accepted in place of a token.
func (s server) authenticated(next http.Handler, allowSessions bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.identify(r, allowSessions)
		if err != nil {
			writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), caller)))
	})
}

func (s server) identify(r *http.Request, allowSessions bool) (api.Caller, error) {
	token := tokenOf(r)
	if !allowSessions || !strings.HasPrefix(token, sessionPrefix) {
		return s.o.Authenticate(token)
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site == "same-site" || site == "cross-site" {
		return api.Caller{}, api.Errorf(api.Refused, "the hub does not answer pages from other sites")
	}
	return s.sessions.authenticate(token)
}

// tokenOf returns a request's bearer token, or else the secret among its subprotocols, or "".
func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for offered := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		offered = strings.TrimSpace(offered)
		if strings.HasPrefix(offered, sessionPrefix) {
			return offered
		}
	}
	return ""
}

func (s server) issueLink(r *request, _ none) (api.SignIn, error) {
	// The browser that opens the link acts as the operator.
	if err := s.o.Administer(r.caller, "open the dashboard"); err != nil {
		return api.SignIn{}, err
	}
	return s.sessions.newLink(), nil
}

// openLink serves the dashboard, whose script takes the code to signInRoute.
func (s server) openLink(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	if !s.sessions.hasCode(r.URL.Query().Get("code")) {
		status = http.StatusUnauthorized
	}
	servePage(w, status)
}

// signInRoute is the one route that needs no token.
func (s server) signInRoute() route {
	return post("signin", "Exchange a link's code for a browser's session; needs no token", func(_ *request, c api.SignInCode) (api.Session, error) {
		return s.sessions.redeem(c.Code)
	})
}

func (s server) signOut(r *request, _ none) (none, error) {
	token := tokenOf(r.Request)
	if !strings.HasPrefix(token, sessionPrefix) {
		return none{}, nil // other tokens have no session to end
	}
	return none{}, s.sessions.revoke(token)
}
