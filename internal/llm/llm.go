// Package llm talks to model servers: Ollama in its own protocol, and the rest in OpenAI's.
package llm

import (
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"oyakata/internal/phrase"
)

// ContentGenerator is one model on one server.
type ContentGenerator interface {
	// Generate returns a whole reply, or an *Error. It retries a temporary failure a few times. Where
	// the protocol allows, the server is told to refuse a request that is too long rather than cut it.
	Generate(context.Context, Request) (Response, error)
}

// The roles of messages.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	ToolRole  = "tool"
)

// Message is one part of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Calls   []Call `json:"calls,omitempty"`   // the tools that the assistant calls
	CallID  string `json:"call_id,omitempty"` // the call that a tool's result is for
	Name    string `json:"name,omitempty"`    // the name of that call's tool
}

// Call is a model's use of a tool.
type Call struct {
	ID   string `json:"id"` // never empty
	Name string `json:"name"`
	// Arguments is as the model wrote it, so it may not be JSON. Such a call is sent back as {}.
	Arguments string `json:"arguments"`
}

// Tool is a tool as it is offered.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage // of its arguments; never empty
}

// Request asks for one reply. It has Tools or a Schema, not both.
type Request struct {
	Messages    []Message
	Tools       []Tool
	Schema      json.RawMessage // constrains the reply's content
	MaxTokens   int
	Temperature *float64 // nil: the model's own
	// OnRetry, if set, is told why the request is being sent again.
	OnRetry func(error)
}

// Response is a model's reply.
type Response struct {
	Content      string // without reasoning, or the template's tokens around the answer
	Calls        []Call
	Cut          bool // it ran into MaxTokens or the window
	InputTokens  int64
	OutputTokens int64
}

// Kind sorts errors by what should happen next.
type Kind int

// The kinds of error.
const (
	Mistake     Kind = iota // the request is wrong, so a retry would fail too
	refused                 // the server did not accept the key
	rateLimited             // the server is limiting requests, or is overloaded
	Outage                  // the server is unreachable, broken or silent
	TooLong                 // the request does not fit the model's window
	NoTools                 // the model takes no tools
	BadCall                 // the server could not parse its own model's call
	NoModel                 // there is no server, or no such model on it
	NoCredits               // the account has no money left
)

// Error is a failure, with words that say what to do.
type Error struct {
	Kind    Kind
	Message phrase.Phrase

	cause       error         // the context's error, if that ended the request
	retryable   bool          // the same request may succeed later
	unreachable bool          // there was no HTTP response
	noServer    bool          // Connect found nothing to talk to
	timedOut    bool          // the model said nothing for too long
	retryAfter  time.Duration // the wait that the server asked for
}

func (e *Error) Error() string { return e.Message.String() }

// Words returns the message.
func (e *Error) Words() phrase.Phrase { return e.Message }

// Unwrap lets errors.Is tell a cancelled request from an outage.
func (e *Error) Unwrap() error { return e.cause }

// Retryable reports whether the same request may succeed later.
func (e *Error) Retryable() bool {
	return e.cause == nil && (e.retryable || e.unreachable || e.timedOut)
}

// Options say which model to use. All may be zero.
type Options struct {
	URL      string   // in any usual form; empty: look on the usual loopback ports
	Provider string   // ollama or openai; empty: detect it
	Model    string   // empty: choose among those installed
	Window   int      // in tokens; 0: a sensible one
	Env      []string // for OLLAMA_HOST and BASE_URL_API_KEY
	// LocalOnly refuses a model that the server forwards elsewhere. Even without it, such a
	// model is used only if it is named exactly.
	LocalOnly bool
	// Proxied says that the HTTP_PROXY of Env is a sandbox's, and the only way off loopback. Otherwise
	// LocalOnly uses no proxy.
	Proxied bool
	// FirstToken and Idle bound the silence before and within a reply.
	FirstToken, Idle time.Duration
	// Once leaves all retrying to the caller.
	Once bool
}

// Model is a model that is ready to use.
type Model struct {
	ContentGenerator
	URL      string
	Provider string
	Name     string // the server's own id
	Window   int    // in tokens
	Tools    bool   // whether it takes tools, as far as the server says
	// Raise says how to make the window larger on this server, as a sentence.
	Raise phrase.Phrase
}

// Tokens estimates the size of a text, erring on the high side. A Japanese character is a token or
// more, not a quarter of one.
func Tokens(s string) int {
	wide := 0
	for _, r := range s {
		if r >= utf8.RuneSelf {
			wide++
		}
	}
	return (utf8.RuneCountInString(s)-wide)*10/33 + wide*5/4 + 5
}
