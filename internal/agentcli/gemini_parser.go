package agentcli

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/text"
)

type geminiParser struct {
	run
	answer    strings.Builder // the words since the last call
	lastError string          // an empty reply is explained here, not in the result

	// Gemini gives a failed request's words in its result, and the HTTP status only on stderr. Either
	// may be read first.
	failedWords  string
	failedStatus int
	// retryStatus is the HTTP status of the last attempt that named one.
	retryStatus int
}

type geminiEvent struct {
	Type, Model, Role, Content, Status, Output, Message, Severity string

	SessionID  string `json:"session_id"`
	ToolName   string `json:"tool_name"`
	ToolID     string `json:"tool_id"`
	Parameters json.RawMessage
	Error      struct{ Type, Message string }
	Stats      struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64
	}
}

// Gemini tells of its retries on stderr alone.
var (
	geminiRetry = text.Regexp(`^Attempt (\d+) failed`)
	geminiDelay = text.Regexp(`Retrying after (\d+)ms`)
)

// geminiRequestError matches the report on stderr of the request that ended the run.
var geminiRequestError = text.Regexp(`^Error when talking to Gemini API .*?"code\\?": ?([45]\d\d)\b`)

func (p *geminiParser) Line(line []byte, stderr bool) []Step {
	var e geminiEvent
	if stderr || !decode(line, &e) {
		return p.chatter(line)
	}
	switch e.Type {
	case "init":
		p.report.Session, p.report.Model = clip(e.SessionID, maxMessage), clip(e.Model, maxMessage)
	case "message":
		if e.Role != "assistant" || e.Content == "" {
			return nil
		}
		p.progress()
		if room := maxAnswer - p.answer.Len(); room > 0 {
			p.answer.WriteString(clip(e.Content, room))
		}
		p.report.Answer = p.answer.String()
		return []Step{{Kind: StepSay, Text: e.Content, Fragment: true}}
	case "tool_use":
		p.progress()
		p.answer.Reset()
		return p.call(e.ToolID, e.ToolName, e.Parameters)
	case "tool_result":
		call := p.answered(e.ToolID)
		if e.Status == "success" {
			return step(StepOutput, e.Output)
		}
		if e.Error.Type == "tool_not_registered" || e.Error.Type == "policy_violation" {
			p.deny(call)
		}
		return step(StepError, e.Error.Message)
	case "error":
		if e.Severity == "error" {
			p.lastError = clip(e.Message, maxMessage)
		}
		return step(StepNote, e.Message)
	case "result":
		// The total also counts thinking, which is billed as output.
		p.report.Usage = Usage{InputTokens: e.Stats.Input, OutputTokens: max(e.Stats.Output, e.Stats.Total-e.Stats.Input), CachedTokens: e.Stats.Cached}
		if e.Status == "success" {
			return p.finish()
		}
		p.failedWords = clip(cmp.Or(e.Error.Message, p.lastError), 8*maxMessage)
		return p.fail(classify(p.failedStatus, p.failedWords))
	}
	return nil
}

// progress also forgets the last failed request.
func (p *geminiParser) progress() {
	p.run.progress()
	p.failedWords, p.failedStatus, p.retryStatus = "", 0, 0
}

func (p *geminiParser) chatter(line []byte) []Step {
	if match := geminiRequestError().FindSubmatch(line); match != nil {
		p.failedStatus, _ = strconv.Atoi(string(match[1]))
		if p.failedWords != "" {
			p.fail(classify(p.failedStatus, p.failedWords)) // its step was shown with the result
		}
		return step(StepNote, string(line))
	}
	match := geminiRetry().FindSubmatch(line)
	if match == nil {
		return p.remark(line)
	}
	attempt, _ := strconv.Atoi(string(match[1]))
	delay := 5 * time.Second // the least that it waits when it does not say
	if match := geminiDelay().FindSubmatch(line); match != nil {
		ms, _ := strconv.Atoi(string(match[1]))
		delay = time.Duration(ms) * time.Millisecond
	}
	// The line for the last attempt names no status, so the one before it stands.
	if !strings.HasSuffix(string(line), "Max attempts reached") {
		p.retryStatus = statusIn(string(line))
	}
	return p.retry(attempt, delay, classify(p.retryStatus, string(line)))
}
