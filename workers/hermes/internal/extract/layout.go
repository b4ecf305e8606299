package extract

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// piece is a block of an HTML page, with what is needed to judge it.
type piece struct {
	block
	nodes       []*html.Node // its text nodes
	size, links int          // bytes of text, and those inside links
	boilerplate bool         // in navigation, a header, a footer, an aside or a form
	inMain      bool         // in the element that the page calls its main content
	folded      bool         // in a section that a reader opens with a click
	row         bool         // a row of a table
}

// scope is what a node inherits from its ancestors.
type scope struct{ pre, heading, link, row, boilerplate, inMain, inArticle, folded bool }

// layout sets a page's visible text as blocks, much as a browser would.
type layout struct {
	isBoilerplate func(*html.Node, scope) bool
	pieces        []piece
	open          piece
	buf           []byte
	gap           string // what separates the next text from buf
	term          bool   // buf ends in a term, which waits for its definition
	cells         int    // how many of its row's have begun
}

// The gaps that are a space only in some places.
const (
	sourceBreak = "source line break" // except in Japanese
	numberBreak = "end of a number"   // between two digits
)

func isBlock(tag string) bool {
	switch tag {
	case "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt",
		"fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr",
		"legend", "li", "main", "menu", "nav", "ol", "p", "pre", "search", "section", "summary", "table", "td", "th", "tr", "ul", "xmp":
		return true
	}
	return false
}

func isHeading(tag string) bool {
	return len(tag) == 2 && tag[0] == 'h' && '1' <= tag[1] && tag[1] <= '6'
}

func (l *layout) walk(n *html.Node, s scope) {
	if n.Type == html.TextNode {
		l.write(n, s)
		return
	}
	tag, inRow := n.Data, s.row
	switch {
	case tag == "br":
		l.lineBreak(s)
	case inRow && (tag == "td" || tag == "th"):
		l.startCell()
	case isBlock(tag):
		l.boundary(s)
		s.boilerplate = s.boilerplate || l.isBoilerplate(n, s)
		s.inMain = s.inMain || tag == "main" || dom.GetAttribute(n, "role") == "main"
		s.inArticle = s.inArticle || tag == "article" || tag == "section"
		s.heading = s.heading || isHeading(tag)
		s.pre = s.pre || tag == "pre" || tag == "xmp"
		s.folded = s.folded || tag == "details" || dom.HasAttribute(n, unfoldedMark)
		if tag == "tr" && isDataRow(n) {
			s.row, l.cells = true, 0
		}
	case tag == "sup" || tag == "sub":
		mergeScripts(n)
		spellOutScript(n, l.touching())
		l.endNumber()
	case tag == "math":
		l.endNumber()
	case tag == "a":
		s.link = s.link || dom.GetAttribute(n, "href") != ""
	}
	for child := range n.ChildNodes() {
		l.walk(child, s)
	}
	if tag == "sup" || tag == "sub" || tag == "math" {
		l.endNumber()
	}
	if !isBlock(tag) {
		return
	}
	if tag == "dt" || tag == "dd" || tag == "dl" {
		l.term = tag == "dt" && len(l.buf) > 0
	}
	s.row, s.pre = inRow, s.pre && tag != "pre" && tag != "xmp"
	l.boundary(s)
}

// touching returns the character that the next text would touch, or a space.
func (l *layout) touching() rune {
	if len(l.buf) == 0 || l.gap != "" && l.gap != numberBreak {
		return ' '
	}
	last, _ := utf8.DecodeLastRune(l.buf)
	return last
}

// endNumber keeps a digit that follows from joining one that has been written.
func (l *layout) endNumber() {
	if l.gap == "" {
		l.gap = numberBreak
	}
}

// startCell parts a cell from the one before it, even if either is empty.
func (l *layout) startCell() {
	if l.cells > 0 {
		l.gap = " "
		l.put('|')
		l.gap = " "
	}
	l.cells++
}

// mergeScripts moves into n the content of the elements of its kind that follow it at once. Editors split one
// exponent into several.
func mergeScripts(n *html.Node) {
	for next := n.NextSibling; next != nil && next.Type == html.ElementNode && next.Data == n.Data; next = n.NextSibling {
		if isLink(next.FirstChild) { // each of these is a footnote of its own
			return
		}
		for next.FirstChild != nil {
			child := next.FirstChild
			next.RemoveChild(child)
			n.AppendChild(child)
		}
		n.Parent.RemoveChild(next)
	}
}

// isDataRow tells a row of data from one that lays out the page.
func isDataRow(tr *html.Node) bool {
	size := 0
	for n := range tr.Descendants() {
		if n.Type == html.TextNode {
			size += len(strings.TrimSpace(n.Data))
		} else if n.Data == "table" || n.Data == "pre" || isHeading(n.Data) {
			return false
		}
	}
	return size < 2000
}

func (l *layout) boundary(s scope) {
	switch {
	case s.row:
		l.gap = " "
	case s.pre || l.term:
		l.gap = "\n"
	default:
		l.flush()
	}
}

func (l *layout) lineBreak(s scope) {
	switch {
	case s.pre:
		l.buf = append(l.buf, '\n')
	case s.row || s.heading:
		l.gap = " "
	case l.gap == "\n" && !l.term:
		l.flush()
	default:
		l.gap = "\n"
	}
}

func (l *layout) flush() {
	if l.open.size > 0 {
		l.open.Text = string(l.buf)
		l.pieces = append(l.pieces, l.open)
	}
	l.open, l.buf, l.gap, l.term = piece{}, l.buf[:0], "", false
}

func (l *layout) write(n *html.Node, s scope) {
	for _, r := range n.Data {
		switch {
		case r == '\u00ad' || r == '\u200b' || r == '\ufeff':
		case s.pre:
			if r == '\u00a0' {
				r = ' '
			}
			l.put(r)
		case r == '\n' && l.gap != "\n":
			l.gap = sourceBreak
		case unicode.IsSpace(r) && r != '\u3000':
			if l.gap == "" || l.gap == numberBreak {
				l.gap = " "
			}
		default:
			l.put(r)
		}
	}
	size := len(strings.TrimSpace(n.Data))
	if size == 0 {
		return
	}
	p := &l.open
	p.Heading = s.heading && (p.size == 0 || p.Heading)
	p.boilerplate, p.inMain, p.folded, p.row = s.boilerplate, s.inMain, s.folded, s.row
	l.term = false
	p.nodes = append(p.nodes, n)
	p.size += size
	if s.link {
		p.links += size
	}
}

func (l *layout) put(r rune) {
	if l.gap != "" && len(l.buf) > 0 {
		last, _ := utf8.DecodeLastRune(l.buf)
		switch {
		case last == '\n':
		case l.gap == numberBreak:
			if unicode.IsDigit(last) && unicode.IsDigit(r) {
				l.buf = append(l.buf, ' ')
			}
		case l.gap != sourceBreak:
			l.buf = append(l.buf, l.gap...)
		case !unspaced(last) || !unspaced(r):
			l.buf = append(l.buf, ' ')
		}
	}
	l.buf = utf8.AppendRune(l.buf, r)
	l.gap = ""
}

// unspaced reports whether r is Japanese or Chinese, which have no spaces between words.
func unspaced(r rune) bool {
	return 0x2E80 <= r && r <= 0x30FF || 0xFF00 <= r && r <= 0xFF9F || unicode.Is(unicode.Han, r)
}
