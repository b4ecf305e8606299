package value

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// The beginnings of the keys of numbers. One with a unit also has a key that begins with its measure.
const (
	anyUnitKey = "number "
	noUnitKey  = "plain "
	dayKey     = "day " // of a month
)

const (
	digits       = `(?:\d{1,3}(?:,\d{3}){1,13}|\d{1,40})(?:\.\d{1,40})?`
	kanjiFactor  = `[十百千万億兆]`
	numberWord   = `(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b`
	factorWord   = `(?:dozen|hundred|thousand|million|billion|trillion)\b`
	belowHundred = `(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty[- ](?:one|two|three|four|five|six|seven|eight|nine)\b|` + numberWord + `)`
	englishWords = `\b(?:` + belowHundred + `|` + factorWord + `)(?:[- ]` + factorWord + `(?:(?: and)? ` + belowHundred + `)?)*`
	japanese     = `(?:` + digits + `)?` + `[〇一二三四五六七八九十百千万億兆]{1,20}(?:` + digits + kanjiFactor + `{1,3})*(?:` + digits + `)?`
	numeral      = `(?:` + japanese + `|` + digits + `(?:[- ]` + factorWord + `)?|\B\.\d{1,40}|` + englishWords + `)`
)

var (
	scientific = text.Regexp(`(?P<factor>` + digits + `)[eE](?P<exponent>[-+]?\d{1,3})\b|(?:(?P<factor>` + digits + `) ?[×x*·] ?)?(?P<base>\d{1,9})(?:\^(?P<exponent>[-+]?\d+)|の(?P<exponent>-?\d+)乗)`)
	fraction   = text.Regexp(`(?i)(?:\b(?P<whole>\d{1,9}) )?\b(?P<top>\d{1,9})/(?P<bottom>\d{1,9})\b` +
		`|(?P<bottom>` + japanese + `|\d{1,9})分の(?P<top>` + japanese + `|\d{1,9})` +
		`|\b(?:(?P<whole>` + numberWord + `|\d{1,9}) and )?(?P<top>a|` + numberWord + `)[- ](?P<part>half|third|quarter|fourth|fifth|sixth|eighth|tenth)s?\b` +
		`|(?P<part>\bhalf\b|半分|半数)(?: an?\b)?`)
	number = text.Regexp(`(?i)` + numeral)
	// unitPower is the exponent of a unit or a variable, or a footnote's mark, which are no values.
	unitPower = text.Regexp(`(?:[A-Za-z)]|^| )\^-?\d+|\b[kcm]?m[23]\b|\Bm[23]\b|[A-Za-z]\[\d+\]`)
	// looseWord stands for a number in evidence, but is seldom one that a claim could have made up.
	looseWord = text.Regexp(`(?i)\b(?:once|single|twice|doubl(?:e[ds]?|ing)|both|pair|tripl(?:e[ds]?|ing))\b|ひと[つり]|ふた[つり]|倍増|両`)

	declines   = text.Regexp(`(?i)\b(?:f[ae]ll|drop|declin|decreas|down\b|los[st]|below|reduc|shr[aiu]nk|deficit|lower|contract)|減|下|赤字|損|縮`)
	signBefore = text.Regexp(`(?i)(?:(?:^|[\s(\[:=|、。\p{Hiragana}]|気温|約)-|[▲△]|マイナス ?|氷点下|\bminus |\bnegative )[$¥€£]?$`)
	rangeEnd   = text.Regexp(`(?i)^(?: ?[-~] ?| to | and | or |から)[$¥€£]?` + digits + ` ?(` + factorWord + `|` + kanjiFactor + `+)`)
	// counter shows that kanji before it are a number, and not part of a word such as 一般 or 千葉.
	counter     = text.Regexp(`^(?:[つ人件個円倍回名社台本枚冊匹頭羽点位種章条項号階度年月日歳割例票校店軒基隻]|[かカヶ箇][国所]|世紀|種類|ドル|ユーロ|ポイント)`)
	productName = text.Regexp(`(?:\b[A-Z][A-Za-z]+|(?i:version)|バージョン) ?$`)
	lastWord    = text.Regexp(`[A-Za-z]+[ -]?$`)
	ordinalEnd  = text.Regexp(`^(?:st|nd|rd|th)\b|^日`)
)

