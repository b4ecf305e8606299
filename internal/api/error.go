package api

import (
	"errors"

	"oyakata/internal/phrase"
)

// Code sorts errors by what the caller should do.
type Code string

// The codes.
const (
	Invalid      Code = "invalid"
	NotFound     Code = "not_found"
	Conflict     Code = "conflict" // the task's state does not allow it
	Refused      Code = "refused"  // by role or policy
	Unauthorized Code = "unauthorized"
	MissingTool  Code = "missing_tool"
	Unavailable  Code = "unavailable" // the hub is stopping; ask again
	Internal     Code = "internal"
)

// Error is a failure with words that a person or a model can act on.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"error"`
	Step    string `json:"step,omitempty"` // the step of a plan that is at fault
	// Stale marks a Conflict that arose because the task has changed since the sender read it.
	Stale bool `json:"stale,omitempty"`

	words phrase.Phrase // zero in an Error that was read from JSON
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error.
func Errorf(code Code, english string, args ...any) error {
	return NewError(code, phrase.Sprintf(english, args...))
}

// NewError returns an Error with these words.
func NewError(code Code, words phrase.Phrase) *Error {
	return &Error{Code: code, Message: words.String(), words: words}
}

// Words returns the message, for a reader of either language.
func (e *Error) Words() phrase.Phrase { return phrase.Or(e.words, phrase.Text(e.Message)) }

// Reword gives e another message.
func (e *Error) Reword(english string, args ...any) {
	e.words = phrase.Sprintf(english, args...)
	e.Message = e.words.String()
}

// ErrorIn returns err as it is sent to a reader of a language.
func ErrorIn(language string, err error) *Error {
	sent := &Error{Code: CodeOf(err), Message: phrase.Of(err).In(language)}
	if known, ok := errors.AsType[*Error](err); ok {
		sent.Step, sent.Stale = known.Step, known.Stale
	}
	return sent
}

// Stalef returns a Conflict that is marked Stale.
func Stalef(english string, args ...any) error {
	stale := NewError(Conflict, phrase.Sprintf(english, args...))
	stale.Stale = true
	return stale
}

// IsStale reports whether err's chain has an Error that is marked Stale.
func IsStale(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Stale
}

// CodeOf returns the code of the Error in err's chain, or Internal.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}
