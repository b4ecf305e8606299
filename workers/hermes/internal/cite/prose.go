package cite

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"oyakata/internal/text"
)

var patterns = sync.OnceValue(func() (p struct{ list, code, link, address, quoted, citation, ownSection *regexp.Regexp }) {
	p.list = regexp.MustCompile(`^\s*([-*+]|\d+[.)])\s`)
	p.code = regexp.MustCompile("`[^`]+`")
	p.link = regexp.MustCompile(`!?\[([^\[\]]*)\]\(\s*<?((?:[^()\s>]|\([^()\s]*\))*)>?[^()]*\)`)
	p.address = regexp.MustCompile(`(?i)<?\b(?:(?:https?|ftp)://|www\.)[!#-'*-;=?-Z^_a-z~]*[\w/=#-](?:\([\w.-]*\))?>?`)
	p.quoted = regexp.MustCompile(`"[^"]*"|“[^”]*”|「[^」]*」`)
	p.citation = regexp.MustCompile(`[\[【［]\^?\s*S?\d{1,4}(?:\s*[,、–-]\s*S?\d{1,4})*\s*[\]】］]`)
	p.ownSection = regexp.MustCompile(`(?i)^[#*\s\d.]*(sources?|references?|citations?|bibliography|works cited|出典|参考文献|参考資料|情報源|引用元)[*:：\s]*$`)
	return p
})

// Below this many bytes, what stands in quotation marks is a term rather than a quotation.
const shortestInProse = 36

// Marks counts what was wrong with a model's prose.
type Marks struct {
	Uncited   int // paragraphs that cite no finding
	Citations int // of findings that do not exist
	Quotes    int // that are in no stored page
	Links     int // to pages that were not read
}

// checker makes a model's Markdown fit to stand in a report. What it has passed, it passes unchanged.
type checker struct {
	*Report
	Marks
	words *words
	cited bool // the paragraph in hand
}

// checkProse marks what nothing supports, and removes unread addresses, the model's own source
// lists, repeated paragraphs, images and HTML. No heading is left as high as the report's own.
func (r *Report) checkProse(prose string) (string, Marks) {
	c := &checker{Report: r, words: wordsFor(r.Language)}
	var out, paragraph []string
	seen := map[string]bool{}
	flush := func() {
		if whole := strings.Join(paragraph, "\n"); whole != "" && !seen[whole] {
			seen[whole] = true
			out = append(out, c.paragraph(whole))
		}
		paragraph = nil
	}
	lines, skipping := strings.Split(text.Plain(prose), "\n"), false
	for i := 0; i < len(lines); i++ {
		line := strings.TrimRightFunc(lines[i], unicode.IsSpace)
		trimmed := strings.TrimSpace(line)
		title := strings.TrimLeft(trimmed, "#")
		switch heading := title != trimmed && strings.HasPrefix(title, " "); {
		case patterns().ownSection.MatchString(trimmed):
			flush()
			skipping = true
		case heading:
			flush()
			if skipping = false; len(out) > 0 || !c.words.isTitle(title, r.Topic) {
				out = append(out, "### "+c.line(strings.TrimSpace(title)))
			}
		case skipping:
		case strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~"):
			flush()
			end := i + 1
			for end < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[end]), trimmed[:3]) {
				end++
			}
			code := strings.ReplaceAll(strings.Join(lines[i+1:end], "\n"), "```", "'''")
			out, i = append(out, "```"+strings.Map(keepWord, trimmed)+"\n"+code+"\n```"), end
		case strings.Trim(trimmed, "=-") == "": // a rule would make a heading of the line above
			flush()
		default:
			if patterns().list.MatchString(line) && len(paragraph) == 0 {
				line = trimmed
			}
			paragraph = append(paragraph, line)
		}
	}
	flush()
	return strings.Join(out, "\n\n"), c.Marks
}

