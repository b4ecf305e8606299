package workers

import (
	"slices"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Parser reads the events of one run. It accepts any bytes, starting at any line, in bounded
// memory.
type Parser interface {
	// Line takes one whole line, without its newline, and returns what to show for it.
	Line(line []byte, stderr bool) []Step
	// Report is what the lines so far amount to. It is cheap enough to call after each.
	Report() Report
}

// StepKind sorts steps for display.
type StepKind int

// The kinds of step.
const (
	StepNote   StepKind = iota // the worker's own remarks: start-up, stderr
	StepSay                    // the model's words
	StepTool                   // a call: "Bash: go test ./..."
	StepOutput                 // what a call returned
	StepError                  // a failed or denied call, or a failed run
	StepRetry                  // a request to the model has failed, and will be sent again
)

// Step is one readable thing that a worker did. Its text is unsanitised and unclipped.
type Step struct {
	Kind StepKind
	Text string
	// Fragment marks a piece of streamed text, to be joined to the fragments next to it.
	Fragment bool
}

// Cause sorts failures by what should happen next.
type Cause int

// The causes of failure.
const (
	CauseOther        Cause = iota
	CauseAuth               // 401, 403, no login
	CauseExhausted          // rate limit, overloaded server
	CauseOutage             // any other error of the server's own
	CauseUnreachable        // no connection to the model's server, or a lost one
	CauseEmpty              // the model said nothing
	CauseNoSession          // the conversation to resume is gone
	CauseUsageLimit         // a plan's allowance is used up for now
	CauseNoCredits          // spent credits, or a spend cap
	CauseExpiredLogin       // a subscription's login cannot be refreshed
	// CauseSignInWanted is an expired login if the run was launched with a saved one, and otherwise no login.
	CauseSignInWanted
	// CauseNoServer says that a built-in agent found no model server. That is a lost connection if the
	// conversation has had an answer, and otherwise a mistake.
	CauseNoServer
)

// Transient reports whether the same request may well succeed within minutes.
func (c Cause) Transient() bool {
	return c == CauseExhausted || c == CauseOutage || c == CauseUnreachable
}

var obstacles = map[Cause]api.Obstacle{CauseUsageLimit: api.UsageLimit, CauseNoCredits: api.NoCredits, CauseExpiredLogin: api.ExpiredLogin}

// Obstacle returns what would stand in the way of the account's other tasks too, or "".
func (c Cause) Obstacle() api.Obstacle { return obstacles[c] }

// Failure is why a run went wrong.
type Failure struct {
	Cause   Cause
	Message phrase.Phrase // names the cause plainly, with the HTTP status and the worker's own words
	// Reset is set for a usage limit, and returns when that passes, or zero if the vendor does not say. now is when
	// the failure was printed, in the worker's time zone.
	Reset func(now time.Time) time.Time
}

func (f *Failure) statesReset() bool { return f != nil && f.Reset != nil }

// maxOwnWords is the most characters of a worker's own account of a failure that are kept.
const maxOwnWords = 800

// OwnWords makes a worker's own account of a failure short and safe enough for a Failure's Message.
func OwnWords(words string) phrase.Phrase { return phrase.Text(text.Line(words, maxOwnWords)) }

// Report is the state of a run.
type Report struct {
	Session string // the conversation's id, for Job.Resume
	Model   string
	// Usage is as the worker reports it. For a resumed run, see UsageAfter.
	Usage api.Usage
	// ByModel divides this run's tokens among its models. If it is empty, they are all Model's.
	ByModel []ModelUsage
	// Cumulative marks the parts of Usage that count the whole conversation, not only this run.
	Cumulative struct{ Tokens, Cost bool }
	// Uncounted says that the worker reports no tokens, so that their cost is unknown whatever their price.
	Uncounted bool
	Answer    string
	Denied    []string // calls that the permission refused
	// Succeeded is set once the worker's final event says so, with an answer.
	Succeeded bool
	Failure   *Failure
	// GiveUp is set with Failure while the worker is retrying in vain; the caller should stop it.
	GiveUp bool
	// Retries counts the requests that have failed since the model last answered, and Retrying is the latest.
	Retries  int
	Retrying *Failure
	// Answered and Repeating are as in Progress.
	Answered  bool
	Repeating string
}

// ModelUsage is the tokens of one model.
type ModelUsage struct {
	Model string
	Usage api.Usage
}

// maxModels bounds the models of one run. The tokens of any more are those of a model with no name.
const maxModels = 16

// AddUsage returns a copy of shares in which a model has these tokens more.
func AddUsage(shares []ModelUsage, model string, tokens api.Usage) []ModelUsage {
	model = text.Line(model, maxName)
	shares = slices.Clone(shares)
	i := slices.IndexFunc(shares, func(share ModelUsage) bool { return share.Model == model })
	switch {
	case i >= 0:
		shares[i].Usage = shares[i].Usage.Plus(tokens)
		return shares
	case len(shares) >= maxModels && model != "":
		return AddUsage(shares, "", tokens)
	}
	return append(shares, ModelUsage{model, tokens})
}

// UsageAfter returns what this run alone consumed, given the sum of what the earlier runs of its
// conversation did.
func (r Report) UsageAfter(earlier api.Usage) api.Usage {
	u := r.Usage
	if r.Cumulative.Tokens {
		u.InputTokens = max(0, u.InputTokens-earlier.InputTokens)
		u.OutputTokens = max(0, u.OutputTokens-earlier.OutputTokens)
		u.CachedTokens = max(0, u.CachedTokens-earlier.CachedTokens)
	}
	if r.Cumulative.Cost {
		u.CostUSD = max(0, u.CostUSD-earlier.CostUSD)
	}
	return u
}
