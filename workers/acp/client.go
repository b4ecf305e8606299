package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/api"
	"oyakata/internal/permission"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

const (
	// maxTurns bounds how often an agent is prompted in one run, since each denial earns it another turn.
	maxTurns = 20
	// maxResends bounds how often a request that the agent has lost is sent again.
	maxResends = 2
)

// client is one run of an agent.
type client struct {
	job    Job
	argv   []string
	report *Reporter
	hub    permission.Hub
	// dialect is zero, and builtIn false, for an agent that is known only by its command.
	dialect Dialect
	builtIn bool

	messages *messageReader
	conn     *sdk.Connection
	session  sdk.SessionId
	// running ends when the run is stopped. abort stops it, for the *Problem that it is given.
	running context.Context
	abort   context.CancelCauseFunc
	// prompted is false while a loaded conversation is being replayed.
	prompted atomic.Bool
	// countsReplies says that the agent gives the tokens of each reply, so that those of a turn are not needed.
	countsReplies atomic.Bool

	mu      sync.Mutex
	calls   map[string]*call
	denials []string // of this turn, in words for the model
}

// Run is ClientCommand. It does the job in jobFile with the agent that argv starts, and reports whether that
// succeeded. Either way its last event says so. When ctx ends, it cancels the agent's turn.
func Run(ctx context.Context, jobFile string, argv []string, prompt io.Reader, stdout io.Writer, stderr *os.File) bool {
	c := &client{
		argv: argv, report: newReporter(stdout), calls: map[string]*call{},
		hub: permission.Hub{URL: os.Getenv(api.EnvURL), Token: os.Getenv(api.EnvToken)},
	}
	c.running, c.abort = context.WithCancelCause(ctx)
	defer c.abort(nil)
	answer, err := c.run(jobFile, prompt, stderr)
	if err != nil {
		c.report.print(event{Type: eventFailed, Problem: c.problemOf(err).clipped()})
		return false
	}
	c.report.print(event{Type: eventDone, Text: answer})
	return true
}

func (c *client) run(jobFile string, input io.Reader, stderr *os.File) (answer string, err error) {
	prompt, err := io.ReadAll(input)
	if err == nil {
		err = c.readJob(jobFile)
	}
	if err != nil {
		return "", ownProblem(phrase.ACPCannotStart, err)
	}
	if c.dialect.Close != nil {
		defer c.dialect.Close()
	}
	agent, err := startAgent(slices.Concat(c.argv, c.dialect.Args), c.dialect.Env, stderr)
	if err != nil {
		return "", ownProblem(phrase.ACPCannotStart, err)
	}
	defer agent.stop()
	c.messages = newMessageReader(agent.output, c.report.Note)
	c.conn = sdk.NewConnection(c.handle, agent.input, c.messages)
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	if err := c.open(c.running); err != nil {
		return "", err
	}
	return c.converse(string(prompt))
}

func (c *client) readJob(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &c.job); err != nil {
		return err
	}
	cli, _ := agentcli.Lookup(c.job.Kind)
	if speaker, ok := cli.(Speaker); ok {
		c.builtIn = true
		c.dialect, err = speaker.NewDialect(c.job, c.report)
	}
	return err
}

// converse prompts the agent until a turn ends in which nothing was denied. Several agents end their turn at a
// denial, and the protocol has no other way to tell any of them its reason.
func (c *client) converse(prompt string) (answer string, err error) {
	c.prompted.Store(true)
	for range maxTurns {
		reason, err := c.prompt(prompt)
		turn, denials := c.report.takeTurn(), c.takeDenials()
		switch {
		case c.running.Err() != nil: // OpenCode may answer a cancel with end_turn
			return "", context.Cause(c.running)
		case turn.problem != nil:
			return "", turn.problem
		case err != nil:
			return "", err
		case len(denials) == 0:
			return c.judge(reason, turn)
		}
		prompt = strings.Join(denials, "\n") + "\nDo not ask for the same again. Go on with the task as far as you can without it. " +
			"Your last message must be the whole result, and say what you could not do."
	}
	return "", ownProblem(phrase.ACPKeptAsking)
}

// prompt runs one turn.
func (c *client) prompt(words string) (sdk.StopReason, error) {
	request := sdk.PromptRequest{SessionId: c.session, Prompt: []sdk.ContentBlock{sdk.TextBlock(words)}}
	response, err := send[sdk.PromptResponse](c.running, c, sdk.AgentMethodSessionPrompt, request)
	if c.running.Err() != nil {
		_ = c.conn.SendNotification(context.Background(), sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: c.session})
		return "", err
	}
	if c.dialect.TurnEnded != nil {
		c.dialect.TurnEnded(c.running)
	}
	if response.Usage != nil && !c.builtIn && !c.countsReplies.Load() {
		c.report.Spend("", usageOf(*response.Usage))
	}
	return response.StopReason, err
}

