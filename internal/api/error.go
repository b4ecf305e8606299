package api

import (
	"errors"
	"fmt"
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
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Stalef returns a Conflict that is marked Stale.
func Stalef(format string, args ...any) error {
	return &Error{Code: Conflict, Message: fmt.Sprintf(format, args...), Stale: true}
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
