package extract

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
)

// maxStyleDepth bounds a chain of styles that are based on each other, which may be a circle.
const maxStyleDepth = 10

// docxWriter writes the content of a Word document as HTML, so that both are laid out by the same rules.
type docxWriter struct {
	strings.Builder
	styles         map[string]*element
	lists          *docxLists
	paragraphStyle string
	notes          map[string]int // the number that a reader sees, by a note's kind and id
}

func newDocxWriter(styles, numbering *element) *docxWriter {
	w := &docxWriter{styles: map[string]*element{}, lists: newDocxLists(numbering), notes: map[string]int{}}
	for _, style := range styles.all("style") {
		w.styles[style.attr("styleId")] = style
	}
	return w
}

func (w *docxWriter) writeChildren(e *element) {
	for _, child := range e.children() {
		w.write(child)
	}
}

func (w *docxWriter) write(e *element) {
	switch name := e.XMLName.Local; name {
	case "del", "moveFrom", "pPr", "rPr", "rt", "Fallback": // a Fallback repeats the Choice before it
	case "p":
		w.writeParagraph(e)
	case "r":
		w.writeRun(e)
	case "tbl":
		w.writeTable(e)
	case "oMath":
		w.WriteString("<math>" + docxFormula(e) + "</math>")
	case "t":
		w.WriteString(html.EscapeString(e.Text))
	case "tab", "ptab":
		w.WriteString(" ")
	case "br", "cr":
		w.WriteString("<br>")
	case "noBreakHyphen":
		w.WriteString("-")
	case "sym":
		w.WriteString(docxSymbol(e))
	case "footnoteReference", "endnoteReference":
		key := strings.TrimSuffix(name, "Reference") + e.attr("id")
		w.notes[key] = cmp.Or(w.notes[key], len(w.notes)+1)
		fmt.Fprintf(w, "[%d]", w.notes[key])
	default:
		w.writeChildren(e)
	}
}

// inStyle returns the setting at path in a style, or in a style that it is based on, or nil.
func (w *docxWriter) inStyle(id string, path ...string) *element {
	for range maxStyleDepth {
		style := w.styles[id]
		if found := style.find(path...); found != nil || style == nil {
			return found
		}
		id = style.find("basedOn").attr("val")
	}
	return nil
}

func (w *docxWriter) writeParagraph(p *element) {
	style := p.find("pPr", "pStyle").attr("val")
	setting := func(path ...string) string { return cmp.Or(p.find(path...), w.inStyle(style, path...)).attr("val") }
	// A style's id is translated, but its name is not.
	name := strings.ToLower(cmp.Or(w.styles[style].find("name").attr("val"), style))
	level := setting("pPr", "outlineLvl")
	tag := "p"
	if strings.HasPrefix(name, "heading") || name == "title" || level != "" && level != "9" {
		tag = "h2"
	}
	w.WriteString("<" + tag + ">")
	if p.find("pPr", "rPr", "del") == nil && p.find("pPr", "rPr", "moveFrom") == nil {
		w.WriteString(html.EscapeString(w.lists.nextLabel(setting("pPr", "numPr", "numId"), setting("pPr", "numPr", "ilvl"))))
	}
	outer := w.paragraphStyle // a text box has paragraphs within a paragraph
	w.paragraphStyle = style
	w.writeChildren(p)
	w.paragraphStyle = outer
	w.WriteString("</" + tag + ">")
}

func (w *docxWriter) writeRun(r *element) {
	setting := func(name string) *element {
		return cmp.Or(r.find("rPr", name), w.inStyle(r.find("rPr", "rStyle").attr("val"), "rPr", name), w.inStyle(w.paragraphStyle, "rPr", name))
	}
	if setting("strike").isOn() || setting("dstrike").isOn() || setting("vanish").isOn() {
		return
	}
	tag := map[string]string{"superscript": "sup", "subscript": "sub"}[setting("vertAlign").attr("val")]
	if tag == "" || r.find("t") == nil {
		w.writeChildren(r)
		return
	}
	w.WriteString("<" + tag + ">")
	w.writeChildren(r)
	w.WriteString("</" + tag + ">")
}

// docxCell is a cell with the rows and the columns that it covers.
type docxCell struct {
	content      *element
	across, down int
}

