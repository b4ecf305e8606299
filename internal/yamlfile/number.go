package yamlfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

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

// Int reads a whole number from low to high, in decimal, such as 4 or 1,000,000.
func (n Node) Int(fallback, low, high int) int {
	return int(n.Int64(int64(fallback), int64(low), int64(high)))
}

// Int64 is Int for large counts. They are exact up to 2^53.
func (n Node) Int64(fallback, low, high int64) int64 {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	v, ok := parseNumber(Fold(text))
	switch {
	case !ok || v != math.Trunc(v) || dotGrouped().MatchString(Fold(text)):
		n.Errorf("%s is not a whole number: write digits only", Quote(text))
	case v < float64(low) || v > float64(high):
		n.outOfRange(text, low, high)
	default:
		return int64(v)
	}
	return fallback
}

// Float reads a number from low to high.
func (n Node) Float(fallback, low, high float64) float64 {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	v, ok := parseNumber(Fold(text))
	switch {
	case !ok:
		n.Errorf("%s is not a number: write it like 2.5", Quote(text))
	case v < low || v > high:
		n.outOfRange(text, strconv.FormatFloat(low, 'f', -1, 64), strconv.FormatFloat(high, 'f', -1, 64))
	default:
		return v
	}
	return fallback
}

// Duration reads a time from low to high: 30m, 1h30m, 30 min, 30分, or 1800 for seconds.
func (n Node) Duration(fallback, low, high time.Duration) time.Duration {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	v, ok := parseQuantity(Fold(text), timeUnits, float64(time.Second))
	switch {
	case !ok:
		n.Errorf("%s is not a duration: write it like 90s, 30m or 1h30m", Quote(text))
	case v < float64(low) || v > float64(high):
		n.outOfRange(text, FormatDuration(low), FormatDuration(high))
	default:
		return time.Duration(math.Round(v))
	}
	return fallback
}

// Size reads a number of bytes from low to high: 8GiB, 8 GB, 512M, or 4096. Every unit is a
// power of 1024.
func (n Node) Size(fallback, low, high int64) int64 {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	v, ok := parseQuantity(Fold(text), sizeUnits, 1)
	switch {
	case !ok:
		n.Errorf("%s is not a size: write it like 512MiB or 8GiB", Quote(text))
	case v < float64(low) || v > float64(high):
		n.outOfRange(text, FormatSize(low), FormatSize(high))
	default:
		return int64(v)
	}
	return fallback
}

func (n Node) outOfRange(text string, low, high any) {
	n.Errorf("%s is out of range: use %v to %v", Quote(text), low, high)
}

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
