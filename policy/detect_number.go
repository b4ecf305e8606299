package policy

import "strings"

const maxDigits = 19

// digitsAt returns the digits that start at s[i]. A long number is cut to a length that no detector accepts.
func digitsAt(s string, i int) string { return runAfter(s, min(i, len(s)), maxDigits+1, isDigit) }

// isCodePart reports whether a word beside a number makes it part of a hash, a UUID or a longer
// number, where a label such as TEL does not.
func isCodePart(word string) bool {
	return word != "" && (strings.ContainsAny(word, "0123456789") || strings.Trim(word, "abcdefABCDEF") == "")
}

// standsAlone reports whether the number s[start:end] is not a part of a longer number or a code.
func standsAlone(s string, start, end int) bool {
	bare := len(digitsAt(s, start)) == end-start
	switch left := byteAt(s, start-1); {
	case isAlnum(left) && isCodePart(runBefore(s, start, 40, isAlnum)),
		(left == '-' || left == '_') && isCodePart(runBefore(s, start-1, 40, isAlnum)),
		left == '.' && isDigit(byteAt(s, start-2)) && (bare || strings.Contains(s[start:end], ".")):
		return false
	}
	switch right := byteAt(s, end); right {
	case '-', '_':
		return !isCodePart(runAfter(s, end+1, 40, isAlnum))
	case '.':
		return !isDigit(byteAt(s, end+1))
	case 'x': // an extension
		return !bare && isDigit(byteAt(s, end+1))
	default:
		return !isAlnum(right)
	}
}

// hasNumber looks for a whole number that is valid, written bare or in groups as on a card.
func hasNumber(s string, valid func(digits []byte, groups int) bool) bool {
	digits := make([]byte, 0, 2*maxDigits+1)
	for start := range len(s) {
		if !isDigit(s[start]) || isDigit(byteAt(s, start-1)) {
			continue
		}
		group := digitsAt(s, start)
		end := start + len(group)
		digits = append(digits[:0], group...)
		if len(group) != 4 {
			if valid(digits, 1) && standsAlone(s, start, end) {
				return true
			}
			continue
		}
		if byteAt(s, start-1) == ' ' && isBlock(s, start-5) {
			continue
		}
		for groups := 2; len(group) >= 4 && len(digits) < maxDigits; groups++ {
			gap := separatorAt(s, end)
			group = digitsAt(s, end+gap)
			if gap == 0 || group == "" {
				break
			}
			digits = append(digits, group...)
			end += gap + len(group)
			if valid(digits, groups) && standsAlone(s, start, end) && (byteAt(s, end) != ' ' || !isBlock(s, end+1)) {
				return true
			}
		}
	}
	return false
}

// isBlock reports whether s[i] begins a group of four digits that would continue a number written
// with spaces, which the year of a date does not.
func isBlock(s string, i int) bool {
	left, right := byteAt(s, i-1), byteAt(s, i+4)
	return i >= 0 && len(digitsAt(s, i)) == 4 && !isAlnum(left) && left != '-' && left != '/' &&
		right != '-' && right != '/' && !strings.HasPrefix(s[i+4:], "年")
}

// separatorAt returns the length of the separator of digit groups at s[i], or 0.
func separatorAt(s string, i int) int {
	for _, separator := range []string{" - ", "  ", " ", "-"} {
		if strings.HasPrefix(s[i:], separator) {
			return len(separator)
		}
	}
	return 0
}

// isMyNumber checks Japan's Individual Number: eleven digits and a check digit, modulo 11.
func isMyNumber(digits []byte, groups int) bool {
	if len(digits) != 12 || groups == 2 || string(digits) == "000000000000" {
		return false
	}
	sum := 0
	for i, weight := range []int{6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2} {
		sum += weight * int(digits[i]-'0')
	}
	check := 11 - sum%11
	if check > 9 {
		check = 0
	}
	return int(digits[11]-'0') == check
}

func isCard(digits []byte, _ int) bool {
	n := len(digits)
	if n < 13 || n > maxDigits {
		return false
	}
	sum := 0
	for i, c := range digits {
		d := int(c - '0')
		if (n-i)%2 == 0 {
			d = 2*d%10 + d/5
		}
		sum += d
	}
	in := func(low, high string) bool {
		return string(digits[:len(low)]) >= low && string(digits[:len(low)]) <= high
	}
	switch {
	case sum%10 != 0:
		return false
	case in("4", "4"): // Visa; Japan's 13-digit barcodes begin with 45 or 49
		return n == 16 || n == 19 || n == 13 && !isBarcode(digits)
	case in("51", "55"), in("2221", "2720"): // Mastercard
		return n == 16
	case in("34", "34"), in("37", "37"): // American Express
		return n == 15
	case in("300", "305"), in("36", "36"), in("38", "39"): // Diners Club
		return n >= 14
	}
	// JCB, Mir, and Maestro, Discover, UnionPay and RuPay.
	return n >= 16 && (in("3528", "3589") || in("2200", "2204") || in("50", "50") || in("56", "69") || in("81", "82"))
}

func isBarcode(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		sum += int(c-'0') * (1 + i%2*2)
	}
	return sum%10 == 0 && (digits[1] == '5' || digits[1] == '9')
}