func keepWord(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

func (c *checker) paragraph(whole string) string {
	c.cited = false
	lines := strings.Split(whole, "\n")
	for i, line := range lines {
		lines[i] = c.line(line)
		if quote, ok := strings.CutPrefix(strings.TrimSpace(line), ">"); ok && !strings.Contains(lines[i], c.words.unverified) &&
			!patterns().quoted.MatchString(quote) && !c.stored(patterns().citation.ReplaceAllString(quote, "")) {
			lines[i] += " " + c.words.unverified
			c.Quotes++
		}
	}
	whole = strings.Join(lines, "\n")
	if leadIn := strings.HasSuffix(whole, ":") || strings.HasSuffix(whole, "："); !c.cited && !leadIn && !strings.HasSuffix(whole, c.words.unverified) {
		c.Uncited++
		whole += " " + c.words.unverified
	}
	return whole
}

func (c *checker) line(line string) string {
	p := patterns()
	line = outsideCode(line, func(s string) string {
		s = p.link.ReplaceAllStringFunc(s, func(link string) string {
			m := p.link.FindStringSubmatch(link)
			if p.citation.MatchString("[" + m[1] + "]") {
				m[1] = "[" + m[1] + "]"
			}
			if !p.address.MatchString(m[2]) {
				return m[1]
			}
			return m[1] + " <" + m[2] + ">"
		})
		s = c.citations(s)
		// What remains can start neither a link nor a link's definition.
		s = strings.NewReplacer("](", "] (", "]:", "] :").Replace(s)
		return between(p.address, s, escapeTags, c.address)
	})
	var out strings.Builder
	code, from := p.code.FindAllStringIndex(line, -1), 0
	for _, at := range p.quoted.FindAllStringIndex(line, -1) {
		quote, inCode := line[at[0]:at[1]], slices.ContainsFunc(code, func(span []int) bool { return span[0] < at[1] && at[1] <= span[1] })
		out.WriteString(line[from:at[1]])
		if from = at[1]; len(quote) >= shortestInProse && !inCode && !strings.HasPrefix(line[from:], " "+c.words.unverified) && !c.stored(quote) {
			out.WriteString(" " + c.words.unverified)
			c.Quotes++
		}
	}
	return out.String() + line[from:]
}

func outsideCode(s string, change func(string) string) string {
	if strings.Contains(s, "``") || strings.Contains(s, "\\`") || strings.Count(s, "`")%2 == 1 {
		s = strings.ReplaceAll(s, "`", "'") // a renderer might pair these differently
	}
	return between(patterns().code, s, change, func(code string) string { return code })
}

// between rewrites the matches of a pattern in one way, and the rest in another.
func between(pattern *regexp.Regexp, s string, rest, match func(string) string) string {
	var out strings.Builder
	from := 0
	for _, at := range pattern.FindAllStringIndex(s, -1) {
		out.WriteString(rest(s[from:at[0]]) + match(s[at[0]:at[1]]))
		from = at[1]
	}
	return out.String() + rest(s[from:])
}

func escapeTags(s string) string { return strings.ReplaceAll(s, "<", "&lt;") }

func (c *checker) address(written string) string {
	address := strings.Trim(written, "<>")
	page, _, _ := strings.Cut(address, "#")
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.URL == page }) {
		return "<" + address + ">"
	}
	c.Links++
	return c.words.linkRemoved
}

// citations writes each as [n]. An index, as in argv[0], is none.
func (c *checker) citations(s string) string {
	var out strings.Builder
	from := 0
	for _, at := range patterns().citation.FindAllStringIndex(s, -1) {
		written := s[at[0]:at[1]]
		if written == "[0]" {
			continue
		}
		out.WriteString(s[from:at[0]])
		from = at[1]
		numbers := strings.FieldsFunc(written, func(r rune) bool { return !unicode.IsDigit(r) })
		for _, number := range numbers {
			if n, _ := strconv.Atoi(number); n >= 1 && n <= len(c.Findings) && !strings.Contains(written, "S") {
				out.WriteString("[" + strconv.Itoa(n) + "]")
				c.cited = true
			} else {
				out.WriteString(c.words.unverified)
				c.Citations++
			}
		}
	}
	return out.String() + s[from:]
}

func (c *checker) stored(quote string) bool {
	quote = strings.ReplaceAll(quote, "&lt;", "<")
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Page != nil && s.Page.Find(quote) != "" })
}
