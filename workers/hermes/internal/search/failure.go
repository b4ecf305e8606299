package search

import (
	"fmt"
	"net/http"
	"time"
)

const (
	maxCauseLength = 300 // characters

	whereKeysGo = " in the environment or in the Hermes folder's .env"
	tryAnother  = "list another back end in search.backend"
	tryLater    = "try again later, or " + tryAnother
)

// failure is why a back end gave no answer, and what follows from that.
type failure struct {
	cause, advice string
	blocked       bool
	retry         bool
	after         time.Duration // the wait that the service asked for
	cooldown      time.Duration // how long the back end is left alone; zero if other queries may succeed
}

func (f *failure) String() string { return f.cause + "; " + f.advice }

func blocked(cause string) *failure {
	return &failure{cause: cause, advice: tryLater, blocked: true, cooldown: blockedCooldown}
}

func badReply(why string) *failure {
	return &failure{cause: "the reply is not a list of results (" + why + ")", advice: "check search.url if it is set, or " + tryAnother}
}

func (b *backend) keyRefused(r reply, detail string) *failure {
	return &failure{cause: "the key was refused: " + r.describe(detail), advice: "check " + b.keyVariable + whereKeysGo, cooldown: refusedCooldown}
}

func (r reply) overQuota(detail string) *failure {
	return &failure{cause: "the quota is spent: " + r.describe(detail), advice: "raise the plan's limit, or " + tryAnother, blocked: true, cooldown: refusedCooldown}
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
		return &failure{cause: r.describe(detail), advice: tryLater, retry: true, after: r.retryAfter, cooldown: failedCooldown}
	case r.status/100 == 3:
		return &failure{cause: r.describe("a redirect, which is not followed"), advice: "set search.url to the final address, or " + tryAnother}
	}
	return &failure{cause: r.describe(detail), advice: "check search.url if it is set, or " + tryAnother}
}

func (r reply) describe(detail string) string {
	if detail == "" {
		return fmt.Sprintf("HTTP %d", r.status)
	}
	return fmt.Sprintf("HTTP %d (%s)", r.status, detail)
}
