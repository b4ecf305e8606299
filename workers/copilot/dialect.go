package copilot

import (
	"cmp"
	"encoding/json"
	"strings"

	"oyakata/internal/api"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
)

// follower reads the events of its own that Copilot sends to a client that asks for them. Over plain ACP its errors
// and remarks look like the model's words, and a turn that has failed ends as usual.
type follower struct {
	report *acp.Reporter
	// echo is the message in which Copilot is about to repeat its last remark.
	echo string
}

// NewDialect implements acp.Speaker.
func (cli) NewDialect(_ acp.Job, report *acp.Reporter) (acp.Dialect, error) {
	wanted := []string{"assistant.usage", "model.call_failure", "session.error", "session.warning", "session.info"}
	f := &follower{report: report}
	return acp.Dialect{Capabilities: object{"github.com/copilot": object{"events": wanted}}, Intercept: f.intercept}, nil
}

type sessionEvent struct {
	Type    string
	AgentID string // of a sub-agent
	Data    struct {
		Message, ErrorMessage, ErrorType, ErrorCode, FailureKind, Source string
		StatusCode                                                       int
		Model                                                            string
		InputTokens, OutputTokens, CacheReadTokens                       int64
	}
}

// intercept is given notifications one at a time, and only those touch f.
func (f *follower) intercept(method string, params json.RawMessage) bool {
	switch method {
	case "github.com/copilot/sessionEvent":
		var e sessionEvent
		agentcli.DecodeEvent(params, &e)
		f.handle(e)
		return true
	case "session/update":
		var u struct {
			Update struct{ Content struct{ Text string } }
		}
		if f.echo != "" && agentcli.DecodeEvent(params, &u) && isEcho(u.Update.Content.Text, f.echo) {
			f.echo = ""
			return true
		}
	}
	return false
}

func isEcho(message, remark string) bool {
	label, rest, _ := strings.Cut(message, ": ")
	return (label == "Info" || label == "Warning" || label == "Error") && strings.HasPrefix(rest, remark)
}

func (f *follower) handle(e sessionEvent) {
	switch data := e.Data; e.Type {
	case "assistant.usage":
		f.report.Spend(data.Model, api.Usage{InputTokens: data.InputTokens, OutputTokens: data.OutputTokens, CachedTokens: data.CacheReadTokens})
	case "model.call_failure":
		if data.Source == "top_level" {
			f.report.Retry(problemOf(e))
		}
	case "session.error":
		f.echo = data.Message
		f.report.Fail(problemOf(e))
	default:
		f.echo = data.Message
		f.report.Note(data.Message)
	}
}

func problemOf(e sessionEvent) acp.Problem {
	data := e.Data
	problem := acp.Problem{Status: data.StatusCode, Words: cmp.Or(data.Message, data.ErrorMessage)}
	var body struct{ Message string }
	if agentcli.DecodeEvent([]byte(problem.Words), &body) {
		problem.Words = cmp.Or(body.Message, problem.Words)
	}
	switch {
	case data.ErrorCode == "user_weekly_rate_limited", data.ErrorCode == "session_quota_exceeded":
		problem.Cause = acp.UsageLimit
	case data.ErrorType == "quota":
		problem.Cause = acp.NoCredits
	case data.ErrorType == "authentication":
		problem.Cause = acp.NoLogin
	case data.ErrorType == "rate_limit":
		problem.Cause = acp.Transient
	case data.FailureKind == "transport":
		problem.Cause = acp.Unreachable
	case strings.HasPrefix(data.Message, "No response was returned"):
		problem.Cause = acp.EmptyReply
	case strings.HasPrefix(data.Message, "Failed to get response from the AI model") && data.StatusCode == 0:
		problem.Cause = acp.Transient
	}
	return problem
}
