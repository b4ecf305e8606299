package gemma

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

const (
	maxTurns = 100
	// maxCalls is how many calls of one reply are made.
	maxCalls = 8
	// maxUnusableReplies is how many unusable replies in a row end the run.
	maxUnusableReplies = 3
)

// The temperature is low, since a call must be exact. It is raised while the model repeats itself.
const (
	usualTemperature  = 0.2
	repeatTemperature = 0.8
)

// loop asks the model and does as it says, until it answers.
func (a *agent) loop(ctx context.Context) (string, error) {
	unusable := 0 // replies in a row
	for range maxTurns {
		if err := a.addBoardMessages(ctx); err != nil {
			return "", err
		}
		r, err := a.ask(ctx)
		if err != nil {
			return "", err
		}
		switch {
		case !r.problem.IsZero():
			unusable++
			if unusable == maxUnusableReplies {
				return "", phrase.Errorf("the model gave %d unusable replies in a row; the last: %s", unusable, r.problem)
			}
			err = a.correct(r, r.problem.String(), r.correction)
		case len(r.calls) > 0:
			unusable = 0
			err = a.makeCalls(ctx, r)
		default:
			canWrite := !a.onlyAsked && slices.ContainsFunc(a.tools, func(t tools.Tool) bool { return writesFiles(t.Name) })
			reminder := a.progress.reminderFor(r.text, canWrite)
			if reminder == "" {
				a.report(api.AgentEvent{Type: api.AgentSay, Text: r.text})
				return r.text, errors.Join(a.history.add(assistantEntry(r.text, nil)), a.progress.checkClaim(r.text))
			}
			err = a.correct(r, "it ended without having acted", reminder)
		}
		if err != nil {
			return "", err
		}
	}
	return "", phrase.Errorf("the model had not finished after %d turns: reply to let it go on, or split the task", maxTurns)
}

func assistantEntry(words string, calls []llm.Call) entry {
	return entry{Message: llm.Message{Role: llm.Assistant, Content: words, Calls: calls}}
}

// correct tells the model what was wrong with its reply. Only the start of that reply is kept in the
// conversation, since the model tends to copy what it has written.
func (a *agent) correct(r reply, what, correction string) error {
	a.note("Correcting the model: %s. It wrote: %s", what, text.Clip(r.text, 600))
	entries := []entry{{Message: llm.Message{Role: llm.User, Content: correction}}}
	if r.text != "" {
		entries = slices.Insert(entries, 0, assistantEntry(text.Head(r.text, 1500), nil))
	}
	return a.history.add(entries...)
}

// ask gets one reply. If the server refuses the length of the request, its tools or its schema, ask
// adapts the agent and tries again.
func (a *agent) ask(ctx context.Context) (reply, error) {
	for {
		request, err := a.request()
		if err != nil {
			return reply{}, err
		}
		request.Temperature = new(usualTemperature)
		request.OnRetry = func(err error) {
			a.report(api.AgentEvent{Type: api.AgentNote, Text: "Trying again: " + err.Error(), Retry: true})
		}
		if len(a.progress.repeatedTools) > 0 {
			request.Temperature = new(repeatTemperature)
		}
		if !a.takesTools && !a.noSchema {
			request.Schema = a.actionSchema()
		}
		response, err := a.model.Generate(ctx, request)
		a.usage.InputTokens += response.InputTokens
		a.usage.OutputTokens += response.OutputTokens
		switch {
		case isModelError(err, llm.TooLong) && a.tokenScale < 4:
			a.tokenScale *= 1.4
		case isModelError(err, llm.NoTools) && a.takesTools:
			a.takesTools = false
			a.note("The model takes no tools, so it will write actions instead.")
		case request.Schema != nil && (isModelError(err, llm.Mistake) || err == nil && strings.TrimSpace(response.Content) == ""):
			a.noSchema = true
			a.note("The server cannot hold the model to the action format, so it is only asked for.")
		case isModelError(err, llm.BadCall):
			return reply{problem: phrase.Sprintf("the server could not parse its call (%s)", text.Line(err.Error(), 200)), correction: badCall}, nil
		case err != nil:
			return reply{}, err
		default:
			return a.interpret(response), nil
		}
	}
}

// makeCalls makes a reply's calls. Each result is saved at once, so that a resumed run has it.
func (a *agent) makeCalls(ctx context.Context, r reply) error {
	if r.text != "" {
		a.report(api.AgentEvent{Type: api.AgentSay, Text: r.text})
	}
	calls := withoutRepeats(r.calls)
	skipped := max(0, len(calls)-maxCalls)
	calls = calls[:len(calls)-skipped]
	if err := a.history.add(assistantEntry(r.text, calls)); err != nil {
		return err
	}
	for i, call := range calls {
		result, stuck := a.call(ctx, call)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if i == len(calls)-1 && skipped > 0 {
			result += fmt.Sprintf("\n\nYour other %d calls were not made. Make at most %d at a time.", skipped, maxCalls)
		}
		if err := a.history.add(entry{Message: llm.Message{Role: llm.ToolRole, CallID: call.ID, Name: call.Name, Content: result}}); err != nil {
			return err
		}
		if stuck != nil {
			return stuck
		}
	}
	return nil
}

// withoutRepeats drops a call that only repeats the one before it.
func withoutRepeats(calls []llm.Call) []llm.Call {
	return slices.CompactFunc(slices.Clone(calls), func(a, b llm.Call) bool {
		return a.Name == b.Name && canonical(a.Arguments) == canonical(b.Arguments)
	})
}

func (a *agent) tool(name string) *tools.Tool {
	if i := slices.IndexFunc(a.tools, func(t tools.Tool) bool { return t.Name == name }); i >= 0 {
		return &a.tools[i]
	}
	return nil
}

// call runs one tool, and returns its result or its error as text for the model. stuck is set if the
// model has stopped making progress, which ends the run.
func (a *agent) call(ctx context.Context, call llm.Call) (result string, stuck error) {
	a.report(api.AgentEvent{Type: api.AgentCall, Text: call.Name + ": " + text.Clip(call.Arguments, 4000)})
	var err error
	tool := a.tool(call.Name)
	switch {
	case tool == nil:
		err = a.unknownTool(call.Name)
	case a.onlyAsked && writesFiles(call.Name) && a.refusedWrite != canonical(call.Arguments):
		// The wording may have misled the agent, so the model can insist.
		a.refusedWrite = canonical(call.Arguments)
		err = phrase.Errorf("nothing was changed: the task is a question, so answer it and leave the files as they are. Only if it asks for this change, make the call again")
		tool = nil // so that the model is not reminded to try the change again
	default:
		result, err = tool.Run(ctx, call.Arguments)
	}
	event := api.AgentEvent{Type: api.AgentOutput, CommandFailed: tools.CommandFailed(call.Name, result)}
	if err != nil {
		result = "Error: " + err.Error()
		event.Type = api.AgentFault
	}
	if errors.Is(err, tools.ErrDenied) {
		event.Denied = call.Name
	}
	// The built-in tools cut their own results, with a note on how to get the rest. The margin keeps that note.
	event.Text = text.Clip(result, resultLimit(a.model.Window)+500)
	a.report(event)
	warning, stuck := a.progress.record(call, tool, event.Text, err == nil)
	return event.Text + warning, stuck
}

func (a *agent) unknownTool(name string) error {
	if writesFiles(name) || name == "shell" || name == "fetch" {
		return phrase.Errorf("%w: %s is not allowed in this task. Do what you can without it, and say what is left", tools.ErrDenied, name)
	}
	return phrase.Errorf("there is no tool %s", text.Choose(name, a.toolNames()))
}
