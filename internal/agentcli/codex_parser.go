package agentcli

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/text"
)

type codexParser struct {
	run
}

type codexEvent struct {
	Type, Message string

	ThreadID string `json:"thread_id"`
	Item     codexItem
	Error    struct{ Message string }
	Usage    struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64 `json:"cached_input_tokens"`
	}
}

type codexItem struct {
	ID, Type, Status, Text, Message, Command, Server, Tool, Query string

	Output    string `json:"aggregated_output"`
	Changes   []struct{ Path, Kind string }
	Arguments json.RawMessage
	Result    struct{ Content json.RawMessage }
	Error     struct{ Message string }
}

// codexRefusal matches the log line that is the only trace of a refused patch or escalation.
var codexRefusal = text.Regexp(`error=(patch rejected.*|approval policy is Never.*)`)

// codexUnreachable matches the one kind of retry that is slow. The others end within seconds, or
// in a change of transport that may succeed.
var codexUnreachable = text.Regexp(`^Reconnecting\.\.\. (\d+)/\d+ \((Connection failed: error sending request.*)\)`)

func (p *codexParser) Line(line []byte, stderr bool) []Step {
	var e codexEvent
	if stderr || !decode(line, &e) {
		if match := codexRefusal().FindSubmatch(line); match != nil {
			p.deny(string(match[1]))
			return step(StepError, string(match[1]))
		}
		return p.remark(line)
	}
	switch e.Type {
	case "thread.started":
		p.report.Session = clip(e.ThreadID, maxMessage)
	case "item.started":
		return p.started(e.Item)
	case "item.completed":
		return p.completed(e.Item)
	case "error": // a retry or a warning: only turn.failed is fatal
		if match := codexUnreachable().FindStringSubmatch(e.Message); match != nil {
			attempt, _ := strconv.Atoi(match[1])
			return p.retry(attempt, 5*time.Second, classify(0, match[2])) // each is several tries
		}
		return step(StepNote, e.Message)
	case "turn.completed":
		p.report.Usage = Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output, CachedTokens: e.Usage.Cached}
		p.report.Cumulative.Tokens = true
		return p.finish()
	case "turn.failed":
		return p.fail(classify(0, e.Error.Message))
	}
	return nil
}

func (p *codexParser) started(item codexItem) []Step {
	switch item.Type {
	case "command_execution":
		return p.call(item.ID, "shell: "+item.Command, nil)
	case "mcp_tool_call":
		return p.call(item.ID, "mcp__"+item.Server+"__"+item.Tool, item.Arguments)
	}
	return nil
}

func (p *codexParser) completed(item codexItem) []Step {
	kind := StepOutput
	if item.Status != "completed" {
		kind = StepError
	}
	switch item.Type {
	case "agent_message":
		p.progress()
		p.report.Answer = clip(item.Text, maxAnswer)
		return step(StepSay, item.Text)
	case "command_execution":
		if call := p.answered(item.ID); item.Status == "declined" || kind == StepError && strings.Contains(item.Output, "Read-only file system") {
			p.deny(call)
		}
		return step(kind, item.Output)
	case "mcp_tool_call":
		if call := p.answered(item.ID); strings.Contains(item.Error.Message, "approval") {
			p.deny(call)
		}
		return step(kind, item.Error.Message+contentText(item.Result.Content))
	case "file_change":
		var steps []Step
		for _, change := range item.Changes {
			steps = append(steps, step(StepTool, change.Kind+": "+change.Path)...)
		}
		if kind == StepError {
			steps = append(steps, step(StepError, "the change failed")...)
		}
		p.report.Answer, p.report.Succeeded = "", false
		return steps
	case "web_search":
		return step(StepTool, "web_search: "+item.Query)
	case "reasoning", "error":
		return step(StepNote, item.Text+item.Message)
	}
	return nil
}