// errorAsMessage matches what some agents send in place of the model's words, before they end the turn as usual.
var errorAsMessage = text.Regexp(`^\s*(Error: \S|\[API Error|exceeded retry limit|unexpected status \d{3}|stream disconnected before completion)`)

// judge returns the answer of a turn that has done the task. The reason end_turn alone does not prove that.
func (c *client) judge(reason sdk.StopReason, t turn) (answer string, err error) {
	switch {
	case reason != sdk.StopReasonEndTurn:
		return "", ownProblem(phrase.ACPStopped, text.Line(string(reason), 40))
	case strings.TrimSpace(t.answer) == "":
		return "", &Problem{Cause: EmptyReply}
	case !c.builtIn && errorAsMessage().MatchString(t.lastPiece):
		return "", &Problem{Cause: inMessage, Words: t.lastPiece}
	}
	return t.answer, nil
}

// codeAuthRequired is the protocol's error for a missing login.
const codeAuthRequired = -32000

// problemOf describes the error with which a run has ended.
func (c *client) problemOf(err error) *Problem {
	problem, isProblem := errors.AsType[*Problem](cmp.Or(context.Cause(c.running), err))
	answer, isAnswer := errors.AsType[*sdk.RequestError](err)
	switch {
	case isProblem:
	case c.running.Err() != nil:
		return ownProblem(phrase.RunStopped)
	case !isAnswer:
		problem = &Problem{Words: err.Error()}
	default:
		problem = &Problem{Words: wordsOf(answer)}
		if answer.Code == codeAuthRequired && strings.HasPrefix(answer.Message, "Authentication required") {
			problem.Cause = NoLogin
		} else if answer.Code >= 400 && answer.Code < 600 { // Gemini CLI's is the status
			problem.Status = answer.Code
		}
	}
	mayLackSomething := problem.Own.IsZero() || slices.Contains([]phrase.Code{phrase.ACPExited, phrase.ACPNoGreeting, phrase.ACPCannotStart}, problem.Own.Code)
	if mayLackSomething && c.job.Permission.Sandboxed && !c.builtIn && !c.prompted.Load() {
		problem.Advice = phrase.ACPSandboxAdvice.With()
	}
	return problem
}

// wordsOf returns an error's message with its details, in which some agents have all that matters.
func wordsOf(e *sdk.RequestError) string {
	var data struct{ Details, Message, Error string }
	if json.Unmarshal(e.Data, &data) != nil {
		_ = json.Unmarshal(e.Data, &data.Details) // it may be a plain string
	}
	if details := cmp.Or(data.Details, data.Message, data.Error); details != "" && !strings.Contains(e.Message, details) {
		return e.Message + ": " + details
	}
	return e.Message
}

// send makes a request of the agent. Only the agent's own refusal is a *sdk.RequestError. Requests must not overlap.
func send[T any](ctx context.Context, c *client, method string, params any) (T, error) {
	for resends := 0; ; resends++ {
		before := c.messages.responses.Load()
		response, err := sdk.SendRequest[T](c.conn, ctx, method, params)
		if err != nil && c.messages.responses.Load() == before {
			return response, cmp.Or[error](context.Cause(ctx), ownProblem(phrase.ACPExited))
		}
		refusal, refused := errors.AsType[*sdk.RequestError](err)
		if !refused || resends == maxResends || c.dialect.Lost == nil || !c.dialect.Lost(ctx, refusal.Message) {
			return response, err
		}
	}
}

// handle takes each request and notification from the agent. It offers no files and no terminal, so that the agent
// uses its own tools.
func (c *client) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method == sdk.ClientMethodSessionUpdate {
		defer c.messages.updateHandled()
	}
	switch {
	case method == sdk.ClientMethodSessionRequestPermission:
		return c.answerRequest(ctx, params)
	case c.prompted.Load() && c.dialect.Intercept != nil && c.dialect.Intercept(method, params):
		return struct{}{}, nil
	case method != sdk.ClientMethodSessionUpdate:
		return nil, sdk.NewMethodNotFound(method)
	case c.prompted.Load():
		c.update(params)
	}
	return nil, nil
}
