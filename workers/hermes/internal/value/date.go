package value

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/text"
)

const (
	monthNames = "jan feb mar apr may jun jul aug sep oct nov dec "
	monthName  = `(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b`
	dayNumber  = `(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b`
	days       = `(?P<day>` + dayNumber + `)(?:(?: ?- ?| to | and )(?P<lastDay>` + dayNumber + `))?`
	yearAfter  = `(?:\.?(?:,? |-| of )(?P<year>[12]\d{3})\b)?`
	// smallCount is a number in digits or in kanji.
	smallCount = `(?:\d{1,2}|[〇一二三四五六七八九十]{1,3})`
	eraYear    = `(?P<era>明治|大正|昭和|平成|令和) ?(?P<year>元|` + smallCount + `) ?年`
)

// eraStarts has the year before the first of each Japanese era.
var eraStarts = map[string]int{"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018, "S": 1925, "H": 1988, "R": 2018}

var (
	yearFirst    = text.Regexp(`\b(?P<year>[12]\d{3})(?:[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T|\b)|[-/](?P<month>0[1-9]|1[0-2])\b)`)
	yearLast     = text.Regexp(`\b(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>[12]\d{3})\b`)
	dayFirst     = text.Regexp(`(?i)\b` + days + `(?: of | |-)` + monthName + yearAfter)
	monthFirst   = text.Regexp(`(?i)\b` + monthName + `(?:\.? (?:the )?` + days + `)?` + yearAfter)
	japaneseDate = text.Regexp(`(?:(?:` + eraYear + `|(?P<year>\d{4}|[〇一二三四五六七八九十百千]{2,7}) ?年)(?: ?\([^()]{2,8}\))?の? ?)?(?P<month>` + smallCount + `) ?月` +
		`(?: ?(?P<day>` + smallCount + `) ?日(?: ?(?:から|[-~]) ?(?P<lastDay>` + smallCount + `) ?日)?)?|` + eraYear)
	shortEraDate   = text.Regexp(`\b(?P<era>[RHS])(?P<year>\d\d?)[./](?P<month>\d\d?)[./](?P<day>\d\d?)\b`)
	yearRange      = text.Regexp(`\b(?P<year>(?:1[5-9]|20)\d\d)[-/](?P<last>\d\d)\b`)
	weekday        = text.Regexp(`\b(?:Sun|Mon|Tues|Wednes|Thurs|Fri|Satur)days?\b|(?P<kanji>[日月火水木金土])曜`)
	goesOnAsNumber = text.Regexp(`^(?:[.,]\d|%|-\d)`)
)

// takeDates takes whole and partial dates. A year that stands alone is left to be a number.
func (sc *scanner) takeDates() {
	sc.take(yearFirst(), func(m match) []value {
		if startsWithinCode(m.before) || goesOnAsNumber().MatchString(m.after) && m.get("day") == "" {
			return nil
		}
		values := readDate(m)
		if next := count(m.get("year")) + 1; values != nil && m.get("day") == "" && next%100 == count(m.get("month")) { // 2011-12 is also a season
			values[0].offers = append(values[0].offers, anyUnitKey+strconv.Itoa(next))
		}
		return values
	})
	sc.take(yearRange(), readYearRange)
	sc.take(yearLast(), readAmbiguousDate)
	sc.take(dayFirst(), func(m match) []value {
		if m.get("month") == "may" || endsWithinNumber().MatchString(text.Tail(m.before, 2)) {
			return nil
		}
		return readDate(m)
	})
	sc.take(monthFirst(), readMonthFirst)
	sc.take(japaneseDate(), readDate)
	sc.take(shortEraDate(), readDate)
	sc.take(weekday(), func(m match) []value {
		day := strings.Index("日月火水木金土", m.get("kanji")) / len("日")
		if m.get("kanji") == "" {
			day = strings.Index("SuMoTuWeThFrSa", m.all[:2]) / 2
		}
		key := weekdayKey(time.Weekday(day))
		return []value{{offers: []string{key}, needs: needsAny(key)}}
	})
}

func weekdayKey(day time.Weekday) string { return "weekday " + day.String() }

// readYearRange reads years such as 2019-21, whose last is shortened.
func readYearRange(m match) []value {
	first := count(m.get("year"))
	last := first - first%100 + count(m.get("last"))
	if last <= first || startsWithinCode(m.before) || goesOnAsNumber().MatchString(m.after) {
		return nil
	}
	return []value{date(first, 0, 0), date(last, 0, 0)}
}

var endsWithinNumber = text.Regexp(`\d[.,:]$`)

func startsWithinCode(before string) bool {
	n := len(before)
	return n > 1 && before[n-1] == '-' && 'A' <= before[n-2] && before[n-2] <= 'Z'
}

// readMonthFirst reads a date that begins with a month's name. Some of those names are also words or people's.
func readMonthFirst(m match) []value {
	name := m.get("month")
	alone := m.all == name
	if name[0] >= 'a' && (alone || name == "may") || !alone && m.get("year") == "" && goesOnAsNumber().MatchString(m.after) {
		return nil
	}
	values := readDate(m)
	if alone && !leadsToMonth().MatchString(text.Tail(m.before, 12)) {
		values[0].needs = nil
	}
	return values
}

var leadsToMonth = text.Regexp(`(?i)\b(?:in|since|until|from|of|last|next|this|each|every|early|late|mid|before|after|during|by)[ -]$`)

func readDate(m match) (values []value) {
	year, month := count(m.get("year"))+eraStarts[m.get("era")], count(m.get("month"))
	if name := strings.ToLower(m.get("month")); month == 0 && len(name) >= 3 {
		month = strings.Index(monthNames, name[:3]+" ")/4 + 1
	}
	day, lastDay := count(m.get("day")), count(m.get("lastDay"))
	if month > 12 || day > 31 || month == 0 && m.get("era") == "" {
		return nil
	}
	values = []value{date(year, month, day)}
	if lastDay > 0 {
		values = append(values, date(year, month, lastDay))
	}
	return values
}

// readAmbiguousDate reads a date such as 3/5/2024 in each order that gives a date.
func readAmbiguousDate(m match) []value {
	year, first, second := count(m.get("year")), count(m.get("first")), count(m.get("second"))
	var either value
	for _, order := range [][2]int{{first, second}, {second, first}} {
		if month, day := order[0], order[1]; 1 <= month && month <= 12 && 1 <= day && day <= 31 {
			v := date(year, month, day)
			either.offers, either.needs = append(either.offers, v.offers...), append(either.needs, v.needs...)
		}
	}
	if either.needs == nil {
		return nil
	}
	return []value{either}
}

// date returns the value of a date, of which a part that is not given is 0.
func date(year, month, day int) value {
	key := func(year, month, day int) string { return fmt.Sprintf("date %d-%d-%d", year, month, day) }
	yearKey := anyUnitKey + strconv.Itoa(year)
	if month == 0 {
		return value{offers: []string{yearKey}, needs: needsAny(yearKey)}
	}
	v := value{
		offers: []string{key(year, month, day), key(year, month, 0), key(0, month, day), key(0, month, 0)},
		needs:  needsAny(key(year, month, day)),
	}
	if day > 0 {
		v.offers = append(v.offers, dayKey+strconv.Itoa(day))
	}
	if day > 0 && year > 0 {
		v.offers = append(v.offers, weekdayKey(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Weekday()))
	}
	if year == 0 {
		v.offers = append(v.offers, "yearless "+key(0, month, day), "yearless "+key(0, month, 0))
		v.needs = append(v.needs, []string{fmt.Sprintf("written %d/%d", month, day)})
	} else { // the evidence may give the year once, apart from its dates
		v.offers = append(v.offers, yearKey)
		v.needs = append(v.needs, []string{yearKey, "yearless " + key(0, month, day)})
	}
	return v
}

// count reads a part of a date or a time, in digits or in kanji. It returns 0 for anything else.
func count(s string) int {
	if s == "元" {
		return 1
	}
	s = strings.TrimRight(strings.ToLower(s), "stndrh")
	if s == "" || s[0] >= 'a' && s[0] <= 'z' {
		return 0
	}
	return int(parseNumeral(s).Num().Int64())
}

var clockTime = text.Regexp(`(?i)\b(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<half>[ap])\.?m\b` +
	`|\b(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?:Z|\b)` +
	`|\b(?P<hour>\d\d?) o'clock` +
	`|(?P<half>午前|午後)? ?(?P<hour>` + smallCount + `) ?時(?P<length>間|代|点|的|期)?(?:(?P<minute>` + smallCount + `)分|(?P<minute>半))?` +
	`|(?P<noon>\bnoon\b|正午)`)

// takeTimes takes times of day, on either clock.
func (sc *scanner) takeTimes() {
	sc.take(clockTime(), func(m match) []value {
		if m.get("length") != "" || m.all == "一時" {
			return nil
		}
		hour, minute := count(m.get("hour")), count(strings.Replace(m.get("minute"), "半", "30", 1))
		half := strings.ToLower(m.get("half"))
		if m.get("noon") != "" {
			hour, half = 12, "p"
		}
		onFace := fmt.Sprintf("%d:%d", hour, minute)
		if half != "" {
			hour %= 12
		}
		if half == "p" || half == "午後" {
			hour += 12
		}
		key := fmt.Sprintf("time %d:%d", hour, minute)
		exact := fmt.Sprint(key, ":", count(cmp.Or(m.get("second"), "0")))
		v := value{offers: []string{key, exact, "face " + onFace}, needs: needsAny(key)}
		switch {
		case m.get("second") != "":
			v.needs = needsAny(exact)
		case half == "":
			v.needs = needsAny(key, "face "+onFace)
		}
		return []value{v}
	})
}
