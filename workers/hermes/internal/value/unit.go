package value

import (
	"math/big"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// unit is one meaning of what follows a number.
type unit struct {
	measure string // such as "length"; "" for a word that only multiplies, such as bn
	size    *big.Rat
}

// unitTable has a line for each unit: its measure, its size, and its names. A name of over three letters may be
// in any case, and take an s. Only conversions that are exact are listed.
const unitTable = `
- 1000 k K
- 1000000 M m mn
- 1000000000 B bn
- 1000000000000 T tn
share 1/100 % percent pct パーセント
share 1/10 割
length 1/1000000000 nm nanometre nanometer ナノメートル
length 1/1000000 µm micrometre micrometer マイクロメートル
length 1/1000 mm millimetre millimeter ミリメートル ミリ
length 1/100 cm centimetre centimeter センチメートル センチ
length 1 m metre meter メートル
length 1000 km kilometre kilometer キロメートル キロ
length 0.0254 inch inches インチ
length 0.3048 ft foot feet フィート
length 1609.344 mile マイル
mass 1/1000000 µg mcg microgram マイクログラム
mass 1/1000 mg milligram ミリグラム ミリ
mass 1 g gram グラム
mass 1000 kg kilogram kilo キログラム キロ
mass 1000000 t ton tons tonne トン
mass 453.59237 lb lbs
volume 1/1000000 µl µL microlitre microliter マイクロリットル
volume 1/1000 ml mL cc millilitre milliliter ミリリットル ミリ
volume 1 l L litre liter リットル
gallons 1 gallon ガロン
time 1/1000 ms millisecond ミリ秒
time 1 s sec secs second 秒
time 60 m min mins minute 分
time 3600 h hr hrs hour 時間
time 86400 day days 日
time 604800 week 週間 週
months 1 month か月 ヶ月 カ月 ヵ月 ケ月 箇月
months 12 year yr yrs 年 歳
months 120 decade
bytes 1 B byte バイト
bytes 1000 kB KB kilobyte キロバイト
bytes 1000000 MB megabyte メガバイト
bytes 1000000000 GB gigabyte ギガバイト
bytes 1000000000000 TB terabyte テラバイト
bytes 1024 KiB KB kibibyte
bytes 1048576 MiB MB mebibyte
bytes 1073741824 GiB GB gibibyte
frequency 1 Hz hertz ヘルツ
frequency 1000 kHz
frequency 1000000 MHz
frequency 1000000000 GHz
power 1 W watt ワット
power 1000 kW kilowatt キロワット
power 1000000 MW megawatt メガワット
power 1000000000 GW gigawatt ギガワット
dollars 1 $ USD dollar ドル
euros 1 € EUR euro ユーロ
pounds 1 £ GBP
yen 1 ¥ JPY yen 円
celsius 1 °C
fahrenheit 1 °F
`

var units = sync.OnceValue(func() map[string][]unit {
	byName := map[string][]unit{}
	for line := range strings.Lines(strings.TrimSpace(unitTable)) {
		fields := strings.Fields(line)
		for _, name := range fields[2:] {
			byName[name] = append(byName[name], unit{strings.Trim(fields[0], "-"), decimal(fields[1])})
		}
	}
	return byName
})

// longestUnit is the most characters in a unit's name.
const longestUnit = 12

// unitAt returns the meanings of the unit that s begins with, and as much of s as spells it.
func unitAt(s string) (meanings []unit, written string) {
	if strings.HasPrefix(s, " per cent") {
		return units()["%"], " per cent"
	}
	rest := strings.TrimPrefix(strings.TrimPrefix(s, " "), "-")
	end := 0
	for range longestUnit {
		last, size := utf8.DecodeRuneInString(rest[end:])
		end += size
		name := rest[:end]
		next, _ := utf8.DecodeRuneInString(rest[end:])
		if unicode.Is(unicode.Latin, last) && (unicode.Is(unicode.Latin, next) || unicode.IsDigit(next) || next == '^') {
			continue // the word goes on, or is raised to a power
		}
		found := units()[name]
		if found == nil && len(name) > 3 {
			found = units()[strings.TrimSuffix(strings.ToLower(name), "s")]
		}
		if found != nil {
			meanings, written = found, s[:len(s)-len(rest)+end]
		}
	}
	return meanings, written
}

// inCurrency returns the meanings of an amount with a currency before it, given those of what follows it. Only a
// multiplier counts there: $5m is not five metres.
func inCurrency(currency string, after []unit) []unit {
	money := units()[currency][0]
	for _, u := range after {
		if u.measure == "" {
			money.size = u.size
		}
	}
	return []unit{money}
}
