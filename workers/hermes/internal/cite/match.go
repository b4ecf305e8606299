// Package cite is the part of a report that no model writes: it finds quotations in stored pages,
// builds the list of sources, and checks a finished report again.
package cite

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"oyakata/internal/text"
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
// marks and the style of quotation marks and dashes may differ. Nothing else may: no word can be left
// out, and the quotation cannot begin or end within a word or a number.
func (p *Page) Find(quote string) string {
	p.once.Do(func() { p.folded, p.offsets = fold(p.Text) })
	wanted, _ := fold(quote)
	for _, wanted := range []string{wanted, strings.Trim(wanted, `".。`)} {
		if len(wanted) < minQuoteSize || len(wanted) > maxQuoteSize {
			break
		}
		for from := 0; ; from++ {
			i := strings.Index(p.folded[from:], wanted)
			if i < 0 {
				break
			}
			from += i
			start, end := int(p.offsets[from]), int(p.offsets[from+len(wanted)-1])
			end += norm.NFKC.NextBoundaryInString(p.Text[end:], true)
			if !withinWord(p.Text, start) && !afterSign(p.Text, start) && !withinWord(p.Text, end) {
				return strings.Join(strings.Fields(p.Text[start:end]), " ")
			}
		}
	}
	return ""
}

// withinWord keeps "possible to" from being found in "impossible to", and "is 10" in "is 10.5".
func withinWord(s string, i int) bool {
	isWordChar := func(r rune) bool { return unicode.IsDigit(r) || unicode.Is(unicode.Latin, r) }
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i:])
	digit := func(i int) bool { return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	point := func(i int) bool { return digit(i-1) && digit(i+1) && (s[i] == '.' || s[i] == ',') }
	numeral := func(r rune) bool { return strings.ContainsRune("〇一二三四五六七八九十百千万億兆", r) }
	magnitude := unicode.IsDigit(before) && (numeral(after) || after == '^')
	return isWordChar(before) && isWordChar(after) || numeral(before) && numeral(after) || magnitude || point(i) || point(i-1)
}

// afterSign keeps "5 degrees" from being found in "-5 degrees", and "可能" in "不可能".
func afterSign(s string, i int) bool {
	sign, n := utf8.DecodeLastRuneInString(s[:i])
	before, _ := utf8.DecodeLastRuneInString(s[:i-n])
	after, _ := utf8.DecodeRuneInString(s[i:])
	if sign == '-' || sign == '−' {
		return unicode.IsDigit(after) && !unicode.IsDigit(before)
	}
	return strings.ContainsRune("不非無未", sign) && unicode.In(after, unicode.Han, unicode.Katakana)
}

var footnoteMarks = text.Regexp(`^(\[\d+\])+`)

// footnoteAt returns the length of the marks such as [3] that follow punctuation or Japanese at i.
// After a name, as in argv[3], they are an index.
func footnoteAt(s string, i int) int {
	if s[i] != '[' {
		return 0
	}
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	if !strings.ContainsRune(".,;。、", before) && !unicode.In(before, unicode.Han, unicode.Hiragana, unicode.Katakana) {
		return 0
	}
	return len(footnoteMarks().FindString(s[i:]))
}

// WithoutFootnotes removes a page's own marks, which a model would copy as the numbers of findings.
func WithoutFootnotes(s string) string {
	var b strings.Builder
	for at := 0; at < len(s); at++ {
		at += footnoteAt(s, at)
		if at < len(s) {
			b.WriteByte(s[at])
		}
	}
	return b.String()
}

// fold removes the differences that Find allows. It also returns, for each byte of the result, its offset in
// s.
func fold(s string) (string, []int32) {
	var out []byte
	offsets := make([]int32, 0, len(s))
	for at := 0; at < len(s); {
		if n := footnoteAt(s, at); n > 0 {
			at += n
			continue
		}
		n := max(norm.NFKC.NextBoundaryInString(s[at:], true), 1)
		for _, r := range norm.NFKC.String(s[at : at+n]) {
			switch {
			case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '`':
				continue
			case strings.ContainsRune("'‘’“”„«»「」『』", r):
				r = '"'
			case unicode.Is(unicode.Pd, r) || r == '−':
				r = '-'
			}
			out = utf8.AppendRune(out, unicode.ToLower(r))
		}
		for len(offsets) < len(out) {
			offsets = append(offsets, int32(at))
		}
		at += n
	}
	return string(out), offsets
}
