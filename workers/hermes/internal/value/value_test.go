package value

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func missing(claim, evidence string) []string {
	var e Evidence
	e.Add(evidence)
	return Missing(claim, []*Evidence{&e}, func(string) bool { return false })
}

// Each line is spellings of one value. Any of them supports any other.
const sameValues = `
11 litres = eleven litres = 11 L = 11,000 ml = 十一リットル = １１リットル
1,200,000 = 1200000 = 1.2 million = 1.2M = 120万 = 百二十万人 = 1.2e6 = 1.2×10^6 = 1.2 × 10⁶ = one million two hundred thousand = 1 200 000
123,450,000 = 1億2,345万 = 1.2345億 = 123.45 million = 一億二千三百四十五万
205 = two hundred and five = 二百五 = 二〇五
3,500 = 3千500 = 3.5k = 三千五百円 = thirty-five hundred
10^6 cells = 10⁶ cells = a million cells = 100万個 = 10の6乗
10^-3 = 10⁻³ = 0.001 = 1e-3 = .001
1/2 = ½ = 0.5 = 50% = 50 percent = 50 per cent = half of them = 半分 = 5割 = 2分の1 = ５０％
2/3 = two thirds of them = 三分の二
1½ hours = 1 1/2 hours = 1.5 hours = 90 minutes = one and a half hours = 90分 = 1.5時間
$2.50 = 2.5 dollars = USD 2.50 = 2.5ドル
-5 °C = −5℃ = minus 5 °C = マイナス5℃ = 氷点下5度
1.5 km = 1,500 m = 1500メートル = 1.5 kilometres = 1.5キロ
18 months = 1.5 years = 18か月
2024-03-05 = March 5, 2024 = 5 March 2024 = the 5th of March, 2024 = Mar. 5th, 2024 = 2024/3/5 = 2024年3月5日 = 令和6年3月5日 = 二〇二四年三月五日 = 3/5/2024 = 05-Mar-2024
May 2019 = 2019-05 = 2019年5月 = 令和元年5月
in 1989 = 1989年 = 平成元年 = 昭和64年 = FY1989 = mid-1989
the 1990s = 1990年代
in March = 3月 = 三月
15:30 = 3:30 pm = 3:30 P.M. = 午後3時30分 = 15時半
RFC 9110 = RFC9110 = RFC-9110
GPT-4 = GPT4 = ＧＰＴ－４
CO2 = CO₂
v1.2.3 = version 1.2.3 = バージョン1.2.3
doi:10.1000/XYZ.123 = (10.1000/xyz.123).
ISBN 978-4-06-519981-7 = ISBN 9784065199817 = ISBN 978-4065-19981-7
50 m² = 50 m2 = 50 m^2 = 50㎡ = 50 square metres
3 to 4 million = 3–4 million = 300万〜400万 = 3,000,000-4,000,000
March 3–5 = 3 to 5 March = 3月3日から5日
$3.4bn = US$3.4 billion = 34億ドル = 3,400 million dollars
1,000mg = 1 g = 1000 mg
1 hour 30 minutes = 1時間30分 = 1時間半 = 90 min
3割5分 = 35%
2019–21 = 2019 to 2021
the 21st century = the twenty-first century = 21世紀
Q3 = 第3四半期 = the third quarter
TLSv1.3 = TLS 1.3
R6.3.5 = 2024-03-05
on Tuesday = 火曜日
fell 5% = -5% = 5%減 = ▲5%
`

func TestAValueIsTheSameHoweverItIsWritten(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(sameValues)) {
		spellings := strings.Split(strings.TrimSpace(line), " = ")
		for _, claim := range spellings {
			if missing(claim, "nothing") == nil {
				t.Errorf("%q is not taken for a value", claim)
			}
			for _, evidence := range spellings {
				if got := missing(claim, evidence); got != nil {
					t.Errorf("%q does not support %q of %q", evidence, got, claim)
				}
			}
		}
	}
}

