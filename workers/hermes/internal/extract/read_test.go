package extract

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
	"pgregory.net/rapid"
)

func readString(contentType, body string) Page {
	return read(Input{URL: "https://example.com/a", ContentType: contentType, Body: []byte(body)}).page()
}

func TestHTMLIsLaidOutAsPlainText(t *testing.T) {
	for source, want := range map[string]string{
		"<h2>One<a href=#x>¶</a></h2><p>a <b>b</b>\n c<ul><li>d<li>e</ul>":                "# One\n\na b c\n\nd\n\ne",
		"<p>日本の\n  <b>長い</b>\n<ruby>梅雨<rp>(<rt>つゆ<rp>)</ruby>と Go\nです":                    "日本の長い梅雨と Go です",
		"<p>a<script>x</script><style>x</style><i hidden>x</i><i style='DISPLAY: none'>x": "a",
		"<pre>if a:\n    <b>b</b>\n\n# note\nc</pre>after":                                "if a:\n    b\n\n # note\nc\n\nafter",
		"<dl><dt>f(x)<dt>g(x)<dd><p>Adds.<p>More.<dt>h<dd><dt>i</dl><p>end":               "f(x)\ng(x)\nAdds.\n\nMore.\n\nh\n\ni\n\nend",
		"<table><tr><th>k<th>v<tr> <td><p>a</p> <td>1<br>2</table>":                       "k | v\n\na | 1 2",
		"<table><tr><td><h1>T</h1><p>a<p>b</table>":                                       "# T\n\na\n\nb",
		"<p>10<sup>6</sup> 10<sup>-3</sup> 11<sub>2</sub> 1<sup>st</sup> H<sub>2</sub>O":  "10^6 10^-3 11_2 1st H₂O",
		"<div>a<br>\nb<br><br>c</div>":                                                    "a\nb\n\nc",
		"<form><p>" + strings.Repeat("word ", 60) + "</form><footer>x</footer>":           strings.TrimSpace(strings.Repeat("word ", 60)),
	} {
		if got := readString("text/html", source); got.Text != want {
			t.Errorf("%s\n got %q\nwant %q", source, got.Text, want)
		}
	}
}

func TestAnArticleLosesItsSurroundings(t *testing.T) {
	prose := "<p>" + strings.Repeat("The rain fell on the fields, and the rivers rose. ", 8) + "</p>"
	for _, around := range [][2]string{
		{`<header>MENU</header><nav><a href=/>MENU</a></nav>`, `<aside>MENU</aside><footer>MENU</footer>`},
		{`<div id=a1><ul><li><a href=/>MENU</a><li><a href=/b>MENU</a></ul></div>`, `<div id=z9><a href=/c>MENU</a> © MENU</div>`},
	} {
		got := readString("text/html", "<title>Rain</title>"+around[0]+"<div><h1>Rain</h1>"+prose+"<pre>x = 1</pre>"+prose+prose+"</div>"+around[1])
		if got.Title != "Rain" || !strings.HasPrefix(got.Text, "# Rain\n\nThe rain") || !strings.Contains(got.Text, "x = 1") ||
			strings.Contains(got.Text, "MENU") || strings.Count(got.Whole, "MENU") != 4 || strings.Contains(got.Whole, "# ") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOnlyAnEmptyShellNeedsScript(t *testing.T) {
	for source, want := range map[string]bool{
		`<div id=root></div><script src=a.js></script><noscript>Enable JavaScript</noscript>`: true,
		`<nav><a href=/>Home</a></nav><p>読み込み中…</p><script src=a.js></script>`:                true,
		`<p>The office is closed on Sundays, and open on all other days.<script>a()</script>`: false,
		`<p>Short.`: false,
	} {
		if got := readString("text/html", source); got.NeedsScript != want || got.Err.String() != "" {
			t.Errorf("%s: %+v", source, got)
		}
	}
}

func TestTheBodyOutranksTheDeclaredType(t *testing.T) {
	for _, c := range []struct{ kind, body, text, err string }{
		{"", "<p>a</p>", "a", ""},
		{"text/plain", "<!DOCTYPE html><p>a", "a", ""},
		{"application/pdf", "<html><p>Not found", "Not found", ""},
		{"text/plain", "<p> opens a paragraph\nin HTML", "<p> opens a paragraph\nin HTML", ""},
		{"text/html", `{"a": "<p>b</p>"}`, `{"a": "<p>b</p>"}`, ""},
		{"application/xml", "<a><p>b</p></a>", "<a><p>b</p></a>", ""},
		{"text/markdown", "## T\r\n*a*\n```\n# b\n```", "# T\n\na\n\n # b", ""},
		{"text/html", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00", "", "image/png"},
		{"text/html", "", "", "no text"},
	} {
		if got := readString(c.kind, c.body); got.Text != c.text || !strings.Contains(got.Err.String(), c.err) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func encode(t *testing.T, charset, s string) string {
	enc, _ := htmlindex.Get(charset)
	out, err := enc.NewEncoder().String(s)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

const rain = "日本の西では六月から長い雨が続きます。"

func TestJapaneseIsReadInTheDeclaredEncodingOrAsUTF8(t *testing.T) {
	body := "<!--" + strings.Repeat(" ", 1100) + "--><p>" + rain
	pages := map[string]Page{"undeclared UTF-8": readString("text/html", body)}
	for _, charset := range []string{"utf-8", "shift_jis", "euc-jp", "iso-2022-jp"} {
		pages[charset+" by header"] = readString("text/html; charset="+charset, encode(t, charset, body))
		pages[charset+" by meta"] = readString("text/html", encode(t, charset, "<meta charset="+charset+">"+body))
	}
	for name, page := range pages {
		if page.Text != rain {
			t.Errorf("%s: %+v", name, page)
		}
	}
}

func TestAGarbledPageIsRefusedButAStrayByteIsNot(t *testing.T) {
	script := "<script>" + strings.Repeat("a();", 5000) + "</script><p>"
	for _, charset := range []string{"shift_jis", "euc-jp"} {
		for _, contentType := range []string{"text/html", "text/html; charset=utf-8"} {
			if got := readString(contentType, script+encode(t, charset, rain)); got.Text != "" || !strings.Contains(got.Err.String(), "encoding") {
				t.Errorf("%s as %s: %+v", charset, contentType, got)
			}
		}
	}
	if got := readString("text/html", "<p>\xa9 The Weather Office"); got.Text != "\uFFFD The Weather Office" {
		t.Errorf("got %+v", got)
	}
}

func TestWholeHoldsEveryParagraphOfText(t *testing.T) {
	parts := strings.Split("<p>|</p>|<h1>|</h1>|<pre>|</pre>|<nav>|</nav>|<dl><dt>|<dd>|<table><tr><td>|<td>|</table>|<br>|<a href=x>|</a>|<main>|# |\n|\n\n|雨|some words. |\x1b[|&#1;", "|")
	rapid.Check(t, func(t *rapid.T) {
		page := readString("text/html", strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 40).Draw(t, "parts"), ""))
		for p := range strings.SplitSeq(page.Text, "\n\n") {
			if !strings.Contains(page.Whole, strings.TrimPrefix(p, "# ")) || strings.ContainsAny(p, "\x1b\x01") {
				t.Fatalf("%q in %+v", p, page)
			}
		}
	})
}
