package acp

import (
	"cmp"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// NewParser returns a reader of the client's events.
func NewParser() workers.Parser { return &parser{} }

type parser struct {
	agentcli.BaseParser
}

func (p *parser) Line(line []byte, stderr bool) []workers.Step {
	var e event
	if stderr || !agentcli.DecodeEvent(line, &e) {
		return agentcli.Steps(workers.StepNote, string(line))
	}
	problem := cmp.Or(e.Problem, &Problem{})
	switch e.Type {
	case eventSession:
		p.State.Session, p.State.Model = agentcli.Clip(e.Session, agentcli.MaxMessage), agentcli.Clip(e.Model, agentcli.MaxMessage)
		return agentcli.Steps(workers.StepNote, e.Text)
	case eventSay:
		p.noteAnswer()
		return []workers.Step{{Kind: workers.StepSay, Text: e.Text, Fragment: true}}
	case eventCall:
		p.noteAnswer()
		return p.StartCall(e.ID, e.Name, e.Input)
	case eventResult:
		call := p.EndCall(e.ID, e.Failed)
		if e.Failed {
			return agentcli.Steps(workers.StepError, strings.TrimSuffix(call+" failed: "+e.Text, ": "))
		}
		return agentcli.Steps(workers.StepOutput, e.Text)
	case eventDenied:
		p.Deny(e.Text)
		return agentcli.Steps(workers.StepError, "denied: "+e.Text)
	case eventUsage:
		p.setUsage(cmp.Or(e.Spent, &spent{}))
		return nil
	case eventRetry:
		return p.Retry(problem.failure())
	case eventDone:
		p.State.Answer = agentcli.Clip(e.Text, agentcli.MaxAnswer)
		return p.Succeed()
	case eventFailed:
		return p.Fail(problem.failure())
	}
	return agentcli.Steps(workers.StepNote, e.Text)
}

// noteAnswer records that the model has answered, at a cost that is unknown until its tokens are reported.
func (p *parser) noteAnswer() {
	p.NoteAnswer()
	p.State.Uncounted = p.State.Usage.Tokens() == 0
}

func (p *parser) setUsage(s *spent) {
	p.State.Usage, p.State.ByModel = api.Usage{}, nil
	for _, share := range s.ByModel {
		p.State.Usage = p.State.Usage.Plus(share.Usage)
		p.State.ByModel = workers.AddUsage(p.State.ByModel, cmp.Or(share.Model, p.State.Model), share.Usage)
	}
	p.State.Usage.CostUSD, p.State.Cumulative.Cost = s.CostUSD, s.WholeConversation
	p.State.Uncounted = p.State.Uncounted && p.State.Usage.Tokens() == 0
}

// leadingStatus matches how the clients of OpenAI and Anthropic begin the message of a failed request.
var leadingStatus = text.Regexp(`^(?:Internal error: |Error: )*([45]\d\d) `)

var knownCauses = map[Cause]workers.Cause{
	Unreachable: workers.CauseUnreachable, UsageLimit: workers.CauseUsageLimit, NoCredits: workers.CauseNoCredits,
	NoLogin: workers.CauseAuth, EmptyReply: workers.CauseEmpty, noSession: workers.CauseNoSession,
}

// failure sorts a problem by what should happen next.
func (p *Problem) failure() workers.Failure {
	f := p.classify()
	if f.Cause == workers.CauseOther && !p.Advice.IsZero() {
		f.Message = phrase.AgentWithRemedy.With(f.Message, p.Advice)
	}
	return f
}

func (p *Problem) classify() workers.Failure {
	if !p.Own.IsZero() {
		return workers.Failure{Message: p.Own}
	}
	status := p.Status
	if match := leadingStatus().FindStringSubmatch(p.Words); match != nil && status == 0 {
		status = agentcli.StatusIn("status " + match[1])
	}
	if p.Cause == inMessage {
		return agentcli.Classify(status, p.Words)
	}
	f := agentcli.ClassifyAnswer(status, p.Words)
	cause, known := knownCauses[p.Cause]
	switch {
	case f.Cause.Obstacle() != "" && p.Reset.IsZero(): // the words say more than the agent knows
	case known:
		f = agentcli.FailureOf(cause, status, p.Words)
	case p.Cause == Transient && !f.Cause.Transient():
		f = agentcli.FailureOf(workers.CauseOutage, status, p.Words)
	}
	if reset := p.Reset; !reset.IsZero() {
		f.Reset = func(time.Time) time.Time { return reset }
	}
	return f
}
