package value

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// maxExponent bounds the powers that are worked out. A larger one is compared as it is written.
const maxExponent = 400

const ordinals = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth"

var (
	smallWords = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tensWords  = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	// ordinalWords are in order from 1.
	ordinalWords = strings.Split(ordinals, "|")
	kanjiDigits  = strings.Split("〇一二三四五六七八九", "")

	// factors multiply the number before them, within a group. magnitudes end a group.
	factors    = map[string]int64{"dozen": 12, "hundred": 100, "十": 10, "百": 100, "千": 1000}
	magnitudes = map[string]int64{"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "万": 1e4, "億": 1e8, "兆": 1e12}

	numeralPart = text.Regexp(`[\d,]*\.?\d+|[a-z]+|\p{Han}|〇`)
)

func whole(n int64) *big.Rat       { return big.NewRat(n, 1) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func plus(a, b *big.Rat) *big.Rat  { return new(big.Rat).Add(a, b) }

// decimal reads digits, with or without commas and a point, or a fraction of two whole numbers. It returns 0
// for anything else.
func decimal(s string) *big.Rat {
	top, bottom, isFraction := strings.Cut(strings.ReplaceAll(s, ",", ""), "/")
	n, ok := new(big.Rat).SetString(top)
	if !ok {
		return whole(0)
	}
	if isFraction {
		return over(n, decimal(bottom))
	}
	return n
}

// over divides, and returns 0 for a division by 0.
func over(a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		return whole(0)
	}
	return new(big.Rat).Quo(a, b)
}

// power returns base to a whole exponent, or nil if that is out of bounds.
func power(base *big.Rat, exponent string) *big.Rat {
	n, err := strconv.Atoi(exponent)
	if err != nil || max(n, -n) > maxExponent {
		return nil
	}
	e := big.NewInt(int64(max(n, -n)))
	result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), e, nil), new(big.Int).Exp(base.Denom(), e, nil))
	if n < 0 {
		return over(whole(1), result)
	}
	return result
}

// parseNumeral reads a number in any mixture of digits, English words and kanji, such as "2.5 million", "two
// hundred and five", 1億2,000万 or 二〇二四.
func parseNumeral(s string) *big.Rat {
	total, group, digits := whole(0), whole(0), whole(0) // whole groups; this group's hundreds and tens; what follows those
	orOne := func(n *big.Rat) *big.Rat {
		if n.Sign() == 0 {
			return whole(1)
		}
		return n
	}
	for _, part := range numeralPart().FindAllString(strings.ToLower(s), -1) {
		switch {
		case factors[part] > 0:
			group, digits = plus(group, times(orOne(digits), whole(factors[part]))), whole(0)
		case magnitudes[part] > 0:
			total = plus(total, times(orOne(plus(group, digits)), whole(magnitudes[part])))
			group, digits = whole(0), whole(0)
		case slices.Contains(kanjiDigits, part):
			digits = plus(times(digits, whole(10)), whole(int64(slices.Index(kanjiDigits, part))))
		case slices.Contains(smallWords, part):
			digits = plus(digits, whole(int64(slices.Index(smallWords, part))))
		case slices.Contains(tensWords, part):
			digits = plus(digits, whole(int64(20+10*slices.Index(tensWords, part))))
		case part[0] <= '9':
			digits = plus(digits, decimal(part))
		}
	}
	return plus(total, plus(group, digits))
}
