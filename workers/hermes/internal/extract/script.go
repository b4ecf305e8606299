package extract

import (
	"strings"
	"unicode"

	"oyakata/internal/text"
)

// Plain text has no raised or lowered characters, and to drop the difference would make 10⁶ into 106. These
// functions spell it out, in one way for HTML, PDF and Word. In each, before is the character that the script
// touches, or a space.

var (
	ordinalEnding = text.Regexp(`^(?i:st|nd|rd|th|er|re|ème)$`)
	noteNumbers   = text.Regexp(`^\d{1,3}(?:\s*[,–-]\s*\d{1,3})*$`)
	simpleTerm    = text.Regexp(`^(?:[-+−–]?\d+(?:\.\d+)?|\pL)$`)
)

// superscript returns raised text as 10^6 or e^(x+1). After punctuation it is a footnote's mark, as [3].
func superscript(before rune, s string) string {
	switch {
	case !strings.ContainsFunc(s, isLetterOrDigit), strings.HasPrefix(s, "["):
		return s
	case unicode.IsDigit(before) && ordinalEnding().MatchString(s):
		return s
	case noteNumbers().MatchString(s) && (strings.ContainsRune(`.,;:!?"”’%。、」`, before) || unicode.In(before, unicode.Han, unicode.Hiragana)):
		return "[" + s + "]"
	case before == ' ' && isDigits(s): // as in ¹⁴C, or at the start of a footnote
		return respell(s, "⁰¹²³⁴⁵⁶⁷⁸⁹")
	}
	return "^" + grouped(s)
}

// subscript returns lowered text as H₂O, 11_2 or x_(max).
func subscript(before rune, s string) string {
	switch {
	case !strings.ContainsFunc(s, isLetterOrDigit):
		return s
	case isDigits(s) && !unicode.IsDigit(before):
		return respell(s, "₀₁₂₃₄₅₆₇₈₉")
	}
	return "_" + grouped(s)
}

// grouped puts s in brackets, unless it is one number or one letter.
func grouped(s string) string {
	if simpleTerm().MatchString(s) {
		return s
	}
	return "(" + s + ")"
}

// respell writes a string of digits in another set of the ten.
func respell(digits, ten string) string {
	forms := []rune(ten)
	return strings.Map(func(r rune) rune { return forms[r-'0'] }, digits)
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
