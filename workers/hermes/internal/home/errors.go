package home

import (
	"errors"
	"fmt"
)

// ErrForeign means that config.yaml belongs to another program, and nothing may be put beside it.
var ErrForeign = errors.New("config.yaml belongs to another program")

// ToolError wraps the failure of an outside tool, such as the model server: exit code 3.
type ToolError struct{ Err error }

func (e *ToolError) Error() string { return e.Err.Error() }
func (e *ToolError) Unwrap() error { return e.Err }

// InputError is a mistake in what the user typed or wrote: exit code 2.
type InputError struct {
	en, ja string
	cause  error
}

// Refuse returns an InputError, from an English and a Japanese format for the same arguments.
func Refuse(en, ja string, args ...any) *InputError {
	return &InputError{en: fmt.Sprintf(en, args...), ja: fmt.Sprintf(ja, args...)}
}

func (e *InputError) Error() string { return e.en }
func (e *InputError) Unwrap() error { return e.cause }

// In returns the message in a language.
func (e *InputError) In(language string) string {
	if language == "ja" {
		return e.ja
	}
	return e.en
}

func (e *InputError) because(cause error) *InputError {
	e.cause = cause
	return e
}

// mistakes wraps the line-numbered findings about a file.
func mistakes(path string, err error) error {
	return Refuse("correct %s:\n%v", "%s を修正してください:\n%v", path, err).because(err)
}
