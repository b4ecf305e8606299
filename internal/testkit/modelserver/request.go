package modelserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Request is one call for a model reply, in no vendor's terms.
type Request struct {
	Format string // gemini, anthropic, responses, chat or ollama
	Path   string
	Header http.Header
	Body   string // as sent
	Model  string
	// System is the system and developer text.
	System string
	// UserTexts is all the user text of the conversation, with whatever the CLI added to it.
	UserTexts []string
	// Prompt is the user text that began this turn.
	Prompt string
	// Results are the tool results since Prompt.
	Results []string
	Tools   []Tool
	// Side marks a CLI's own housekeeping, such as routing or naming a chat. No script sees it.
	Side bool

	ctx     context.Context
	id      string
	format  format
	stream  bool
	schema  object // what a structured reply must fit
	history []entry
	script  *Script
	stalls  int // by Await, in this turn
}

// Tool is a tool that the model was offered.
type Tool struct {
	Name      string
	Namespace string // only the Responses format has these
}

type role int

const (
	userText role = iota
	toolResult
	modelText
	modelCall
)

type entry struct {
	role role
	text string
}

// Context ends when the client hangs up or the test ends. A step that blocks must watch it.
func (r *Request) Context() context.Context { return r.ctx }

// LastResult returns the newest tool result of this turn, or "".
func (r *Request) LastResult() string {
	if len(r.Results) == 0 {
		return ""
	}
	return r.Results[len(r.Results)-1]
}

// Tool finds an offered tool by its own name, or by the name that its MCP server gave it.
func (r *Request) Tool(name string) (Tool, bool) {
	var builtIn Tool
	for _, tool := range r.Tools {
		// An MCP tool wins, as Codex has a `wait` of its own.
		switch {
		case tool.Name == name && strings.HasPrefix(tool.Namespace, "mcp_"),
			strings.HasPrefix(tool.Name, "mcp_") && strings.HasSuffix(tool.Name, "_"+name),
			slices.Contains([]string{"oyakata_" + name, "oyakata-" + name}, tool.Name): // OpenCode's, and Copilot CLI's
			return tool, true
		case tool.Name == name:
			builtIn = tool
		}
	}
	return builtIn, builtIn.Name != ""
}

// String sums the request up in a line.
func (r *Request) String() string {
	if r.Side {
		return fmt.Sprintf("%s side call: %q", r.Format, tail(r.Prompt, 80))
	}
	return fmt.Sprintf("%s %q, %d results, last %q", r.Format, tail(r.Prompt, 120), len(r.Results), tail(r.LastResult(), 400))
}

func (r *Request) add(role role, text string) {
	r.history = append(r.history, entry{role, text})
}

// findTurn sets Prompt and Results. A turn begins after the model's last answer. User text among
// its tool results is a CLI's reminder, and begins nothing.
func (r *Request) findTurn() {
	for i, e := range r.history {
		switch e.role {
		case modelText:
			if i+1 < len(r.history) && r.history[i+1].role == userText {
				r.Prompt, r.Results, r.stalls = "", nil, 0
			}
		case toolResult:
			if strings.Contains(e.text, stall) {
				r.stalls++
			} else {
				r.Results = append(r.Results, e.text)
			}
		case userText:
			r.UserTexts = append(r.UserTexts, e.text)
			if len(r.Results) == 0 {
				r.Prompt += e.text + "\n"
			}
		}
	}
	r.Side = r.Side || r.schema != nil || len(r.Tools) == 0
}

func tail(s string, n int) string {
	return strings.ToValidUTF8(s[max(0, len(s)-n):], "")
}
