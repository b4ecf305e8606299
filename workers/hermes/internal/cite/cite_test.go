package cite

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

const stored = "Heading\n\nIt is impossible to cancel a “shielded” task — ever.\nThe default limit is 10.5 MB for *all* files_here.\n\nタイムゾーンの設定は、tzdata で変更します。"

func TestFind(t *testing.T) {
	page := &Page{Text: stored}
	for quote, want := range map[string]string{
		`it is  impossible to cancel a "shielded" task - ever.`: "It is impossible to cancel a “shielded” task — ever.",
		`"It is impossible to cancel..."`:                       "It is impossible to cancel",
		"ever. The default limit":                               "ever. The default limit",
		"「ﾀｲﾑｿﾞｰﾝの設定は、ｔｚｄａｔａで変更します」":                            "タイムゾーンの設定は、tzdata で変更します",
		"possible to cancel a":                                  "",
		"The default limit is 10":                               "",
		"The default limit is 10.":                              "",
		"The default limit is 105 MB":                           "",
		"It is ... to cancel a":                                 "",
		"タイムゾーンの設定は、timedatectl で変更します。":                        "",
		"task": "", "": "",
	} {
		if got := page.Find(quote); got != want {
			t.Errorf("%q: got %q, want %q", quote, got, want)
		}
	}
}

func sample(language, prose string) *Report {
	return &Report{
		Topic: "Limits", Language: language, Prose: prose, Offered: 3, Found: 2,
		Sources: []Source{
			{URL: "https://unused.example/", Page: &Page{Text: "nothing"}},
			{URL: "https://docs.example/a_(b)", Title: "<b>Docs</b>", Page: &Page{Text: stored}},
		},
		Findings: []Finding{
			{"There is a limit, see https://invented.example/x", "The default limit is 10.5 MB for *all* files_here.", 1},
			{"", "タイムゾーンの設定は、tzdata で変更します。", 1},
		},
	}
}

func TestProse(t *testing.T) {
	for prose, want := range map[string]string{
		"## Summary\nIt is 10.5 MB [1, 2].":                         "It is 10.5 MB [1][2].",
		"It is large.":                                              "It is large. [unverified]",
		"It is large [7].":                                          "It is large [unverified].",
		"See [the docs](https://invented.example/a) [1].":           "See the docs [unverified link removed] [1].",
		"See https://docs.example/a_(b). 【1】":                       "See <https://docs.example/a_(b)>. [1]",
		"![x](//t.example/p.png) <script>x</script> [1]":            "x &lt;script>x&lt;/script> [1]",
		"Use `a[9] <b>` and argv[0] [1].":                           "Use `a[9] <b>` and argv[0] [1].",
		`It says "the limit can be raised to any size at all" [1].`: `It says "the limit can be raised to any size at all" [unverified] [1].`,
		`It says "The default limit is 10.5 MB for *all*" [1].`:     `It says "The default limit is 10.5 MB for *all*" [1].`,
		"> the limit can be raised [1]":                             "> the limit can be raised [1] [unverified]",
		"So [1].\n\nSo [1].\n\n**Sources:**\n- An Invented Book":    "So [1].",
		"So [1].\n## Findings\n```sh\nls":                           "So [1].\n\n### Findings\n\n```sh\nls\n```",
	} {
		if got, _ := sample("en", "").checkProse(prose); got != want {
			t.Errorf("%q:\n got %q\nwant %q", prose, got, want)
		}
	}
}

