package acp

import (
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

const (
	// maxCalls bounds the unfinished calls that are remembered.
	maxCalls = 1024
	// maxOutput bounds what is logged of one call's result.
	maxOutput = 256 << 10
)

// update takes a session/update. A field of an unexpected type is only left empty.
func (c *client) update(params json.RawMessage) {
	var notification struct {
		SessionID sdk.SessionId
		Update    json.RawMessage
	}
	var u struct {
		SessionUpdate string
		Content       struct{ Text string }
		Cost          sdk.Cost
		Meta          struct{ Usage *sdk.Usage } `json:"_meta"` // Qwen Code's
	}
	if !agentcli.DecodeEvent(params, &notification) || !agentcli.DecodeEvent(notification.Update, &u) {
		return
	}
	switch u.SessionUpdate {
	case "agent_message_chunk":
		if notification.SessionID == c.session {
			c.report.say(u.Content.Text)
		}
		if u.Meta.Usage != nil && !c.builtIn {
			c.countsReplies.Store(true)
			c.report.Spend("", usageOf(*u.Meta.Usage))
		}
	case "usage_update":
		if u.Cost.Currency == "USD" && !c.builtIn {
			c.report.setConversationCost(u.Cost.Amount)
		}
	case "tool_call", "tool_call_update":
		var news callNews
		agentcli.DecodeEvent(notification.Update, &news)
		c.updateCall(news, u.SessionUpdate == "tool_call")
	}
}

// usageOf counts cached tokens as input and thoughts as output. Only the total tells whether the agent has done so.
func usageOf(u sdk.Usage) api.Usage {
	usage := api.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens}
	if u.CachedReadTokens != nil {
		usage.CachedTokens = *u.CachedReadTokens
	}
	if u.ThoughtTokens != nil && usage.Tokens()+*u.ThoughtTokens <= u.TotalTokens {
		usage.OutputTokens += *u.ThoughtTokens
	}
	usage.InputTokens = max(usage.InputTokens, u.TotalTokens-usage.OutputTokens)
	return usage
}

// callLocked returns the call that the news is about, brought up to date.
func (c *client) callLocked(news callNews) *call {
	known := c.calls[news.ToolCallID]
	if known == nil {
		if len(c.calls) >= maxCalls {
			clear(c.calls)
		}
		known = newCall(news.ToolCallID)
		c.calls[known.id] = known
		c.report.takeTurn() // the model's words so far were not its answer
	}
	known.add(news)
	return known
}

// logLocked prints a call once. Agents announce a call before they know its input, so that waits until it is needed.
func (c *client) logLocked(known *call) {
	if !known.logged {
		known.logged = true
		c.report.print(known.event())
	}
}

func (c *client) updateCall(news callNews, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isNew && c.calls[news.ToolCallID] == nil { // such as more output of a command in the background
		return
	}
	finished := news.Status == sdk.ToolCallStatusCompleted || news.Status == sdk.ToolCallStatusFailed
	known := c.callLocked(news)
	if finished || news.Status == sdk.ToolCallStatusInProgress || known.hasInput() {
		c.logLocked(known)
	}
	if !finished {
		return
	}
	delete(c.calls, known.id)
	c.report.print(event{Type: eventResult, ID: known.id, Text: agentcli.Clip(news.output(), maxOutput), Failed: news.failed()})
	unasked := news.Status == sdk.ToolCallStatusCompleted && known.edits() && len(known.approved) == 0
	if unasked && MustAsk(c.job.Permission) && !c.job.allows(known) {
		c.abort(ownProblem(phrase.ACPActedUnasked, text.Line(strings.Join(known.paths, ", "), 400)))
	}
}
