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

	Attempt     int
	RetryDelay  float64 `json:"retry_delay_ms"`
	RetryStatus int     `json:"error_status"`
	Data        struct {
		Attempt int
		DelayMs float64
		Message string
	}
}

type streamUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
}

func (u streamUsage) addTo(total api.Usage) api.Usage {
	total.InputTokens += u.Input + u.Read + u.Written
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
	case "assistant", "user":
		// A run that is stopped sends no result, so the tokens are counted on the way.
		if id := Clip(e.Message.ID, MaxMessage); e.Type == "assistant" && id != p.counted {
			p.counted, p.State.Usage = id, e.Message.Usage.addTo(p.State.Usage)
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

func (p *StreamJSONParser) system(e streamEvent) []workers.Step {
	switch e.Subtype {
	case "init":
		p.State.Session, p.State.Model = Clip(e.SessionID, MaxMessage), Clip(e.Model, MaxMessage)
	case "api_retry":
		words := ContentText(e.Error)
		if e.RetryStatus == 0 {
			words = "connection error"
		}
		return p.Retry(e.Attempt, time.Duration(e.RetryDelay)*time.Millisecond, Classify(e.RetryStatus, words))
	case "retry":
		if e.Data.Attempt == 0 {
			return nil // the replay of a broken stream, which Qwen also reports on stderr
		}
		return p.Retry(e.Data.Attempt, time.Duration(e.Data.DelayMs)*time.Millisecond, Classify(0, cmp.Or(e.Data.Message, "rate limit")))
	}
	return nil
}

func (p *StreamJSONParser) block(e streamEvent, b streamBlock) []workers.Step {
	switch {
	case b.Type == "text" && e.Type == "assistant":
		if e.Message.Model == "<synthetic>" || strings.HasPrefix(b.Text, "[API Error") {
			return nil // the result repeats it
		}
		p.ClearFailure()
		if e.Parent == "" {
			p.State.Answer = Clip(b.Text, MaxAnswer)
		}
		return Steps(workers.StepSay, b.Text)
	case b.Type == "tool_use":
		p.ClearFailure()
		return p.StartCall(b.ID, b.Name, b.Input)
	case b.Type == "tool_result":
		call, text := p.EndCall(b.CallID), ContentText(b.Content)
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
	for _, denial := range e.Denials {
		p.Deny(describeCall(denial.Name, denial.Input))
	}
	// The subtype says "success" even for an API error.
	if e.IsError {
		var qwenError struct{ Message string }
		_ = json.Unmarshal(e.Error, &qwenError)
		return p.Fail(Classify(e.Status, cmp.Or(qwenError.Message, e.Result, strings.Join(e.Errors, "; "), e.Subtype)))
	}
	p.State.Answer = Clip(e.Result, MaxAnswer)
	return p.Succeed()
}
