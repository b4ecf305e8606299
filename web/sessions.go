package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
)

const (
	codeLifetime    = 5 * time.Minute
	sessionLifetime = 30 * 24 * time.Hour
	// sessionPrefix tells a browser's secret from the other tokens.
	sessionPrefix = "oyakata-browser-"
)

// Sessions are the browsers that are signed in as the operator, and the one-time codes that sign one
// in. Sessions outlive the hub, and codes do not. It is safe for concurrent use.
type Sessions struct {
	hubURL     string
	file       string
	credential string

	mu       sync.Mutex
	codes    expiries
	sessions expiries // by the digest of each secret
}

// expiries holds the time at which each of its keys stops being good.
type expiries map[string]time.Time

func (e expiries) has(key string) bool { return time.Now().Before(e[key]) }

func (e expiries) dropExpired() {
	maps.DeleteFunc(e, func(key string, _ time.Time) bool { return !e.has(key) })
}

// OpenSessions reads a project's sessions. They hold only under the operator's credential, and at the
// address, that they were made with: a hub moves when another program has taken its port, and a browser
// may have sent that program its secret. If their file is missing or damaged, no browser is signed in.
func OpenSessions(state statedir.Dir, hubURL, credential string) *Sessions {
	s := &Sessions{hubURL: hubURL, file: state.Sessions(), credential: credential, codes: expiries{}}
	data, err := os.ReadFile(s.file)
	if err != nil || json.Unmarshal(data, &s.sessions) != nil || s.sessions == nil {
		s.sessions = expiries{}
	}
	return s
}

// Pending reports whether a sign-in link has yet to be opened. An on-demand hub must not exit meanwhile.
func (s *Sessions) Pending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.codes.dropExpired()
	return len(s.codes) > 0
}

// newLink returns a link that signs one browser in.
func (s *Sessions) newLink() api.SignIn {
	s.mu.Lock()
	defer s.mu.Unlock()
	code, expires := rand.Text(), time.Now().Add(codeLifetime)
	s.codes[code] = expires
	return api.SignIn{URL: s.hubURL + "/signin?code=" + code, Expires: expires.UTC()}
}

func (s *Sessions) hasCode(code string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.codes.has(code)
}

// redeem exchanges a link's code, once, for a session.
func (s *Sessions) redeem(code string) (api.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.codes.has(code) {
		return api.Session{}, api.Errorf(api.Unauthorized, "this link has been used, or has expired: get another with `oyakata dashboard`")
	}
	session := api.Session{Token: sessionPrefix + rand.Text(), Expires: time.Now().Add(sessionLifetime).UTC()}
	next := maps.Clone(s.sessions)
	next[s.digest(session.Token)] = session.Expires
	if err := s.saveLocked(next); err != nil {
		return api.Session{}, err
	}
	delete(s.codes, code)
	return session, nil
}

// authenticate returns the operator, if the secret is that of a session that has not ended.
func (s *Sessions) authenticate(secret string) (api.Caller, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sessions.has(s.digest(secret)) {
		return api.Caller{}, api.Errorf(api.Unauthorized, "this browser is not signed in: open the link that `oyakata dashboard` prints")
	}
	return api.Caller{Role: api.Operator, Locality: api.Local}, nil
}

// revoke ends the session that has this secret, if there is one.
func (s *Sessions) revoke(secret string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := maps.Clone(s.sessions)
	delete(next, s.digest(secret))
	return s.saveLocked(next)
}

// saveLocked writes sessions to disk, and only then replaces those in memory.
func (s *Sessions) saveLocked(sessions expiries) error {
	sessions.dropExpired()
	if err := atomicfile.WriteJSON(s.file, sessions, atomicfile.Synced); err != nil {
		return phrase.Errorf("cannot record who is signed in (make the state folder writable, then try again): %w", err)
	}
	s.sessions = sessions
	return nil
}

// digest stands for a secret in the file, so that reading or writing the file signs nobody in.
func (s *Sessions) digest(secret string) string {
	mac := hmac.New(sha256.New, []byte(s.credential))
	mac.Write([]byte(s.hubURL + " " + secret))
	return hex.EncodeToString(mac.Sum(nil))
}
