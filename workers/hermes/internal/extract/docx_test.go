package extract

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"
)

// readWord reads a document with this body. parts are more files under word/, as a name and its content.
func readWord(t *testing.T, body string, parts ...string) Page {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	parts = append(parts, "document", "<w:body>"+body+"</w:body>")
	for i := 0; i < len(parts); i += 2 {
		part, err := archive.Create("word/" + parts[i] + ".xml")
		if err == nil {
			_, err = part.Write([]byte(`<?xml version="1.0"?><w:top xmlns:w="w" xmlns:m="m">` + parts[i+1] + "</w:top>"))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return read(Input{ContentType: DocxType, Body: file.Bytes()}).page()
}

func wordRun(format, s string) string {
	return "<w:r><w:rPr>" + format + "</w:rPr><w:t>" + s + "</w:t></w:r>"
}

func wordParagraph(format string, runs ...string) string {
	return "<w:p><w:pPr>" + format + "</w:pPr>" + strings.Join(runs, "") + "</w:p>"
}

func TestAWordDocumentKeepsItsMeaning(t *testing.T) {
	p, r := wordParagraph, wordRun
	const raised = `<w:vertAlign w:val="superscript"/>`
	cell := func(format, s string) string {
		return "<w:tc><w:tcPr>" + format + "</w:tcPr>" + p("", r("", s)) + "</w:tc>"
	}
	item := func(level, s string) string {
		return p(`<w:numPr><w:ilvl w:val="`+level+`"/><w:numId w:val="1"/></w:numPr>`, r("", s))
	}
	parts := []string{
		"styles", `<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style><w:style w:styleId="Up"><w:rPr>` + raised + `</w:rPr></w:style>`,
		"footnotes", `<w:footnote w:id="0">` + p("", r("", "rule")) + `</w:footnote><w:footnote w:id="7">` + p("", r("", "Net.")) + `</w:footnote>`,
		"numbering", `<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="3"/><w:lvlText w:val="第%1条"/></w:lvl>` +
			`<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl></w:abstractNum>` +
			`<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`,
	}
	for _, c := range [][2]string{
		{p(`<w:pStyle w:val="1"/>`, r("", "Dose")) + p("", r("", "a &lt;b&gt;")), "# Dose\n\na <b>"},
		{p(`<w:pStyle w:val="1"/>`, r("", "The lease ends in March.")), "The lease ends in March."},
		{p("", r("", "10"), r(raised, "1"), r(`<w:rStyle w:val="Up"/>`, "2"), r("", " H"), r(`<w:vertAlign w:val="subscript"/>`, "2")), "10^12 H₂"},
		{p("", r("", "is "), "<w:del><w:r><w:delText>not </w:delText></w:r></w:del><w:ins>"+r("", "now ")+"</w:ins>",
			r("<w:strike/>", "un"), r("<w:vanish/>", "x"), r(`<w:strike w:val="0"/>`, "approved"), "<w:moveFrom>"+r("", "y")+"</w:moveFrom>"), "is now approved"},
		{p("", r("", "5"), `<w:r><w:rPr>`+raised+`</w:rPr><w:footnoteReference w:id="7"/></w:r>`), "5[1]\n\n[1]\nNet."},
		{p("", r("", "5 "), `<w:r><w:sym w:font="Symbol" w:char="F06D"/><w:instrText>PAGE</w:instrText></w:r>`, r("", "g")), "5 µg"},
		{p("", "<m:oMath><m:f><m:fPr/><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>"), "1/2"},
		{item("0", "A") + item("1", "B") + item("1", "C") + item("0", "D") + item("1", "E"), "第3条 A\n\n3(a) B\n\n3(b) C\n\n第4条 D\n\n4(a) E"},
		{"<w:tbl><w:tr>" + cell(`<w:vMerge w:val="restart"/>`, "EU") + cell(`<w:gridSpan w:val="2"/>`, "all") + "</w:tr>" +
			"<w:tr>" + cell("<w:vMerge/>", "") + cell("", "1") + cell("", "2") + "</w:tr>" +
			"<w:tr><w:trPr><w:del/></w:trPr>" + cell("", "gone") + "</w:tr></w:tbl>", "EU | all | all\n\nEU | 1 | 2"},
	} {
		if got := readWord(t, c[0], parts...); got.Text != c[1] {
			t.Errorf("got %q (%s), want %q", got.Text, got.Err.String(), c[1])
		}
	}
}

func TestABadWordDocumentIsRefusedWithItsReason(t *testing.T) {
	for want, got := range map[string]Page{
		"without a password":   read(Input{ContentType: DocxType, Body: []byte("\xd0\xcf\x11\xe0")}).page(),
		"cannot be read: XML":  readWord(t, "<w:p>"),
		"unpacks to more than": readWord(t, strings.Repeat(" ", maxDocxXML)),
	} {
		if !strings.Contains(got.Err.String(), want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
