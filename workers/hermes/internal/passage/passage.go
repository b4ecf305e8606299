// Package passage cuts pages into passages, and ranks them for a query in English or Japanese.
package passage

import (
	"strings"

	"oyakata/internal/text"
)

// size is a passage's length in bytes: about 150 English words, or 300 Japanese characters.
const size = 900

// Passage is a run of a page's text, under one heading.
type Passage struct {
	Page    int // the caller's own number
	Index   int // within the page
	Heading string
	Text    string
}

// Split cuts text whose paragraphs are parted by blank lines, and whose headings begin with "# ".
func Split(page int, content string) []Passage {
	var all []Passage
	heading, open := "", ""
	flush := func() {
		if open != "" {
			all = append(all, Passage{Page: page, Index: len(all), Heading: heading, Text: open})
		}
		open = ""
	}
	for paragraph := range strings.SplitSeq(content, "\n\n") {
		if title, ok := strings.CutPrefix(paragraph, "# "); ok && len(title) < 300 && !strings.Contains(title, "\n") {
			flush()
			heading = title
			continue
		}
		for rest := strings.TrimSpace(paragraph); rest != ""; {
			piece := Lead(rest, size)
			rest = strings.TrimSpace(rest[len(piece):])
			if len(open)+len(piece) > size {
				flush()
			}
			if open != "" {
				open += "\n"
			}
			open += strings.TrimSpace(piece)
		}
	}
	flush()
	return all
}

// Lead returns the start of s, at most n bytes, ending with a sentence or else a word where it can.
// n must leave room for a character.
func Lead(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head := text.Head(s, n)
	for _, ends := range [][]string{{". ", "。", "? ", "！", "？", "\n"}, {" ", "、"}} {
		cut := 0
		for _, end := range ends {
			if i := strings.LastIndex(head, end); i >= 0 {
				cut = max(cut, i+len(end))
			}
		}
		if cut > n/3 {
			return head[:cut]
		}
	}
	return head
}
