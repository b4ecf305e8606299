package acp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// greetingTimeout bounds the wait for an agent's first answer. It allows for one that npx must fetch first.
const greetingTimeout = 3 * time.Minute

// askingModes are, by the name that an agent gives itself, the modes in which it asks before it edits or runs anything.
var askingModes = map[string]string{"gemini-cli": "default", "qwen-code": "default"}

// neverAsks is the name of an agent that has no such mode.
const neverAsks = "OpenCode"

// impatientOverHTTP is the name of an agent that gives an MCP server five seconds to connect over HTTP, which a busy
// machine can take, and then goes on without its tools. It gives thirty to a server that is a program.
const impatientOverHTTP = "qwen-code"

// opened is what an agent says of a conversation that it has opened.
type opened struct {
	SessionID sdk.SessionId
	Modes     struct{ AvailableModes []struct{ ID string } }
	// Models is how agents offered models before there were ConfigOptions.
	Models struct {
		CurrentModelID  string
		AvailableModels []struct{ ModelID string }
	}
	ConfigOptions []configOption
}

type configOption struct {
	ID, Category string
	CurrentValue any
	Options      []choice
}

// choice is a value, or a group of them.
type choice struct {
	Value   string
	Options []choice
}

func valuesOf(choices []choice) (values []string) {
	for _, c := range choices {
		if c.Value != "" {
			values = append(values, c.Value)
		}
		values = append(values, valuesOf(c.Options)...)
	}
	return values
}

// selector is how one thing about a conversation is chosen.
type selector struct {
	current string
	offered []string
	// A choice is made by calling method with params, and with the value under key.
	method, key string
	params      map[string]any
}

// selector returns that of the category model or mode.
func (o opened) selector(category string) selector {
	for _, option := range o.ConfigOptions {
		if option.Category == category {
			current, _ := option.CurrentValue.(string)
			params := map[string]any{"sessionId": o.SessionID, "configId": option.ID}
			return selector{current, valuesOf(option.Options), sdk.AgentMethodSessionSetConfigOption, "value", params}
		}
	}
	s := selector{method: "session/set_" + category, key: category + "Id", params: map[string]any{"sessionId": o.SessionID}}
	if category == "mode" {
		for _, mode := range o.Modes.AvailableModes {
			s.offered = append(s.offered, mode.ID)
		}
		return s
	}
	s.current = o.Models.CurrentModelID
	for _, model := range o.Models.AvailableModels {
		s.offered = append(s.offered, model.ModelID)
	}
	return s
}

func (s selector) list() string { return cmp.Or(text.Line(strings.Join(s.offered, ", "), 400), "-") }

// open greets the agent, and has it open the job's conversation with the job's mode and model.
func (c *client) open(ctx context.Context) error {
	hello, err := c.greet(ctx)
	if err != nil {
		return err
	}
	info := cmp.Or(hello.AgentInfo, &sdk.Implementation{})
	can := hello.AgentCapabilities
	conversation, err := c.openConversation(ctx, can, c.hubServer(can.McpCapabilities.Http && info.Name != impatientOverHTTP))
	if err != nil {
		return err
	}
	c.session = conversation.SessionID
	modes, models := conversation.selector("mode"), conversation.selector("model")
	// In our sandbox too an agent is made to ask, since its own judge of what is safe could refuse what is allowed.
	mode := cmp.Or(c.job.Mode, askingModes[info.Name])
	switch {
	case c.builtIn || !MustAsk(c.job.Permission):
	case info.Name == neverAsks:
		return ownProblem(phrase.ACPNeverAsks)
	case mode == "":
		return ownProblem(phrase.ACPNoAskingMode, modes.list())
	}
	if err := c.choose(ctx, "mode", modes, mode); err != nil {
		return err
	}
	if err := c.choose(ctx, "model", models, c.job.Model); err != nil {
		return err
	}
	if c.dialect.Opened != nil {
		if err := c.dialect.Opened(ctx, string(c.session)); err != nil {
			return err
		}
	}
	model := cmp.Or(c.job.Model, models.current)
	c.report.print(event{Type: eventSession, Session: string(c.session), Model: model, Text: strings.TrimSpace(info.Name + " " + info.Version + " " + model)})
	return nil
}

