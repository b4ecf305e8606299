// Package phrase is the catalogue of what oyakata says in both English and Japanese.
//
// A Phrase is an entry with its arguments. It can be stored or sent as JSON, and is put into words only
// where it is shown, in the reader's language.
//
// Most entries are known by their English, which is written where it is said: see Sprintf, Errorf and Fixed.
// Their Japanese is in package japanese. An entry that a program must recognise, such as the cause of a failure,
// has a Code instead, and is defined in this package. Programs compare codes, and never read the words.
// The menu's and Hermes's texts have codes too, though nothing compares them. New text should use Sprintf.
//
// Every shim imports this package, so it must import nothing that leads to package net.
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
func define(code Code, inEnglish, inJapanese string) Code {
	if _, taken := catalogue[code]; taken {
		panic("phrase: two entries have the code " + code)
	}
	catalogue[code] = entry{inEnglish, inJapanese}
	return code
}

// Phrase is something to say. The zero value says nothing.
type Phrase struct {
	Code Code `json:"code,omitempty"`
	// Format is the English of an entry that has no code.
	Format string   `json:"format,omitempty"`
	Args   []Phrase `json:"args,omitempty"`
	text   string   // of a phrase that is no entry
}

// Text returns words that are shown as they are in every language, such as a program's output.
func Text(words string) Phrase { return Phrase{text: words} }

// Translatable is a value that can be said in either language.
type Translatable interface{ Words() Phrase }

// Words returns p.
func (p Phrase) Words() Phrase { return p }

// Words returns the entry, which must take no arguments.
func (c Code) Words() Phrase { return c.With() }

// With returns the entry with its arguments. An argument that is Translatable or an error is translated
// along with it. Any other becomes text, as fmt.Sprint writes it.
func (c Code) With(args ...any) Phrase {
	p := Phrase{Code: c}
	for _, arg := range args {
		p.Args = append(p.Args, wordsOf(arg))
	}
	return p
}

func wordsOf(value any) Phrase {
	switch value := value.(type) {
	case error:
		return Of(value)
	case Translatable:
		return value.Words()
	}
	return Text(fmt.Sprint(value))
}

// In returns the entry's words in a language.
func (c Code) In(language string, args ...any) string { return c.With(args...).In(language) }

// In returns p's words in a language. A code that this version does not know is shown with its
// arguments, so that nothing is lost.
func (p Phrase) In(language string) string {
	if p.IsText() {
		return p.text
	}
	if p.Code == "" {
		return p.fillFormat(language)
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

// Cleaned returns p, unless clean changes its English. It then returns that, as text, since whatever had to
// be cut or hidden would be in the Japanese too.
func (p Phrase) Cleaned(clean func(string) string) Phrase {
	english := p.String()
	if cleaned := clean(english); cleaned != english {
		return Text(cleaned)
	}
	return p
}

// IsZero reports whether p says nothing.
func (p Phrase) IsZero() bool { return p.IsText() && p.text == "" }

// IsText reports whether p is no entry, and so reads the same in every language.
func (p Phrase) IsText() bool { return p.Code == "" && p.Format == "" }

// coded is a Phrase without its JSON methods.
type coded Phrase

// MarshalJSON writes text as a string, and an entry as an object.
func (p Phrase) MarshalJSON() ([]byte, error) {
	if p.IsText() {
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
