package gemma

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

const (
	maxTurns = 100
	// maxCalls is how many calls of one reply are made.
	maxCalls = 8
	// maxMishaps is how many unusable replies in a row end the run.
	maxMishaps = 3
)

// The temperature is low, since a call must be exact, unless the model is in a rut.
const (
	steady   = 0.2
	restless = 0.8
)

// loop asks the model and does as it says, until it answers.
func (a *agent) loop(ctx context.Context) (string, error) {
	for turn, mishaps := 0, 0; turn < maxTurns; turn++ {
		if err := a.hearBoard(ctx); err != nil {
			return "", err
		}
		r, err := a.ask(ctx)
		if err != nil {
			return "", err
		}
		switch {
		case r.mishap != "":
			if mishaps++; mishaps == maxMishaps {
				return "", fmt.Errorf("the model gave %d unusable replies in a row; the last: %s", mishaps, r.mishap)
			}
			err = a.correct(r, r.mishap, r.correction)
		case len(r.calls) > 0:
			mishaps, err = 0, a.act(ctx, r)
		default:
			reminder := a.watch.doubt(r.words, a.tools)
			if reminder == "" {
				a.report(api.AgentEvent{Type: api.AgentSay, Text: r.words})
				return r.words, a.talk.add(said(r.words, nil))
			}
			err = a.correct(r, "it ended without having acted", reminder)
		}
		if err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("the model had not finished after %d turns: reply to let it go on, or split the task", maxTurns)
}

func said(words string, calls []llm.Call) entry {
	return entry{Message: llm.Message{Role: llm.Assistant, Content: words, Calls: calls}}
}

// correct tells the model what was wrong with its reply. It is shown little of that, which it would
// otherwise copy.
func (a *agent) correct(r reply, what, correction string) error {
	a.note("Correcting the model: %s. It wrote: %s", what, text.Clip(r.words, 600))
	entries := []entry{{Message: llm.Message{Role: llm.User, Content: correction}}}
	if r.words != "" {
		entries = slices.Insert(entries, 0, said(text.Head(r.words, 1500), nil))
	}
	return a.talk.add(entries...)
}

// ask gets one reply, adapting to what the server turns out not to take.
func (a *agent) ask(ctx context.Context) (reply, error) {
	for {
		request, err := a.request()
		if err != nil {
			return reply{}, err
		}
		request.Temperature, request.OnRetry = new(steady), func(err error) { a.note("Trying again: %v", err) }
		if len(a.watch.worn) > 0 {
			request.Temperature = new(restless)
		}
		if !a.native && !a.loose {
			request.Schema = a.actionSchema()
		}
		response, err := a.model.Generate(ctx, request)
		a.usage.InputTokens += response.InputTokens
		a.usage.OutputTokens += response.OutputTokens
		switch {
		case is(err, llm.TooLong) && a.thrift < 4:
			a.thrift *= 1.4
		case is(err, llm.NoTools) && a.native:
			a.native = false
			a.note("The model takes no tools, so it will write actions instead.")
		case request.Schema != nil && (is(err, llm.Mistake) || err == nil && strings.TrimSpace(response.Content) == ""):
			a.loose = true
			a.note("The server cannot hold the model to the action format, so it is only asked for.")
		case is(err, llm.BadCall):
			return reply{mishap: "the server could not parse its call (" + text.Line(err.Error(), 200) + ")", correction: badCall}, nil
		case err != nil:
			return reply{}, err
		default:
			return a.interpret(response), nil
		}
	}
}

// act makes a reply's calls. Each result is saved as it comes, so that a resumed run knows of it.
func (a *agent) act(ctx context.Context, r reply) error {
	if r.words != "" {
		a.report(api.AgentEvent{Type: api.AgentSay, Text: r.words})
	}
	calls := distinct(r.calls)
	skipped := max(0, len(calls)-maxCalls)
	calls = calls[:len(calls)-skipped]
	if err := a.talk.add(said(r.words, calls)); err != nil {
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
		if err := a.talk.add(entry{Message: llm.Message{Role: llm.ToolRole, CallID: call.ID, Name: call.Name, Content: result}}); err != nil {
			return err
		}
		if stuck != nil {
			return stuck
		}
	}
	return nil
}

// distinct drops a call that only repeats the one before it.
func distinct(calls []llm.Call) []llm.Call {
	return slices.CompactFunc(slices.Clone(calls), func(a, b llm.Call) bool { return a.Name == b.Name && canonical(a.Arguments) == canonical(b.Arguments) })
}

func (a *agent) tool(name string) *tools.Tool {
	if i := slices.IndexFunc(a.tools, func(t tools.Tool) bool { return t.Name == name }); i >= 0 {
		return &a.tools[i]
	}
	return nil
}

// call returns what the model is told, and an error if it is going round in circles.
func (a *agent) call(ctx context.Context, call llm.Call) (result string, stuck error) {
	a.report(api.AgentEvent{Type: api.AgentCall, Text: call.Name + ": " + text.Clip(call.Arguments, 4000)})
	var err error
	tool := a.tool(call.Name)
	if tool == nil {
		err = a.unknownTool(call.Name)
	} else {
		result, err = tool.Run(ctx, call.Arguments)
	}
	event := api.AgentEvent{Type: api.AgentOutput}
	if err != nil {
		result, event.Type = "Error: "+err.Error(), api.AgentFault
	}
	if errors.Is(err, tools.ErrDenied) {
		event.Denied = call.Name
	}
	// A little over the limit, which the tools keep to in ways that say how to get the rest.
	event.Text = text.Clip(result, resultLimit(a.model.Window)+500)
	a.report(event)
	warning, stuck := a.watch.called(call, tool, event.Text, err == nil)
	return event.Text + warning, stuck
}

func (a *agent) unknownTool(name string) error {
	if slices.Contains([]string{"write_file", "edit_file", "shell", "fetch"}, name) {
		return fmt.Errorf("%w: %s is not allowed in this task. Do what you can without it, and say what is left", tools.ErrDenied, name)
	}
	return errors.New("there is no tool " + text.Choose(name, a.toolNames()))
}
