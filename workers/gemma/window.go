package gemma

import (
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	// comfortableWindow is the size below which the operator is told how to raise it.
	comfortableWindow = 8192
	// compactTo is the share of the room that a shortened history may take. Shortening invalidates the
	// server's cache, so it frees enough for several turns.
	compactTo     = 0.6
	summaryLines  = 30
	summaryHeader = "Earlier steps, shortened to save room. Read a file again if you need it."
	elided        = "[removed to save room; make the call again if you need it]"
)

// resultLimit is the most bytes of one tool's result: about a sixth of the window.
func resultLimit(window int) int { return min(max(window/2, 600), 24<<10) }

// replyLimit is the room kept for the model's reply, reasoning included.
func replyLimit(window int) int { return min(window/4, 16<<10) }

// size estimates the tokens of a request.
func (a *agent) size(r llm.Request) int {
	n := 0
	for _, t := range r.Tools {
		n += llm.Tokens(t.Name+t.Description+string(t.Schema)) + 10
	}
	for _, m := range r.Messages {
		n += llm.Tokens(m.Content)
		for _, call := range m.Calls {
			n += llm.Tokens(call.Name+call.Arguments) + 10
		}
	}
	return int(float64(n) * a.tokenScale)
}

// request returns the next request, shortening the history if that no longer fits. The task and the
// instructions always stay whole, and both the model and the log are told of what is dropped.
func (a *agent) request() (llm.Request, error) {
	room := a.model.Window - replyLimit(a.model.Window)
	before := a.size(a.render())
	if before <= room {
		return a.render(), nil
	}
	fits := func(limit int) bool { return a.size(a.render()) <= limit }
	for _, shorten := range []func() bool{a.history.elideOldest, a.history.dropOldestTurn} {
		for !fits(int(float64(room)*compactTo)) && shorten() {
		}
	}
	for !fits(room) && a.history.halveLongest() {
	}
	after := a.size(a.render())
	if after > room {
		return llm.Request{}, phrase.Errorf("the task does not fit the model's window: it needs about %d tokens and %d for a reply, and the window is %d. Shorten it, or put its material in files. %s",
			after, replyLimit(a.model.Window), a.model.Window, a.model.Raise)
	}
	a.note("Shortened the history from about %d tokens to %d, to fit a window of %d.", before, after, a.model.Window)
	return a.render(), a.history.save()
}

// lastTurn returns the index of the model's latest reply. The model has not yet seen what follows.
func (c *conversation) lastTurn() int {
	for i, e := range slices.Backward(c.Entries) {
		if e.Role == llm.Assistant {
			return i
		}
	}
	return 0
}

// elideOldest removes the oldest long result that the model has already seen. Like the two methods
// below, it reports whether it found anything to shorten.
func (c *conversation) elideOldest() bool {
	for i, e := range c.Entries[:c.lastTurn()] {
		if e.Role == llm.ToolRole && len(e.Content) > 300 {
			c.Entries[i].Content = text.Line(e.Content, 60) + "\n" + elided
			return true
		}
	}
	return false
}

// dropOldestTurn replaces the oldest turn with a line for each of its calls.
func (c *conversation) dropOldestTurn() bool {
	from := slices.IndexFunc(c.Entries[:c.lastTurn()], func(e entry) bool { return !e.Pinned && !e.Summary })
	if from < 0 {
		return false
	}
	var lines []string
	to, turn := from+1, c.Entries[from]
	for ; to < len(c.Entries) && c.Entries[to].Role == llm.ToolRole; to++ {
		if i := to - from - 1; i < len(turn.Calls) {
			lines = append(lines, fmt.Sprintf("- %s %s: %s", turn.Calls[i].Name, text.Line(turn.Calls[i].Arguments, 70), text.Line(c.Entries[to].Content, 50)))
		}
	}
	if turn.Role == llm.Assistant && len(turn.Calls) == 0 {
		lines = append(lines, "- you said: "+text.Line(turn.Content, 200))
	}
	c.Entries = slices.Delete(c.Entries, from, to)
	if at := slices.IndexFunc(c.Entries, func(e entry) bool { return e.Summary }); at >= 0 {
		lines = append(strings.Split(c.Entries[at].Content, "\n")[1:], lines...)
		c.Entries = slices.Delete(c.Entries, at, at+1)
		from--
	}
	lines = append([]string{summaryHeader}, lines[max(0, len(lines)-summaryLines):]...)
	c.Entries = slices.Insert(c.Entries, from, entry{Message: llm.Message{Role: llm.User, Content: strings.Join(lines, "\n")}, Summary: true})
	return true
}

// halveLongest cuts the longest message that is not pinned, or the longest call's arguments. It is the
// last resort, since the model may not have seen that text yet.
func (c *conversation) halveLongest() bool {
	var longest *string
	isCall := false
	for i := range c.Entries {
		e := &c.Entries[i]
		if !e.Pinned && (longest == nil || len(e.Content) > len(*longest)) {
			longest, isCall = &e.Content, false
		}
		for j := range e.Calls {
			if longest == nil || len(e.Calls[j].Arguments) > len(*longest) {
				longest, isCall = &e.Calls[j].Arguments, true
			}
		}
	}
	switch {
	case longest == nil || len(*longest) < 200:
		return false
	case isCall:
		*longest = `{"note": "removed to save room"}`
	case strings.HasPrefix(*longest, summaryHeader):
		*longest = summaryHeader + "\n" + text.LastLines(*longest, strings.Count(*longest, "\n")/2)
	default:
		*longest = text.Clip(*longest, len(*longest)/2)
	}
	return true
}
