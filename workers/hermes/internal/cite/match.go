// Package cite is the part of a report that no model writes: it finds quotations in stored pages,
// builds the list of sources, and checks a finished report again.
package cite

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// A quotation shorter than this, in bytes without spaces, could be found on any page. It is
	// about three English words, or five Japanese characters.
	minQuoteSize = 15
	// maxQuoteSize is in bytes without spaces.
	maxQuoteSize = 1200
)

// Page is a stored page's whole text.
type Page struct {
	Text string

	once    sync.Once
	folded  string
	offsets []int32 // in Text, of each byte of folded
}

// Find returns the page's own words for a quotation, or "". Spacing, letter case, width, footnote
// marks, Markdown's emphasis and the style of quotation marks and dashes may differ. Nothing else may: no
// word can be left out, and the quotation cannot begin or end within a word or a number.
func (p *Page) Find(quote string) string {
	start, end := p.locate(quote, minQuoteSize)
	return strings.Join(strings.Fields(p.Text[start:end]), " ")
}

// has reports whether the page has these words, however few they are. A nil Page has none.
func (p *Page) has(words string) bool {
	if p == nil {
		return false
	}
	_, end := p.locate(words, 1)
	return end > 0
}

// tableHeading returns the first row of the table that a quotation begins in, or "" if it begins in none.
func (p *Page) tableHeading(quote string) (heading string) {
	if p == nil || !strings.Contains(quote, "|") {
		return ""
	}
	start, end := p.locate(quote, 1)
	if end == 0 {
		return ""
	}
	for before := p.Text[:start+strings.IndexByte(p.Text[start:]+"\n", '\n')]; before != ""; {
		cut := max(strings.LastIndex(before, "\n\n"), 0)
		if !strings.Contains(before[cut:], "|") {
			break
		}
		heading, before = before[cut:], before[:cut]
	}
	return heading
}

// locate returns where a quotation of at least minSize bytes is in Text, or 0 and 0.
func (p *Page) locate(quote string, minSize int) (start, end int) {
	p.once.Do(func() { p.folded, p.offsets = fold(p.Text) })
	wanted, _ := fold(quote)
	for _, wanted := range []string{wanted, strings.Trim(wanted, `".。,、`)} {
		if len(wanted) < minSize || len(wanted) > maxQuoteSize {
			break
		}
		for from := 0; ; from++ {
			i := strings.Index(p.folded[from:], wanted)
			if i < 0 {
				break
			}
			from += i
			start, end = int(p.offsets[from]), int(p.offsets[from+len(wanted)-1])
			end += norm.NFKC.NextBoundaryInString(p.Text[end:], true)
			if !withinWord(p.Text, start) && !afterSign(p.Text, start) && !withinWord(p.Text, end) {
				return start, end
			}
		}
	}
	return 0, 0
}

// withinWord keeps "possible to" from being found in "impossible to", and "is 10" in "is 10.5".
func withinWord(s string, i int) bool {
	isWordChar := func(r rune) bool { return unicode.IsNumber(r) || unicode.Is(unicode.Latin, r) }
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i:])
	digit := func(i int) bool { return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	point := func(i int) bool { return digit(i-1) && digit(i+1) && strings.IndexByte(".,/_", s[i]) >= 0 }
	numeral := func(r rune) bool { return strings.ContainsRune("〇一二三四五六七八九十百千万億兆", r) }
	magnitude := unicode.IsDigit(before) && (numeral(after) || strings.ContainsRune("^⁻⁺⁄", after)) || strings.ContainsRune("^⁻⁄", before) && unicode.IsNumber(after)
	return isWordChar(before) && isWordChar(after) || numeral(before) && numeral(after) || magnitude || point(i) || point(i-1)
}

// afterSign keeps "5 degrees" from being found in "-5 degrees", and "可能" in "不可能".
func afterSign(s string, i int) bool {
	sign, n := utf8.DecodeLastRuneInString(s[:i])
	before, _ := utf8.DecodeLastRuneInString(s[:i-n])
	after, _ := utf8.DecodeRuneInString(s[i:])
	if sign == '^' {
		return unicode.IsDigit(before)
	}
	if sign == '-' || sign == '−' {
		return unicode.IsDigit(after) && !unicode.IsDigit(before)
	}
	return strings.ContainsRune("不非無未", sign) && unicode.In(after, unicode.Han, unicode.Katakana)
}
