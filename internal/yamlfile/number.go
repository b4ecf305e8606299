package yamlfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const day = 24 * time.Hour

var (
	// Commas must group by three, so that a decimal comma (2,5) is refused rather than misread.
	numeral  = `((?:[1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d+)?|\.\d+)`
	number   = text.Regexp(`^[-+]?` + numeral + `(e\+?\d+)?$`)
	quantity = text.Regexp(`^` + numeral + ` *(\pL*) *`)
	// 1.000 is a thousand in much of the world.
	dotGrouped = text.Regexp(`^\d{1,3}\.\d{3}$`)
	ungroup    = strings.NewReplacer(",", "", "_", "")

	timeUnits = units(map[string]time.Duration{
		"ms msec millisecond milliseconds ミリ秒": time.Millisecond,
		"s sec secs second seconds 秒":          time.Second,
		"m min mins minute minutes 分":          time.Minute,
		"h hr hrs hour hours 時間":               time.Hour,
		"d day days 日":                         day,
	})
	sizeUnits = units(map[string]int64{
		"b byte bytes": 1,
		"k kb ki kib":  1 << 10,
		"m mb mi mib":  1 << 20,
		"g gb gi gib":  1 << 30,
		"t tb ti tib":  1 << 40,
	})
)

// units returns the value of each spelling. The keys of spellings list them, separated by spaces.
func units[T ~int64](spellings map[string]T) map[string]float64 {
	table := map[string]float64{}
	for names, value := range spellings {
		for name := range strings.FieldsSeq(names) {
			table[name] = float64(value)
		}
	}
	return table
}

func parseNumber(s string) (float64, bool) {
	if !number().MatchString(s) {
		return 0, false
	}
	v, err := strconv.ParseFloat(ungroup.Replace(s), 64)
	return v, err == nil
}

// parseQuantity adds up terms such as "1h 30m". A number alone is in the unit bare.
func parseQuantity(s string, table map[string]float64, bare float64) (float64, bool) {
	if v, ok := parseNumber(s); ok {
		return v * bare, !dotGrouped().MatchString(s)
	}
	total := 0.0
	for {
		m := quantity().FindStringSubmatch(s)
		if m == nil {
			return 0, false
		}
		v, ok := parseNumber(m[1])
		if !ok || table[m[2]] == 0 {
			return 0, false
		}
		total += v * table[m[2]]
		if s = s[len(m[0]):]; s == "" {
			return math.Round(total), true
		}
	}
}

func parseWhole(s string) (float64, bool) {
	v, ok := parseNumber(s)
	return v, ok && v == math.Trunc(v) && !dotGrouped().MatchString(s)
}

func parseDuration(s string) (float64, bool) {
	return parseQuantity(s, timeUnits, float64(time.Second))
}

func parseSize(s string) (float64, bool) { return parseQuantity(s, sizeUnits, 1) }

// readNumber reads a value from low to high. expected completes the message for one that parse refuses,
// and format writes the bounds for one that is out of range.
func readNumber[T ~int64 | ~float64](n Node, fallback, low, high T, parse func(string) (float64, bool), format func(T) string, expected phrase.Fixed) float64 {
	typed, ok := n.scalar()
	if !ok {
		return float64(fallback)
	}
	v, ok := parse(Fold(typed))
	switch {
	case !ok:
		n.Errorf("%s is not %s", Quote(typed), expected)
	case v < float64(low) || v > float64(high):
		n.Errorf("%s is out of range: use %s to %s", Quote(typed), format(low), format(high))
	default:
		return v
	}
	return float64(fallback)
}

// Int reads a whole number from low to high, in decimal, such as 4 or 1,000,000.
func (n Node) Int(fallback, low, high int) int {
	return int(n.Int64(int64(fallback), int64(low), int64(high)))
}

// Int64 is Int for large counts. They are exact up to 2^53.
func (n Node) Int64(fallback, low, high int64) int64 {
	return int64(readNumber(n, fallback, low, high, parseWhole, formatWhole, "a whole number: write digits only"))
}

// Float reads a number from low to high.
func (n Node) Float(fallback, low, high float64) float64 {
	return readNumber(n, fallback, low, high, parseNumber, FormatFloat, "a number: write it like 2.5")
}

// Duration reads a time from low to high: 30m, 1h30m, 30 min, 30分, or 1800 for seconds.
func (n Node) Duration(fallback, low, high time.Duration) time.Duration {
	v := readNumber(n, fallback, low, high, parseDuration, FormatDuration, "a duration: write it like 90s, 30m or 1h30m")
	return time.Duration(math.Round(v))
}

// Size reads a number of bytes from low to high: 8GiB, 8 GB, 512M, or 4096. Every unit is a
// power of 1024.
func (n Node) Size(fallback, low, high int64) int64 {
	return int64(readNumber(n, fallback, low, high, parseSize, FormatSize, "a size: write it like 512MiB or 8GiB"))
}

func formatWhole(v int64) string { return strconv.FormatInt(v, 10) }

// FormatFloat writes v exactly, and without an exponent.
func FormatFloat(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// FormatDuration writes d as people would: 30m, not 30m0s.
func FormatDuration(d time.Duration) string {
	if d >= day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// FormatSize writes a number of bytes in the largest unit that keeps it exact.
func FormatSize(size int64) string {
	unit := "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, next
	}
	return strconv.FormatInt(size, 10) + unit
}
