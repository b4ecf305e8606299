package extract

import (
	"bytes"
	"net/http"
	"strings"

	"oyakata/internal/text"
	"oyakata/internal/webtext"
)

// read turns one input into text. Servers often declare the wrong type, so the body's own form counts first.
func read(in Input) document {
	switch {
	case isPDF(in.Body):
		return readPDF(in.Body)
	case in.ContentType == DocxType:
		return readDocx(in.Body)
	case strings.HasPrefix(in.URL, "file:") && in.ContentType == "application/pdf":
		return unreadable("the PDF is damaged or incomplete")
	case strings.HasPrefix(in.URL, "file:") && in.ContentType != "text/html":
		return readTextFile(in)
	}
	s, err := webtext.Decode(in.Body, in.ContentType)
	if err != nil {
		return unreadable("the page cannot be decoded: %v", err)
	}
	if isBinary(s) {
		kind := http.DetectContentType(in.Body)
		if strings.HasPrefix(kind, "text/") {
			kind = "binary data"
		}
		return unreadable("the page is %s; only HTML, PDF and text can be read", kind)
	}
	declared, _, _ := strings.Cut(strings.ToLower(in.ContentType), ";")
	declared = strings.TrimSpace(declared)
	if isHTML(declared, s) {
		return readHTML(s, in.URL)
	}
	markdown := strings.HasSuffix(declared, "markdown") || strings.HasSuffix(strings.ToLower(in.URL), ".md")
	return readText(s, markdown)
}

// isPDF allows the stray lines that servers print before a PDF, but not a page that mentions one.
func isPDF(body []byte) bool {
	head := bytes.TrimLeft(body[:min(len(body), 1024)], "\ufeff \t\r\n")
	return bytes.HasPrefix(head, []byte("%PDF-")) ||
		bytes.Contains(head, []byte("\n%PDF-")) && bytes.HasSuffix(bytes.TrimSpace(body), []byte("%%EOF"))
}

func isBinary(s string) bool {
	head, controls := text.Head(s, 4096), 0
	for _, r := range head {
		if r < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", r) {
			controls++
		}
	}
	return controls > 2 && controls*50 > len(head)
}

var (
	htmlStart = text.Regexp(`(?is)^\s*(<\?xml.*?\?>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html|head|body)[\s>]`)
	htmlTag   = text.Regexp(`(?i)<(html|head|body|meta|script|div|p|h[1-6]|br|a|table|ul|pre|span|article|main)[\s>/]`)
)

func isHTML(declared, s string) bool {
	head := strings.TrimSpace(text.Head(s, 8192))
	switch {
	case htmlStart().MatchString(head):
		return true
	case strings.HasPrefix(head, "<?xml"):
		return declared == "application/xhtml+xml"
	case strings.HasPrefix(head, `{"`), strings.HasPrefix(head, `[{`):
		return false
	case strings.Contains(declared, "html"):
		return strings.HasPrefix(head, "<") || htmlTag().MatchString(head)
	case strings.HasPrefix(declared, "text/"), strings.HasSuffix(declared, "xml"):
		return false
	}
	return strings.HasPrefix(head, "<") && htmlTag().MatchString(head)
}

// readText passes plain text through, and renders Markdown.
func readText(s string, markdown bool) document {
	if markdown {
		return readMarkdown(s)
	}
	return document{Blocks: []block{{Text: s}}}
}

// readTextFile reads a file of the user's, which has nowhere to declare an encoding. It refuses the whole file
// for one bad byte, since the user can mend it.
func readTextFile(in Input) document {
	s, err := text.Decode(in.Body, text.UTF8)
	if err != nil {
		return unreadable("%v: save it as UTF-8 text", err)
	}
	return readText(s, in.ContentType == "text/markdown")
}
