package codex

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

type parser struct {
	agentcli.BaseParser
}

type event struct {
	Type, Message string

	ThreadID string `json:"thread_id"`
	Item     eventItem
	Error    struct{ Message string }
	Usage    struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64 `json:"cached_input_tokens"`
	}
}

type eventItem struct {
	ID, Type, Status, Text, Message, Command, Server, Tool, Query string

	Output    string `json:"aggregated_output"`
	Changes   []struct{ Path, Kind string }
	Arguments json.RawMessage
	Result    struct{ Content json.RawMessage }
	Error     struct{ Message string }
}

// refusalLine matches the log line that is the only trace of a refused patch or escalation.
var refusalLine = text.Regexp(`error=(patch rejected.*|approval policy is Never.*)`)

// unreachableRetry matches the one kind of retry that is slow. The others end within seconds, or
// in a change of transport that may succeed.
var unreachableRetry = text.Regexp(`^Reconnecting\.\.\. (\d+)/\d+ \((Connection failed: error sending request.*)\)`)

func (p *parser) Line(line []byte, stderr bool) []workers.Step {
	var e event
	if stderr || !agentcli.DecodeEvent(line, &e) {
		if match := refusalLine().FindSubmatch(line); match != nil {
			p.Deny(string(match[1]))
			return agentcli.Steps(workers.StepError, string(match[1]))
		}
		return p.Remark(line)
	}
	switch e.Type {
	case "thread.started":
		p.State.Session = agentcli.Clip(e.ThreadID, agentcli.MaxMessage)
	case "item.started":
		return p.started(e.Item)
	case "item.completed":
		return p.completed(e.Item)
	case "error": // a retry or a warning: only turn.failed is fatal
		if match := unreachableRetry().FindStringSubmatch(e.Message); match != nil {
			attempt, _ := strconv.Atoi(match[1])
			return p.Retry(attempt, 5*time.Second, agentcli.Classify(0, match[2])) // each is several tries
		}
		return agentcli.Steps(workers.StepNote, e.Message)
	case "turn.completed":
		p.State.Usage = api.Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output, CachedTokens: e.Usage.Cached}
		p.State.Cumulative.Tokens = true
		return p.Succeed()
	case "turn.failed":
		return p.Fail(agentcli.Classify(0, e.Error.Message))
	}
	return nil
}

func (p *parser) started(item eventItem) []workers.Step {
	switch item.Type {
	case "command_execution":
		return p.StartCall(item.ID, "shell: "+item.Command, nil)
	case "mcp_tool_call":
		return p.StartCall(item.ID, "mcp__"+item.Server+"__"+item.Tool, item.Arguments)
	}
	return nil
}

func (p *parser) completed(item eventItem) []workers.Step {
	kind := workers.StepOutput
	if item.Status != "completed" {
		kind = workers.StepError
	}
	switch item.Type {
	case "agent_message":
		p.ClearFailure()
		p.State.Answer = agentcli.Clip(item.Text, agentcli.MaxAnswer)
		return agentcli.Steps(workers.StepSay, item.Text)
	case "command_execution":
		call := p.EndCall(item.ID)
		if item.Status == "declined" || kind == workers.StepError && strings.Contains(item.Output, "Read-only file system") {
			p.Deny(call)
		}
		return agentcli.Steps(kind, item.Output)
	case "mcp_tool_call":
		call := p.EndCall(item.ID)
		if strings.Contains(item.Error.Message, "approval") {
			p.Deny(call)
		}
		return agentcli.Steps(kind, item.Error.Message+agentcli.ContentText(item.Result.Content))
	case "file_change":
		var steps []workers.Step
		for _, change := range item.Changes {
			steps = append(steps, agentcli.Steps(workers.StepTool, change.Kind+": "+change.Path)...)
		}
		if kind == workers.StepError {
			steps = append(steps, agentcli.Steps(workers.StepError, "the change failed")...)
		}
		p.State.Answer, p.State.Succeeded = "", false
		return steps
	case "web_search":
		return agentcli.Steps(workers.StepTool, "web_search: "+item.Query)
	case "reasoning", "error":
		return agentcli.Steps(workers.StepNote, item.Text+item.Message)
	}
	return nil
}
