package extract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

// emptyPageSize is the most bytes of content in a page that still counts as empty.
const emptyPageSize = 200

func readHTML(source, address string) document {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return document{Err: "the HTML cannot be parsed: " + err.Error()}
	}
	var doc document
	var social string
	var scripted, mountPoint bool
	for n := range root.Descendants() {
		switch {
		case n.Type != html.ElementNode || n.Namespace != "":
		case n.Data == "title" && n.FirstChild != nil:
			doc.Title = cmp.Or(doc.Title, strings.TrimSpace(n.FirstChild.Data))
		case n.Data == "meta" && dom.GetAttribute(n, "property") == "og:title":
			social = dom.GetAttribute(n, "content")
		case n.Data == "script":
			scripted = scripted || !strings.Contains(dom.GetAttribute(n, "type"), "json")
		case n.Data == "app-root" || slices.Contains([]string{"root", "app", "__next", "__nuxt"}, dom.GetAttribute(n, "id")):
			mountPoint = mountPoint || proseSize(n) == 0
		}
	}
	removeHidden(root)
	l := layout{isBoilerplate: boilerplateTest(proseSize(root))}
	l.walk(root, scope{})
	l.flush()
	chooseMain(root, l.pieces, address)

	doc.Title = cmp.Or(doc.Title, social)
	var content strings.Builder
	for _, p := range l.pieces {
		doc.Blocks = append(doc.Blocks, p.block)
		if p.Heading {
			doc.Title = cmp.Or(doc.Title, p.Text)
		} else if !p.boilerplate && p.links < p.size && content.Len() <= emptyPageSize {
			content.WriteString(p.Text)
		}
	}
	said := strings.ToLower(content.String())
	waiting := slices.ContainsFunc([]string{"javascript", "loading", "読み込み"}, func(s string) bool { return strings.Contains(said, s) })
	doc.NeedsScript = scripted && len(said) <= emptyPageSize && (mountPoint || waiting || len(said) < emptyPageSize/4 && len(l.pieces) < 50)
	return doc
}

// removeHidden leaves only the elements and text that a reader sees.
func removeHidden(n *html.Node) {
	for child := n.FirstChild; child != nil; {
		next := child.NextSibling
		if child.Type == html.ElementNode && !isHidden(child) {
			removeHidden(child)
		} else if child.Type != html.TextNode {
			n.RemoveChild(child)
		}
		child = next
	}
}

func isHidden(n *html.Node) bool {
	switch n.Data {
	case "html", "body":
		return false // pages hide these until a script has run
	case "head", "title", "script", "style", "noscript", "template", "rt", "rp", "rtc", "svg", "canvas", "iframe", "object",
		"audio", "video", "select", "datalist", "textarea", "noembed", "noframes", "annotation", "annotation-xml":
		return true
	case "dialog":
		if !dom.HasAttribute(n, "open") {
			return true
		}
	case "a":
		// The permalink beside a heading shows only under the pointer.
		if c := n.FirstChild; c != nil && c == n.LastChild && (c.Data == "¶" || c.Data == "#") {
			return true
		}
	}
	if dom.HasAttribute(n, "hidden") && dom.GetAttribute(n, "hidden") != "until-found" || dom.GetAttribute(n, "aria-hidden") == "true" {
		return true
	}
	for rule := range strings.SplitSeq(strings.ToLower(dom.GetAttribute(n, "style")), ";") {
		switch strings.TrimSuffix(strings.Join(strings.Fields(rule), ""), "!important") {
		case "display:none", "visibility:hidden", "visibility:collapse":
			return true
		}
	}
	// A class such as "hidden md:block" hides only on small screens.
	class := dom.GetAttribute(n, "class")
	return slices.Contains(strings.Fields(class), "hidden") && !strings.Contains(class, ":")
}

// proseSize counts the bytes of text under n that are not in links.
func proseSize(n *html.Node) int {
	if n.Type == html.TextNode {
		return len(strings.TrimSpace(n.Data))
	}
	size := 0
	if n.Data != "a" || dom.GetAttribute(n, "href") == "" {
		for child := range n.ChildNodes() {
			size += proseSize(child)
		}
	}
	return size
}