func TestAnotherValueIsNotSupported(t *testing.T) {
	for _, c := range []struct{ claim, evidence, want string }{
		{"106 cells per ml", "10^6 cells per ml", "106"},
		{"10 cells", "10⁶ cells", "10"},
		{"12 cups", "½ cup", "12"},
		{"twelve litres", "eleven litres", "twelve litres"},
		{"十二リットル", "十一リットル", "十二リットル"},
		{"三人が参加", "二人が参加", "三"},
		{"5 billion", "5 million", "5 billion"},
		{"5 people", "5万人", "5"},
		{"€5", "$5", "€5"},
		{"5円", "5ドル", "5円"},
		{"the fourth trial", "the third trial", "fourth"},
		{"on Monday", "on 5 March 2024", "Monday"},
		{"5 mg", "5 g", "5 mg"},
		{"5%", "5 km", "5%"},
		{"5 degrees", "-5 degrees", "5"},
		{"10 MB", "10.5 MB", "10 MB"},
		{"about 1.2 million", "1,234,567", "1.2 million"},
		{"19 deaths", "COVID-19", "19"},
		{"5 sites", "on 5 March 2024", "5"},
		{"March 6, 2024", "2024-03-05, and 6 more", "March 6, 2024"},
		{"March 5, 2023", "March 5, 2024, and in 2023", "March 5, 2023"},
		{"March 5, 2024", "March 2024", "March 5, 2024"},
		{"in April", "in March", "April"},
		{"令和5年", "2024年", "令和5年"},
		{"3:30 am", "3:30 pm", "3:30 am"},
		{"Python 3.1", "Python 3.10", "3.1"},
		{"1.2.3", "1.2.30 and 1.2.3.4", "1.2.3"},
		{"GPT-4", "GPT-4.5", "GPT-4"},
		{"10.1000/xyz", "10.1000/xyz.123", "10.1000/xyz"},
		{"CVE-2024-1234", "CVE-2024-1235 of 1234 hosts", "CVE-2024-1234"},
		{"commit 9fceb02", "commit 9fceb03", "9fceb02"},
		{"arXiv:2401.12345", "arXiv:2401.12346", "2401.12345"},
		{"ann@example.com", "joann@example.com", "ann@example.com"},
		{"two thirds of them", "a third of them", "two thirds"},
	} {
		if got := missing(c.claim, c.evidence); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%q against %q: got %q, want %q", c.claim, c.evidence, got, c.want)
		}
	}
}

func TestAClaimMaySayLessThanItsEvidence(t *testing.T) {
	for claim, evidence := range map[string]string{
		"in March 2024": "2024-03-05T10:00:00Z", "in 2024": "令和6年3月5日", "5日に": "March 5", "on Tuesday": "2024-03-05", "on 5 March 2024": "Report 2024. It opened on March 5.",
		"5 km": "Oslo | 5", "the 3rd trial": "the third trial", "2 times": "twice", "a 5-year plan": "five years", "3 out of 4": "3/4", "at 3:30": "3:30 pm",
	} {
		if got := missing(claim, evidence); got != nil {
			t.Errorf("%q does not support %q of %q", evidence, got, claim)
		}
	}
}

func TestWordsThatAreNoValuesNeedNoSupport(t *testing.T) {
	for _, claim := range []string{
		"One of them may march, as no one else does.", "A third party saw its half-life in the first half of the year.",
		"May said so to Jan, and to thousands of others.", "It is a zero-day in argv[1], in kg/m2 and m².",
		"一般に、一部は十分に統一されており、一方で万一の場合は千葉や九州の第三者が一時的に一つずつ扱う。", "数十人が四半期ごとに集まる。",
	} {
		if got := missing(claim, ""); got != nil {
			t.Errorf("%q: got %q", claim, got)
		}
	}
}

func TestAnyTextSupportsItself(t *testing.T) {
	parts := rapid.SampledFrom(strings.Split("1|0|25|2024|,000|.|/|-| |^|e|⁶|½|:|%|万|十|三|分の|年|月|日|時|令和|時間|分|割|半|$|third|-second|R|May|March|million|two|half|m|km|v|A|Python |10.1000/|@|\xff", "|"))
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(parts, 0, 12).Draw(t, "parts"), "")
		if got := missing(s, s); got != nil {
			t.Fatalf("%q lacks its own %q", s, got)
		}
	})
}
