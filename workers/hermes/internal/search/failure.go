package search

import (
	"net/http"
	"time"

	"oyakata/internal/phrase"
)

const (
	maxCauseLength = 300 // characters

)

// orTryAnother adds the remedy that every failure has.
func orTryAnother(advice phrase.Fixed) phrase.Phrase {
	return phrase.Sprintf("%s, or list another back end in search.backend", advice)
}

func tryLater() phrase.Phrase { return orTryAnother("try again later") }

// failure is why a back end gave no answer, and what follows from that.
type failure struct {
	cause, advice phrase.Phrase
	blocked       bool
	retry         bool
	after         time.Duration // the wait that the service asked for
	cooldown      time.Duration // how long the back end is left alone; zero if other queries may succeed
}

func (f *failure) Words() phrase.Phrase { return phrase.Sprintf("%s; %s", f.cause, f.advice) }
func (f *failure) String() string       { return f.Words().String() }

func blocked(cause phrase.Phrase) *failure {
	return &failure{cause: cause, advice: tryLater(), blocked: true, cooldown: blockedCooldown}
}

func badReply(why phrase.Phrase) *failure {
	return &failure{cause: phrase.Sprintf("the reply is not a list of results (%s)", why), advice: orTryAnother("check search.url if it is set")}
}

func (b *backend) keyRefused(r reply, detail string) *failure {
	return &failure{cause: phrase.Sprintf("the key was refused: %s", r.describe(detail)), advice: phrase.Sprintf("check %s in the environment or in the Hermes folder's .env", b.keyVariable), cooldown: refusedCooldown}
}

func (r reply) overQuota(detail string) *failure {
	return &failure{cause: phrase.Sprintf("the quota is spent: %s", r.describe(detail)), advice: orTryAnother("raise the plan's limit"), blocked: true, cooldown: refusedCooldown}
}

func (r reply) rateLimited(detail string) *failure {
	f := blocked(phrase.Sprintf("rate limited: %s", r.describe(detail)))
	f.retry, f.after = true, r.retryAfter
	return f
}

// failure reads a status other than 200 as HTTP means it. detail is the service's explanation.
func (r reply) failure(detail string) *failure {
	switch {
	case r.status == http.StatusTooManyRequests:
		return r.rateLimited(detail)
	case r.status == http.StatusForbidden:
		return blocked(phrase.Sprintf("access was denied: %s", r.describe(detail)))
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		return &failure{cause: r.describe(detail), advice: tryLater(), retry: true, after: r.retryAfter, cooldown: failedCooldown}
	case r.status/100 == 3:
		return &failure{cause: r.describeAs("a redirect, which is not followed"), advice: orTryAnother("set search.url to the final address")}
	}
	return &failure{cause: r.describe(detail), advice: orTryAnother("check search.url if it is set")}
}

func (r reply) describe(detail string) phrase.Phrase {
	if detail == "" {
		return phrase.Sprintf("HTTP %d", r.status)
	}
	return phrase.Sprintf("HTTP %d (%s)", r.status, detail)
}

// describeAs is describe with an explanation of ours.
func (r reply) describeAs(detail phrase.Fixed) phrase.Phrase {
	return phrase.Sprintf("HTTP %d (%s)", r.status, detail)
}
