package extract

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// formula writes a MathML element on one line, as in (a+b)/2 and x^2.
func formula(n *html.Node) string {
	if n.Type == html.TextNode {
		return strings.Map(withoutInvisibleOperator, strings.Join(strings.Fields(n.Data), " "))
	}
	var parts []string
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode || strings.TrimSpace(child.Data) != "" {
			parts = append(parts, formula(child))
		}
	}
	part := func(i int) string {
		if i < len(parts) {
			return parts[i]
		}
		return ""
	}
	switch mathTag(n) {
	case "mfrac":
		if strings.HasPrefix(dom.GetAttribute(n, "linethickness"), "0") && !strings.Contains(dom.GetAttribute(n, "linethickness"), ".") {
			return part(0) + " choose " + part(1)
		}
		return grouped(part(0)) + "/" + grouped(part(1))
	case "msup", "mover":
		return formulaBase(part(0)) + formulaScript("^", part(1))
	case "msub", "munder":
		return formulaBase(part(0)) + formulaScript("_", part(1))
	case "msubsup", "munderover":
		return formulaBase(part(0)) + formulaScript("_", part(1)) + formulaScript("^", part(2))
	case "mmultiscripts":
		return multiscripts(n)
	case "msqrt":
		return "√" + grouped(joinTerms(parts))
	case "mroot":
		return grouped(part(0)) + "^(1/" + grouped(part(1)) + ")"
	case "mfenced":
		return attributeOr(n, "open", "(") + strings.Join(parts, attributeOr(n, "separators", ",")) + attributeOr(n, "close", ")")
	case "mtable":
		return strings.Join(parts, "; ")
	case "mtr", "mlabeledtr":
		return strings.Join(parts, ", ")
	case "semantics", "maction":
		return part(0)
	case "mphantom", "annotation", "annotation-xml":
		return ""
	case "mspace":
		return " "
	case "mtext":
		return " " + joinTerms(parts) + " "
	case "math":
		return cmp.Or(strings.Join(strings.Fields(joinTerms(parts)), " "), dom.GetAttribute(n, "alttext"))
	}
	return joinTerms(parts)
}

// mathTag returns an element's name without a prefix such as "mml:", which journals' pages use.
func mathTag(n *html.Node) string { return n.Data[strings.LastIndexByte(n.Data, ':')+1:] }

func withoutInvisibleOperator(r rune) rune {
	if '\u2061' <= r && r <= '\u2064' {
		return -1
	}
	return r
}

// joinTerms puts terms side by side. A space keeps 1 and 1/2 from becoming 11/2, and 1/2 and x from 1/2x.
func joinTerms(terms []string) string {
	var b strings.Builder
	previous := ""
	for _, term := range terms {
		if term == "" {
			continue
		}
		last, _ := utf8.DecodeLastRuneInString(previous)
		first, _ := utf8.DecodeRuneInString(term)
		isCompound := strings.ContainsAny(previous, "/^_√") || len(previous) > 1 && unicode.IsLetter(last)
		if isLetterOrDigit(last) && isLetterOrDigit(first) && (isCompound || unicode.IsDigit(first)) {
			b.WriteByte(' ')
		}
		b.WriteString(term)
		previous = term
	}
	return b.String()
}

// formulaBase brackets what bears a script, if the script would otherwise seem to belong to its last term.
func formulaBase(s string) string {
	if strings.ContainsAny(s, "+-−/^ ") && !strings.HasSuffix(s, ")") {
		return "(" + s + ")"
	}
	return s
}

func formulaScript(mark, s string) string {
	if !strings.ContainsFunc(s, isLetterOrDigit) { // a prime or an accent, or nothing
		return s
	}
	return mark + grouped(s)
}

// multiscripts writes a base with pairs of a subscript and a superscript. Those after mprescripts go before it.
func multiscripts(n *html.Node) string {
	children := dom.Children(n)
	if len(children) == 0 {
		return ""
	}
	var before, after strings.Builder
	side, count := &after, 0
	for _, child := range children[1:] {
		if mathTag(child) == "mprescripts" {
			side, count = &before, 0
			continue
		}
		side.WriteString(formulaScript([]string{"_", "^"}[count%2], formula(child)))
		count++
	}
	return joinTerms([]string{before.String(), formulaBase(formula(children[0])) + after.String()})
}

func attributeOr(n *html.Node, name, usual string) string {
	if dom.HasAttribute(n, name) {
		return dom.GetAttribute(n, name)
	}
	return usual
}
