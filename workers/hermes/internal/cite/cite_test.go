package cite

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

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
		"It is large [7].":                                          "It is large [unverified]. [unverified]",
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
		"```\n", "`code`", "<img src=x>", " https://invented.example/p ", "[a](https://invented.example)", "- ", "---", ":", "Sources",
	})
	rapid.Check(t, func(t *rapid.T) {
		language := rapid.SampledFrom([]string{"en", "ja"}).Draw(t, "language")
		r := sample(language, strings.Join(rapid.SliceOfN(pieces, 0, 14).Draw(t, "prose"), ""))
		report := r.Markdown()
		if quotes, found, problems := Verify(strings.ReplaceAll(report, "\n", "\r\n"), language, r.Sources); quotes != 2 || found != 2 || problems != nil {
			t.Fatalf("%d of %d, %q:\n%s", found, quotes, problems, report)
		}
		if !strings.Contains(r.Prose, "```") && (strings.Contains(report, "invented") || strings.Contains(report, "<img")) {
			t.Fatal(report)
		}
	})
}
