package extract

import (
	"strconv"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// maxScriptSize is the most bytes in a superscript or a subscript. Longer text in one is only small print.
const maxScriptSize = 60

// spellOutMarkup turns into text what the elements under n say by their form alone: formulas, the numbers of
// a list, ticks and quotation marks. It makes sup and sub of whatever a style raises or lowers.
func spellOutMarkup(n *html.Node) {
	switch {
	case n.Type != html.ElementNode && n.Type != html.DocumentNode:
		return
	case mathTag(n) == "math":
		setText(n, formula(n))
		n.Data = "math"
		return
	case isTeX(n):
		setText(n, dom.TextContent(n))
		n.Data = "math"
		return
	case n.Data == "ol":
		numberItems(n)
	case n.Data == "q":
		n.InsertBefore(dom.CreateTextNode("“"), n.FirstChild)
		n.AppendChild(dom.CreateTextNode("”"))
	case n.Data == "input" && dom.GetAttribute(n, "type") == "checkbox" && isInItemOrCell(n):
		tick := "☐ "
		if dom.HasAttribute(n, "checked") {
			tick = "☑ "
		}
		setText(n, tick)
	case n.Data == "td" || n.Data == "th":
		describeIcon(n)
	case n.Data == "span" && styleOf(n, "vertical-align") == "super":
		n.Data = "sup"
	case n.Data == "span" && styleOf(n, "vertical-align") == "sub":
		n.Data = "sub"
	}
	for child := range n.ChildNodes() {
		spellOutMarkup(child)
	}
}

// isTeX reports whether n is the source of a formula that MathJax would draw.
func isTeX(n *html.Node) bool {
	return n.Data == "script" && strings.HasPrefix(dom.GetAttribute(n, "type"), "math/tex")
}

func isLink(n *html.Node) bool { return n != nil && n.Type == html.ElementNode && n.Data == "a" }

func isInItemOrCell(n *html.Node) bool { return n.Parent.Data == "li" || n.Parent.Data == "td" }

func setText(n *html.Node, s string) {
	for n.FirstChild != nil {
		n.RemoveChild(n.FirstChild)
	}
	n.AppendChild(dom.CreateTextNode(s))
}

// numberItems puts its number before the first words of each item of a list that is numbered in digits.
func numberItems(list *html.Node) {
	if attributeOr(list, "type", "1") != "1" || styleOf(list, "list-style")+styleOf(list, "list-style-type") != "" {
		return
	}
	items := dom.Children(list)
	number, step := 1, 1
	if dom.HasAttribute(list, "reversed") {
		number, step = len(items), -1
	}
	number = numberAttribute(list, "start", number)
	for _, item := range items {
		if item.Data != "li" {
			continue
		}
		number = numberAttribute(item, "value", number)
		if words := firstText(item); words != nil {
			first := words
			for first.Parent != item && !isBlock(first.Parent.Data) {
				first = first.Parent
			}
			// Within a link the number counts as part of it, so that a list of links is still seen as one.
			if isLink(first) {
				first = first.FirstChild
			}
			first.Parent.InsertBefore(dom.CreateTextNode(strconv.Itoa(number)+". "), first)
		}
		number += step
	}
}

func numberAttribute(n *html.Node, name string, usual int) int {
	number, err := strconv.Atoi(strings.TrimSpace(dom.GetAttribute(n, name)))
	if err != nil {
		return usual
	}
	return number
}

// firstText returns the first text node under n that is not blank, or nil.
func firstText(n *html.Node) *html.Node {
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode && strings.TrimSpace(inner.Data) != "" {
			return inner
		}
	}
	return nil
}

// describeIcon gives a cell that holds only a picture, such as a tick, that picture's description.
func describeIcon(cell *html.Node) {
	if firstText(cell) != nil {
		return
	}
	for inner := range cell.Descendants() {
		if inner.Data == "img" && dom.GetAttribute(inner, "alt") != "" {
			setText(cell, dom.GetAttribute(inner, "alt"))
			return
		}
	}
}

// spellOutScript rewrites a sup or a sub element that follows the character before. It leaves one that is too
// long to be a script.
func spellOutScript(n *html.Node, before rune) {
	var inner strings.Builder
	isNote := false
	for d := range n.Descendants() {
		switch {
		case d.Type == html.TextNode:
			inner.WriteString(d.Data)
		case d.Data == "sup":
			inner.WriteByte('^')
		case d.Data == "sub":
			inner.WriteByte('_')
		case d.Data == "a":
			isNote = true
		}
		if inner.Len() > maxScriptSize {
			return
		}
	}
	s := strings.Join(strings.Fields(inner.String()), " ")
	switch {
	case n.Data == "sub" && strings.ContainsRune("/⁄", before), n.Data == "sup" && isNumerator(n):
	case n.Data == "sub":
		s = subscript(before, s)
	case (isNote || n.Parent.Data == "a") && noteNumbers().MatchString(s):
		s = "[" + s + "]"
	default:
		s = superscript(before, s)
	}
	if strings.HasSuffix(inner.String(), " ") {
		s += " "
	}
	setText(n, s)
}

// isNumerator reports whether a sup element begins a fraction that is set as <sup>1</sup>/<sub>2</sub>.
func isNumerator(sup *html.Node) bool {
	slash := sup.NextSibling
	return slash != nil && (slash.Data == "/" || slash.Data == "⁄") && slash.NextSibling != nil && slash.NextSibling.Data == "sub"
}

// styleOf returns the value that n's style attribute gives a property, in lower case, or "".
func styleOf(n *html.Node, property string) (value string) {
	for rule := range strings.SplitSeq(strings.ToLower(dom.GetAttribute(n, "style")), ";") {
		name, given, _ := strings.Cut(rule, ":")
		if strings.TrimSpace(name) == property {
			value, _, _ = strings.Cut(given, "!")
		}
	}
	return strings.TrimSpace(value)
}
