package cite

import (
	"strings"
	"testing"
)

func trial(language string) *Report {
	quotes := []string{"We seeded 10^6 cells per ml on 5 March 2024.", "It was safe in 1,200 adults, see doi:10.1000/real.1", "Oslo harbour | 763 | 801"}
	page := "HTTP/3 and `asyncio.shield` are named here, with 999 others.\n\n" + quotes[0] + "\n\n" + quotes[1] + "\n\nCity | 2022 | 2023\n\nRome | 1 | 2\n\n" + quotes[2]
	r := &Report{Topic: "Was it 42?", Language: language, Sources: []Source{
		{URL: "https://a.example/", Title: "Trial 7", Page: &Page{Text: page}},
		{URL: "https://b.example/", Page: &Page{Text: "It is a miracle cure."}},
	}}
	for _, quote := range quotes {
		r.Findings = append(r.Findings, Finding{Claim: quote, Quote: quote})
	}
	return r
}

// In each case, ‼ stands where the mark must be put.
func TestASentenceIsMarkedUnlessItsValuesAndQuotationsAreInWhatItCites(t *testing.T) {
	for language, cases := range map[string][]string{
		"en": {
			"A million cells were seeded on 2024-03-05 [1]. It was safe in 1200 adults [2].",
			"It took 106 cells [1].‼ It was safe in 1.2k adults [2].",
			"It took 1,200 cells [1].‼ Then 10⁶ adults came. [2]‼",
			"There were 1,200 adults. They did well [2].",
			"It was 42 [1].‼", "There were 999 [1].‼", "See doi:10.1000/fake.2 [2].‼", "See `10.1000/fake.2` [2].‼", "See 10.1000/REAL.1 [2].",
			"Trial 7 used HTTP/3 and `shield()` [1].", "It used HTTP/4 [1].‼", "It used `asyncio.protect` [1].‼",
			"Oslo had 801 mm in 2023 [3].",
			`It was "safe," or 'safe' [2].`, `It was "risky"‼ or ‘cheap’‼ [2].`, `It is "a miracle cure"‼ [2].`, `It was "**safe** in 1,200 _adults_" [2].`,
			"It's the adults' trial, and it's over [2].",
			"Two kinds [2]:\n\n1. 1,200 adults\n2. 300 children‼",
			"- Adults [2]\n  - 1,200 of them\n  - 10^6 of them‼",
			"Of 300 adults [2]:‼\n\n- all were safe",
			"| Who | N |\n|---|---|\n| adults [2] | 1,200 |\n| children [2] | 300‼ |",
			"### The 2024 trial\n\n### The 2019 trial‼",
		},
		"ja": {
			"令和6年3月5日に100万個を播種しました[1]。成人千二百人で安全でした[2]。",
			"2024年3月6日に播種しました[1]。‼ 成人1,200人で安全でした[2]。",
			"一部は「危険」‼ で、「safe」ともいえます[2]。",
		},
	} {
		for _, c := range cases {
			r := trial(language)
			r.Prose = strings.ReplaceAll(c, "‼", "")
			want := strings.ReplaceAll(c, "‼", " "+r.newChecker().unverified)
			if got, _ := r.checkProse(r.Prose); got != want {
				t.Errorf("\n got %q\nwant %q", got, want)
			}
			if _, _, problems := Verify(r.Markdown(), language, r.Sources); problems != nil {
				t.Errorf("%q: %q", c, problems)
			}
		}
	}
}

func TestAFindingsClaimIsCheckedAgainstItsQuotation(t *testing.T) {
	r := trial("en")
	r.Prose = "It had 77 adults [2]."
	r.Findings[0].Claim, r.Findings[1].Claim, r.Findings[2].Claim = "It took 106 cells.", `It was "cheap".`, "Oslo had 763."
	report := r.Markdown()
	for _, want := range []string{"106 cells. [unverified] [S1]", `"cheap". [unverified] [S1]`, "763. [S1]", `what they cite: 77; 106; "cheap"`} {
		if !strings.Contains(report, want) {
			t.Errorf("%q is missing from:\n%s", want, report)
		}
	}
	_, _, problems := Verify(strings.ReplaceAll(report, " [unverified]", ""), "en", r.Sources)
	if len(problems) != 3 || !strings.HasSuffix(problems[0], ": 106") || !strings.HasSuffix(problems[2], ": 77") {
		t.Errorf("without its marks: %q", problems)
	}
}

func TestAQuotationMayDifferInMarkupButNotInMeaning(t *testing.T) {
	page := &Page{Text: "It is **not at all** safe to _mix_ them. Seed 10⁶ cells per ml of H₂O in 5 m^2. Add 1½ cups or 2*3 spoons to 10^4 parts of it."}
	for quote, want := range map[string]bool{
		"It is not at all safe to mix them.": true, "It is *not* at all safe": true, "Seed 10^6 cells per ml of H2O in 5 m²": true, "Add 1 1/2 cups or 2*3": true,
		"Seed 106 cells per ml": false, "safe to mix them. Seed 10": false, "6 cells per ml of H2O": false, "Add 11/2 cups or 2*3": false,
		"cups or 23 spoons to": false, "spoons to 104 parts": false, "4 parts of it. Or more": false, "of H2O in 5 m2. Add 1": false,
	} {
		if got := page.Find(quote); (got != "") != want {
			t.Errorf("%q: got %q", quote, got)
		}
	}
}
