package extract

import (
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"oyakata/internal/text"
)

// unfoldedMark is the attribute that removeUnseen puts on a collapsed section.
const unfoldedMark = "data-hermes-unfolded"

// removeUnseen leaves only the elements and text that a reader sees, or can unfold with a click. Text that is
// struck out goes too, since the page no longer says it.
func removeUnseen(root *html.Node) { removeUnseenUnder(root, controlledIDs(root)) }

func removeUnseenUnder(n *html.Node, controlled map[string]bool) {
	for child, next := n.FirstChild, (*html.Node)(nil); child != nil; child = next {
		next = child.NextSibling
		if child.Type == html.TextNode {
			continue
		}
		if child.Type == html.ElementNode && isHidden(child) && (isCollapsed(child, controlled) || holdsOnlyFormula(child)) {
			unfold(child)
		}
		switch {
		case child.Type != html.ElementNode:
			n.RemoveChild(child)
		case !isNeverText(child) && !isHidden(child) && !isStruckOut(child):
			removeUnseenUnder(child, controlled)
		case (child.Data == "td" || child.Data == "th") && !takesNoRoom(child): // the cells after it keep their places
			setText(child, "")
			unfold(child)
		default:
			n.RemoveChild(child)
		}
	}
}

func isNeverText(n *html.Node) bool {
	switch n.Data {
	case "head", "title", "style", "noscript", "rt", "rp", "rtc", "svg", "canvas", "iframe", "object",
		"audio", "video", "select", "datalist", "textarea", "noembed", "noframes", "annotation", "annotation-xml":
		return true
	case "script":
		return !isTeX(n)
	case "template":
		return !dom.HasAttribute(n, "shadowrootmode")
	case "dialog":
		return !dom.HasAttribute(n, "open")
	case "a":
		// The permalink beside a heading shows only under the pointer.
		c := n.FirstChild
		return c != nil && c == n.LastChild && (c.Data == "¶" || c.Data == "#")
	}
	return false
}

func isHidden(n *html.Node) bool {
	if n.Data == "html" || n.Data == "body" { // pages hide these until a script has run
		return false
	}
	visibility := styleOf(n, "visibility")
	return takesNoRoom(n) || dom.GetAttribute(n, "aria-hidden") == "true" || visibility == "hidden" || visibility == "collapse"
}

func takesNoRoom(n *html.Node) bool {
	// A class such as "hidden md:block" hides only on small screens.
	class := dom.GetAttribute(n, "class")
	byClass := slices.Contains(strings.Fields(class), "hidden") && !strings.Contains(class, ":")
	return byClass || dom.HasAttribute(n, "hidden") || styleOf(n, "display") == "none"
}

func isStruckOut(n *html.Node) bool {
	decoration := styleOf(n, "text-decoration") + styleOf(n, "text-decoration-line")
	return n.Data == "del" || n.Data == "s" || n.Data == "strike" || dom.GetAttribute(n, "role") == "deletion" ||
		strings.Contains(decoration, "line-through") || slices.Contains(strings.Fields(dom.GetAttribute(n, "class")), "line-through")
}

// controlledIDs returns the ids of the elements that a button or a link in the page shows or hides.
func controlledIDs(root *html.Node) map[string]bool {
	ids := map[string]bool{}
	for n := range root.Descendants() {
		for _, a := range n.Attr {
			switch a.Key {
			case "aria-controls", "data-target", "data-bs-target", "popovertarget", "href":
				if a.Key == "href" && !strings.HasPrefix(a.Val, "#") {
					continue
				}
				for id := range strings.FieldsSeq(a.Val) {
					ids[strings.TrimPrefix(id, "#")] = true
				}
			case "onclick":
				for _, m := range quotedID().FindAllStringSubmatch(a.Val, -1) {
					ids[m[1]] = true
				}
			}
		}
	}
	delete(ids, "")
	return ids
}

var (
	quotedID     = text.Regexp(`['"]#?([\w-]+)['"]`)
	foldingClass = text.Regexp(`(?i)collaps|accordion|tab-?pane|tabs?[-_]+(content|item)|spoiler|faq|expandable|read-?more|toggle`)
)

// isCollapsed reports whether the page gives a reader a way to show the hidden element n. Hidden text without
// one is not for readers, and may be meant to mislead a model.
func isCollapsed(n *html.Node, controlled map[string]bool) bool {
	role := dom.GetAttribute(n, "role")
	if dom.GetAttribute(n, "hidden") == "until-found" || role == "tabpanel" || role == "region" && dom.HasAttribute(n, "aria-labelledby") ||
		controlled[dom.GetAttribute(n, "id")] {
		return true
	}
	if !isBlock(n.Data) { // such as an icon, or the other label of a button
		return false
	}
	for around, depth := n, 0; around != nil && around.Data != "body" && depth < 3; around, depth = around.Parent, depth+1 {
		if foldingClass().MatchString(dom.GetAttribute(around, "class")) {
			return true
		}
	}
	heading := dom.PreviousElementSibling(n)
	return heading != nil && (isToggle(heading) || slices.ContainsFunc(dom.Children(heading), isToggle))
}

func isToggle(n *html.Node) bool {
	return dom.GetAttribute(n, "aria-expanded") == "false" || foldingClass().MatchString(dom.GetAttribute(n, "class"))
}

// holdsOnlyFormula reports whether n is the MathML that a page keeps beside its picture of a formula.
func holdsOnlyFormula(n *html.Node) bool {
	children := dom.Children(n)
	if len(children) != 1 || mathTag(children[0]) != "math" {
		return false
	}
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" {
			return false
		}
	}
	return true
}

// unfold removes what hides n, since Readability too would drop it.
func unfold(n *html.Node) {
	for _, name := range []string{"hidden", "aria-hidden", "style"} {
		dom.RemoveAttribute(n, name)
	}
	classes := slices.DeleteFunc(strings.Fields(dom.GetAttribute(n, "class")), func(class string) bool { return class == "hidden" })
	dom.SetAttribute(n, "class", strings.Join(classes, " "))
	dom.SetAttribute(n, unfoldedMark, "")
}
