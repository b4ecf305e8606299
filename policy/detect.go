package policy

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/unicode/norm"

	"oyakata/internal/text"
)

// detects reports whether a built-in detector finds its kind of data in text, which need not be
// normalised. An unknown detector finds nothing.
func detects(detector, text string) bool {
	switch text = normalise(text); detector {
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

// runAfter returns the bytes from s[i] on that are in a class, at most limit of them.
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

// anyIndex reports whether found holds at any place where word occurs in s.
func anyIndex(s, word string, found func(int) bool) bool {
	for from := 0; ; from += len(word) {
		i := strings.Index(s[from:], word)
		if i < 0 {
			return false
		}
		if from += i; found(from) {
			return true
		}
	}
}

var (
	versionAfterAt = text.Regexp(`^v?\d+\.\d`)
	remotePath     = text.Regexp(`^:(?:[\w.-]*[/~]|[\w.-]+\.git\b)`)
)

func hasEmail(s string) bool {
	return anyIndex(s, "@", func(at int) bool {
		local := runBefore(s, at, 64, func(c byte) bool { return isAlnum(c) || strings.IndexByte("._%+-", c) >= 0 })
		start := at - len(local)
		if byteAt(s, start-1) == '\\' && len(local) == 1 { // "\n@app.route" in a quoted string
			return false
		}
		if name := strings.Trim(local, "._%+-"); name == "" || name == "git" {
			return false
		}
		domain := strings.TrimRight(runAfter(s, at+1, 253, func(c byte) bool { return isAlnum(c) || c == '.' || c == '-' }), ".-")
		if !isMailDomain(strings.ToLower(domain)) || versionAfterAt().MatchString(domain) {
			return false
		}
		userinfo := runBefore(s, at, 256, func(c byte) bool { return isAlnum(c) || strings.IndexByte("._%+-:~!$*", c) >= 0 })
		rest := s[at+1+len(domain):]
		return !strings.HasSuffix(s[:at-len(userinfo)], "://") && !remotePath().MatchString(rest[:min(len(rest), 100)])
	})
}

// isMailDomain tells example.co.jp from the 2x.png of icon@2x.png by the top-level domain.
func isMailDomain(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	if dot < 1 || !isAlnum(domain[0]) {
		return false
	}
	_, delegated := publicsuffix.PublicSuffix("x.co" + domain[dot:]) // some, such as za, are listed only with a second level
	_, listed := publicsuffix.PublicSuffix("x" + domain[dot:])
	return delegated || listed || slices.Contains([]string{"local", "internal", "lan", "corp", "test", "example"}, domain[dot+1:])
}