func (sc *scanner) takeNumbers() {
	declining := declines().MatchString(sc.text)
	sc.take(unitPower(), func(match) []value { return []value{{}} })
	sc.take(compound(), readCompound)
	sc.take(scientific(), func(m match) []value { return readScientific(m, declining) })
	sc.take(fraction(), func(m match) []value { return readFraction(m, declining) })
	sc.take(ordinal(), readOrdinal)
	sc.take(number(), func(m match) []value { return readNumber(m, declining) })
	sc.take(looseWord(), readLooseWord)
}

// quantity returns the value of the number n, with the sign before m and the unit after it. If the text speaks
// of a decline, a number without a sign may be a negative one.
func quantity(n *big.Rat, m match, declining bool) value {
	sign := signBefore().FindString(text.Tail(m.before, 16))
	amounts, signWritten := []*big.Rat{n}, ""
	if sign != "" {
		amounts, signWritten = []*big.Rat{times(n, whole(-1))}, "-"
	} else if declining {
		amounts = append(amounts, times(n, whole(-1)))
	}
	meanings, unitWritten := unitAt(m.after)
	if isYear := n.IsInt() && n.Cmp(whole(1000)) >= 0 && (strings.TrimSpace(unitWritten) == "年" || unitWritten == "s"); isYear || meanings == nil {
		meanings = []unit{{size: whole(1)}}
	}
	if sign := currencyBefore().FindStringSubmatch(text.Tail(m.before, 8)); sign != nil {
		meanings = inCurrency(sign[1], meanings)
		signWritten += sign[1]
	}
	v := value{written: signWritten + m.all + unitWritten}
	for _, amount := range amounts {
		for _, u := range meanings {
			plain, scaled := amount.RatString(), times(amount, u.size).RatString()
			switch u.measure {
			case "":
				v.offers = append(v.offers, anyUnitKey+scaled, noUnitKey+scaled)
				v.needs = append(v.needs, []string{anyUnitKey + scaled})
			case "share": // 50% is also a half
				v.offers = append(v.offers, anyUnitKey+plain, anyUnitKey+scaled, "share "+scaled)
				v.needs = append(v.needs, needsAny("share "+scaled, noUnitKey+plain, "part "+scaled)...)
			default: // a figure in a table has its unit in a heading
				v.offers = append(v.offers, anyUnitKey+plain, u.measure+" "+scaled)
				v.needs = append(v.needs, needsAny(u.measure+" "+scaled, noUnitKey+plain)...)
			}
		}
		if !amount.IsInt() && unitWritten == "" {
			v.offers = append(v.offers, "part "+amount.RatString())
		}
	}
	return v
}

func readScientific(m match, declining bool) []value {
	base, factor := whole(10), whole(1)
	if m.get("base") != "" {
		base = decimal(m.get("base"))
	}
	if m.get("factor") != "" {
		factor = decimal(m.get("factor"))
	}
	scale := power(base, m.get("exponent"))
	if scale == nil {
		return []value{{needs: needsAny(wordsPrefix + spellWords(m.all))}}
	}
	return []value{quantity(times(factor, scale), m, declining)}
}

