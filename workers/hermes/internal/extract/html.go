package extract

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"oyakata/internal/webtext"
)

const (
	// emptyPageSize is the most bytes of content in a page that still counts as empty.
	emptyPageSize = 200
	// noticeSize is the most bytes of prose in a page that only says that it has moved.
	noticeSize = 400
)

func readHTML(source, address string) document {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return unreadable("the HTML cannot be parsed: %v", err)
	}
	var doc document
	var social, refresh, base string
	var scripted, mountPoint bool
	for n := range root.Descendants() {
		switch {
		case n.Type != html.ElementNode || n.Namespace != "":
		case n.Data == "title" && n.FirstChild != nil:
			doc.Title = cmp.Or(doc.Title, strings.TrimSpace(n.FirstChild.Data))
		case n.Data == "meta" && dom.GetAttribute(n, "property") == "og:title":
			social = dom.GetAttribute(n, "content")
		case n.Data == "meta" && strings.EqualFold(dom.GetAttribute(n, "http-equiv"), "refresh"):
			refresh = cmp.Or(refresh, dom.GetAttribute(n, "content"))
		case n.Data == "base":
			base = cmp.Or(base, dom.GetAttribute(n, "href"))
		case n.Data == "script":
			scripted = scripted || !strings.Contains(dom.GetAttribute(n, "type"), "json")
		case n.Data == "app-root" || slices.Contains([]string{"root", "app", "__next", "__nuxt"}, dom.GetAttribute(n, "id")):
			mountPoint = mountPoint || proseSize(n) == 0
		}
	}
	if err := prepare(root); err != nil {
		return unreadable("the page cannot be read: %v", err)
	}
	prose := proseSize(root)
	doc.Redirect = redirectOf(webtext.ParseRefresh(refresh, baseAddress(address, base)), prose)
	l := layout{isBoilerplate: boilerplateTest(prose)}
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

// readConverted reads HTML that was made from another format. All of it is main content.
func readConverted(source string) document {
	root, err := html.Parse(strings.NewReader(source))
	if err == nil {
		err = prepare(root)
	}
	if err != nil {
		return unreadable("the document cannot be read: %v", err)
	}
	l := layout{isBoilerplate: func(*html.Node, scope) bool { return false }}
	l.walk(root, scope{})
	l.flush()
	var doc document
	for _, p := range l.pieces {
		doc.Blocks = append(doc.Blocks, p.block)
		if p.Heading {
			doc.Title = cmp.Or(doc.Title, p.Text)
		}
	}
	return doc
}

// prepare changes a tree so that its text alone says what a reader would understand from the page.
func prepare(root *html.Node) error {
	removeUnseen(root)
	spellOutMarkup(root)
	return expandSpans(root)
}

// redirectOf returns the address that a page with a meta refresh sends its reader on to, or "". A page that
// stays long enough to be read, and has something to read, is no redirect.
func redirectOf(refresh webtext.Refresh, prose int) string {
	if refresh.IsPrompt() || prose <= noticeSize {
		return refresh.Target
	}
	return ""
}

// baseAddress returns what a page's relative addresses start from, given the href of its base element.
func baseAddress(address, href string) string {
	page, err := url.Parse(address)
	if err == nil {
		page, err = page.Parse(href)
	}
	if err != nil {
		return address
	}
	return page.String()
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
