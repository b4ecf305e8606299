//go:build e2e

package extract

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestAFailingPageCostsOnlyItselfInTheContainer(t *testing.T) { checkFailures(t, "bubblewrap") }

// makePDF writes pages that all have this content. PDFium rebuilds the missing index.
func makePDF(pages int, content, trailer string) string {
	var kids, objects string
	for i := range pages {
		kids += fmt.Sprintf("%d 0 R ", 10+i)
		objects += fmt.Sprintf("%d 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 3 0 R/Resources<</Font<</F 4 0 R>>>>>>endobj\n", 10+i)
	}
	return fmt.Sprintf("%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count %d/Kids[%s]>>endobj\n"+
		"3 0 obj<</Length %d>>stream\n%s\nendstream endobj\n4 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\n%strailer<</Root 1 0 R%s>>\n%%%%EOF",
		pages, kids, len(content), content, objects, trailer)
}

func TestPDFsInTheContainer(t *testing.T) {
	japanese, err := os.ReadFile("testdata/japanese.pdf") // printed by Chromium
	if err != nil {
		t.Fatal(err)
	}
	const content = "BT /F 10 Tf 12 TL 20 250 Td (Rain is measured by an inter-) Tj (national network of many) ' (gauges.) ' ET"
	const english = "Rain is measured by an international network of many gauges."
	key := strings.Repeat("ab", 32)
	pages := parse(t, newParser(t, "bubblewrap", "__parse"), string(japanese), makePDF(1, content, ""), makePDF(maxPDFPages+1, content, ""),
		makePDF(1, "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q", ""),
		makePDF(1, content, "/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+key+">/U<"+key+">>>"),
		"%PDF-1.4\nnothing")
	want := "# 日本の雨\n\n日本の西では六月から七月にかけて長い雨が続きます。この雨は田に水を入れ、山の木を青く育てます。\n\n" +
		"雨の日が続くと川の水が高くなり、人は山の方へ行きます。\n\nThe rainy season lasts for about six weeks and fills the fields with water."
	if pages[0].Text != want || pages[0].Title != "梅雨の記録" || pages[1].Text != english {
		t.Errorf("got %+v", pages[:2])
	}
	if n := strings.Count(pages[2].Text, english); n != maxPDFPages {
		t.Errorf("read %d pages: %s", n, pages[2].Err)
	}
	for i, want := range []string{"scanned", "encrypted", "damaged"} {
		if got := pages[3+i]; !strings.Contains(got.Err.String(), want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

// It needs Debian's python3-doc and debian-reference-ja.
func TestManualsKeepTheirParagraphsAndLoseTheirNavigation(t *testing.T) {
	p := newParser(t, "bubblewrap", "__parse")
	squeeze := func(s string) string { return strings.Join(strings.Fields(strings.ReplaceAll(s, "¶", "")), "") }
	for _, pattern := range []string{"/usr/share/debian-reference/ch*.ja.html", "/usr/share/doc/python3/html/library/[a-j]*.html"} {
		files, _ := filepath.Glob(pattern)
		var bodies []string
		for _, file := range files {
			body, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			bodies = append(bodies, string(body))
		}
		kept, all := 0, 0
		for i, page := range parse(t, p, bodies...) {
			if page.Err.String() != "" || page.NeedsScript || strings.Contains(page.Text, "Previous topic") || strings.Contains(page.Text, "Report a Bug") {
				t.Errorf("%s: unread, or with its navigation (%s)", files[i], page.Err.String())
			}
			root, _ := html.Parse(strings.NewReader(bodies[i]))
			main := squeeze(page.Text)
			for n := range root.Descendants() {
				if n.Type != html.ElementNode || n.Data != "p" {
					continue
				}
				var words bytes.Buffer
				for d := range n.Descendants() {
					if d.Type == html.TextNode {
						words.WriteString(d.Data)
					}
				}
				// Shorter ones are mostly labels, which could be found by chance.
				if s := squeeze(words.String()); len([]rune(s)) >= 40 {
					all++
					if strings.Contains(main, s) {
						kept++
					}
				}
			}
		}
		t.Logf("%s: %d pages, %d of %d paragraphs", pattern, len(files), kept, all)
		if all == 0 || kept*100 < all*97 {
			t.Errorf("%s: too few paragraphs are kept", pattern)
		}
	}
}
