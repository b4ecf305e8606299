package extract

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const maxBlocks = 100_000

// document is the child process's answer. The parent builds both Page.Text and Page.Whole from Blocks, so
// Whole holds all of Text whatever the child says.
type document struct {
	Title       string
	Blocks      []block
	NeedsScript bool
	Redirect    string
	Cut         bool
	// Err is the English format of why it cannot be read, and Details are its arguments. They are not a Phrase,
	// whose nesting would let a child that a page has taken over make text of any size.
	Err     string
	Details []string
}

// maxFailure bounds, in characters, what a child may say of its failure.
const maxFailure = 300

// unreadable returns the answer for an input that cannot be read.
func unreadable(english string, details ...any) document {
	d := document{Err: english}
	for _, detail := range details {
		d.Details = append(d.Details, fmt.Sprint(detail))
	}
	return d
}

// failure puts Err into words.
func (d document) failure() phrase.Phrase {
	words := phrase.Phrase{Format: text.Line(d.Err, maxFailure)}
	for _, detail := range d.Details[:min(len(d.Details), 3)] {
		words.Args = append(words.Args, phrase.Fixed(text.Line(detail, maxFailure)).Words())
	}
	words = words.Cleaned(func(english string) string { return text.Line(english, maxFailure) })
	return phrase.Or(words, phrase.Sprintf("the parser failed"))
}

type block struct {
	Text    string
	Heading bool `json:",omitempty"`
	Aside   bool `json:",omitempty"` // visible, but not main content
}

// limit keeps the blocks that fit the limits, free of controls, and sets Cut if any text is left out.
func (d *document) limit() {
	var kept []block
	room := maxText
	for _, b := range d.Blocks {
		if room <= 0 || len(kept) == maxBlocks {
			d.Cut = true
			break
		}
		plain := text.Plain(b.Text)
		b.Text = text.Head(plain, room)
		d.Cut = d.Cut || len(plain) > room
		room -= len(plain)
		kept = append(kept, b)
	}
	d.Blocks = kept
}

func (d document) page() Page {
	if d.Err != "" {
		return Page{Err: d.failure()}
	}
	var main, whole []string
	d.limit()
	for _, b := range d.Blocks {
		if b.Heading {
			b.Text = strings.Join(strings.Fields(b.Text), " ")
			// A sentence is text, such as a contract's numbered clause, whatever its style.
			b.Heading = !strings.HasSuffix(b.Text, ".") && !strings.HasSuffix(b.Text, "。")
		}
		for _, s := range paragraphs(b.Text) {
			if !b.Heading && strings.HasPrefix(s, "# ") {
				s = " " + s
			}
			whole = append(whole, s)
			if b.Heading {
				s = "# " + s
			}
			if !b.Aside {
				main = append(main, s)
			}
		}
	}
	page := Page{
		Title:       text.Line(d.Title, maxTitle),
		Text:        strings.Join(main, "\n\n"),
		Whole:       strings.Join(whole, "\n\n"),
		NeedsScript: d.NeedsScript,
		Redirect:    d.Redirect,
		Cut:         d.Cut,
	}
	if isGarbled(page.Whole) {
		return Page{Err: phrase.Sprintf("the page's text cannot be decoded: its encoding is not declared, or is declared wrongly")}
	}
	if page.Whole == "" && !page.NeedsScript {
		page.Err = phrase.Sprintf("the page has no text")
	}
	return page
}

// isGarbled reports whether so much of s could not be decoded that a report must not quote it.
// A few stray bytes, such as a Latin-1 © in an English page, are tolerated.
func isGarbled(s string) bool {
	undecoded := strings.Count(s, "\uFFFD")
	return undecoded > 2 && undecoded*20 > utf8.RuneCountInString(s)
}

// paragraphs splits s at blank lines, and keeps indentation.
func paragraphs(s string) []string {
	var all, lines []string
	for line := range strings.Lines(s + "\n\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.TrimRight(line, " \t\n"))
		} else if len(lines) > 0 {
			all = append(all, strings.Join(lines, "\n"))
			lines = lines[:0]
		}
	}
	return all
}
