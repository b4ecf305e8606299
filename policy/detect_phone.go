package policy

import (
	"slices"
	"strings"
	"sync"

	"oyakata/internal/text"
)

var (
	japanesePhone = text.Regexp(`^(?:(?:\(0\d{1,4}\)[- ]?\d{1,4}[- ]?|0\d{1,4}[- ]?\(\d{1,4}\)[- ]?|0\d{1,4}(?:-| - )\d{1,4}(?:-| - )|0\d{1,4} \d{1,4}[- ]|0\d{1,4}\.\d{1,4}\.)\d{3,4}|0\d{1,4}-\d{6,8})`)
	americanPhone = text.Regexp(`^(?:1[-. ])?(?:\([2-9]\d\d\)[- ]?\d{3}[-. ]?|[2-9]\d\d[- ]\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}`)
	// Ten digits with no punctuation are as often an id, so they count only with a label.
	plainPhone = text.Regexp(`^(?:0[1-9]\d{8}|[2-9]\d\d ?[2-9]\d\d ?\d{4})`)
)

func hasPhone(s string) bool {
	labelled := sync.OnceValue(func() bool { return hasPhoneLabel(s) })
	for start := range len(s) {
		c := s[start]
		if !isDigit(c) && c != '(' && c != '+' || isDigit(c) && isDigit(byteAt(s, start-1)) {
			continue
		}
		run := runAfter(s, start+1, 24, func(c byte) bool { return isDigit(c) || strings.IndexByte(" -.()", c) >= 0 })
		if len(run) < 8 {
			continue
		}
		run = s[start : start+1+len(run)]
		whole := func(number string) bool {
			end := start + len(number)
			continued := strings.Count(number, " ") > 1 && !strings.Contains(number, "-") && c != '+' &&
				(byteAt(s, start-1) == ' ' && isBlock(s, start-5) || byteAt(s, end) == ' ' && isBlock(s, end+1))
			return number != "" && !continued && standsAlone(s, start, end)
		}
		if c == '+' {
			if !isDigit(byteAt(s, start-1)) && isInternational(run, whole) {
				return true
			}
			continue
		}
		if c == '0' || c == '(' {
			bare := digitsAt(run, 0)
			if number := japanesePhone().FindString(run); isJapanese(onlyDigits(number)) && whole(number) || len(bare) == 11 && isJapanese(bare) && whole(bare) {
				return true
			}
		}
		if whole(americanPhone().FindString(run)) {
			return true
		}
		// A leading zero is rare in ids, so the label may be as far away as a table's heading.
		if whole(plainPhone().FindString(run)) && (c == '0' && labelled() || hasPhoneLabel(s[max(start-24, 0):start])) {
			return true
		}
	}
	return false
}

func hasPhoneLabel(s string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc([]string{"phone", "tel", "fax", "mobile", "電話", "携帯", "連絡先"}, func(label string) bool {
		return anyIndex(s, label, func(i int) bool {
			return len(label) > 3 || !isLetter(byteAt(s, i-1)) && !isLetter(byteAt(s, i+len(label)))
		})
	})
}

func onlyDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, s)
}

// isJapanese checks a number in its national form: eleven digits for 020, 050, 060, 070, 080 and 090, else ten.
func isJapanese(digits string) bool {
	if len(digits) < 10 || digits[0] != '0' || digits[1] == '0' {
		return false
	}
	if digits[2] == '0' && strings.IndexByte("256789", digits[1]) >= 0 {
		return len(digits) == 11
	}
	return len(digits) == 10
}

// isInternational reports whether run, which begins with "+", begins with a telephone number. It must
// not match an added line of a diff that begins with a date, an IP address or a decimal.
func isInternational(run string, whole func(string) bool) bool {
	first := digitsAt(run, 1)
	if first == "" || first[0] == '0' {
		return false
	}
	for end := 9; end <= len(run); end++ {
		if !isDigit(run[end-1]) || isDigit(byteAt(run, end)) {
			continue
		}
		number := run[:end]
		digits, dots := onlyDigits(strings.Replace(number, "(0)", "", 1)), strings.Count(number, ".")
		var valid bool
		switch {
		case dots == 1 || dots == 3 && len(runBefore(run, end, 4, isDigit)) < 4:
		case digits[0] == '1':
			valid = len(digits) == 11 && digits[1] >= '2'
		case strings.HasPrefix(digits, "81"):
			valid = isJapanese("0" + strings.TrimPrefix(digits[2:], "0"))
		case len(first) > 3:
			valid = len(digits) >= 11 && len(digits) <= 13 && (len(first) > 4 || !strings.Contains(number, "-"))
		default:
			valid = len(digits) >= 9 && len(digits) <= 15
		}
		if valid && whole(number) {
			return true
		}
	}
	return false
}
