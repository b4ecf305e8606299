// Package value finds the numbers, dates and identifiers in English and Japanese text, and tells whether
// another text has the same ones, however each writes them.
package value

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"oyakata/internal/text"
)

// A value is compared by keys. A key names one fact in one spelling, such as "date 2024-3-5" or "length 1500".
type value struct {
	written string
	// offers are the keys that it supports, as evidence. A date also supports its year, for example.
	offers []string
	// needs are the ways in which evidence can support it, as a claim. Each is a set of keys that must all be
	// offered. It is empty for a word that is often no value at all, such as "one".
	needs [][]string
}

// needsAny returns the needs of a value for which any one of keys is enough.
func needsAny(keys ...string) (needs [][]string) {
	for _, key := range keys {
		needs = append(needs, []string{key})
	}
	return needs
}

// Evidence is what claims are checked against. The zero value supports nothing.
type Evidence struct {
	keys  map[string]bool
	words string // as spellWords gives them
}

// Add makes the values in s evidence.
func (e *Evidence) Add(s string) {
	if e.keys == nil {
		e.keys = map[string]bool{}
	}
	for _, v := range find(s) {
		for _, key := range v.offers {
			e.keys[key] = true
		}
	}
	e.words += spellWords(normalise(s))
}

// Missing returns the values in claim that none of the evidence has, as the claim writes them but for their
// width. A name with a short number in it, such as HTTP/3, is also supported if isNamed accepts it.
func Missing(claim string, evidence []*Evidence, isNamed func(name string) bool) (missing []string) {
	isOffered := func(key string) bool {
		if name, ok := strings.CutPrefix(key, namePrefix); ok {
			return isNamed(name)
		}
		words, areWords := strings.CutPrefix(key, wordsPrefix)
		return slices.ContainsFunc(evidence, func(e *Evidence) bool { return e.keys[key] || areWords && strings.Contains(e.words, words) })
	}
	isMet := func(keys []string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !isOffered(key) })
	}
	for _, v := range find(claim) {
		if len(v.needs) > 0 && !slices.ContainsFunc(v.needs, isMet) && !slices.Contains(missing, v.written) {
			missing = append(missing, v.written)
		}
	}
	return missing
}

// scanner takes the values out of a text, one kind after another. What one kind has taken is blanked, so that
// the digits of a date are not also numbers.
type scanner struct {
	text   string
	values []value
}

func find(s string) []value {
	sc := &scanner{text: normalise(s)}
	sc.takeAddresses()
	sc.takeDates()
	sc.takeTimes()
	sc.takeIdentifiers()
	sc.takeNumbers()
	return sc.values
}

// match is a match of a pattern, with the text on either side of it.
type match struct {
	before, all, after string
	pattern            *regexp.Regexp
	groups             []string
}

// get returns the text of the first group of this name that has matched anything.
func (m match) get(name string) string {
	for i, own := range m.pattern.SubexpNames() {
		if own == name && m.groups[i] != "" {
			return m.groups[i]
		}
	}
	return ""
}

// take calls read for each match of pattern, and blanks those for which it returns values.
func (sc *scanner) take(pattern *regexp.Regexp, read func(match) []value) {
	rest := []byte(sc.text)
	for _, at := range pattern.FindAllStringSubmatchIndex(sc.text, -1) {
		m := match{before: sc.text[:at[0]], all: sc.text[at[0]:at[1]], after: sc.text[at[1]:], pattern: pattern}
		for group := range slices.Chunk(at, 2) {
			m.groups = append(m.groups, sc.text[max(group[0], 0):max(group[1], 0)])
		}
		for _, v := range read(m) {
			if v.written == "" {
				v.written = strings.TrimSpace(m.all)
			}
			// However oddly a text reads, it supports a claim that copies it.
			if len(v.needs) > 0 {
				same := "same " + v.written
				v.offers, v.needs = append(v.offers, same), append(v.needs, []string{same})
			}
			sc.values = append(sc.values, v)
			copy(rest[at[0]:], strings.Repeat("\x00", len(m.all)))
		}
	}
	sc.text = string(rest)
}

var (
	raised        = text.Regexp(`[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+`)
	fractionSign  = text.Regexp(`[¼-¾⅐-⅞①-⑳]`)
	narrowSpace   = text.Regexp(`(\d)[\x{00A0}\x{2009}\x{202F}](\d{3})`)
	spacedZeros   = text.Regexp(`\b\d{1,3}(?: \d{3})* 000\b`)
	emphasis      = text.Regexp("\\*\\*+|__+|[`\\\\]")
	bracketedSign = text.Regexp(`\^[({]([-+]?\d+)[)}]`)
	joinedVersion = text.Regexp(`\b([A-Z]{2,})v(\d+\.)`) // as in TLSv1.3
	respell       = strings.NewReplacer("−", "-", "‐", "-", "‑", "-", "–", "-", "⁄", "/", "〜", "~", "μ", "µ", "四半期", "期")
)

// normalise leaves one spelling of each digit, sign and exponent.
func normalise(s string) string {
	s = raised().ReplaceAllString(s, "^$0")
	s = fractionSign().ReplaceAllString(s, " $0 ")
	s = narrowSpace().ReplaceAllString(narrowSpace().ReplaceAllString(s, "$1,$2"), "$1,$2") // matches cannot overlap
	s = respell.Replace(norm.NFKC.String(s))
	s = spacedZeros().ReplaceAllStringFunc(s, func(number string) string { return strings.ReplaceAll(number, " ", ",") })
	s = joinedVersion().ReplaceAllString(s, "$1 $2")
	s = bracketedSign().ReplaceAllString(emphasis().ReplaceAllString(s, ""), "^$1")
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == 0 }), " ")
}
