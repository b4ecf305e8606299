package gemma

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

const (
	// maxRepeats is how often the same call may give the same result, with nothing new changed between.
	maxRepeats = 4
	// maxFaults is how many calls in a row may fail, however they differ.
	maxFaults = 10
)

// watch notices the ways in which a small model goes astray.
type watch struct {
	repeats map[[sha256.Size]byte]int
	changes map[[sha256.Size]byte]bool
	changed bool   // a file was written
	failed  string // the last call, if it was a change that failed
	faults  int
	doubted int
	worn    []string // the tools that have given nothing new since the last call that did
}

// canonical makes arguments that differ only in spacing or order the same.
func canonical(arguments string) string {
	var value any
	if json.Unmarshal([]byte(arguments), &value) != nil {
		return arguments
	}
	return fmt.Sprintf("%q", value)
}

// called returns a warning for a repeated call, and an error for one repeated too often.
func (w *watch) called(call llm.Call, tool *tools.Tool, result string, ok bool) (string, error) {
	if w.repeats == nil {
		w.repeats, w.changes = map[[sha256.Size]byte]int{}, map[[sha256.Size]byte]bool{}
	}
	if w.faults++; ok {
		w.faults = 0
	} else if w.faults == maxFaults {
		return "", fmt.Errorf("%d of the model's calls in a row failed; the last: %s", maxFaults, text.Line(result, 200))
	}
	what := sha256.Sum256([]byte(call.Name + "\x00" + canonical(call.Arguments)))
	if writes := tool != nil && tool.Changes; writes && !ok {
		w.failed = call.Name
	} else if writes {
		// After a new change, looking again or running the tests again is progress.
		if w.changed, w.failed = true, ""; !w.changes[what] {
			w.changes[what] = true
			clear(w.repeats)
		}
	}
	key := sha256.Sum256(append(what[:], result...))
	switch w.repeats[key]++; {
	case w.repeats[key] >= maxRepeats:
		return "", fmt.Errorf("the model is going round in circles: it called %s %d times with the same result: %s", call.Name, maxRepeats, text.Line(result, 200))
	case w.repeats[key] > 1:
		w.worn = append(w.worn, call.Name)
		return "\n\nYou already made this call and got this result. Do something different, or give your final answer.", nil
	}
	w.worn = nil
	return "", nil
}

// promise matches the end of a reply that announces work rather than reports it.
var promise = text.Regexp(`(?i)\b(I will|I'll|I am going to|I'm going to|I need to|let me(?: now| first)? (?:read|check|look|run|fix|edit|update|try|start)|let's|we need to)\b[^\n]*$|(?:てみます|していきます|ましょう)[。.]?$`)

// doubt returns a reminder if an answer looks like work left undone. It does so twice at most: the
// model may be right.
func (w *watch) doubt(answer string, offered []tools.Tool) (reminder string) {
	canWrite := slices.ContainsFunc(offered, func(t tools.Tool) bool { return t.Changes })
	switch {
	case w.doubted >= 2:
	case w.failed != "":
		reminder = "Your last " + w.failed + " failed, so that change was not made. Read its error and try again, or say plainly that you could not do it."
		w.failed = ""
	case promise().MatchString(strings.TrimSpace(answer)):
		reminder = "Do not describe what you will do: do it now, by calling a tool. If the task is already complete, give your final answer."
	case w.doubted == 0 && canWrite && !w.changed && strings.Contains(answer, "```"):
		reminder = "No file has been changed. If the task asks for a change, make it now by calling a tool. Otherwise give your final answer again."
	}
	if reminder != "" {
		w.doubted++
	}
	return reminder
}
