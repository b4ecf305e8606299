// Package gemma is a coding agent for small local models. Its prompt is short, and the start of it never
// changes, so that the model server can reuse its cache. It expects the model to make mistakes, and
// corrects the usual ones.
package gemma

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

// Board is the team's bulletin board. Each method returns the messages that are new for this agent.
type Board interface {
	// News returns at once, even if nothing is new. If it fails, the agent carries on.
	News(ctx context.Context) ([]api.Message, error)
	// Post tells the team something.
	Post(ctx context.Context, text string) ([]api.Message, error)
	// Ask waits for the master's answer.
	Ask(ctx context.Context, question string) (answer string, news []api.Message, err error)
}

// agent holds the state of one call of Run.
type agent struct {
	model   *llm.Model
	tools   []tools.Tool
	board   Board   // nil when the agent runs without a hub
	confine Confine // nil unless it runs alone
	report  func(api.AgentEvent)

	places       []place
	history      *conversation
	system       string // the system prompt
	task         string // what the user has asked last
	onlyAsked    bool   // the task is a question, so files are to stay as they are
	refusedWrite string // the arguments of the last write that was refused for that
	takesTools   bool   // the model makes tool calls; otherwise it writes actions (see actions.go)
	noSchema     bool   // the server has failed to hold the model to the schema of actions
	// tokenScale multiplies the estimate of tokens. It grows when the server finds a request too long.
	tokenScale float64
	usage      api.Usage
	news       []api.Message // from the board, and not yet in the conversation
	notes      []api.Message // from the board, kept until the model calls read_board
	progress   progress
}

// Run does a job in an environment, and returns the answer. It calls report with every step, and
// then with the answer or the failure. No failure is reported once ctx has ended. board may be nil.
func Run(ctx context.Context, job api.AgentJob, env []string, board Board, report func(api.AgentEvent)) (string, error) {
	return (&agent{board: board}).runAndReport(ctx, job, env, report)
}

// Confine puts one command in a sandbox that holds it to a job's access.
type Confine func(argv []string) (*exec.Cmd, error)

// RunAlone is Run for an agent that is no task, and so is in no sandbox and has no board. Its shell uses confine,
// which is nil at full access and where there is no sandbox.
func RunAlone(ctx context.Context, job api.AgentJob, env []string, confine Confine, report func(api.AgentEvent)) (string, error) {
	return (&agent{confine: confine}).runAndReport(ctx, job, env, report)
}

func (a *agent) runAndReport(ctx context.Context, job api.AgentJob, env []string, report func(api.AgentEvent)) (string, error) {
	a.places, a.tokenScale = placesOf(job), 1
	a.report = func(e api.AgentEvent) {
		e.Usage = a.usage
		if a.history != nil && a.history.saved {
			e.Session = filepath.Base(job.Conversation)
		}
		report(e)
	}
	answer, err := a.run(ctx, job, env)
	if err == nil {
		a.report(api.AgentEvent{Type: api.AgentDone, Text: answer})
		return answer, nil
	}
	failed := api.AgentFailure(err, llm.CauseOf(err))
	switch {
	case errors.Is(err, errNoConversation):
		failed.Cause = api.CauseNoConversation
	case isModelError(err, llm.NoModel), isModelError(err, llm.Outage):
		err = api.Errorf(api.MissingTool, "%v", err)
	}
	if ctx.Err() == nil {
		a.report(failed)
	}
	return "", err
}

func isModelError(err error, kind llm.Kind) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	return ok && failure.Kind == kind
}

func connect(ctx context.Context, job api.AgentJob, env []string) (*llm.Model, error) {
	return llm.Connect(ctx, llm.Options{
		URL: job.BaseURL, Provider: job.Provider, Model: job.Model, Window: job.Context, LocalOnly: job.LocalOnly, Proxied: job.Proxied, Env: env,
	})
}

// ownTools returns the built-in tools that the job allows, and the caveat about its shell, if any.
func (a *agent) ownTools(job api.AgentJob, env []string, window int) ([]tools.Tool, phrase.Fixed, error) {
	encoding, err := text.LookupEncoding(job.Encoding)
	if err != nil {
		return nil, "", err
	}
	return tools.New(tools.Options{
		Root: job.WorkDir, Access: job.Access, Network: job.Network, AllowCommands: job.AllowCommands,
		Hosts: job.Hosts, Sandboxed: job.Sandboxed, Confine: a.confine,
		Hide: job.Hide, Env: env, Limit: resultLimit(window), Encoding: encoding,
		Offline: job.Offline, Output: job.Output, Writable: job.Writable,
		// A model that writes actions is apt to follow a good edit with a bad copy of the whole file.
		CreatesOnly: func() bool { return !a.takesTools },
	})
}

func describe(m *llm.Model) phrase.Phrase {
	return phrase.Sprintf("%s at %s, with a window of %d tokens", m.Name, m.URL, m.Window)
}

// examine returns the model that a job would run on, and the caveats of that set-up. If the job could
// not run, the error says what to do.
func examine(ctx context.Context, job api.AgentJob, env []string) (model phrase.Phrase, caveats []phrase.Phrase, err error) {
	m, err := connect(ctx, job, env)
	if err != nil {
		return model, nil, err
	}
	_, shellCaveat, err := new(agent).ownTools(job, env, m.Window)
	return describe(m), caveatsOf(m, shellCaveat), err
}

func caveatsOf(m *llm.Model, shellCaveat phrase.Fixed) (caveats []phrase.Phrase) {
	if m.Window < comfortableWindow {
		caveats = append(caveats, phrase.Sprintf("A window of %d tokens is small for an agent. %s", m.Window, m.Raise))
	}
	if shellCaveat != "" {
		caveats = append(caveats, shellCaveat.Words())
	}
	return caveats
}

func (a *agent) run(ctx context.Context, job api.AgentJob, env []string) (_ string, err error) {
	if a.history, err = openConversation(job.Conversation, job.Resume); err != nil {
		return "", err
	}
	if a.model, err = connect(ctx, job, env); err != nil {
		return "", err
	}
	var shellCaveat phrase.Fixed
	if a.tools, shellCaveat, err = a.ownTools(job, env, a.model.Window); err != nil {
		return "", err
	}
	serverTools, disconnect := a.serverTools(ctx, job, env)
	defer disconnect()
	a.tools = slices.Concat(a.tools, a.boardTools(), serverTools)
	a.takesTools = a.model.Tools
	a.system = a.systemPrompt(ctx, job.WorkDir, shellCaveat != "")

	a.task, a.onlyAsked = job.Prompt, isQuestion(job.Prompt)
	if err := a.history.add(entry{Message: llm.Message{Role: llm.User, Content: opening(job)}, Pinned: true}); err != nil {
		return "", err
	}
	a.report(api.AgentEvent{Type: api.AgentStart, Text: describe(a.model).String(), Model: a.model.Name})
	for _, caveat := range caveatsOf(a.model, shellCaveat) {
		a.note("%s", caveat)
	}
	return a.loop(ctx)
}

func (a *agent) note(format string, args ...any) {
	a.report(api.AgentEvent{Type: api.AgentNote, Text: fmt.Sprintf(format, args...)})
}
