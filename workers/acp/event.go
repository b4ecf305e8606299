package acp

import (
	"encoding/json"
	"time"

	"oyakata/internal/phrase"
	"oyakata/workers"
)

// The types of event.
const (
	eventSession = "session"
	eventNote    = "note"
	eventSay     = "say" // a piece of the model's words
	eventCall    = "call"
	eventResult  = "result"
	eventDenied  = "denied"
	eventUsage   = "usage"
	eventRetry   = "retry"
	eventDone    = "done"
	eventFailed  = "failed"
)

// event is one line of the client's output. Logs are kept, so a released field keeps its meaning.
type event struct {
	Type    string `json:"type"`
	Text    string `json:"text,omitempty"`
	Session string `json:"session,omitempty"`
	Model   string `json:"model,omitempty"`

	// These describe a call, and how it ended.
	ID     string          `json:"id,omitempty"`
	Name   string          `json:"name,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Failed bool            `json:"failed,omitempty"`

	Spent   *spent   `json:"spent,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// spent is all that the run has used so far, so that the last such event is enough.
type spent struct {
	ByModel []workers.ModelUsage `json:"by_model,omitempty"`
	CostUSD float64              `json:"cost_usd,omitempty"`
	// WholeConversation says that CostUSD includes the earlier runs.
	WholeConversation bool `json:"whole_conversation,omitempty"`
}

// Cause is what is known of a Problem, beyond its status and its words.
type Cause string

// The causes. Without one, the status and the words decide.
const (
	Transient   Cause = "transient" // it passes, whatever else the words may say
	Unreachable Cause = "unreachable"
	UsageLimit  Cause = "usage_limit"
	NoCredits   Cause = "no_credits"
	NoLogin     Cause = "no_login"
	EmptyReply  Cause = "empty"
	noSession   Cause = "no_session"
	// inMessage says that the words came where the model's do. They may be the model's, and so hold no account.
	inMessage Cause = "in_message"
)

// Problem is a failed request, or the failure of a run.
type Problem struct {
	Cause  Cause  `json:"cause,omitempty"`
	Status int    `json:"status,omitempty"` // of HTTP, or 0
	Words  string `json:"words,omitempty"`  // the agent's, or its server's
	// Reset is when a usage limit passes, if that is known.
	Reset time.Time `json:"reset,omitzero"`
	// Own is set in place of all that for a failure that the client has found itself.
	Own phrase.Phrase `json:"own,omitzero"`
	// Advice follows the message if that names no cause.
	Advice phrase.Phrase `json:"advice,omitzero"`
}

func (p *Problem) Error() string { return p.failure().Message.String() }

func ownProblem(code phrase.Code, args ...any) *Problem { return &Problem{Own: code.With(args...)} }