func (c *client) greet(ctx context.Context) (sdk.InitializeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	hello, err := send[sdk.InitializeResponse](ctx, c, sdk.AgentMethodInitialize, map[string]any{
		"protocolVersion":    sdk.ProtocolVersionNumber,
		"clientInfo":         sdk.Implementation{Name: "oyakata", Version: api.Version()},
		"clientCapabilities": map[string]any{"_meta": c.dialect.Capabilities},
	})
	_, exited := errors.AsType[*Problem](err)
	switch {
	case exited && c.builtIn:
	case exited, ctx.Err() != nil:
		err = ownProblem(phrase.ACPNoGreeting, text.Line(strings.Join(append([]string{filepath.Base(c.argv[0])}, c.argv[1:]...), " "), 200))
	case err == nil && hello.ProtocolVersion != sdk.ProtocolVersionNumber:
		err = ownProblem(phrase.ACPVersion, hello.ProtocolVersion)
	}
	return hello, err
}

// openConversation starts a conversation, or continues the job's. If the agent cannot continue it, the hub
// starts the attempt afresh.
func (c *client) openConversation(ctx context.Context, can sdk.AgentCapabilities, mcpServers []any) (opened, error) {
	params := map[string]any{"cwd": c.job.WorkDir, "mcpServers": mcpServers}
	method := sdk.AgentMethodSessionLoad
	switch {
	case c.job.Resume == "":
		return send[opened](ctx, c, sdk.AgentMethodSessionNew, params)
	case can.SessionCapabilities.Resume != nil: // which replays nothing
		method = sdk.AgentMethodSessionResume
	case !can.LoadSession:
		return opened{}, &Problem{Cause: noSession, Words: "the agent cannot load one"}
	}
	params["sessionId"] = c.job.Resume
	conversation, err := send[opened](ctx, c, method, params)
	conversation.SessionID = sdk.SessionId(c.job.Resume)
	// Agents do not agree on the error for a conversation that is gone.
	if refusal, ok := errors.AsType[*sdk.RequestError](err); ok && refusal.Code != codeAuthRequired {
		err = &Problem{Cause: noSession, Words: wordsOf(refusal)}
	}
	return conversation, err
}

// hubServer returns the MCP servers of the conversation. Every agent takes one that is a program.
func (c *client) hubServer(overHTTP bool) []any {
	switch {
	case c.job.MCPURL == "":
		return []any{}
	case overHTTP:
		headers := []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + c.hub.Token}}
		return []any{sdk.McpServerHttpInline{Type: "http", Name: agentcli.ServerName, Url: c.job.MCPURL, Headers: headers}}
	}
	env := []sdk.EnvVariable{{Name: api.EnvURL, Value: c.hub.URL}, {Name: api.EnvToken, Value: c.hub.Token}}
	return []any{sdk.McpServerStdio{Name: agentcli.ServerName, Command: os.Args[0], Args: []string{"mcp"}, Env: env}}
}

// choose sets a conversation's mode or model, unless value is empty.
func (c *client) choose(ctx context.Context, key string, s selector, value string) error {
	if value == "" || value == s.current {
		return nil
	}
	// An agent may take a model that it does not list, but a mode that it ignored would leave it unconfined.
	if len(s.offered) == 0 || key == "mode" && !slices.Contains(s.offered, value) {
		return ownProblem(phrase.ACPNoChoice, key, value, s.list())
	}
	s.params[s.key] = value
	_, err := send[any](ctx, c, s.method, s.params)
	if refusal, ok := errors.AsType[*sdk.RequestError](err); ok {
		c.report.Note(wordsOf(refusal))
		return ownProblem(phrase.ACPNoChoice, key, value, s.list())
	}
	return err
}
