package orchestrator

import (
	"crypto/hmac"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/policy"
)

const (
	codeLife    = 5 * time.Minute
	sessionLife = 30 * 24 * time.Hour
)

// codes are the one-time codes that have not been used, with when each expires. They die with the hub.
type codes struct {
	mu   sync.Mutex
	open map[string]time.Time
}

// edit shows change the codes that are still good, and returns how many there then are.
func (c *codes) edit(change func(map[string]time.Time)) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[string]time.Time{}
	}
	maps.DeleteFunc(c.open, func(_ string, expires time.Time) bool { return time.Now().After(expires) })
	change(c.open)
	return len(c.open)
}

// SignIn returns a link that signs one browser in as the operator.
func (o *Orchestrator) SignIn(caller api.Caller) (api.SignIn, error) {
	if err := o.allow(caller, policy.Administer, "open the dashboard"); err != nil {
		return api.SignIn{}, err
	}
	code, expires := rand.Text(), time.Now().Add(codeLife)
	o.codes.edit(func(open map[string]time.Time) { open[code] = expires })
	return api.SignIn{URL: o.opts.URL + "/signin?code=" + code, Expires: expires.UTC()}, nil
}

// Redeem exchanges a code, once, for a session. A session outlives the hub, like a token.
func (o *Orchestrator) Redeem(code string) (session string, expires time.Time, ok bool) {
	o.codes.edit(func(open map[string]time.Time) {
		_, ok = open[code]
		delete(open, code)
	})
	if !ok {
		return "", expires, false
	}
	expires = time.Now().Add(sessionLife)
	return o.session(expires.Unix()), expires, true
}

func (o *Orchestrator) session(expires int64) string { return o.seal(fmt.Sprint("session-", expires)) }

// AuthenticateSession returns the operator, if the session is this project's and has not expired.
func (o *Orchestrator) AuthenticateSession(session string) (api.Caller, error) {
	var expires int64
	if _, err := fmt.Sscanf(session, "session-%d-", &expires); err != nil || expires < time.Now().Unix() || !hmac.Equal([]byte(session), []byte(o.session(expires))) {
		return api.Caller{}, api.Errorf(api.Unauthorized, "this browser is not signed in: open the link that `oyakata dashboard` prints")
	}
	return api.Caller{Role: api.Operator, Locality: api.Local}, nil
}

// SessionName names the project's cookie. A browser keeps one set for all of a host's ports.
func (o *Orchestrator) SessionName() string { return "oyakata_" + hash(string(o.opts.State))[:12] }
