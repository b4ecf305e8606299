package phrase

import (
	"fmt"
	"io"
	"strings"

	"oyakata/internal/phrase/japanese"
)

// Fixed is English without arguments that the catalogue has in Japanese, such as the name of a state.
// A value that the catalogue lacks is shown as it is.
type Fixed string

// Words returns the entry.
func (f Fixed) Words() Phrase { return Phrase{Format: strings.ReplaceAll(string(f), "%", "%%")} }

// In returns f in a language.
func (f Fixed) In(language string) string { return f.Words().In(language) }

// Sprintf returns the entry whose English is what fmt.Sprintf would write. An argument that is
// Translatable or an error is translated along with it, if its verb is a plain %s or %v. An argument that
// is used twice must have the same verb each time.
//
// A parameter that is named english, here or anywhere else, takes a constant. A test finds all of those,
// and fails if one has no Japanese.
func Sprintf(english string, args ...any) Phrase {
	if false {
		_ = fmt.Sprintf(english, args...) // go vet then checks each call as it does those of fmt
	}
	return record(english, args)
}

func record(format string, args []any) Phrase {
	p := Phrase{Format: format}
	if len(args) == 0 {
		return p
	}
	p.Args = make([]Phrase, len(args))
	recorders := make([]any, len(args))
	for i, arg := range args {
		recorders[i] = recorder{arg, &p.Args[i]}
	}
	_ = formatWith(format, recorders)
	return p
}

// recorder stands in for an argument while fmt reads a format. It keeps what the argument's verb makes of it.
type recorder struct {
	arg  any
	kept *Phrase
}

func (r recorder) Format(state fmt.State, verb rune) {
	_, isError := r.arg.(error)
	_, isTranslatable := r.arg.(Translatable)
	written := fmt.FormatString(state, verb)
	if (isError || isTranslatable) && (written == "%s" || written == "%v") {
		*r.kept = wordsOf(r.arg)
	} else {
		*r.kept = Text(fmt.Sprintf(written, r.arg))
	}
}

// finished is an argument that is already in words, whatever its verb.
type finished string

func (f finished) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, string(f)) }

// These let both kinds stand for the verb %w, which fmt allows only for an error.
func (recorder) Error() string   { return "" }
func (f finished) Error() string { return string(f) }

// formatWith is fmt.Sprintf that also takes %w.
func formatWith(format string, args []any) string { return fmt.Errorf(format, args...).Error() }

// fillFormat returns the words of an entry that has no code. One that was stored by another version, and has
// since been reworded, is shown in its English.
func (p Phrase) fillFormat(language string) string {
	format := p.Format
	if language == Japanese {
		format = japanese.Of(format)
	}
	if !strings.Contains(format, "%") {
		return format
	}
	args := make([]any, len(p.Args))
	for i, arg := range p.Args {
		args[i] = finished(arg.In(language))
	}
	return formatWith(format, args)
}

// Headings returns the first row of a table in a language.
func Headings(language string, columns ...Fixed) []string {
	row := make([]string, len(columns))
	for i, column := range columns {
		row[i] = column.In(language)
	}
	return row
}
