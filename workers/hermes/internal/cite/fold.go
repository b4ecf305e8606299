package cite

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"oyakata/internal/text"
)

const (
	raisedCharacters  = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ"
	loweredCharacters = "₀₁₂₃₄₅₆₇₈₉"
)

var footnoteMarks = text.Regexp(`^(\[\d+(?:\s*[,–-]\s*\d+)*\])+`)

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
//
// Spaces and the marks of emphasis and of scripts are dropped, except where that would join two numbers. So
// 10⁶ is 10^6 and never 106, while m², m^2 and m2 are the same.
func fold(s string) (string, []int32) {
	var out []byte
	offsets := make([]int32, 0, len(s))
	var previous rune
	var joint byte // what stands for the characters that have been dropped since the last that was kept
	for at := 0; at < len(s); {
		if n := footnoteAt(s, at); n > 0 {
			at += n
			continue
		}
		original, _ := utf8.DecodeRuneInString(s[at:])
		if mark := jointBefore(previous, original); mark != 0 {
			joint = mark
		}
		previous = original
		n := max(norm.NFKC.NextBoundaryInString(s[at:], true), 1)
		for _, r := range norm.NFKC.String(s[at : at+n]) {
			switch {
			case unicode.IsSpace(r):
				joint = max(joint, ' ')
				continue
			case r == '^' || r == '_' || r == '*':
				joint = byte(r)
				continue
			case unicode.Is(unicode.Cf, r) || r == '`':
				continue
			case strings.ContainsRune("'‘’“”„«»「」『』", r):
				r = '"'
			case unicode.Is(unicode.Pd, r) || r == '−':
				r = '-'
			case r == '⁄':
				r = '/'
			}
			if afterDigit := len(out) > 0 && isDigit(out[len(out)-1]); afterDigit && (joint == '^' || joint != 0 && unicode.IsDigit(r)) {
				out = append(out, joint)
			}
			joint = 0
			out = utf8.AppendRune(out, unicode.ToLower(r))
		}
		for len(offsets) < len(out) {
			offsets = append(offsets, int32(at))
		}
		at += n
	}
	return string(out), offsets
}

// jointBefore returns the mark that r needs before it once it is spelled in plain digits, or 0.
func jointBefore(previous, r rune) byte {
	switch {
	case r < utf8.RuneSelf && previous < utf8.RuneSelf:
	case strings.ContainsRune(raisedCharacters, r):
		if !strings.ContainsRune(raisedCharacters, previous) {
			return '^'
		}
	case strings.ContainsRune(loweredCharacters, r):
		if !strings.ContainsRune(loweredCharacters, previous) {
			return '_'
		}
	case unicode.Is(unicode.No, r), unicode.Is(unicode.No, previous): // as in 1½
		return ' '
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
