// Package phrase is the catalogue of what oyakata says in both English and Japanese. Its other files
// hold the entries, one file for each area.
//
// A Phrase is an entry's code with its arguments. It can be stored or sent as JSON, and is put into
// words only where it is shown, in the reader's language. Code that needs to know what happened
// compares codes, and never reads the words.
package phrase

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The languages. Any other name means English.
const (
	English  = "en"
	Japanese = "ja"
)

// Code names an entry. Codes are stored, so a released one keeps its name and its arguments.
type Code string

// entry is a format for fmt.Sprintf in each language. Every argument arrives as a string.
type entry struct{ english, japanese string }

var catalogue = map[Code]entry{}

// define adds an entry to the catalogue.
func define(code Code, english, japanese string) Code {
	if _, taken := catalogue[code]; taken {
		panic("phrase: two entries have the code " + code)
	}
	catalogue[code] = entry{english, japanese}
	return code
}

// Phrase is something to say. The zero value says nothing.
type Phrase struct {
	Code Code     `json:"code"`
	Args []Phrase `json:"args,omitempty"`
	text string   // of a phrase that has no code
}

// Text returns words that are shown as they are in every language, such as a program's output.
func Text(words string) Phrase { return Phrase{text: words} }

// With returns the entry with its arguments. An argument that is a Phrase or a Code is translated
// along with it. Any other becomes text, as fmt.Sprint writes it.
func (c Code) With(args ...any) Phrase {
	p := Phrase{Code: c}
	for _, arg := range args {
		switch arg := arg.(type) {
		case Phrase:
			p.Args = append(p.Args, arg)
		case Code:
			p.Args = append(p.Args, arg.With())
		default:
			p.Args = append(p.Args, Text(fmt.Sprint(arg)))
		}
	}
	return p
}

// In returns the entry's words in a language.
func (c Code) In(language string, args ...any) string { return c.With(args...).In(language) }

// In returns p's words in a language. A code that this version does not know is shown with its
// arguments, so that nothing is lost.
func (p Phrase) In(language string) string {
	if p.Code == "" {
		return p.text
	}
	args := make([]any, len(p.Args))
	for i, arg := range p.Args {
		args[i] = arg.In(language)
	}
	e, known := catalogue[p.Code]
	switch {
	case !known:
		return strings.TrimSpace(fmt.Sprintln(append([]any{p.Code}, args...)...))
	case language == Japanese:
		return fmt.Sprintf(e.japanese, args...)
	}
	return fmt.Sprintf(e.english, args...)
}

// String returns p in English, which is what JSON fields, logs and models are given.
func (p Phrase) String() string { return p.In(English) }

// IsZero reports whether p says nothing.
func (p Phrase) IsZero() bool { return p.Code == "" && p.text == "" }

// coded is a Phrase without its JSON methods.
type coded Phrase

// MarshalJSON writes text as a string, and an entry as an object.
func (p Phrase) MarshalJSON() ([]byte, error) {
	if p.Code == "" {
		return json.Marshal(p.text)
	}
	return json.Marshal(coded(p))
}

// UnmarshalJSON reads either form, so a field that once held English prose still opens.
func (p *Phrase) UnmarshalJSON(data []byte) error {
	*p = Phrase{}
	if data[0] == '"' {
		return json.Unmarshal(data, &p.text)
	}
	return json.Unmarshal(data, (*coded)(p))
}
