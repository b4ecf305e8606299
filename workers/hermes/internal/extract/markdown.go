package extract

import (
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/gomarkdown/markdown"
	"github.com/gomarkdown/markdown/ast"
	"github.com/gomarkdown/markdown/html"
	"github.com/gomarkdown/markdown/parser"
	"golang.org/x/net/html/atom"

	"oyakata/internal/text"
)

var (
	frontMatter = text.Regexp(`\A---[ \t]*\n([\w"'-]+:(?s:.*?)\n)---[ \t]*\n`)
	tagName     = text.Regexp(`^</?([A-Za-z][A-Za-z0-9]*)[ >]`)
)

// readMarkdown reads Markdown as it is shown, so that a quotation need not repeat its marks.
func readMarkdown(source string) document {
	source = frontMatter().ReplaceAllString(text.Plain(source), "```\n$1```\n")
	tree := parser.NewCommonMarkWithExtensions(parser.Tables | parser.Strikethrough).Parse([]byte(source))
	// Raw HTML is kept: the page is only read, and may hold del or sup.
	renderer := html.NewRenderer(html.RendererOptions{RenderNodeHook: renderLiteral})
	return readConverted(string(markdown.Render(tree, renderer)))
}

// renderLiteral writes the characters that Markdown takes for markup where a writer meant them as they
// are: in 2*3*4, and in List<String>. It leaves every other node to the renderer.
func renderLiteral(w io.Writer, node ast.Node, _ bool) (next ast.WalkStatus, rendered bool) {
	switch node := node.(type) {
	case *ast.Emph:
		if isBetweenDigits(node) {
			html.EscapeHTML(w, []byte("*"))
			return ast.GoToNext, true
		}
	case *ast.HTMLSpan:
		if m := tagName().FindSubmatch(node.Literal); m != nil && !isInlineTag(string(m[1])) {
			html.EscapeHTML(w, node.Literal)
			return ast.GoToNext, true
		}
	}
	return ast.GoToNext, false
}

// isBetweenDigits reports whether the mark that opens an emphasis has a digit on each side.
func isBetweenDigits(emphasis *ast.Emph) bool {
	before, _ := ast.GetPrevNode(emphasis).(*ast.Text)
	after, _ := ast.GetFirstChild(emphasis).(*ast.Text)
	if before == nil || after == nil {
		return false
	}
	last, _ := utf8.DecodeLastRune(before.Literal)
	first, _ := utf8.DecodeRune(after.Literal)
	return unicode.IsDigit(last) && unicode.IsDigit(first)
}

// isInlineTag reports whether name is a tag that writers use within a line of Markdown, rather than a
// placeholder such as <title> or <S>.
func isInlineTag(name string) bool {
	switch atom.Lookup([]byte(name)) {
	case atom.A, atom.Abbr, atom.B, atom.Br, atom.Cite, atom.Code, atom.Del, atom.Em, atom.Font, atom.I, atom.Img, atom.Ins, atom.Kbd,
		atom.Mark, atom.Math, atom.Q, atom.Rp, atom.Rt, atom.Ruby, atom.S, atom.Small, atom.Span, atom.Strike, atom.Strong, atom.Sub, atom.Sup, atom.U, atom.Var:
		return true
	}
	return isBlock(name) || mathElement().MatchString(name)
}

var mathElement = text.Regexp(`^m(i|n|o|row|frac|sup|sub|subsup|sqrt|root|text)$`)
