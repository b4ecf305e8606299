package home

import (
	"oyakata/internal/phrase"
)

// ErrForeign means that config.yaml belongs to another program, and nothing may be put beside it.
var ErrForeign = phrase.Errorf("config.yaml belongs to another program")

// ToolError wraps the failure of an outside tool, such as the model server: exit code 3.
type ToolError struct{ Err error }

func (e *ToolError) Error() string        { return e.Err.Error() }
func (e *ToolError) Words() phrase.Phrase { return phrase.Of(e.Err) }
func (e *ToolError) Unwrap() error        { return e.Err }

// InputError is a mistake in what the user typed or wrote: exit code 2.
type InputError struct {
	Message phrase.Phrase
	cause   error
}

// BadInput returns an InputError whose message is an entry of the catalogue.
func BadInput(code phrase.Code, args ...any) *InputError {
	return &InputError{Message: code.With(args...)}
}

func (e *InputError) Error() string        { return e.Message.String() }
func (e *InputError) Words() phrase.Phrase { return e.Message }
func (e *InputError) Unwrap() error        { return e.cause }

// withCause sets what errors.Is finds inside e, and returns e.
func (e *InputError) withCause(cause error) *InputError {
	e.cause = cause
	return e
}

// fileError returns an InputError that asks the user to correct what err found in a file.
func fileError(path string, err error) error {
	return BadInput(phrase.HermesCorrectFile, path, err).withCause(err)
}
