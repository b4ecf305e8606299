package yamlfile

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	maxProblems = 20
	maxQuoted   = 80 // characters of the file's own text in one message
)

// Problem is one mistake in a file.
type Problem struct {
	Line    int // from 1; 0 when the mistake is about the whole file
	Message phrase.Phrase
}

// Error lists the mistakes in one file, in the order of their lines.
type Error struct {
	File     string
	Problems []Problem
}

func (e *Error) Error() string { return e.Words().String() }

// Words gives one "file:line: message" line for each mistake.
func (e *Error) Words() phrase.Phrase {
	var lines []phrase.Phrase
	for _, p := range e.Problems {
		place := e.File
		if p.Line > 0 {
			place += ":" + strconv.Itoa(p.Line)
		}
		lines = append(lines, phrase.Sprintf("%s: %s", place, p.Message))
	}
	return phrase.Paragraphs(lines...)
}

// Errorf returns an *Error with one mistake.
func Errorf(file string, line int, english string, args ...any) error {
	return &Error{File: file, Problems: []Problem{{line, phrase.Sprintf(english, args...)}}}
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
func Advice(word string, choices []string) phrase.Phrase {
	if s := Suggest(word, choices); s != "" {
		return phrase.Sprintf("did you mean %s?", s)
	}
	switch last := len(choices) - 1; last {
	case -1:
		return phrase.Sprintf("remove it")
	case 0:
		return phrase.Sprintf("use %s", choices[0])
	default:
		return phrase.Sprintf("use %s or %s", strings.Join(choices[:last], ", "), choices[last])
	}
}