func readFraction(m match, declining bool) []value {
	top, bottom := parseNumeral(m.get("top")), parseNumeral(m.get("bottom"))
	if part := strings.ToLower(m.get("part")); part != "" {
		bottom = whole(2)
		if i := slices.Index(ordinalWords, strings.Replace(part, "quarter", "fourth", 1)); i >= 0 {
			bottom = whole(int64(i + 1))
		}
		if top.Sign() == 0 {
			top = whole(1)
		}
	} else if top.Cmp(bottom) >= 0 && m.get("whole") != "" || bottom.Cmp(whole(1000)) > 0 && top.Cmp(whole(1000)) > 0 {
		return nil // these are numbers side by side, such as 2023/2024
	}
	n := plus(parseNumeral(m.get("whole")), over(top, bottom))
	if factor := factorAfter().FindString(text.Head(m.after, 20)); factor != "" {
		n, m.all, m.after = times(n, parseNumeral(factor)), m.all+factor, m.after[len(factor):]
	}
	v := quantity(n, m, declining)
	written := "written " + top.RatString() + "/" + bottom.RatString()
	v.offers = append(v.offers, written)
	if m.get("whole") == "" {
		// It may also mean "3 out of 4", or a day of the year.
		v.needs = append(v.needs, []string{wordsPrefix + spellWords(top.RatString()+" of "+bottom.RatString())},
			[]string{wordsPrefix + spellWords(top.RatString()+" out of "+bottom.RatString())}, []string{"date 0-" + top.RatString() + "-" + bottom.RatString()})
	}
	if m.get("part") == "" && m.get("whole") == "" && top.Cmp(whole(1)) != 0 {
		v.offers = append(v.offers, anyUnitKey+top.RatString(), anyUnitKey+bottom.RatString())
	}
	if m.get("part") != "" && m.get("whole") == "" && !isShareOf().MatchString(text.Head(m.after, 8)) && v.written == m.all && m.all[0] < 0x80 {
		v.needs = nil // as in "a third party" and "half-life"
	}
	if leadsToPeriod().MatchString(text.Tail(m.before, 8)) { // as in "the first half of"
		v = value{}
	}
	return []value{v}
}

var (
	factorAfter   = text.Regexp(`^ (?:of a )?` + factorWord)
	isShareOf     = text.Regexp(`^ (?:of|the)\b|^[.,]|^$`)
	leadsToPeriod = text.Regexp(`(?i)(?:first|second|latter|other) $`)
)

func readNumber(m match, declining bool) []value {
	lower := strings.ToLower(m.all)
	if isFactorWord := factors[lower]+magnitudes[lower] > 0 && lower[0] < 0x80; isFactorWord && !strings.EqualFold(text.Tail(m.before, 2), "a ") {
		return nil // it belongs to a number that has been taken
	}
	n := parseNumeral(m.all)
	v := quantity(n, m, declining)
	if end := rangeEnd().FindStringSubmatch(text.Head(m.after, 60)); end != nil && strings.Trim(m.all, "0123456789.,") == "" { // as in "3 to 4 million"
		shared := match{before: m.before, after: m.after[len(end[0]):]}
		scaled := quantity(times(n, parseNumeral(end[1])), shared, declining)
		v.offers, v.needs = append(v.offers, scaled.offers...), append(v.needs, scaled.needs...)
	}
	if ordinalEnd().MatchString(text.Head(m.after, 4)) {
		v.needs = append(v.needs, []string{dayKey + n.RatString()})
	}
	hasUnit := strings.TrimPrefix(v.written, "-") != m.all // or a currency
	switch {
	case m.all[0] <= '9':
		readAsWritten(&v, m, hasUnit)
	case lower == "one" && !hasUnit, lower == "zero" && strings.HasPrefix(m.after, "-"):
		v.needs = nil
	case m.all[0] < 0x80:
	case !hasUnit && !counter().MatchString(text.Head(m.after, 12)) && len(m.all) <= len("八百") && !standsAlone().MatchString(text.Head(m.after, 3)), strings.HasSuffix(m.before, "数"):
		return nil
	case m.all == "一" && (!hasUnit || strings.HasPrefix(m.after, "日")), m.all == "十" && strings.HasPrefix(m.after, "分"):
		v.needs = nil // as in 一つ, 一度 and 十分
	}
	return []value{v}
}

