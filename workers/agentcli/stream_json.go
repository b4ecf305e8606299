package agentcli

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers"
)

// StreamJSONParser reads Claude Code's stream, and the few additions that Qwen Code makes to it.
type StreamJSONParser struct {
	BaseParser
	counted string // the last message added to the usage; each of its blocks repeats the figures
	// limit is the latest that Claude has said of its plan's allowance.
	limit planLimit
	// failureKind is Claude's word for the error that it has just shown in place of a reply, such as billing_error.
	failureKind string
}

type planLimit struct {
	Status         string
	ResetsAt       int64
	IsUsingOverage bool
}

// blocks reports whether no request will be served until the reset.
func (l planLimit) blocks() bool { return l.Status == "rejected" && !l.IsUsingOverage }

func (l planLimit) reset(time.Time) time.Time {
	if l.ResetsAt <= 0 {
		return time.Time{}
	}
	return time.Unix(l.ResetsAt, 0)
}

type streamEvent struct {
	Type, Subtype, Model, Result string

	SessionID string `json:"session_id"`
	Parent    string `json:"parent_tool_use_id"` // set on a sub-agent's events
	Message   struct {
		ID, Model string
		Content   []streamBlock
		Usage     streamUsage
	}
	Error   json.RawMessage // a word from Claude, an object from Qwen
	Errors  []string
	IsError bool    `json:"is_error"`
	Cost    float64 `json:"total_cost_usd"`
	Status  int     `json:"api_error_status"`
	Usage   streamUsage
	Denials []struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`

	APIError string    `json:"api_error"`
	Limit    planLimit `json:"rate_limit_info"`

	Attempt     int
	RetryStatus int `json:"error_status"`
	Data        struct {
		Attempt int
		Message string
	}
}

type streamUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
	Total   int64 `json:"total_tokens"` // only Qwen's has this
}

func (u streamUsage) addTo(total api.Usage) api.Usage {
	total.InputTokens += u.Input
	if u.Total == 0 { // Claude's input leaves the cache out, and Qwen's includes it
		total.InputTokens += u.Read + u.Written
	}
	total.OutputTokens += u.Output
	total.CachedTokens += u.Read
	return total
}

type streamBlock struct {
	Type, Text, ID, Name string

	Input, Content json.RawMessage
	CallID         string `json:"tool_use_id"`
	IsError        bool   `json:"is_error"`
}

// removedTool matches the answer to a call of a tool that the permission took away.
var removedTool = text.Regexp(`(?i)no such tool available|not found in registry|permission was declined|denied by permission`)

// Line implements workers.Parser.
func (p *StreamJSONParser) Line(line []byte, stderr bool) []workers.Step {
	var e streamEvent
	if stderr || !DecodeEvent(line, &e) {
		return p.Remark(line)
	}
	switch e.Type {
	case "system":
		return p.system(e)
	case "rate_limit_event":
		p.limit = e.Limit
	case "assistant", "user":
		if e.Type == "assistant" {
			p.count(e)
		}
		var steps []workers.Step
		for _, block := range e.Message.Content {
			steps = append(steps, p.block(e, block)...)
		}
		return steps
	case "result":
		return p.result(e)
	}
	return nil
}

// count adds a reply's tokens to the usage. A run that is stopped sends no result, so they are counted on the way.
func (p *StreamJSONParser) count(e streamEvent) {
	id := Clip(e.Message.ID, MaxMessage)
	if id == p.counted {
		return
	}
	p.counted, p.State.Usage = id, e.Message.Usage.addTo(p.State.Usage)
	if !p.State.Cumulative.Cost { // after a result, the usage is no longer a sum of replies
		p.State.ByModel = workers.AddUsage(p.State.ByModel, cmp.Or(e.Message.Model, p.State.Model), e.Message.Usage.addTo(api.Usage{}))
	}
}

func (p *StreamJSONParser) system(e streamEvent) []workers.Step {
	switch e.Subtype {
	case "init":
		p.State.Session, p.State.Model = Clip(e.SessionID, MaxMessage), Clip(e.Model, MaxMessage)
	case "api_retry":
		return p.retry(e)
	case "retry":
		if e.Data.Attempt == 0 {
			return nil // the replay of a broken stream, which Qwen also reports on stderr
		}
		return p.Retry(ClassifyAnswer(0, cmp.Or(e.Data.Message, "rate limit")))
	}
	return nil
}

// retry reads Claude's report of a failed request. Claude would offer a refused key ten times, over minutes, so it is
// stopped at the second refusal in a row. The first may only prompt it to refresh its token.
func (p *StreamJSONParser) retry(e streamEvent) []workers.Step {
	if e.Attempt == 1 {
		p.ClearRetries()
	}
	f := Classify(e.RetryStatus, ContentText(e.Error))
	switch {
	case e.RetryStatus == 0:
		f = Classify(0, "connection error")
	case e.RetryStatus == 429 && p.limit.blocks():
		f = usageLimit("", p.limit.reset)
	}
	steps := p.Retry(f)
	if p.refusals > 1 {
		p.giveUp(f)
	}
	return steps
}

// qwenServerError matches the start of what Qwen shows, in place of a reply, when its model's server fails.
var qwenServerError = text.Regexp(`^(\[API Error|Quota exhausted: )`)

func (p *StreamJSONParser) block(e streamEvent, b streamBlock) []workers.Step {
	switch {
	case b.Type == "text" && e.Type == "assistant":
		if e.Message.Model == "<synthetic>" || qwenServerError().MatchString(b.Text) {
			if e.Parent == "" {
				p.failureKind = Clip(ContentText(e.Error), MaxMessage)
			}
			return nil // the result repeats it
		}
		p.NoteAnswer()
		p.failureKind = ""
		if e.Parent == "" {
			p.State.Answer = Clip(b.Text, MaxAnswer)
		}
		return Steps(workers.StepSay, b.Text)
	case b.Type == "tool_use":
		p.failureKind = ""
		return p.StartCall(b.ID, b.Name, b.Input)
	case b.Type == "tool_result":
		call, text := p.EndCall(b.CallID, b.IsError), ContentText(b.Content)
		if !b.IsError {
			return Steps(workers.StepOutput, text)
		}
		if removedTool().MatchString(Clip(text, MaxMessage)) {
			p.Deny(call)
		}
		return Steps(workers.StepError, text)
	}
	return nil
}

func (p *StreamJSONParser) result(e streamEvent) []workers.Step {
	p.State.Usage, p.State.Cumulative.Cost = e.Usage.addTo(api.Usage{CostUSD: e.Cost}), true
	p.State.ByModel = nil
	for _, denial := range e.Denials {
		p.Deny(describeCall(denial.Name, denial.Input))
	}
	// The subtype says "success" even for an API error.
	if e.IsError {
		return p.Fail(p.failureIn(e))
	}
	p.State.Answer = Clip(e.Result, MaxAnswer)
	return p.Succeed()
}

// failureIn names the cause of a result that is an error.
func (p *StreamJSONParser) failureIn(e streamEvent) workers.Failure {
	var qwenError struct{ Message string }
	_ = json.Unmarshal(e.Error, &qwenError)
	words := cmp.Or(qwenError.Message, e.Result, strings.Join(e.Errors, "; "), e.Subtype)
	if e.Status == 0 && p.failureKind == "" && !qwenServerError().MatchString(qwenError.Message) {
		return Classify(0, words)
	}
	f := ClassifyAnswer(e.Status, words)
	atLimit := e.APIError == "usage_limit_reached" || e.Status == 429 && p.limit.blocks()
	switch {
	// A plan whose extra credits are spent too still works again after its reset.
	case atLimit && (p.limit.ResetsAt > 0 || f.Cause != workers.CauseNoCredits):
		return usageLimit(words, p.limit.reset)
	case p.failureKind == "billing_error":
		return failureOf(workers.CauseNoCredits, 0, words)
	case p.failureKind == "server_error" && f.Cause == workers.CauseOther:
		return failureOf(workers.CauseOutage, e.Status, words)
	}
	return f
}
