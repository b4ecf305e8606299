package extract

import (
	"strings"
	"testing"
)

func checkTexts(t *testing.T, contentType string, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if got := readString(contentType, source); got.Text != want {
			t.Errorf("%s\n got %q (%s)\nwant %q", source, got.Text, got.Err.String(), want)
		}
	}
}

func TestMeaningInHTMLMarkupIsKept(t *testing.T) {
	checkTexts(t, "text/html", map[string]string{
		"<p>2<sup>n</sup> m<sup>2</sup> e<sup>x+1</sup> 10<sup>−</sup><sup>3</sup> 2<sup>2<sup>3</sup></sup>": "2^n m^2 e^(x+1) 10^−3 2^(2^3)",
		"<p>10<span style='vertical-align: super'>6</span> log<sub>2</sub>8 x<sub>max</sub> <sup>14</sup>C":   "10^6 log₂8 x_(max) ¹⁴C",
		"<p>10<sup>2</sup>5 and 1<sup>1</sup>/<sub>2</sub> cups, Acme<sup>®</sup>":                            "10^2 5 and 1 1/2 cups, Acme®",
		"<p>in 2020<sup><a href=#n>3</a></sup> it was 5.<sup>12</sup> Or 7<a href=#m><sup>4</sup></a>":        "in 2020[3] it was 5.[12] Or 7[4]",
		"<p>It is <del>not</del> <ins>now</ins> approved, at <s>$90</s> $70<strike>0</strike>":                "It is now approved, at $70",
		"<p>It is <span style='text-decoration: red line-through'>not</span> <q>safe</q>":                     "It is “safe”",
		"<ol start=4><li>mix<li value=9><p>bake<li><del>x</del></ol><ul><li><input type=checkbox checked>eat": "4. mix\n\n9. bake\n\n☑ eat",
	})
}

func TestFormulasAreWrittenOnOneLine(t *testing.T) {
	const half = "<mfrac><mn>1</mn> <mn>2</mn></mfrac>"
	checkTexts(t, "text/html", map[string]string{
		"<p>Add <math>" + half + "</math> cup, then 2<math>" + half + "</math>":                                 "Add 1/2 cup, then 2 1/2",
		"<p><math><mn>1</mn>" + half + "<mi>x</mi></math>":                                                      "1 1/2 x",
		"<p><math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>":   "(a+b)/(√2)",
		"<p><math><msup><mn>10</mn><mrow><mo>−</mo><mn>6</mn></mrow></msup></math>":                             "10^−6",
		"<p><math><msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><mroot><mn>8</mn><mn>3</mn></mroot></math>":  "x_i^2 8^(1/3)",
		"<p><math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd></mtr></mtable>":      "1, 2; 3, 4",
		"<p><math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>":          "_6^14 C",
		"<p><mml:math><mml:mfrac><mml:mn>3</mml:mn><mml:mn>4</mml:mn></mml:mfrac></mml:math>":                   "3/4",
		"<p><span style='display:none'><math><semantics>" + half + "<annotation>TeX</annotation></math></span>": "1/2",
		`<p>So <script type="math/tex">\frac{1}{2}</script>`:                                                    `So \frac{1}{2}`,
	})
}

func TestEveryCellStaysInItsColumn(t *testing.T) {
	checkTexts(t, "text/html", map[string]string{
		"<table><tr><td rowspan=2>EU<td>a<td>1<tr><td>b<td>2<tr><td>US<td>c<td>3":      "EU | a | 1\n\nEU | b | 2\n\nUS | c | 3",
		"<table><tr><th><th colspan=2>2024<tr><td>a<td><td>2<tr><td colspan=99>Note":   "| 2024 | 2024\n\na | | 2\n\nNote",
		"<table><tr><td>a<td rowspan=0 colspan=2>10<sup>6</sup><td>z<tr><td>b<td>y":    "a | 10^6 | 10^6 | z\n\nb | 10^6 | 10^6 | y",
		"<table><thead><tr><td rowspan=9>k<td>v<tbody><tr><td>a<td>1":                  "k | v\n\na | 1",
		"<table><tr><td>a<td>b<td rowspan=2>c<tr><td>d":                                "a | b | c\n\nd | | c",
		"<table><tr><td>a<td style='visibility:hidden'>x<td hidden>x<td><img alt=Yes>": "a | | Yes",
		"<table><tr><td rowspan=2>" + strings.Repeat("x", 300) + "<td>1<tr><td>2":      strings.Repeat("x", 300) + " | 1\n\n〃 | 2",
	})
	huge := "<table><tr><td colspan=1000 rowspan=0>x" + strings.Repeat("<tr><td>y", 1000)
	if got := readString("text/html", huge); !strings.Contains(got.Err.String(), "merged cells") {
		t.Errorf("got %.200q, %q", got.Text, got.Err.String())
	}
}

