package search

import (
	"fmt"
	"net/http"
	"time"
)

const (
	maxCause = 300 // characters

	whereKeysGo = " in the environment or in the Hermes folder's .env"
	tryAnother  = "list another back end in search.backend"
	tryLater    = "try again later, or " + tryAnother
)

// failure is why a back end gave no answer, and what follows from that.
type failure struct {
	what, advice string
	blocked      bool
	retry        bool
	after        time.Duration // the wait that the service asked for
	rest         time.Duration // zero if other queries may fare better
}

func (f *failure) String() string { return f.what + "; " + f.advice }

func blocked(what string) *failure {
	return &failure{what: what, advice: tryLater, blocked: true, rest: blockedRest}
}

func unreadable(why string) *failure {
	return &failure{what: "the reply is not a list of results (" + why + ")", advice: "check search.url if it is set, or " + tryAnother}
}

func (b *backend) keyRefused(r reply, detail string) *failure {
	return &failure{what: "the key was refused: " + r.describe(detail), advice: "check " + b.keyVariable + whereKeysGo, rest: refusedRest}
}

func (r reply) overQuota(detail string) *failure {
	return &failure{what: "the quota is spent: " + r.describe(detail), advice: "raise the plan's limit, or " + tryAnother, blocked: true, rest: refusedRest}
}

func (r reply) rateLimited(detail string) *failure {
	f := blocked("rate limited: " + r.describe(detail))
	f.retry, f.after = true, r.retryAfter
	return f
}

// failure reads a status other than 200 as HTTP means it. detail is the service's explanation.
func (r reply) failure(detail string) *failure {
	switch {
	case r.status == http.StatusTooManyRequests:
		return r.rateLimited(detail)
	case r.status == http.StatusForbidden:
		return blocked("access was denied: " + r.describe(detail))
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		return &failure{what: r.describe(detail), advice: tryLater, retry: true, after: r.retryAfter, rest: failedRest}
	case r.status/100 == 3:
		return &failure{what: r.describe("a redirect, which is not followed"), advice: "set search.url to the final address, or " + tryAnother}
	}
	return &failure{what: r.describe(detail), advice: "check search.url if it is set, or " + tryAnother}
}

func (r reply) describe(detail string) string {
	if detail == "" {
		return fmt.Sprintf("HTTP %d", r.status)
	}
	return fmt.Sprintf("HTTP %d (%s)", r.status, detail)
}
