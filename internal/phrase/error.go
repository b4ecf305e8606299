package phrase

import (
	"fmt"
	"io/fs"
	"syscall"
)

// Error is a failure whose words are an entry with a code.
type Error struct{ Phrase }

func (e Error) Error() string { return e.String() }

// Errorf is fmt.Errorf for an error that a person may read. Its format is as for Sprintf, and may have %w.
func Errorf(english string, args ...any) error {
	return &formattedError{fmt.Errorf(english, args...), record(english, args)}
}

type formattedError struct {
	wrapper error // holds the errors that %w names
	words   Phrase
}

func (e *formattedError) Error() string { return e.words.String() }
func (e *formattedError) Unwrap() error { return e.wrapper }
func (e *formattedError) Words() Phrase { return e.words }

// systemErrors are those of the operating system that users meet most.
var systemErrors = map[syscall.Errno]Fixed{
	syscall.ENOENT: "no such file or directory", syscall.EACCES: "permission denied", syscall.EISDIR: "is a directory",
	syscall.ENOTDIR: "not a directory", syscall.ENOSPC: "no space left on device", syscall.EROFS: "read-only file system",
}

// Of returns the words of an error. Those of one that the catalogue does not know, such as git's, are text.
// In English they are always err.Error().
func Of(err error) Phrase {
	var words Phrase
	switch err := err.(type) { //nolint:errorlint // a wrapper adds words of its own
	case Translatable:
		words = err.Words()
	case syscall.Errno:
		words = systemErrors[err].Words()
	case *fs.PathError:
		words = Sprintf("%s %s: %v", err.Op, err.Path, err.Err)
	case interface{ Unwrap() []error }: // from errors.Join
		var each []Phrase
		for _, joined := range err.Unwrap() {
			each = append(each, Of(joined))
		}
		words = Paragraphs(each...)
	}
	if words.String() != err.Error() {
		return Text(err.Error())
	}
	return words
}