func TestCollapsedSectionsAreReadButHiddenTextIsNot(t *testing.T) {
	article := "<h1>Rain</h1><div>" + strings.Repeat("<p>"+strings.Repeat("The rain fell on the fields, and the rivers rose. ", 8)+"</p>", 5) + "</div>"
	for section, want := range map[string]bool{
		"<details><summary>More</summary><p>ANSWER</details>":                                      true,
		"<button aria-controls=a>More</button><div id=a hidden><p>ANSWER</div>":                    true,
		"<h3><button aria-expanded=false>More</button></h3><div style='display:none'>ANSWER</div>": true,
		"<div role=tabpanel aria-hidden=true class=hidden>ANSWER</div>":                            true,
		"<div hidden=until-found>ANSWER</div>":                                                     true,
		"<div class=accordion-item><div style='display: none'>ANSWER</div></div>":                  true,
		`<b onclick="show('a')">More</b><div id=a style='display:none'>ANSWER</div>`:               true,
		"<div id=a hidden>ANSWER</div>":                                                            false,
		"<p style='display:none'>ANSWER</p>":                                                       false,
		"<div role=tabpanel hidden><p>Shown <i hidden>ANSWER</i></div>":                            false,
	} {
		got := readString("text/html", article+section)
		if strings.Contains(got.Text, "ANSWER") != want || strings.Contains(got.Whole, "ANSWER") != want {
			t.Errorf("%s: read should be %t", section, want)
		}
	}
}

func TestAMetaRefreshIsARedirectUnlessThePageIsMeantToBeRead(t *testing.T) {
	long := "<p>" + strings.Repeat("The rain fell. ", 60)
	for source, want := range map[string]string{
		`<meta http-equiv=Refresh content="0; URL=/b">`:                         "https://example.com/b",
		`<meta http-equiv=refresh content="1;url=b"><base href="/new/">` + long: "https://example.com/new/b",
		`<meta http-equiv=refresh content="30; url=/b"><p>We have moved.`:       "https://example.com/b",
		`<meta http-equiv=refresh content="900; url=/logout">` + long:           "",
		`<noscript><meta http-equiv=refresh content="0; url=/b"></noscript>a`:   "",
	} {
		if got := readString("text/html", source).Redirect; got != want {
			t.Errorf("%.80s: got %q", source, got)
		}
	}
}

func TestMarkdownIsReadAsItIsShown(t *testing.T) {
	checkTexts(t, "text/markdown", map[string]string{
		"It is **very** _safe_, see [the\ndocs](/d) &amp; `a_b`.": "It is very safe, see the docs & a_b.",
		"It is ~~not~~ <del>un</del>approved: 10<sup>6</sup>":     "It is approved: 10^6",
		"2*3*4 is 5~10 or 20~30 in a List<String> or <title>":     "2*3*4 is 5~10 or 20~30 in a List<String> or <title>",
		"T\n=\n\n| k | v |\n|-|-|\n| | 1 |\n\n3. a\n4. b":         "# T\n\nk | v\n\n| 1\n\n3. a\n\n4. b",
		"これは**重要**で、*斜体*です":                                       "これは重要で、斜体です",
		"snake_case_name, a__b__c and _max_len_":                  "snake_case_name, a__b__c and max_len",
		"It costs $5 or $6, 1/2 -- \"so\" x^2^":                   "It costs $5 or $6, 1/2 -- \"so\" x^2^",
		"Two:\n- a\n- b":                                          "Two:\n\na\n\nb",
		"Born in\n1986. It is 2*3 *so* 4*5*6*7":                   "Born in 1986. It is 2*3 so 4*5*6*7",
		"---\ndate: 2024-03-05\n---\nText <!-- draft -->":         "date: 2024-03-05\n\nText",
	})
}

func TestALocalTextFileIsReadWholeOrRefused(t *testing.T) {
	for body, want := range map[string]string{
		"\xff\xfeo\x00k\x00":                     "ok",
		"<meta charset=koi8-r> é":                "<meta charset=koi8-r> é",
		"A long line of English.\nIt is 5 \xb5g": "line 2: this line is not valid UTF-8: save it as UTF-8 text",
	} {
		got := read(Input{URL: "file:///a.txt", ContentType: "text/plain", Body: []byte(body)}).page()
		if got.Text+got.Err.String() != want {
			t.Errorf("%q: got %+v", body, got)
		}
	}
	if got := readString("text/plain", strings.Repeat("word ", maxText/5+1)); !got.Cut {
		t.Error("the end of a long text was left out silently")
	}
}
