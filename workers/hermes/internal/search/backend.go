package search

import (
	"cmp"
	"context"
	"encoding/base64"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/loopback"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	maxTries     = 3
	firstBackoff = 2 * time.Second  // doubles with each try
	maxBackoff   = 30 * time.Second // a longer Retry-After is not waited for
	queryTimeout = 2 * time.Minute  // on one back end, with its waits and tries

	// After a failure, a back end is not asked again for one of these times.
	failedCooldown  = 30 * time.Second
	blockedCooldown = 2 * time.Minute
	refusedCooldown = 10 * time.Minute
	maxCooldown     = time.Hour
)

// service describes a search service.
type service struct {
	name    string
	address string // empty for a service that users host themselves

	keyVariable                    string // required, if named
	userVariable, passwordVariable string // optional, for basic auth

	pace                        time.Duration // between the starts of requests
	maxChars, maxWords, maxHits int           // zero for no limit
	operators                   string        // characters that make a command of a word that they begin

	// ask makes one try. It returns neither hits nor a failure only if the service said "no hits".
	ask func(context.Context, *backend, request) ([]Hit, *failure)
}

type request struct {
	query    string
	japanese bool
	n        int
}

func (r request) byLanguage(ja, en string) string {
	if r.japanese {
		return ja
	}
	return en
}

// backend is a service with the user's settings and what is known of its state.
type backend struct {
	service
	url     *url.URL // without credentials
	key     string
	basic   string // encoded for the Authorization header
	secrets []string
	client  *http.Client
	log     *slog.Logger

	// Tests replace the clock.
	now   func() time.Time
	sleep func(context.Context, time.Duration) error

	mu            sync.Mutex
	next          time.Time // the earliest start of a request
	cooldownUntil time.Time
	cooldownCause *failure
}

// configure reads the back end's address and credentials. If a setting that it needs is missing, it returns a
// description of that setting.
func (b *backend) configure(address string, env []string) (missingSetting phrase.Phrase, err error) {
	if address == "" && b.address == "" {
		return phrase.Sprintf("search.url, the address of your server"), nil
	}
	b.url, err = url.Parse(cmp.Or(address, b.address))
	if err != nil || !isWebURL(b.url) {
		// The value may hold a password, so it is not shown.
		return phrase.Phrase{}, api.Errorf(api.Invalid, "search.url must be an http or https address, such as http://localhost:8080")
	}
	if b.address == "" && loopback.IsHost(b.url.Hostname()) {
		b.pace = 0
	}
	if usual, err := url.Parse(b.address); err == nil && strings.Trim(b.url.Path, "/") == "" {
		b.url.Path = cmp.Or(usual.Path, "/")
	}

	user := b.url.User.Username()
	password, _ := b.url.User.Password()
	b.url.User = nil
	if b.userVariable != "" && environ.Get(env, b.userVariable) != "" {
		user, password = environ.Get(env, b.userVariable), environ.Get(env, b.passwordVariable)
	}
	if user != "" {
		b.basic = base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	}
	if b.keyVariable != "" {
		b.key = strings.TrimSpace(environ.Get(env, b.keyVariable))
		if b.key == "" {
			return phrase.Sprintf("%s in the environment or in the Hermes folder's .env", b.keyVariable), nil
		}
	}
	b.secrets = []string{b.key, b.basic, password}
	return phrase.Phrase{}, nil
}

// search asks the service, and retries a failure that may be temporary. A lasting failure starts a cooldown.
func (b *backend) search(ctx context.Context, r request) ([]Hit, *failure) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	r = b.fitRequest(r)
	for try := 1; ; try++ {
		if f := b.awaitTurn(ctx); f != nil {
			return nil, f
		}
		found, f := b.ask(ctx, b, r)
		if f == nil {
			hits := cleanHits(found, r.n)
			if len(hits) == 0 && len(found) > 0 {
				return nil, badReply(phrase.Sprintf("no result has a web address"))
			}
			return hits, nil
		}
		f.cause = text.PhraseLine(f.cause.Cleaned(b.redact), maxCauseLength)
		if ctx.Err() != nil {
			return nil, f // the query's own time ran out, so no cooldown starts
		}
		if !f.retry || try == maxTries || f.after > maxBackoff {
			b.startCooldown(f)
			return nil, f
		}
		wait := max(f.after, firstBackoff<<(try-1))
		b.log.Info("Backing off", "wait", wait, "cause", f.cause.String())
		b.delayRequests(wait)
	}
}

// awaitTurn blocks until the service's rate limit allows a request. It returns a failure if the back end is in
// a cooldown, or enters one meanwhile.
func (b *backend) awaitTurn(ctx context.Context) *failure {
	for {
		wait, f := b.claimTurn()
		if wait <= 0 {
			return f
		}
		if b.sleep(ctx, wait) != nil {
			return &failure{cause: phrase.Sprintf("the query's turn did not come in %s", text.Span(queryTimeout)), advice: phrase.Sprintf("run fewer queries at once")}
		}
	}
}

// claimTurn takes the next turn if it is due, and otherwise returns how long to wait for it.
func (b *backend) claimTurn() (wait time.Duration, refusal *failure) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.now()
	if now.Before(b.cooldownUntil) {
		f := b.cooldownCause
		return 0, &failure{cause: phrase.Sprintf("%s (not asked again for %s)", f.cause, text.Span(b.cooldownUntil.Sub(now))), advice: f.advice, blocked: f.blocked}
	}
	if now.Before(b.next) {
		return b.next.Sub(now), nil
	}
	b.next = now.Add(b.pace)
	return 0, nil
}

// delayRequests makes every query wait for d, not only the one that was turned away.
func (b *backend) delayRequests(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := b.now().Add(d); until.After(b.next) {
		b.next = until
	}
}

func (b *backend) startCooldown(f *failure) {
	if f.cooldown == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := b.now().Add(min(max(f.cooldown, f.after), maxCooldown)); until.After(b.cooldownUntil) {
		b.cooldownUntil, b.cooldownCause = until, f
	}
}

// redact removes the credentials, which a service may echo in its errors.
func (b *backend) redact(s string) string {
	for _, secret := range b.secrets {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, "[hidden]")
		}
	}
	return s
}
