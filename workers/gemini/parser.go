package gemini

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

type parser struct {
	agentcli.BaseParser
	answer    strings.Builder // the words since the last call
	commands  commands
	lastError string // an empty reply is explained here, not in the result

	// Gemini gives a failed request's words in its result, and the HTTP status only on stderr. Either
	// may be read first.
	failedWords  string
	failedStatus int
	// retryStatus is the HTTP status of the last attempt that named one.
	retryStatus int
}

type event struct {
	Type, Model, Role, Content, Status, Output, Message, Severity string

	SessionID  string `json:"session_id"`
	ToolName   string `json:"tool_name"`
	ToolID     string `json:"tool_id"`
	Parameters json.RawMessage
	Error      struct{ Type, Message string }
	Stats      struct {
		tokens
		Models map[string]tokens
	}
}

type tokens struct {
	Total  int64 `json:"total_tokens"`
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Cached int64
}

// usage goes by the total, which also counts thinking. That is billed as output.
func (t tokens) usage() api.Usage {
	return api.Usage{InputTokens: t.Input, OutputTokens: max(t.Output, t.Total-t.Input), CachedTokens: t.Cached}
}

// retryLine matches a retry, of which Gemini tells on stderr alone.
var retryLine = text.Regexp(`^Attempt \d+ failed`)

// requestError matches the report on stderr of the request that ended the run.
var requestError = text.Regexp(`^Error when talking to Gemini API .*?"code\\?": ?([45]\d\d)\b`)

func (p *parser) Line(line []byte, stderr bool) []workers.Step {
	var e event
	if stderr || !agentcli.DecodeEvent(line, &e) {
		return p.nonEvent(line)
	}
	switch e.Type {
	case "init":
		p.State.Session, p.State.Model = agentcli.Clip(e.SessionID, agentcli.MaxMessage), agentcli.Clip(e.Model, agentcli.MaxMessage)
	case "message":
		if e.Role != "assistant" || e.Content == "" {
			return nil
		}
		p.noteAnswer()
		if room := agentcli.MaxAnswer - p.answer.Len(); room > 0 {
			p.answer.WriteString(agentcli.Clip(e.Content, room))
		}
		p.State.Answer = p.answer.String()
		return []workers.Step{{Kind: workers.StepSay, Text: e.Content, Fragment: true}}
	case "tool_use":
		p.noteAnswer()
		p.answer.Reset()
		p.commands.start(e)
		return p.StartCall(e.ToolID, e.ToolName, e.Parameters)
	case "tool_result":
		call := p.EndCall(e.ToolID, p.commands.repeats(e) || e.Status != "success")
		if e.Status == "success" {
			return agentcli.Steps(workers.StepOutput, e.Output)
		}
		if e.Error.Type == "tool_not_registered" || e.Error.Type == "policy_violation" {
			p.Deny(call)
		}
		return agentcli.Steps(workers.StepError, e.Error.Message)
	case "error":
		if e.Severity == "error" {
			p.lastError = agentcli.Clip(e.Message, agentcli.MaxMessage)
		}
		return agentcli.Steps(workers.StepNote, e.Message)
	case "result":
		p.State.Usage, p.State.ByModel = e.Stats.usage(), nil
		for _, model := range slices.Sorted(maps.Keys(e.Stats.Models)) {
			if used := e.Stats.Models[model].usage(); used.Tokens() > 0 {
				p.State.ByModel = workers.AddUsage(p.State.ByModel, model, used)
			}
		}
		if e.Status == "success" {
			return p.Succeed()
		}
		p.failedWords = agentcli.Clip(cmp.Or(e.Error.Message, p.lastError), 8*agentcli.MaxMessage)
		return p.Fail(p.failure())
	}
	return nil
}

// failure names the cause of a result that is an error. Only the words of an API error are surely the server's.
// A rate limit or an overload that has outlasted the retries is reported with no status, so theirs stands.
func (p *parser) failure() workers.Failure {
	if !strings.HasPrefix(p.failedWords, "[API Error") {
		return agentcli.Classify(p.failedStatus, p.failedWords)
	}
	return agentcli.ClassifyAnswer(cmp.Or(p.failedStatus, p.retryStatus), p.failedWords)
}

// noteAnswer is NoteAnswer, and also forgets the last failed request.
func (p *parser) noteAnswer() {
	p.NoteAnswer()
	p.failedWords, p.failedStatus, p.retryStatus = "", 0, 0
}

// nonEvent reads a line that is no event, which may tell of a failed request or a retry.
func (p *parser) nonEvent(line []byte) []workers.Step {
	if match := requestError().FindSubmatch(line); match != nil {
		p.failedStatus, _ = strconv.Atoi(string(match[1]))
		if p.failedWords != "" {
			p.Fail(p.failure()) // its step was shown with the result
		}
		return agentcli.Steps(workers.StepNote, string(line))
	}
	if !retryLine().Match(line) {
		return p.Remark(line)
	}
	if strings.HasPrefix(string(line), "Attempt 1 ") { // a sub-agent's answers make no events
		p.ClearRetries()
	}
	// The line for the last attempt names no status, so the one before it stands.
	if !strings.HasSuffix(string(line), "Max attempts reached") {
		p.retryStatus = agentcli.StatusIn(string(line))
	}
	// A tool's errors are on stderr too, so no obstacle is looked for here. Gemini does not retry at one.
	return p.Retry(agentcli.Classify(p.retryStatus, string(line)))
}
