package codex

import (
	"encoding/json"
	"strings"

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
	Usage    tokens
}

type tokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Cached int64 `json:"cached_input_tokens"`
}

func (t tokens) usage() api.Usage {
	return api.Usage{InputTokens: t.Input, OutputTokens: t.Output, CachedTokens: t.Cached}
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

// retryMessage matches a retry, and captures why the request failed. A refused key is left to Codex, which gives up
// within seconds, and may first succeed by a change of transport.
var retryMessage = text.Regexp(`(?s)^Reconnecting\.\.\. [^(]*\((.*)\)`)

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
		if match := retryMessage().FindStringSubmatch(e.Message); match != nil {
			if strings.HasPrefix(e.Message, "Reconnecting... 1/") { // not every answer makes an event
				p.ClearRetries()
			}
			return p.Retry(agentcli.ClassifyAnswer(0, match[1]))
		}
		return agentcli.Steps(workers.StepNote, e.Message)
	case "turn.completed":
		p.State.Usage = e.Usage.usage()
		p.State.Cumulative.Tokens = true
		return p.Succeed()
	case "turn.failed":
		return p.Fail(agentcli.ClassifyAnswer(0, e.Error.Message))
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
		p.NoteAnswer()
		p.State.Answer = agentcli.Clip(item.Text, agentcli.MaxAnswer)
		return agentcli.Steps(workers.StepSay, item.Text)
	case "command_execution":
		call := p.EndCall(item.ID, kind == workers.StepError)
		if item.Status == "declined" || kind == workers.StepError && strings.Contains(item.Output, "Read-only file system") {
			p.Deny(call)
		}
		return agentcli.Steps(kind, item.Output)
	case "mcp_tool_call":
		call := p.EndCall(item.ID, kind == workers.StepError)
		if strings.Contains(item.Error.Message, "approval") {
			p.Deny(call)
		}
		return agentcli.Steps(kind, item.Error.Message+agentcli.ContentText(item.Result.Content))
	case "file_change":
		return p.changed(item)
	case "web_search":
		p.NoteAnswer()
		return agentcli.Steps(workers.StepTool, "web_search: "+item.Query)
	case "reasoning":
		p.NoteAnswer()
		return agentcli.Steps(workers.StepNote, item.Text)
	case "error":
		return agentcli.Steps(workers.StepNote, item.Message)
	}
	return nil
}

// changed reads a patch, which Codex reports only once it has been applied or has failed.
func (p *parser) changed(item eventItem) (steps []workers.Step) {
	failed := item.Status != "completed"
	for _, change := range item.Changes {
		steps = append(steps, p.StartCall(item.ID, change.Kind+": "+change.Path, nil)...)
		p.EndCall(item.ID, failed)
	}
	if failed {
		steps = append(steps, agentcli.Steps(workers.StepError, "the change failed")...)
	}
	return steps
}
