package acp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/permission"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// inputTimeout is how long a request waits for its call's arguments, which OpenCode may send just after it.
const inputTimeout = 2 * time.Second

// answerRequest answers a session/request_permission. It may wait for the operator.
func (c *client) answerRequest(ctx context.Context, params json.RawMessage) (any, *sdk.RequestError) {
	var request struct {
		ToolCall callNews
		Options  []sdk.PermissionOption
	}
	if !agentcli.DecodeEvent(params, &request) {
		return nil, sdk.NewInvalidParams(nil)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.running, cancel)()

	decided := func(bool) {}
	if c.dialect.Asked != nil {
		decided = c.dialect.Asked(ctx, request.ToolCall.ToolCallID, request.ToolCall.RawInput)
	}
	option, canAllow := onceOnly(request.Options, sdk.PermissionOptionKindAllowOnce)
	allowed := c.decide(ctx, request.ToolCall, canAllow)
	if ctx.Err() == nil {
		decided(allowed)
	}
	found := canAllow
	if !allowed {
		option, found = onceOnly(request.Options, sdk.PermissionOptionKindRejectOnce)
	}
	outcome := map[string]any{"outcome": "selected", "optionId": option}
	if !found || ctx.Err() != nil {
		outcome = map[string]any{"outcome": "cancelled"}
	}
	return map[string]any{"outcome": outcome}, nil
}

// lastingOption matches the words of an option that does more than its kind says, such as to change the mode.
var lastingOption = text.Regexp(`(?i)\b(always|all|mode|switch|session|auto|yolo|bypass)\b`)

// onceOnly returns the option of a kind that concerns this call alone. Any other could change the user's settings.
func onceOnly(options []sdk.PermissionOption, kind sdk.PermissionOptionKind) (id sdk.PermissionOptionId, found bool) {
	for _, option := range options {
		words := strings.ReplaceAll(string(option.OptionId), "_", " ") + " " + option.Name
		if option.Kind == kind && (kind == sdk.PermissionOptionKindRejectOnce || !lastingOption().MatchString(words)) {
			return option.OptionId, true
		}
	}
	return "", false
}

// decide reports whether a call may go ahead, and records a denial.
func (c *client) decide(ctx context.Context, news callNews, canAllow bool) bool {
	c.mu.Lock()
	asked := c.callLocked(news)
	needsOperator := !c.job.allows(asked)
	c.mu.Unlock()
	if needsOperator {
		select {
		case <-asked.gotInput:
		case <-time.After(inputTimeout):
		}
	}

	c.mu.Lock()
	request, changesMode := asked.request(c.job.WorkDir), asked.kind == sdk.ToolKindSwitchMode
	// An agent may ask twice for one call: for its folder, and for its command.
	allowed := c.job.allows(asked) || slices.Contains(asked.approved, request)
	if !allowed || asked.command() != "" || len(asked.paths) > 0 {
		c.logLocked(asked)
	}
	c.mu.Unlock()

	answer := permission.Answer{State: permission.Allowed}
	switch {
	case changesMode || !canAllow:
		answer = permission.Answer{State: permission.Denied, Why: "a worker cannot change its mode or its settings"}
	case !allowed:
		answer = c.hub.Ask(ctx, request)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if answer.State == permission.Allowed {
		asked.approved = append(asked.approved, request)
		return true
	}
	if ctx.Err() == nil {
		c.denyLocked(request, answer)
	}
	return false
}

func (c *client) denyLocked(request permission.Request, answer permission.Answer) {
	subject := string(request.Kind) + " " + text.Line(request.Subject, agentcli.MaxMessage)
	c.report.print(event{Type: eventDenied, Text: subject})
	denial := "Permission was denied for the " + subject + "."
	switch {
	case answer.Why != "":
		denial += " The reason: " + answer.Why
	case answer.State == permission.Unanswered:
		denial += " The operator did not answer."
	}
	if len(c.denials) < maxCalls {
		c.denials = append(c.denials, denial)
	}
}

func (c *client) takeDenials() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	denials := c.denials
	c.denials = nil
	return denials
}
