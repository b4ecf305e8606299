package value

import (
	"strings"
	"unicode"

	"oyakata/internal/text"
)

const (
	// wordsPrefix begins a key that evidence offers by having those words in a row.
	wordsPrefix = "words "
	// namePrefix begins a key that the caller of Missing judges.
	namePrefix = "name "
	// maxNameDigits is the most digits in a name, such as HTTP/3 or SHA-256. With more it identifies a record.
	maxNameDigits = 3
)

var (
	doiOrEmail = text.Regexp(`(?i)\b10\.\d{4,9}/[!#-'(-;=?-{}~]*[a-z0-9]|\b[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b`)
	// A code is a name with digits in it, a hash, a version, or digits in groups such as an ISBN.
	code = text.Regexp(`\b(?:[A-Za-z]\w*(?:[-./]\w+)*|[0-9a-f]{7,}(?:-[0-9a-f]+)*\b|\d+(?:\.\d+){2,}|\d+(?:-\d+){2,}(?:-X)?|\d{4}\.\d{4,5}v\d+)`)
	// numberWithLabel is a plain number that only looks like a code, as in mid-2024, FY2024 and No.5.
	numberWithLabel = text.Regexp(`^(?:(?:mid|late|early|pre|post|top|under|over|sub|[a-z]+-of|[a-z]+-to)-|(?i:usd|eur|gbp|jpy|fy|no|fig|pp?|vol|approx|ca)\.?|[Qx])\d+(?:\.\d+)?(?:[kKmMbB]n?|s)?$`)
	unitWithPower   = text.Regexp(`^(?:[A-Za-z]+/)?(?:[kcm]?m|ft|s)[23]$`) // as in kg/m2
	wordOrNumber    = text.Regexp(`[A-Za-z]+|\d+(?:\.\d+)*|[^\x00-\x7F]+|[,;|()]`)
	versionMark     = text.Regexp(`^[vV](?:er\.?)?(\d)`)
)

// takeAddresses takes DOIs and e-mail addresses, which must be the same to the last character.
func (sc *scanner) takeAddresses() {
	sc.take(doiOrEmail(), func(m match) []value {
		key := "address " + strings.ToLower(m.all)
		return []value{{offers: []string{key}, needs: needsAny(key)}}
	})
}

func (sc *scanner) takeIdentifiers() {
	sc.take(code(), func(m match) []value {
		digits := strings.Map(keepDigit, m.all)
		switch {
		case digits == "", digits == m.all, isScientific().MatchString(m.all), numberWithLabel().MatchString(m.all):
			return nil
		case unitWithPower().MatchString(m.all):
			return []value{{}}
		}
		bare := versionMark().ReplaceAllString(m.all, "$1")
		v := value{offers: []string{"code " + spellWords(m.all)}, needs: needsAny(wordsPrefix + spellWords(bare))}
		switch {
		case strings.Trim(m.all, "0123456789-X") == "": // an ISBN or a telephone number, whose hyphens may move
			v.offers = []string{"written " + digits}
			v.needs = append(v.needs, v.offers)
		case bare != m.all && strings.Trim(bare, "0123456789.") == "":
			v.offers = []string{"written " + bare}
		case len(digits) <= maxNameDigits && unicode.IsLetter(rune(bare[0])):
			v.needs = append(v.needs, []string{namePrefix + m.all})
		}
		return []value{v}
	})
}

var isScientific = text.Regexp(`^\d+e\d{1,3}$`)

func keepDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return r
	}
	return -1
}

// spellWords writes the words and numbers of s with a space around each, so that "GPT-4", "GPT4" and "gpt 4"
// are the same, and none is found in "GPT-4.5".
func spellWords(s string) string {
	return " " + strings.ToLower(strings.Join(wordOrNumber().FindAllString(s, -1), " ")) + " "
}
