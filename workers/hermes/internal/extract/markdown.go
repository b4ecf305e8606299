package extract

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	goldtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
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
	converter := goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(literalParser{}, 0))),
		goldmark.WithRendererOptions(goldhtml.WithUnsafe()), // the HTML is only read, and may hold del or sup
	)
	var page strings.Builder
	if err := converter.Convert([]byte(source), &page); err != nil {
		return document{Err: "the Markdown cannot be parsed: " + err.Error()}
	}
	return readConverted(page.String())
}

// literalParser keeps the characters that Markdown would take for markup where a writer meant them as they
// are: in 2*3*4, in 5~10 or 20~30, and in List<String>.
type literalParser struct{}

func (literalParser) Trigger() []byte { return []byte("*~<") }

func (literalParser) Parse(_ ast.Node, block goldtext.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	before := block.PrecendingCharacter()
	var isLiteral bool
	switch line[0] {
	case '*':
		isLiteral = unicode.IsDigit(before) && len(line) > 1 && unicode.IsDigit(rune(line[1]))
	case '~':
		isLiteral = !bytes.HasPrefix(line, []byte("~~"))
	case '<':
		m := tagName().FindSubmatch(line)
		isLiteral = m != nil && !isInlineTag(string(m[1]))
	}
	if !isLiteral {
		return nil
	}
	block.Advance(1)
	return ast.NewTextSegment(segment.WithStop(segment.Start + 1))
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
