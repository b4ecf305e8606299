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

	"oyakata/internal/text"
)

// The bounds on what a parser keeps.
const (
	maxAnswer  = 4 << 20
	maxMessage = 600
	maxDenied  = 50
	maxCalls   = 256
)

// patience is how long a CLI may spend waiting between consecutive failures.
const patience = 12 * time.Second

// run is the state that every parser keeps.
type run struct {
	report Report
	calls  map[string]string // unanswered calls by id
	waited time.Duration     // between the failures since the model last answered
}

func (r *run) Report() Report { return r.report }

// decode reads an event. It reports false for a line that is not a JSON object; a field of an
// unexpected type is only left empty.
func decode(line []byte, event any) bool {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte("{")) || !json.Valid(line) {
		return false
	}
	_ = json.Unmarshal(line, event)
	return true
}

func step(kind StepKind, text string) []Step {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []Step{{Kind: kind, Text: text}}
}

// progress notes that the model has answered, so whatever went wrong before has passed.
func (r *run) progress() {
	r.report.Failure, r.report.GiveUp, r.report.Succeeded, r.waited = nil, false, false, 0
}

func (r *run) call(id, name string, arguments json.RawMessage) []Step {
	text := describeCall(name, arguments)
	if r.calls == nil || len(r.calls) >= maxCalls {
		r.calls = map[string]string{}
	}
	r.calls[clip(id, maxMessage)] = clip(text, maxMessage)
	r.report.Answer, r.report.Succeeded = "", false
	return step(StepTool, text)
}

// answered forgets a call and returns its description.
func (r *run) answered(id string) string {
	text, ok := r.calls[id]
	if !ok {
		return "a tool"
	}
	delete(r.calls, id)
	return text
}

func (r *run) deny(call string) {
	call = clip(call, maxMessage)
	if len(r.report.Denied) < maxDenied && !slices.Contains(r.report.Denied, call) {
		r.report.Denied = append(r.report.Denied, call)
	}
}

// finish takes the CLI's word that the run went well, if there is an answer.
func (r *run) finish() []Step {
	if strings.TrimSpace(r.report.Answer) == "" {
		return r.fail(Failure{CauseEmpty, causeNames[CauseEmpty]})
	}
	r.progress()
	r.report.Succeeded = true
	return nil
}

func (r *run) fail(f Failure) []Step {
	r.report.Failure, r.report.GiveUp, r.report.Succeeded = &f, false, false
	return step(StepError, f.Message)
}

// retry notes the attempt-th consecutive failure, after which the CLI will wait for delay. It never
// gives up on a first failure.
func (r *run) retry(attempt int, delay time.Duration, f Failure) []Step {
	if attempt <= 1 {
		r.waited = 0
	}
	r.waited += max(0, min(delay, time.Hour))
	if attempt > 1 && (r.waited > patience || f.Cause == CauseAuth) {
		r.report.Failure, r.report.GiveUp, r.report.Succeeded = &f, true, false
	}
	return step(StepNote, fmt.Sprintf("attempt %d failed: %s", attempt, f.Message))
}

// startupFailure matches what the CLIs print when they cannot begin, and so send no final event.
var startupFailure = text.Regexp(`(?i)error resuming session|no conversation found|no saved session|no rollout found` +
	`|set an auth method|invalid auth method|no auth type|must specify the \w+_API_KEY|missing api key|error authenticating|manual authorization is required` +
	`|^an unexpected critical error occurred|` + endedSignIn)

// endedSignIn matches what Gemini CLI and Qwen Code say of a sign-in that their vendor has withdrawn.
// Gemini 0.72 prints only the message of its IneligibleTierError; earlier versions print the name too.
const endedSignIn = `IneligibleTierError|no longer supported for Gemini Code Assist|Qwen OAuth free tier (was|has been) discontinued`

var endedSignInPattern = text.Regexp(endedSignIn)

// remark takes a line that is no event.
func (r *run) remark(line []byte) []Step {
	if r.report.Failure == nil && !r.report.Succeeded && r.report.Session == "" && startupFailure().Match(line) {
		return r.fail(classify(0, string(line)))
	}
	return step(StepNote, string(line))
}

var causeNames = map[Cause]string{
	CauseAuth:        "the login or key is missing or was refused",
	CauseExhausted:   "the model's rate limit, quota or capacity is exhausted",
	CauseUnreachable: "the connection to the model's server failed",
	CauseEmpty:       "the model returned an empty reply",
	CauseNoSession:   "the conversation to resume is gone",
}

var (
	statusPattern = text.Regexp(`(?i)(?:status|code|error|http)[\\"':( ]+([45]\d\d)\b`)
	causePatterns = []struct {
		cause   Cause
		pattern func() *regexp.Regexp
	}{
		{CauseNoSession, text.Regexp(`(?i)error resuming session|no conversation found|no saved session|no rollout found`)},
		{CauseEmpty, text.Regexp(`(?i)empty response|empty reply|no response text`)},
		{CauseExhausted, text.Regexp(`(?i)rate.?limit|quota|resource.exhausted|overloaded|high demand|usage limit|hit your limit|capacity|credit balance`)},
		{CauseAuth, text.Regexp(`(?i)api.?key|auth method|auth type|authenticat|authoriz|not logged in|/login|GOOGLE_CLOUD_PROJECT`)},
		{CauseUnreachable, text.Regexp(`(?i)ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|fetch failed|connection (error|refused|failed|reset)|unable to connect|error sending request|waiting for network|stream disconnected`)},
	}
)

// statusIn returns the HTTP status that a message names, or 0.
func statusIn(words string) int {
	match := statusPattern().FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// classify names the cause of a failure from its HTTP status, 0 if unknown, and the vendor's words.
func classify(status int, words string) Failure {
	words = clip(strings.Join(strings.Fields(clip(words, 8*maxMessage)), " "), maxMessage)
	if endedSignInPattern().MatchString(words) {
		return Failure{CauseAuth, ErrSignInEnded.Error() + ": " + words}
	}
	if status == 0 {
		status = statusIn(words)
	}
	cause := CauseOther
	switch status {
	case 401, 403:
		cause = CauseAuth
	case 429, 503, 529:
		cause = CauseExhausted
	default:
		for _, c := range causePatterns {
			if c.pattern().MatchString(words) {
				cause = c.cause
				break
			}
		}
	}
	message := causeNames[cause]
	if message == "" {
		message = "the run failed"
	}
	if status != 0 {
		message += fmt.Sprintf(" (HTTP %d)", status)
	}
	if words != "" {
		message += ": " + words
	}
	return Failure{cause, message}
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

// contentText flattens a string, or a list of content blocks.
func contentText(content json.RawMessage) string {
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

// clip cuts text to about limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
