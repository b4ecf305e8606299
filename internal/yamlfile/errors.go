package yamlfile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"oyakata/internal/text"
)

const (
	maxProblems = 20
	maxQuoted   = 80 // characters of the file's own text in one message
)

// Problem is one mistake in a file.
type Problem struct {
	Line    int // from 1; 0 when the mistake is about the whole file
	Message string
}

// Error lists the mistakes in one file, in the order of their lines.
type Error struct {
	File     string
	Problems []Problem
}

// Error gives one "file:line: message" line for each mistake.
func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems {
		place := e.File
		if p.Line > 0 {
			place += ":" + strconv.Itoa(p.Line)
		}
		lines = append(lines, place+": "+p.Message)
	}
	return strings.Join(lines, "\n")
}

// Errorf returns an *Error with one mistake.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Problems: []Problem{{line, fmt.Sprintf(format, args...)}}}
}

// Quote makes a file's own text fit for a message: quoted, short and without control characters.
func Quote(s string) string {
	if utf8.RuneCountInString(s) > maxQuoted {
		s = string([]rune(s)[:maxQuoted]) + "…"
	}
	return strconv.Quote(s)
}

// Suggest returns the choice that word is most likely a misspelling of, or "" if none is close. Letter
// case and width do not count. Of equally close choices, the first wins.
func Suggest(word string, choices []string) string {
	return text.Suggest(foldKey(word), choices)
}

// Advice returns what to say after an unknown word: "did you mean a?", or else "use a, b or c".
func Advice(word string, choices []string) string {
	if s := Suggest(word, choices); s != "" {
		return "did you mean " + s + "?"
	}
	switch last := len(choices) - 1; last {
	case -1:
		return "remove it"
	case 0:
		return "use " + choices[0]
	default:
		return "use " + strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
}