func TestAReportListsOnlyWhatItCitesAndStatesItsCounts(t *testing.T) {
	got := sample("en", "It is 10.5 MB [1].").Markdown()
	for _, want := range []string{
		"- [S1] \\<b>Docs\\</b> <https://docs.example/a_(b)>", "> The default limit is 10.5 MB for \\*all\\* files_here.",
		"model: 3. Found in the stored pages: 2. Not found, and dropped: 1.", "Pages read: 2. Cited: 1.", "does not prove the claim",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
	if strings.Contains(got, "unused.example") || strings.Contains(got, "invented.example") {
		t.Errorf("it names a page that it does not cite:\n%s", got)
	}
}

func TestVerifyFindsEachEdit(t *testing.T) {
	r := sample("en", "It is 10.5 MB [1].")
	for _, c := range [][3]string{
		{"limit is 10.5", "limit is 99", "finding 1 has no quotation"},
		{"docs.example", "other.example", "never read"},
		{"MB [1].", "MB [4].", "citations of no finding, 1"},
		{"MB [1].", "MB [1]. https://new.example/", "links to unread pages, 1"},
		{"\n> The default", "\nThe default", "finding 1 has no quotation"},
		{"## Findings", "## Evidence", "no longer has its headings"},
	} {
		_, _, problems := Verify(strings.Replace(r.Markdown(), c[0], c[1], 1), "en", r.Sources)
		if !strings.Contains(strings.Join(problems, "\n"), c[2]) {
			t.Errorf("%s → %s: got %q", c[0], c[1], problems)
		}
	}
}

func TestWhateverTheModelWritesTheReportVerifiesAndHasNoInventedLink(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"word", " ", "\n", "\n\n", "[1]", "[9]", "[S1]", "\"", "「", "」", "a long run of words that no page has at all", "> ", "## Findings", "## 根拠",
		"|", "\n|---|\n", "**", "[1-3]", "[^1]", "<", "  ", "```\n", "`code`", "<img src=x>", " https://invented.example/p ", "[a](https://invented.example)", "- ", "---", ":", "Sources",
		"10.5", "77", ". ", "。", "Two", "'", "(", "1. ", "in May", "a_name",
	})
	rapid.Check(t, func(t *rapid.T) {
		language := rapid.SampledFrom([]string{"en", "ja"}).Draw(t, "language")
		r := sample(language, strings.Join(rapid.SliceOfN(pieces, 0, 14).Draw(t, "prose"), ""))
		r.Findings[1].Claim = strings.ReplaceAll(strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "claim"), ""), "<img", "")
		report := r.Markdown()
		if quotes, found, problems := Verify(strings.ReplaceAll(report, "\n", "\r\n"), language, r.Sources); quotes != 2 || found != 2 || problems != nil {
			t.Fatalf("%d of %d, %q:\n%s", found, quotes, problems, report)
		}
		if !strings.Contains(r.Prose, "```") && (strings.Contains(report, "invented") || strings.Contains(report, "<img")) {
			t.Fatal(report)
		}
	})
}

func TestEachStatementOfAListOrTableNeedsItsOwnCitation(t *testing.T) {
	for prose, want := range map[string]string{
		"**Points:**\n- dives [1]\n- sings":                 "**Points:**\n- dives [1]\n- sings [unverified]",
		"- dives [1]\n  - deep\n- sings\n  loudly":          "- dives [1]\n  - deep\n- sings\n  loudly [unverified]",
		"Two kinds [1]:\n\n- a\n- b\n\nAlso:\n- c":          "Two kinds [1]:\n\n- a\n- b\n\nAlso:\n- c [unverified]",
		"| A | B |\n|---|---|\n| a | 10.5 [1] |\n| b | 9 |": "| A | B |\n|---|---|\n| a | 10.5 [1] |\n| b | 9 [unverified] |",
		"**It holds 900 litres**":                           "**It holds 900 litres** [unverified]",
	} {
		if got, _ := sample("en", "").checkProse(prose); got != want {
			t.Errorf("%q:\n got %q\nwant %q", prose, got, want)
		}
	}
}

func TestCitationsAreReadAsModelsWriteThem(t *testing.T) {
	r := sample("en", "")
	r.Findings = make([]Finding, 3)
	for prose, want := range map[string]string{
		"So [1-3].": "So [1][2][3].", "So [2–9].": "So [2][3][unverified].", "So ［１，２］.": "So [1][2].",
		"So 【2†L3-L5】.": "So [2].", "So [Finding 2], [Source 1], [根拠3].": "So [2], [1], [3].", "So [S1].": "So [unverified].",
		"So[^1].\n\n[^1]: An Invented Book\n[2]: https://invented.example/": "So[1].",
		"So [1].\n\nSources:\n\nA Book\n\n- Another\n\nIn short, yes [2].":  "So [1].\n\nIn short, yes [2].",
		"1. Run:\n   ```py\n   if a:\n     b\n   ```":                       "1. Run:\n\n```py\nif a:\n  b\n```",
	} {
		if got, _ := r.checkProse(prose); got != want {
			t.Errorf("%q:\n got %q\nwant %q", prose, got, want)
		}
	}
}

