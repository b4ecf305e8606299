package workers

import (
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
	StepNote   StepKind = iota // the worker's own remarks: start-up, retries, stderr
	StepSay                    // the model's words
	StepTool                   // a call: "Bash: go test ./..."
	StepOutput                 // what a call returned
	StepError                  // a failed or denied call, or a failed run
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
	CauseOther       Cause = iota
	CauseAuth              // 401, 403, no login
	CauseExhausted         // rate limit, quota, overloaded server
	CauseUnreachable       // no connection to the model's server
	CauseEmpty             // the model said nothing
	CauseNoSession         // the conversation to resume is gone
)

// Failure is why a run went wrong.
type Failure struct {
	Cause   Cause
	Message phrase.Phrase // names the cause plainly, with the HTTP status and the worker's own words
}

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
	// Cumulative marks the parts of Usage that count the whole conversation, not only this run.
	Cumulative struct{ Tokens, Cost bool }
	Answer     string
	Denied     []string // calls that the permission refused
	// Succeeded is set once the worker's final event says so, with an answer.
	Succeeded bool
	Failure   *Failure
	// GiveUp is set with Failure while the worker is retrying in vain; the caller should stop it.
	GiveUp bool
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
