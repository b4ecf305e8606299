package agentcli

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"oyakata/internal/text"
)

// claudeParser reads Claude Code's stream, and the few additions that Qwen Code makes to it.
type claudeParser struct {
	run
	counted string // the last message added to the usage; each of its blocks repeats the figures
}

type claudeEvent struct {
	Type, Subtype, Model, Result string

	SessionID string `json:"session_id"`
	Parent    string `json:"parent_tool_use_id"` // set on a sub-agent's events
	Message   struct {
		ID, Model string
		Content   []claudeBlock
		Usage     claudeUsage
	}
	Error   json.RawMessage // a word from Claude, an object from Qwen
	Errors  []string
	IsError bool    `json:"is_error"`
	Cost    float64 `json:"total_cost_usd"`
	Status  int     `json:"api_error_status"`
	Usage   claudeUsage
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

type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) addTo(total Usage) Usage {
	total.InputTokens += u.Input + u.Read + u.Written
	total.OutputTokens += u.Output
	total.CachedTokens += u.Read
	return total
}

type claudeBlock struct {
	Type, Text, ID, Name string

	Input, Content json.RawMessage
	CallID         string `json:"tool_use_id"`
	IsError        bool   `json:"is_error"`
}

// withheldTool matches the answer to a call of a tool that the permission took away.
var withheldTool = text.Regexp(`(?i)no such tool available|not found in registry|permission was declined|denied by permission`)

func (p *claudeParser) Line(line []byte, stderr bool) []Step {
	var e claudeEvent
	if stderr || !decode(line, &e) {
		return p.remark(line)
	}
	switch e.Type {
	case "system":
		return p.system(e)
	case "assistant", "user":
		// A run that is stopped sends no result, so the tokens are counted on the way.
		if id := clip(e.Message.ID, maxMessage); e.Type == "assistant" && id != p.counted {
			p.counted, p.report.Usage = id, e.Message.Usage.addTo(p.report.Usage)
		}
		var steps []Step
		for _, block := range e.Message.Content {
			steps = append(steps, p.block(e, block)...)
		}
		return steps
	case "result":
		return p.result(e)
	}
	return nil
}

func (p *claudeParser) system(e claudeEvent) []Step {
	switch e.Subtype {
	case "init":
		p.report.Session, p.report.Model = clip(e.SessionID, maxMessage), clip(e.Model, maxMessage)
	case "api_retry":
		words := contentText(e.Error)
		if e.RetryStatus == 0 {
			words = "connection error"
		}
		return p.retry(e.Attempt, time.Duration(e.RetryDelay)*time.Millisecond, classify(e.RetryStatus, words))
	case "retry":
		if e.Data.Attempt == 0 {
			return nil // the replay of a broken stream, which Qwen also reports on stderr
		}
		return p.retry(e.Data.Attempt, time.Duration(e.Data.DelayMs)*time.Millisecond, classify(0, cmp.Or(e.Data.Message, "rate limit")))
	}
	return nil
}

func (p *claudeParser) block(e claudeEvent, b claudeBlock) []Step {
	switch {
	case b.Type == "text" && e.Type == "assistant":
		if e.Message.Model == "<synthetic>" || strings.HasPrefix(b.Text, "[API Error") {
			return nil // the result repeats it
		}
		p.progress()
		if e.Parent == "" {
			p.report.Answer = clip(b.Text, maxAnswer)
		}
		return step(StepSay, b.Text)
	case b.Type == "tool_use":
		p.progress()
		return p.call(b.ID, b.Name, b.Input)
	case b.Type == "tool_result":
		call, text := p.answered(b.CallID), contentText(b.Content)
		if !b.IsError {
			return step(StepOutput, text)
		}
		if withheldTool().MatchString(clip(text, maxMessage)) {
			p.deny(call)
		}
		return step(StepError, text)
	}
	return nil
}

func (p *claudeParser) result(e claudeEvent) []Step {
	p.report.Usage, p.report.Cumulative.Cost = e.Usage.addTo(Usage{CostUSD: e.Cost}), true
	for _, denial := range e.Denials {
		p.deny(describeCall(denial.Name, denial.Input))
	}
	// The subtype says "success" even for an API error.
	if e.IsError {
		var qwenError struct{ Message string }
		_ = json.Unmarshal(e.Error, &qwenError)
		return p.fail(classify(e.Status, cmp.Or(qwenError.Message, e.Result, strings.Join(e.Errors, "; "), e.Subtype)))
	}
	p.report.Answer = clip(e.Result, maxAnswer)
	return p.finish()
}
