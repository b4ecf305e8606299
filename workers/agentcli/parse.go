package agentcli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

// retryTimeout is how long a CLI may spend waiting between consecutive failures.
const retryTimeout = 12 * time.Second

// BaseParser is the state that every vendor's parser embeds. Its methods that return steps return
// what to show for the line.
type BaseParser struct {
	State  workers.Report
	calls  map[string]string // unanswered calls by id
	waited time.Duration     // between the failures since the model last answered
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

// ClearFailure notes that the model has answered, so whatever went wrong before has passed.
func (p *BaseParser) ClearFailure() {
	p.State.Failure, p.State.GiveUp, p.State.Succeeded, p.waited = nil, false, false, 0
}

// StartCall records that the model has called a tool, so that its words so far were not the answer.
func (p *BaseParser) StartCall(id, name string, arguments json.RawMessage) []workers.Step {
	text := describeCall(name, arguments)
	if p.calls == nil || len(p.calls) >= maxCalls {
		p.calls = map[string]string{}
	}
	p.calls[Clip(id, MaxMessage)] = Clip(text, MaxMessage)
	p.State.Answer, p.State.Succeeded = "", false
	return Steps(workers.StepTool, text)
}

// EndCall forgets a call and returns its description.
func (p *BaseParser) EndCall(id string) string {
	text, ok := p.calls[id]
	if !ok {
		return "a tool"
	}
	delete(p.calls, id)
	return text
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
	p.ClearFailure()
	p.State.Succeeded = true
	return nil
}

// Fail records that the run has failed.
func (p *BaseParser) Fail(f workers.Failure) []workers.Step {
	p.State.Failure, p.State.GiveUp, p.State.Succeeded = &f, false, false
	return Steps(workers.StepError, f.Message.String())
}

// Retry notes the attempt-th consecutive failure, after which the CLI will wait for delay. It never
// gives up on a first failure.
func (p *BaseParser) Retry(attempt int, delay time.Duration, f workers.Failure) []workers.Step {
	if attempt <= 1 {
		p.waited = 0
	}
	p.waited += max(0, min(delay, time.Hour))
	if attempt > 1 && (p.waited > retryTimeout || f.Cause == workers.CauseAuth) {
		p.State.Failure, p.State.GiveUp, p.State.Succeeded = &f, true, false
	}
	return Steps(workers.StepNote, fmt.Sprintf("attempt %d failed: %s", attempt, f.Message))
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

var causeCodes = map[workers.Cause]phrase.Code{
	workers.CauseOther:       phrase.AgentFailed,
	workers.CauseAuth:        phrase.AgentLoginFailed,
	workers.CauseExhausted:   phrase.AgentExhausted,
	workers.CauseUnreachable: phrase.AgentUnreachable,
	workers.CauseEmpty:       phrase.AgentEmptyReply,
	workers.CauseNoSession:   phrase.AgentNoSession,
}

var (
	statusPattern = text.Regexp(`(?i)(?:status|code|error|http)[\\"':( ]+([45]\d\d)\b`)
	causePatterns = []struct {
		cause   workers.Cause
		pattern func() *regexp.Regexp
	}{
		{workers.CauseNoSession, text.Regexp(`(?i)` + noSession)},
		{workers.CauseEmpty, text.Regexp(`(?i)empty response|empty reply|no response text`)},
		{workers.CauseExhausted, text.Regexp(`(?i)rate.?limit|quota|resource.exhausted|overloaded|high demand|usage limit|hit your limit|capacity|credit balance`)},
		{workers.CauseAuth, text.Regexp(`(?i)api.?key|auth method|auth type|authenticat|authoriz|not logged in|/login|GOOGLE_CLOUD_PROJECT`)},
		{workers.CauseUnreachable, text.Regexp(`(?i)ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|fetch failed|connection (error|refused|failed|reset)|unable to connect|error sending request|waiting for network|stream disconnected`)},
	}
)

// StatusIn returns the HTTP status that a message names, or 0.
func StatusIn(words string) int {
	match := statusPattern().FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// Classify names the cause of a failure from its HTTP status, 0 if unknown, and the vendor's words.
func Classify(status int, words string) workers.Failure {
	words = Clip(strings.Join(strings.Fields(Clip(words, 8*MaxMessage)), " "), MaxMessage)
	if endedSignInPattern().MatchString(words) {
		return newFailure(workers.CauseAuth, phrase.AgentSignInEnded.With(), words)
	}
	if status == 0 {
		status = StatusIn(words)
	}
	cause := workers.CauseOther
	switch status {
	case 401, 403:
		cause = workers.CauseAuth
	case 429, 503, 529:
		cause = workers.CauseExhausted
	default:
		for _, c := range causePatterns {
			if c.pattern().MatchString(words) {
				cause = c.cause
				break
			}
		}
	}
	message := causeCodes[cause].With()
	if status != 0 {
		message = phrase.AgentWithStatus.With(message, status)
	}
	return newFailure(cause, message, words)
}

// newFailure adds the vendor's words, if there are any, to the message.
func newFailure(cause workers.Cause, message phrase.Phrase, words string) workers.Failure {
	if cause == workers.CauseAuth {
		words = strings.TrimSuffix(words, ".") // the remedy will follow, after a full stop of its own
	}
	if words != "" {
		message = phrase.AgentWithWords.With(message, workers.OwnWords(words))
	}
	return workers.Failure{Cause: cause, Message: message}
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
