package extract

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

const (
	// Text outside Readability's choice is dropped if that choice holds enoughPercent of the page's prose. A
	// choice with manualHeadings or more is a manual, whose last sections are kept however short they are.
	enoughPercent  = 80
	manualHeadings = 5
	// Longer pages are manuals, on which readability is slow and keeps little.
	maxArticleNodes = 5000
)

// boilerplateTest returns a function that reports whether an element is navigation, a footer or the like.
// prose is the size of the whole page's prose.
func boilerplateTest(prose int) func(*html.Node, scope) bool {
	return func(n *html.Node, s scope) bool {
		// Some sites wrap everything in a form, or in a class such as "has-sidebar".
		return looksLikeBoilerplate(n, s) && (n.Data == "nav" || proseSize(n)*2 <= prose || prose < emptyPageSize)
	}
}

func looksLikeBoilerplate(n *html.Node, s scope) bool {
	class := strings.ToLower(dom.GetAttribute(n, "class"))
	switch n.Data {
	case "nav", "footer", "form", "search", "dialog":
		return true
	case "aside":
		return !strings.Contains(class, "footnote") && dom.GetAttribute(n, "role") != "note"
	case "header":
		return !s.inMain && !s.inArticle
	case "div", "ul", "ol", "table":
	default:
		return false
	}
	switch dom.GetAttribute(n, "role") {
	case "navigation", "banner", "contentinfo", "complementary", "search", "menu", "menubar", "dialog":
		return true
	}
	// Ids are compared whole, since manuals make them from their headings.
	words := strings.FieldsFunc(class, func(r rune) bool { return r < 'a' || r > 'z' })
	for _, word := range append(words, strings.ToLower(dom.GetAttribute(n, "id"))) {
		switch word {
		case "nav", "navbar", "navigation", "navheader", "navfooter", "gnav", "menu", "sidebar", "footer", "breadcrumb",
			"breadcrumbs", "toc", "pagination", "share", "related", "cookie", "consent", "ads", "advertisement":
			return true
		case "header", "masthead":
			if !s.inMain && !s.inArticle {
				return true
			}
		}
	}
	return false
}

// chooseMain sets Aside on the pieces that are not main content. It modifies the tree under root, which must
// not be used afterwards.
func chooseMain(root *html.Node, pieces []piece, address string) {
	prose := func(keep func(piece) bool) (size int) {
		for _, p := range pieces {
			if !p.boilerplate && keep(p) {
				size += p.size - p.links
			}
		}
		return size
	}
	all := prose(func(piece) bool { return true })
	hasMain := prose(func(p piece) bool { return p.inMain })*2 > all
	for i, p := range pieces {
		pieces[i].Aside = p.boilerplate || hasMain && !p.inMain
	}
	if !slices.ContainsFunc(pieces, func(p piece) bool { return !p.Aside }) {
		for i := range pieces {
			pieces[i].Aside = false
		}
		return
	}

	chosen := keptByReadability(root, pieces, address)
	first, last := slices.Index(chosen, true), len(chosen)-1
	if first < 0 {
		return
	}
	for !chosen[last] {
		last--
	}
	// A table is kept whole or not at all.
	for last+1 < len(pieces) && pieces[last].row && pieces[last+1].row {
		last++
	}
	for first > 0 && pieces[first].row && pieces[first-1].row {
		first--
	}
	// Readability drops the title, and code, tables and lists within the article. They are wanted.
	for i := first - 1; i >= max(0, first-4); i-- {
		if pieces[i].Heading && !pieces[i].Aside {
			first = i
			break
		}
	}
	var inside, total, headings int
	for i, p := range pieces {
		if !p.Aside {
			total += p.size - p.links
			if first <= i && i <= last {
				inside += p.size - p.links
				if p.Heading {
					headings++
				}
			}
		}
	}
	enough := inside*100 >= total*enoughPercent && headings < manualHeadings
	for i, p := range pieces {
		// Where readability keeps too little, only the lists of links around its choice go.
		// It takes a collapsed section for clutter, so one is never dropped on its word.
		if (i < first || i > last) && (enough && !p.folded || p.links == p.size && !p.Heading && !p.inMain) {
			pieces[i].Aside = true
		}
	}
}

// keptByReadability reports, for each piece, whether Readability keeps it. The library rebuilds the tree, so
// each text node is first wrapped in an element that carries its piece's number. It returns nil if the page is
// too long or the library finds no article.
func keptByReadability(root *html.Node, pieces []piece, address string) []bool {
	const mark = "data-hermes-piece"
	nodes := 0
	for _, p := range pieces {
		nodes += len(p.nodes)
	}
	if nodes > maxArticleNodes {
		return nil
	}
	for i, p := range pieces {
		for _, n := range p.nodes {
			span := &html.Node{Type: html.ElementNode, Data: "span", Attr: []html.Attribute{{Key: mark, Val: strconv.Itoa(i)}}}
			n.Parent.InsertBefore(span, n)
			n.Parent.RemoveChild(n)
			span.AppendChild(n)
		}
	}
	base, err := url.Parse(address)
	if err != nil {
		base = &url.URL{}
	}
	parser := readability.NewParser()
	found, err := parser.ParseAndMutate(root, base)
	if err != nil || found.Node == nil {
		return nil
	}
	chosen := make([]bool, len(pieces))
	for n := range found.Node.Descendants() {
		if i, err := strconv.Atoi(dom.GetAttribute(n, mark)); err == nil && 0 <= i && i < len(pieces) && !pieces[i].Aside {
			chosen[i] = true
		}
	}
	return chosen
}
