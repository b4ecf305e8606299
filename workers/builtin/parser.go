package builtin

import (
	"cmp"
	"encoding/json"
	"slices"

	"oyakata/internal/api"
	"oyakata/workers"
)

// parser reads api.AgentEvent lines.
type parser struct{ report workers.Report }

var stepKinds = map[string]workers.StepKind{
	api.AgentSay: workers.StepSay, api.AgentCall: workers.StepTool, api.AgentOutput: workers.StepOutput,
	api.AgentFault: workers.StepError, api.AgentFailed: workers.StepError,
}

var causes = map[string]workers.Cause{api.CauseExhausted: workers.CauseExhausted, api.CauseNoConversation: workers.CauseNoSession}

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
	switch e.Type {
	case api.AgentDone:
		r.Answer, r.Succeeded = e.Text, e.Text != ""
		return nil
	case api.AgentFailed:
		r.Failure = &workers.Failure{Cause: causes[e.Cause], Message: workers.OwnWords(e.Text)}
	}
	return []workers.Step{{Kind: stepKinds[e.Type], Text: e.Text}}
}

func (p *parser) Report() workers.Report { return p.report }
