package extract

import (
	"fmt"
	"strings"
	"testing"
)

// pdfOf writes a page for each content stream. Every page has the annotations.
func pdfOf(annotations string, contents ...string) []byte {
	var kids, objects string
	for i, content := range contents {
		kids += fmt.Sprintf("%d 0 R ", 10+2*i)
		objects += fmt.Sprintf("%d 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Annots[%s]/Resources<</Font<</F 4 0 R>>>>>>endobj\n"+
			"%[2]d 0 obj<</Length %[4]d>>stream\n%s\nendstream endobj\n", 10+2*i, 11+2*i, annotations, len(content), content)
	}
	return fmt.Appendf(nil, "%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count %d/Kids[%s]>>endobj\n"+
		"4 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\n%strailer<</Root 1 0 R>>\n%%%%EOF", len(contents), kids, objects)
}

// drawAt draws words in 10 points.
func drawAt(x, y int, words string) string {
	return fmt.Sprintf("BT /F 10 Tf %d %d Td (%s) Tj ET\n", x, y, words)
}

// drawRows draws rows of cells, which are written with bars, from the height y down. Columns are step apart.
func drawRows(y, step int, rows ...string) (content string) {
	for i, row := range rows {
		for j, cell := range strings.Split(row, "|") {
			content += drawAt(50+j*step, y-13*i, cell)
		}
	}
	return content
}

// drawDown draws lines one under the other.
func drawDown(x, y int, lines ...string) (content string) {
	for i, words := range lines {
		content += drawAt(x, y-13*i, words)
	}
	return content
}

func TestAPDFIsReadAsItLooks(t *testing.T) {
	const prose = "The drug lowered the rate of stroke in adults over sixty.\n\nThe placebo group had more headaches than was expected."
	left := []string{"The drug lowered the", "rate of stroke in adults", "over sixty."}
	right := []string{"The placebo group had", "more headaches than", "was expected."}
	for name, c := range map[string]struct {
		pages             []string
		annotations, want string
	}{
		"scripts": {
			pages: []string{"BT /F 10 Tf 50 700 Td (Seed 10) Tj /F 7 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts ( cells per ml in H) Tj /F 7 Tf -2 Ts (2) Tj " +
				"/F 10 Tf 0 Ts (O at 10) Tj 4 Ts (-3) Tj 0 Ts ( M.) Tj /F 7 Tf 4 Ts (12) Tj ET"},
			want: "Seed 10^6 cells per ml in H₂O at 10^-3 M.[12]",
		},
		"a fraction": {
			pages: []string{drawAt(50, 700, "Add 1") + "BT /F 7 Tf 77 704 Td (1) Tj 0 -7.5 Td (2) Tj ET " + drawAt(85, 700, "cups.")},
			want:  "Add 1 1/2 cups.",
		},
		"struck out, underlined and behind a grid line": {
			pages: []string{drawAt(50, 700, "It is not approved.") + "0.5 w 68 703 m 82 703 l S 85 698.5 m 125 698.5 l S " + drawAt(50, 600, "Label") + "0 603 m 400 603 l S"},
			want:  "It is approved.\n\nLabel",
		},
		"struck out by a reviewer": {
			pages:       []string{drawAt(50, 700, "It is not approved.")},
			annotations: "<</Type/Annot/Subtype/StrikeOut/Rect[68 698 82 708]/QuadPoints[68 708 82 708 68 698 82 698]>>",
			want:        "It is approved.",
		},
		"a table that ends the page": {
			pages: []string{drawRows(700, 80, "Year|Sales|Staff", "2022||7", "2023|120|9")},
			want:  "Year | Sales | Staff\n\n2022 | | 7\n\n2023 | 120 | 9",
		},
		"a table drawn column by column": {
			pages: []string{drawDown(50, 700, "City", "Oslo", "Rome") + drawDown(150, 700, "Rain", "763", "586")},
			want:  "City | Rain\n\nOslo | 763\n\nRome | 586",
		},
		"cells that wrap": {
			pages: []string{drawAt(50, 700, "a") + drawDown(100, 700, "is the first of", "the letters") + drawAt(250, 700, "1") +
				drawAt(50, 670, "b") + drawDown(100, 670, "comes after the", "first") + drawAt(250, 670, "2")},
			want: "a | is the first of the letters | 1\n\nb | comes after the first | 2",
		},
		"a turned table": {
			pages: []string{"0 1 -1 0 750 0 cm " + drawRows(700, 80, "Year|Sales", "2023|120")},
			want:  "Year | Sales\n\n2023 | 120",
		},
		"columns drawn line by line": {
			pages: []string{drawRows(700, 150, left[0]+"|"+right[0], left[1]+"|"+right[1], left[2]+"|"+right[2])},
			want:  prose,
		},
		"columns drawn one after the other": {pages: []string{drawDown(50, 700, left...) + drawDown(200, 700, right...)}, want: prose},
		"page numbers and a running header": {
			pages: []string{
				drawAt(50, 780, "Trial report") + drawDown(50, 700, left[:2]...) + drawAt(300, 30, "- 41 -"),
				drawAt(300, 30, "- 42 -") + drawAt(50, 780, "Trial report") + drawAt(50, 700, left[2]),
			},
			want: "Trial report\n\nThe drug lowered the rate of stroke in adults over sixty.\n\nTrial report",
		},
		"numbers that count no pages": {
			pages: []string{drawAt(50, 700, "The total is:") + drawAt(50, 660, "42"), drawDown(50, 700, "Counts:", "7", "2")},
			want:  "The total is:\n\n42\n\nCounts:\n\n7\n\n2",
		},
		"cells that nearly touch": {pages: []string{drawRows(700, 28, "2023|1,200", "2024|1,350")}, want: "2023 | 1,200\n\n2024 | 1,350"},
		"justified text": {
			pages: []string{drawAt(50, 700, "The drug lowered the rate of") + "q 7 Tw " + drawAt(50, 687, "stroke in adults over the") + "Q " + drawAt(50, 674, "age of sixty, as was hoped.")},
			want:  "The drug lowered the rate of stroke in adults over the age of sixty, as was hoped.",
		},
		"a list": {pages: []string{drawRows(700, 25, "1.|Mix well.", "2.|Bake it for an hour.")}, want: "1. Mix well.\n\n2. Bake it for an hour."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := readPDF(pdfOf(c.annotations, c.pages...)).page(); got.Text != c.want {
				t.Errorf("got %q (%s)\nwant %q", got.Text, got.Err.String(), c.want)
			}
		})
	}
}
