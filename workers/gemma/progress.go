package gemma

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

const (
	// maxRepeats is how often one call may give the same result, with no new change in between.
	maxRepeats = 4
	// maxFailedCalls is how many calls in a row may fail, however they differ.
	maxFailedCalls = 10
	// maxReminders is how often an answer is sent back. The limit is low because the model may be right.
	maxReminders = 2
)

type digest = [sha256.Size]byte

// progress notices when a model repeats itself, keeps failing, or answers with its work undone.
type progress struct {
	repeats       map[digest]int  // how often each call has given each result, since the last new change
	changes       map[digest]bool // the successful calls of tools that change the workspace
	failedChange  string          // the tool of the latest change, if that failed
	changeError   string          // why the last change that failed did so
	calls         int             // in this run
	failedCalls   int             // in a row
	reminders     int
	repeatedTools []string // the tools that have repeated a result since the last call that gave a new one
}

// canonical makes arguments that differ only in spacing or order the same.
func canonical(arguments string) string {
	var value any
	if json.Unmarshal([]byte(arguments), &value) != nil {
		return arguments
	}
	return fmt.Sprintf("%q", value)
}

// record notes a call and its result. It returns a warning for the model if the call is a repeat, and
// an error if the model is stuck. tool is nil if the call named an unknown one.
func (p *progress) record(call llm.Call, tool *tools.Tool, result string, succeeded bool) (warning string, stuck error) {
	if p.repeats == nil {
		p.repeats, p.changes = map[digest]int{}, map[digest]bool{}
	}
	p.calls++
	if succeeded {
		p.failedCalls = 0
	} else {
		p.failedCalls++
	}
	if p.failedCalls == maxFailedCalls {
		return "", phrase.Errorf("%d of the model's calls in a row failed; the last: %s", maxFailedCalls, text.Line(result, 200))
	}
	callDigest := sha256.Sum256([]byte(call.Name + "\x00" + canonical(call.Arguments)))
	switch {
	case tool == nil || !tool.Changes, succeeded && tools.CommandFailed(call.Name, result):
	case !succeeded:
		p.failedChange, p.changeError = call.Name, result
	default:
		p.failedChange = ""
		// After a new change, looking again or running the tests again is progress.
		if !p.changes[callDigest] {
			p.changes[callDigest] = true
			clear(p.repeats)
		}
	}
	key := sha256.Sum256(append(callDigest[:], result...))
	p.repeats[key]++
	switch {
	case p.repeats[key] >= maxRepeats:
		return "", phrase.Errorf("the model is going round in circles: it called %s %d times with the same result: %s", call.Name, maxRepeats, text.Line(result, 200))
	case p.repeats[key] > 1:
		p.repeatedTools = append(p.repeatedTools, call.Name)
		return "\n\nYou already made this call and got this result. Do something different, or give your final answer.", nil
	}
	p.repeatedTools = nil
	return "", nil
}

// promise matches the end of a reply that announces work rather than reports it.
var promise = text.Regexp(`(?i)\b(I will|I'll|I am going to|I'm going to|I need to|let me(?: now| first)? (?:read|check|look|run|fix|edit|update|try|start)|let's|we need to)\b[^\n]*$|(?:てみます|していきます|ましょう)[。.]?$`)

// claim matches an answer which says that a file has been changed.
var claim = text.Regexp(`(?i)\b(?:(?:has|have) been|I have|I've) (?:now |successfully )?` +
	`(?:fixed|changed|edited|added|removed|deleted|created|written|renamed|updated|replaced|moved|corrected|set)\b|\b(?:is|are) now\b|(?:変更|修正|追加|削除|作成|更新)しました`)

// reminderFor returns what to tell the model if its answer looks like work left undone, and otherwise "".
// canWrite says that the task may have asked for a change, and that the model could have made it.
func (p *progress) reminderFor(answer string, canWrite bool) (reminder string) {
	switch {
	case p.reminders >= maxReminders:
	case p.failedChange != "":
		reminder = "Your last " + p.failedChange + " failed, so that change was not made. Read its error and try again, or say plainly that you could not do it."
		p.failedChange = ""
	case promise().MatchString(strings.TrimSpace(answer)):
		reminder = "Do not describe what you will do: do it now, by calling a tool. If the task is already complete, give your final answer."
	case p.reminders == 0 && canWrite && len(p.changes) == 0 && (strings.Contains(answer, "```") || claim().MatchString(answer)):
		reminder = "No file has been changed. If the task asks for a change, make it now by calling a tool. Otherwise give your final answer again."
	}
	if reminder != "" {
		p.reminders++
	}
	return reminder
}

// checkClaim returns an error if an answer reports a change, although every change that the model tried has failed.
func (p *progress) checkClaim(answer string) error {
	if len(p.changes) > 0 || p.changeError == "" || !claim().MatchString(answer) {
		return nil
	}
	return phrase.Errorf("the model answered %q, but changed nothing; its last try gave: %s", text.Line(answer, 200), text.Line(p.changeError, 200))
}
