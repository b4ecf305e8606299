// Package gemma is a coding agent for small local models. Its prompt is short and its beginning never
// changes, so that a server's cache is reused; and it expects its model to make mistakes.
package gemma

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

// Board is the team's bulletin board. Each method returns the messages that are new for this agent.
type Board interface {
	// News does not wait for any. If it fails, the agent goes on without.
	News(ctx context.Context) ([]api.Message, error)
	// Post tells the team something.
	Post(ctx context.Context, text string) ([]api.Message, error)
	// Ask waits for the master's answer.
	Ask(ctx context.Context, question string) (answer string, news []api.Message, err error)
}

// agent is one run.
type agent struct {
	model  *llm.Model
	tools  []tools.Tool
	board  Board // nil when it runs alone
	report func(api.AgentEvent)

	places []place
	talk   *conversation
	system string
	native bool // the model takes tools; otherwise it writes actions
	loose  bool // the server could not keep it to the action format
	// thrift scales the estimate of tokens, once the server has shown it to be too low.
	thrift float64
	usage  api.Usage
	news   []api.Message // not yet in the conversation
	notes  []api.Message // for the model to read if it wants
	watch  watch
}

// Run does a job in an environment, and returns the answer. report gets every step, and last the
// answer or, unless ctx has ended, the failure. board may be nil.
func Run(ctx context.Context, job api.AgentJob, env []string, board Board, report func(api.AgentEvent)) (string, error) {
	a := &agent{board: board, places: placesOf(job), thrift: 1}
	a.report = func(e api.AgentEvent) {
		if e.Usage = a.usage; a.talk != nil && a.talk.saved {
			e.Session = filepath.Base(job.Conversation)
		}
		report(e)
	}
	answer, err := a.run(ctx, job, env)
	if err == nil {
		a.report(api.AgentEvent{Type: api.AgentDone, Text: answer})
		return answer, nil
	}
	failed := api.AgentEvent{Type: api.AgentFailed, Text: err.Error()}
	switch {
	case errors.Is(err, errNoConversation):
		failed.Cause = api.CauseNoConversation
	case is(err, llm.RateLimited):
		failed.Cause = api.CauseExhausted
	case is(err, llm.NoModel), is(err, llm.Outage):
		err = api.Errorf(api.MissingTool, "%v", err)
	}
	if ctx.Err() == nil {
		a.report(failed)
	}
	return "", err
}

func is(err error, kind llm.Kind) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	return ok && failure.Kind == kind
}

func connect(ctx context.Context, job api.AgentJob, env []string) (*llm.Model, error) {
	return llm.Connect(ctx, llm.Options{URL: job.BaseURL, Provider: job.Provider, Model: job.Model, Window: job.Context, LocalOnly: job.LocalOnly, Env: env})
}

func ownTools(job api.AgentJob, env []string, window int) ([]tools.Tool, string, error) {
	encoding, err := text.LookupEncoding(job.Encoding)
	if err != nil {
		return nil, "", err
	}
	return tools.New(tools.Options{
		Root: job.WorkDir, Access: job.Access, Network: job.Network, AllowCommands: job.AllowCommands,
		Cache: job.Cache, Hide: job.Hide, Env: env, Limit: resultLimit(window), Encoding: encoding,
		Offline: job.Offline, Output: job.Output, Writable: job.Writable,
	})
}

func describe(m *llm.Model) string {
	return fmt.Sprintf("%s at %s, with a window of %d tokens", m.Name, m.URL, m.Window)
}

// Check says what a job would run on, and what would hamper it. Its error says how to mend the set-up.
func Check(ctx context.Context, job api.AgentJob, env []string) (model string, caveats []string, err error) {
	m, err := connect(ctx, job, env)
	if err != nil {
		return "", nil, err
	}
	_, noShell, err := ownTools(job, env, m.Window)
	return describe(m), caveatsOf(m, noShell), err
}

func caveatsOf(m *llm.Model, noShell string) (caveats []string) {
	if m.Window < comfortableWindow {
		caveats = append(caveats, fmt.Sprintf("A window of %d tokens is small for an agent. %s", m.Window, m.Raise))
	}
	if noShell != "" {
		caveats = append(caveats, noShell)
	}
	return caveats
}

func (a *agent) run(ctx context.Context, job api.AgentJob, env []string) (_ string, err error) {
	if a.talk, err = openConversation(job.Conversation, job.Resume); err != nil {
		return "", err
	}
	if a.model, err = connect(ctx, job, env); err != nil {
		return "", err
	}
	noShell := ""
	if a.tools, noShell, err = ownTools(job, env, a.model.Window); err != nil {
		return "", err
	}
	more, disconnect := a.serverTools(ctx, job, env)
	defer disconnect()
	a.tools, a.native = append(append(a.tools, a.boardTools()...), more...), a.model.Tools
	a.system = a.systemPrompt(ctx, job.WorkDir, noShell != "")

	prompt := job.Prompt
	if !job.Resume {
		prompt = overview(job.WorkDir) + prompt
	}
	if err := a.talk.add(entry{Message: llm.Message{Role: llm.User, Content: prompt}, Pinned: true}); err != nil {
		return "", err
	}
	a.report(api.AgentEvent{Type: api.AgentStart, Text: describe(a.model), Model: a.model.Name})
	for _, caveat := range caveatsOf(a.model, noShell) {
		a.note("%s", caveat)
	}
	return a.loop(ctx)
}

func (a *agent) note(format string, args ...any) {
	a.report(api.AgentEvent{Type: api.AgentNote, Text: fmt.Sprintf(format, args...)})
}