// readAsWritten adds the ways in which a number in digits is more like a name than an amount.
func readAsWritten(v *value, m match, hasUnit bool) {
	before, written := text.Tail(m.before, 24), "written "+m.all
	v.offers = append(v.offers, written)
	// The versions 3.1 and 3.10 differ.
	if strings.Contains(m.all, ".") && !hasUnit && strings.Trim(m.all, "0123456789.") == "" && m.all[0] != '0' && productName().MatchString(before) {
		v.needs = nil
	}
	if !hasUnit && !strings.HasPrefix(v.written, "-") && (v.needs == nil || len(m.all) > 8) {
		v.needs = append(v.needs, []string{written})
	}
	// "RFC 9110" is also written RFC9110.
	if word := lastWord().FindString(before); word != "" && word[0] <= 'Z' && !hasUnit {
		v.needs = append(v.needs, []string{"code " + spellWords(word+m.all)})
	}
}

// currencyBefore is a currency that is written before its amount.
var currencyBefore = text.Regexp(`([$€£¥]|\b(?:USD|EUR|GBP|JPY)) ?$`)

// standsAlone shows that kanji before it are a whole word.
var standsAlone = text.Regexp(`^(?:[、。をでと]|$)`)

func readLooseWord(m match) []value {
	word, n := strings.ToLower(m.all), 2
	switch {
	case word == "once", word == "single", strings.HasPrefix(word, "ひと"):
		n = 1
	case strings.HasPrefix(word, "tripl"):
		n = 3
	}
	return []value{{offers: []string{anyUnitKey + strconv.Itoa(n)}}}
}

var (
	ordinal = text.Regexp(`(?i)\b(?:(?P<tens>` + numberWord + `)-)?(?P<last>` + ordinals + `)\b|\b(?P<stem>(?:thir|four|fif|six|seven|eigh|nine)teenth|[a-z]{3,5}tieth)\b`)
	// compound is an amount in a larger unit and a smaller one, such as "1 hour 30 minutes" or 2年半.
	compound = text.Regexp(`\b(?P<large>\d{1,3}) ?(?P<largeUnit>hours?|h|minutes?|min|years?|時間|分|年|割)(?:(?: and)? ?(?P<small>\d\d?) ?(?P<smallUnit>(?:minutes?|min|seconds?|months?)\b|分|秒|[かヶカ]月)|半)`)
)

func readOrdinal(m match) []value {
	n := whole(int64(slices.Index(ordinalWords, strings.ToLower(m.get("last"))) + 1))
	n = plus(n, parseNumeral(m.get("tens")+strings.NewReplacer("ieth", "y", "teenth", "teen").Replace(m.get("stem"))))
	if m.get("tens") != "" && n.Cmp(whole(20)) < 0 || n.Sign() == 0 { // as in "a two-second pause"
		return nil
	}
	v := value{offers: []string{anyUnitKey + n.RatString()}}
	// The first and the second mostly arrange a text, and a third party is no count.
	if n.Cmp(whole(2)) > 0 && strings.EqualFold(text.Tail(m.before, 4), "the ") && !strings.HasPrefix(strings.TrimLeft(m.after, " -"), "part") {
		v.needs = needsAny(anyUnitKey+n.RatString(), dayKey+n.RatString())
	}
	return []value{v}
}

func readCompound(m match) []value {
	larger, _ := unitAt(m.get("largeUnit"))
	smaller, _ := unitAt(m.get("smallUnit"))
	large, small := decimal(m.get("large")), decimal(m.get("small"))
	rest := over(larger[0].size, whole(2))
	switch {
	case m.get("largeUnit") == "割" && m.get("smallUnit") == "分":
		rest = over(small, whole(100))
	case smaller != nil && smaller[0].measure != larger[0].measure:
		return nil
	case smaller != nil:
		rest = times(small, smaller[0].size)
	}
	total := plus(times(large, larger[0].size), rest)
	key := larger[0].measure + " " + total.RatString()
	return []value{{offers: []string{key}, needs: needsAny(key)}}
}
