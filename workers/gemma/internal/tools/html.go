package tools

import (
	"html"
	"net/url"
	"regexp"
	"strings"
)

// htmlText keeps a page's words, lines, preformatted text and links, and drops
// its scripts and menus. The result is only read by the model, so regular expressions are exact enough.
func htmlText(page string, base *url.URL) string {
	unseen := `(?is)<!--.*?-->`
	for _, name := range []string{"script", "style", "svg", "nav", "template", "noscript"} {
		unseen += `|<` + name + `[\s>].*?</` + name + `\s*>`
	}
	page = regexp.MustCompile(unseen).ReplaceAllString(page, "")
	tags := regexp.MustCompile(`<(/?[a-zA-Z!?][\w-]*)((?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*)>`)
	href := regexp.MustCompile(`(?i)\shref\s*=\s*["']?([^"'\s#]+)`)
	spaces := regexp.MustCompile(`\s+`)
	var out []byte
	var link string
	pre, done := false, 0
	write := func(s string) {
		if !pre {
			s = spaces.ReplaceAllString(s, " ")
			if len(out) == 0 || out[len(out)-1] == '\n' || out[len(out)-1] == ' ' {
				s = strings.TrimPrefix(s, " ")
			}
		}
		out = append(out, html.UnescapeString(s)...)
	}
	for _, m := range tags.FindAllStringSubmatchIndex(page, -1) {
		write(page[done:m[0]])
		done = m[1]
		tag := strings.ToLower(page[m[2]:m[3]])
		switch strings.TrimPrefix(tag, "/") {
		case "p", "div", "br", "hr", "li", "tr", "dt", "dd", "pre", "title", "section", "article", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6":
			if len(out) > 0 && out[len(out)-1] != '\n' {
				out = append(out, '\n')
			}
		}
		switch tag {
		case "pre", "/pre":
			pre = tag == "pre"
		case "li":
			write("- ")
		case "/td", "/th":
			write(" | ")
		case "a":
			if found := href.FindStringSubmatch(page[m[4]:m[5]]); found != nil {
				if u, err := base.Parse(html.UnescapeString(found[1])); err == nil && strings.HasPrefix(u.Scheme, "http") {
					link = " (" + u.String() + ")"
				}
			}
		case "/a":
			out = append(out, link...)
			link = ""
		}
	}
	write(page[done:])
	return strings.TrimSpace(string(out))
}
