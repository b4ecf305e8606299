package builtin

import (
	"cmp"
	"encoding/json"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// parser reads api.AgentEvent lines.
type parser struct {
	report  workers.Report
	call    workers.Call // the latest
	repeats workers.Repeats
}

var stepKinds = map[string]workers.StepKind{
	api.AgentSay: workers.StepSay, api.AgentCall: workers.StepTool, api.AgentOutput: workers.StepOutput,
	api.AgentFault: workers.StepError, api.AgentFailed: workers.StepError,
}

var causes = map[string]workers.Cause{
	api.CauseExhausted: workers.CauseExhausted, api.CauseOutage: workers.CauseOutage, api.CauseNoServer: workers.CauseNoServer,
	api.CauseNoCredits: workers.CauseNoCredits, api.CauseNoConversation: workers.CauseNoSession,
}

func (p *parser) Line(line []byte, stderr bool) []workers.Step {
	var e api.AgentEvent
	if stderr || json.Unmarshal(line, &e) != nil || e.Type == "" {
		return []workers.Step{{Text: string(line)}}
	}
	r := &p.report
	r.Session = cmp.Or(e.Session, r.Session)
	r.Model = cmp.Or(e.Model, r.Model)
	r.Usage = e.Usage
	if e.Denied != "" && !slices.Contains(r.Denied, e.Denied) {
		r.Denied = append(r.Denied, e.Denied)
	}
	// A call proves no answer, since the research agent reports its stages as calls. Some servers count no tokens.
	r.Answered = r.Answered || e.Usage.Tokens() > 0 || slices.Contains([]string{api.AgentSay, api.AgentOutput, api.AgentFault, api.AgentDone}, e.Type)
	if e.Retry {
		return []workers.Step{{Kind: workers.StepRetry, Text: e.Text}}
	}
	switch e.Type {
	case api.AgentCall:
		p.call = workers.NewCall(e.Text, e.Text)
	case api.AgentOutput, api.AgentFault:
		p.repeats.Record(p.call, e.Type == api.AgentFault || e.CommandFailed, r)
	case api.AgentDone:
		r.Answer, r.Succeeded = e.Text, e.Text != ""
		return nil
	case api.AgentFailed:
		r.Failure = &workers.Failure{Cause: causes[e.Cause], Message: failureOf(e)}
	}
	return []workers.Step{{Kind: stepKinds[e.Type], Text: e.Text}}
}

// failureOf returns the words of an AgentFailed, in both languages if it has them.
func failureOf(e api.AgentEvent) phrase.Phrase {
	english := workers.OwnWords(e.Text)
	if words := workers.ReadFailure(e.Words); words.String() == english.String() {
		return words
	}
	return english
}

func (p *parser) Report() workers.Report { return p.report }