func TestSoundProseIsLeftAlone(t *testing.T) {
	for _, prose := range []string{
		"**Answer**\n\nSo [1].", "RFC [9110] of [2024] has a[7] [1].", "As noted [1]: x < 5, and y <= 3.",
		`A 5" bird and a much larger, heavier and older 12" bird [1].`, "「大きなファイルの上限はいくつですか」の答えです [1]。",
		"For example:\n\n```\na\n```\n\nFor example:\n\n```\nb\n```",
	} {
		r := sample("en", prose)
		r.Findings[0].Quote += " RFC 9110 of 2024 has 3, 5 and 12."
		r.Sources[1].Page = &Page{Text: r.Findings[0].Quote + r.Findings[1].Quote}
		r.Topic = "大きなファイルの上限はいくつですか"
		if got, faults := r.checkProse(prose); got != prose || faults.anyButValues() || faults.badValues != nil {
			t.Errorf("%q: got %q, %+v", prose, got, faults)
		}
		if _, _, problems := Verify(r.Markdown(), "en", r.Sources); problems != nil {
			t.Errorf("%q: %q", prose, problems)
		}
	}
}

func TestAnAddressThatAPageGivesIsKeptButNotLinked(t *testing.T) {
	r := sample("en", "")
	r.Sources[0].Page = &Page{Text: "It listens on http://localhost:8080/."}
	got, _ := r.checkProse("At http://localhost:8080, not http://localhost:80 [1].")
	if want := "At `http://localhost:8080`, not [unverified link removed] [1]."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAQuotationCannotShedASignOrPartOfANumeral(t *testing.T) {
	page := &Page{Text: "It flies at -5 degrees or more, for 3-4 hours at a time. 夜間は不可能だと考えられます。十一リットルの水が入ります。"}
	for quote, want := range map[string]bool{
		"5 degrees or more, for": false, "可能だと考えられます": false, "一リットルの水が入ります": false,
		"-5 degrees or more, for": true, "不可能だと考えられます": true, "十一リットルの水が入ります": true,
	} {
		if got := page.Find(quote); (got != "") != want {
			t.Errorf("%q: got %q", quote, got)
		}
	}
}

func TestAQuotationMayLeaveOutFootnoteMarksButNotAnIndexOrAnExponent(t *testing.T) {
	page := &Page{Text: "It dives.[3][14] Then it eats. It reads argv[3] at the start. 大きな鳥である[2]。The mass is about 10^6 g."}
	for quote, want := range map[string]string{
		"It dives. Then it eats.": "It dives.[3][14] Then it eats.", "It dives.[3][14] Then it eats.": "It dives.[3][14] Then it eats.",
		"大きな鳥である。": "大きな鳥である[2]。", "It reads argv at the start.": "", "The mass is about 10": "",
	} {
		if got := page.Find(quote); got != want {
			t.Errorf("%q: got %q, want %q", quote, got, want)
		}
	}
}

// The files in testdata are reports as a release wrote them. Never change one.
func TestReportsOfAReleaseStillVerify(t *testing.T) {
	for _, language := range []string{"en", "ja"} {
		for _, name := range []string{"marked", "empty"} {
			report, err := os.ReadFile("testdata/" + name + "." + language + ".md")
			if err != nil {
				t.Fatal(err)
			}
			if quotes, found, problems := Verify(string(report), language, sample(language, "").Sources); quotes != 2 || found != 2 || problems != nil {
				t.Errorf("%s in %s: found %d of %d, %q", name, language, found, quotes, problems)
			}
		}
	}
}