func (w *docxWriter) writeTable(table *element) {
	var rows [][]*docxCell
	above := map[int]*docxCell{} // the cell that last began in each column
	for _, row := range unwrap(table, "tr") {
		if row.find("trPr", "del") != nil {
			continue
		}
		var cells []*docxCell
		column, _ := strconv.Atoi(row.find("trPr", "gridBefore").attr("val"))
		if column > 0 {
			cells = append(cells, &docxCell{across: column, down: 1})
		}
		for _, content := range unwrap(row, "tc") {
			span, _ := strconv.Atoi(content.find("tcPr", "gridSpan").attr("val"))
			merge := content.find("tcPr", "vMerge")
			if merge != nil && merge.attr("val") != "restart" && above[column] != nil {
				above[column].down++
			} else {
				above[column] = &docxCell{content: content, across: max(span, 1), down: 1}
				cells = append(cells, above[column])
			}
			column += max(span, 1)
		}
		rows = append(rows, cells)
	}
	w.WriteString("<table>")
	for _, cells := range rows {
		w.WriteString("<tr>")
		for _, cell := range cells {
			fmt.Fprintf(w, "<td colspan=%d rowspan=%d>", cell.across, cell.down)
			w.writeChildren(cell.content)
		}
	}
	w.WriteString("</table>")
}

// unwrap returns e's children of one name, with those that are wrapped in a form's controls.
func unwrap(e *element, name string) (found []*element) {
	for _, child := range e.children() {
		if child.XMLName.Local == name {
			found = append(found, child)
		} else if slices.Contains([]string{"sdt", "sdtContent", "customXml"}, child.XMLName.Local) {
			found = append(found, unwrap(child, name)...)
		}
	}
	return found
}

// writeNotes writes the footnotes or endnotes that the text refers to.
func (w *docxWriter) writeNotes(notes *element) {
	for _, note := range notes.children() {
		if number := w.notes[note.XMLName.Local+note.attr("id")]; number > 0 {
			fmt.Fprintf(w, "<dl><dt>[%d]<dd>", number)
			w.writeChildren(note)
			w.WriteString("</dl>")
		}
	}
}

// docxSymbol returns a character that is given by its place in a font. One that is unknown leaves a box, so
// that 5 µg does not become 5 g.
func docxSymbol(e *element) string {
	code, _ := strconv.ParseUint(e.attr("char"), 16, 16)
	if r, known := symbolFont[byte(code)]; known && e.attr("font") == "Symbol" {
		return string(r)
	}
	return "□"
}

var symbolFont = map[byte]rune{
	0x2D: '−', 0x44: 'Δ', 0x57: 'Ω', 0x61: 'α', 0x62: 'β', 0x64: 'δ', 0x67: 'γ', 0x6C: 'λ', 0x6D: 'µ', 0x70: 'π', 0x73: 'σ',
	0xA3: '≤', 0xAE: '→', 0xB0: '°', 0xB1: '±', 0xB3: '≥', 0xB4: '×', 0xB7: '•', 0xB8: '÷', 0xB9: '≠', 0xBB: '≈',
}

// docxFormula writes one of Word's formulas as MathML.
func docxFormula(e *element) string {
	if e == nil {
		return "<mrow></mrow>"
	}
	build := func(tag string, parts ...string) string {
		s := "<" + tag + ">"
		for _, part := range parts {
			s += docxFormula(e.find(part))
		}
		return s + "</" + tag + ">"
	}
	character := func(usual string, path ...string) string {
		if given := e.find(path...); given != nil {
			usual = given.attr("val")
		}
		return html.EscapeString(usual)
	}
	opening, closing := "<mrow>", "</mrow>"
	switch name := e.XMLName.Local; {
	case name == "del", name == "moveFrom", strings.HasSuffix(name, "Pr"):
		return ""
	case name == "t":
		return "<mi>" + html.EscapeString(e.Text) + "</mi>"
	case name == "f":
		return build("mfrac", "num", "den")
	case name == "sSup":
		return build("msup", "e", "sup")
	case name == "sSub":
		return build("msub", "e", "sub")
	case name == "sSubSup":
		return build("msubsup", "e", "sub", "sup")
	case name == "limLow":
		return build("munder", "e", "lim")
	case name == "limUpp":
		return build("mover", "e", "lim")
	case name == "rad" && e.find("deg", "r") == nil:
		return build("msqrt", "e")
	case name == "rad":
		return build("mroot", "e", "deg")
	case name == "nary":
		limits := docxFormula(e.find("sub")) + docxFormula(e.find("sup"))
		return "<mrow><msubsup><mo>" + character("∫", "naryPr", "chr") + "</mo>" + limits + "</msubsup>" + build("mrow", "e") + "</mrow>"
	case name == "d":
		opening = `<mfenced open="` + character("(", "dPr", "begChr") + `" close="` + character(")", "dPr", "endChr") + `">`
		closing = "</mfenced>"
	case name == "m", name == "eqArr":
		opening, closing = "<mtable>", "</mtable>"
	case name == "mr":
		opening, closing = "<mtr>", "</mtr>"
	}
	var inner strings.Builder
	for _, child := range e.Children {
		inner.WriteString(docxFormula(child))
	}
	return opening + inner.String() + closing
}
