package agentcli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

// The bounds on what a parser keeps.
const (
	MaxAnswer  = 4 << 20
	MaxMessage = 600
	maxDenied  = 50
	maxCalls   = 256
)

// BaseParser is the state that every vendor's parser embeds. Its methods that return steps return
// what to show for the line.
type BaseParser struct {
	State   workers.Report
	calls   map[string]workers.Call // unanswered calls by id
	repeats workers.Repeats
	// Since the model last answered: whether a request has failed in a way that passes, and how many have been
	// refused in a row.
	sawTransient bool
	refusals     int
}

// Report implements workers.Parser.
func (p *BaseParser) Report() workers.Report { return p.State }

// DecodeEvent reads an event. It reports false for a line that is not a JSON object; a field of an
// unexpected type is only left empty.
func DecodeEvent(line []byte, event any) bool {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte("{")) || !json.Valid(line) {
		return false
	}
	_ = json.Unmarshal(line, event)
	return true
}

// Steps returns one step, or none if its text is blank.
func Steps(kind workers.StepKind, text string) []workers.Step {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []workers.Step{{Kind: kind, Text: text}}
}

// NoteAnswer records that the model has answered, so whatever went wrong before has passed.
func (p *BaseParser) NoteAnswer() {
	p.State.Answered, p.State.Failure, p.State.GiveUp, p.State.Succeeded = true, nil, false, false
	p.ClearRetries()
}

// ClearRetries records that a request has got through.
func (p *BaseParser) ClearRetries() {
	p.State.Retries, p.State.Retrying, p.sawTransient, p.refusals = 0, nil, false, 0
}

// StartCall records that the model has called a tool, so that its words so far were not the answer.
func (p *BaseParser) StartCall(id, name string, arguments json.RawMessage) []workers.Step {
	description := describeCall(name, arguments)
	if p.calls == nil || len(p.calls) >= maxCalls {
		p.calls = map[string]workers.Call{}
	}
	p.calls[Clip(id, MaxMessage)] = workers.NewCall(description, callIdentity(name, arguments))
	p.NoteAnswer()
	p.State.Answer = ""
	return Steps(workers.StepTool, description)
}

// callIdentity leaves out the description that a model gives with a command, which it rewords each time.
func callIdentity(name string, arguments json.RawMessage) string {
	var fields object
	_ = json.Unmarshal(arguments, &fields)
	delete(fields, "description")
	return fmt.Sprintf("%s %q", name, fields)
}

// EndCall records how a call ended, and returns its description.
func (p *BaseParser) EndCall(id string, failed bool) string {
	call, ok := p.calls[id]
	if !ok {
		return "a tool"
	}
	delete(p.calls, id)
	p.repeats.Record(call, failed, &p.State)
	return call.Description
}

// Deny records a call that the permission refused.
func (p *BaseParser) Deny(call string) {
	call = Clip(call, MaxMessage)
	if len(p.State.Denied) < maxDenied && !slices.Contains(p.State.Denied, call) {
		p.State.Denied = append(p.State.Denied, call)
	}
}

// Succeed records the CLI's final event of success. Without an answer, that is a failure.
func (p *BaseParser) Succeed() []workers.Step {
	if strings.TrimSpace(p.State.Answer) == "" {
		return p.Fail(workers.Failure{Cause: workers.CauseEmpty, Message: phrase.AgentEmptyReply.With()})
	}
	p.NoteAnswer()
	p.State.Succeeded = true
	return nil
}

// Fail records that the run has failed. One refusal of the login, just after a failure that passes, is taken
// for a token that was being refreshed.
func (p *BaseParser) Fail(f workers.Failure) []workers.Step {
	if f.Cause == workers.CauseAuth && p.sawTransient && p.refusals <= 1 {
		f = workers.Failure{Cause: workers.CauseOutage, Message: phrase.AgentWithWords.With(phrase.AgentRefusedOnce.With(), f.Message)}
	}
	p.State.Failure, p.State.GiveUp, p.State.Succeeded = &f, false, false
	return Steps(workers.StepError, f.Message.String())
}

// Retry notes a failed request, which the CLI will send again. It gives up only if that cannot help before the
// account's obstacle has gone.
func (p *BaseParser) Retry(f workers.Failure) []workers.Step {
	p.State.Retries++
	p.State.Retrying = &f
	p.sawTransient = p.sawTransient || f.Cause.Transient()
	if f.Cause == workers.CauseAuth {
		p.refusals++
	} else {
		p.refusals = 0
	}
	if f.Cause.Obstacle() != "" {
		p.giveUp(f)
	}
	return Steps(workers.StepRetry, fmt.Sprintf("retrying after failure %d: %s", p.State.Retries, f.Message))
}

func (p *BaseParser) giveUp(f workers.Failure) {
	p.State.Failure, p.State.GiveUp, p.State.Succeeded = &f, true, false
}

// startupFailure matches what the CLIs print when they cannot begin, and so send no final event.
var startupFailure = text.Regexp(`(?i)` + noSession +
	`|set an auth method|invalid auth method|no auth type|must specify the \w+_API_KEY|missing api key|error authenticating|manual authorization is required` +
	`|^an unexpected critical error occurred|` + endedSignIn)

// noSession matches what the CLIs say when the conversation to resume is gone.
const noSession = `error resuming session|no conversation found|no saved session|no rollout found`

// endedSignIn matches what Gemini CLI and Qwen Code say of a sign-in that their vendor has withdrawn.
// Gemini 0.72 prints only the message of its IneligibleTierError; earlier versions print the name too.
const endedSignIn = `IneligibleTierError|no longer supported for Gemini Code Assist|Qwen OAuth free tier (was|has been) discontinued`

var endedSignInPattern = text.Regexp(endedSignIn)

// Remark reads a line that is not an event, which may say why the CLI could not start.
func (p *BaseParser) Remark(line []byte) []workers.Step {
	if p.State.Failure == nil && !p.State.Succeeded && p.State.Session == "" && startupFailure().Match(line) {
		return p.Fail(Classify(0, string(line)))
	}
	return Steps(workers.StepNote, string(line))
}

// describeCall shows a call by its most telling argument.
func describeCall(name string, arguments json.RawMessage) string {
	var fields object
	_ = json.Unmarshal(arguments, &fields)
	if len(fields) == 0 {
		return name
	}
	if !strings.HasPrefix(name, "mcp_") {
		for _, key := range []string{"command", "file_path", "pattern", "url", "query", "dir_path", "path", "description"} {
			if value, ok := fields[key].(string); ok {
				return name + ": " + value
			}
		}
	}
	return name + ": " + string(arguments)
}

// ContentText flattens a string, or a list of content blocks.
func ContentText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	_ = json.Unmarshal(content, &blocks)
	texts := make([]string, len(blocks))
	for i, block := range blocks {
		texts[i] = block.Text
	}
	return strings.Join(texts, "\n")
}

// Clip cuts text to about limit bytes, between characters.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
