package policy

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// detects reports whether a built-in detector finds its kind of data in normalised text.
// An unknown detector finds nothing.
func detects(detector, text string) bool {
	switch detector {
	case "email":
		return hasEmail(text)
	case "phone":
		return hasPhone(text)
	case "my_number":
		return hasNumber(text, isMyNumber)
	case "card":
		return hasNumber(text, isCard)
	case "secret":
		return hasSecret(text)
	}
	return false
}

// normalise returns text in NFKC, without invisible characters, and with "-" for any dash between
// digits. A mark such as ① is set apart from the digits beside it, which NFKC would join it to.
func normalise(text string) string {
	if isASCII(text) {
		return text
	}
	var visible strings.Builder
	visible.Grow(len(text))
	last := ' '
	for _, r := range text {
		if isInvisible(r) {
			continue
		}
		if unicode.IsDigit(r) && unicode.Is(unicode.No, last) || unicode.IsDigit(last) && unicode.Is(unicode.No, r) {
			visible.WriteByte(' ')
		}
		visible.WriteRune(r)
		last = r
	}
	text = norm.NFKC.String(visible.String())
	var out strings.Builder
	done := 0
	for i, r := range text {
		if r < utf8.RuneSelf || !isDash(r) {
			continue
		}
		end := i + utf8.RuneLen(r)
		before, after := strings.TrimSuffix(text[:i], " "), strings.TrimPrefix(text[end:], " ")
		if left, right := byteAt(before, len(before)-1), byteAt(after, 0); (isDigit(left) || left == ')') && (isDigit(right) || right == '(') {
			out.WriteString(text[done:i])
			out.WriteByte('-')
			done = end
		}
	}
	return out.String() + text[done:]
}

func isInvisible(r rune) bool {
	if r < utf8.RuneSelf || r >= 'ぁ' && r <= 'ヿ' || r >= '一' && r <= '鿿' { // most text, and the tables are slow
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isDash(r rune) bool {
	return r >= '‐' && r <= '―' || r == 'ー' || r == '−' || r == '─' || r == '━' || r == '⁃'
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isAlnum(c byte) bool { return isDigit(c) || isLetter(c) }

// byteAt is s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// runAfter returns the run of bytes, starting at s[i], for which in is true. It has at most limit bytes.
func runAfter(s string, i, limit int, in func(byte) bool) string {
	end := i
	for end < len(s) && end-i < limit && in(s[end]) {
		end++
	}
	return s[i:end]
}

// runBefore is runAfter for the bytes before s[i].
func runBefore(s string, i, limit int, in func(byte) bool) string {
	start := i
	for start > 0 && i-start < limit && in(s[start-1]) {
		start--
	}
	return s[start:i]
}

// anyIndex reports whether found is true for any index at which word occurs in s.
func anyIndex(s, word string, found func(int) bool) bool {
	for from := 0; ; from += len(word) {
		i := strings.Index(s[from:], word)
		if i < 0 {
			return false
		}
		from += i
		if found(from) {
			return true
		}
	}
}
