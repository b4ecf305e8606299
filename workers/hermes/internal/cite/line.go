package cite

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"oyakata/internal/phrase"
)

// checkLine checks one line's links, citations and quotations.
func (c *checker) checkLine(line string) string {
	line = outsideCode(line, func(s string) string {
		s = markdownLink().ReplaceAllStringFunc(s, func(link string) string {
			m := markdownLink().FindStringSubmatch(link)
			if citationMark().MatchString("[" + m[1] + "]") {
				m[1] = "[" + m[1] + "]"
			}
			if !webAddress().MatchString(m[2]) {
				return m[1]
			}
			return m[1] + " <" + m[2] + ">"
		})
		s = c.checkCitations(breakTag().ReplaceAllString(s, " "))
		// What remains can start neither a link nor a link's definition.
		s = strings.NewReplacer("](", "] (", "]:", "] :").Replace(s)
		s = spacedColon().ReplaceAllString(s, "$1:") // after words, [1]: cannot start a link's definition
		return replaceAround(webAddress(), s, escapeTags, c.checkAddress)
	})
	var out strings.Builder
	cited := c.citedIn(line)
	code, from := inlineCode().FindAllStringIndex(line, -1), 0
	for _, at := range quotedText().FindAllStringIndex(line, -1) {
		quote := line[at[0]:at[1]]
		inCode := slices.ContainsFunc(code, func(span []int) bool { return span[0] < at[1] && at[1] <= span[1] })
		out.WriteString(line[from:at[1]])
		from = at[1]
		if !inCode && !strings.HasPrefix(line[from:], " "+c.unverified) && !c.isQuotable(quote, cited) {
			out.WriteString(" " + c.unverified)
			c.badQuotes++
		}
	}
	return out.String() + line[from:]
}

// outsideCode applies change to the parts of s that are not inline code.
func outsideCode(s string, change func(string) string) string {
	if strings.Contains(s, "``") || strings.Contains(s, "\\`") || strings.Count(s, "`")%2 == 1 {
		s = strings.ReplaceAll(s, "`", "'") // a renderer might pair these differently
	}
	return replaceAround(inlineCode(), s, change, func(code string) string { return code })
}

// replaceAround rewrites each match of pattern with match, and the text between the matches with rest.
func replaceAround(pattern *regexp.Regexp, s string, rest, match func(string) string) string {
	var out strings.Builder
	from := 0
	for _, at := range pattern.FindAllStringIndex(s, -1) {
		out.WriteString(rest(s[from:at[0]]) + match(s[at[0]:at[1]]))
		from = at[1]
	}
	return out.String() + rest(s[from:])
}

func escapeTags(s string) string { return tagStart().ReplaceAllString(s, "&lt;$1") }

// checkAddress returns a link to a page that was read, code for an address that a page mentions, and a mark
// for any other address.
func (c *checker) checkAddress(written string) string {
	address := strings.Trim(written, "<>")
	page, _, _ := strings.Cut(address, "#")
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.URL == page }) {
		return "<" + address + ">"
	}
	// An address that a page gives, such as a server's default, may be the answer. It is not a link.
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Page != nil && mentionsAddress(s.Page.Text, address) }) {
		return "`" + address + "`"
	}
	c.badLinks++
	return phrase.HermesLinkRemoved.In(c.Language)
}

func mentionsAddress(page, address string) bool {
	return strings.Contains(page, address) && slices.ContainsFunc(webAddress().FindAllString(page, -1), func(found string) bool {
		return strings.Trim(found, "<>/") == strings.TrimRight(address, "/")
	})
}

// checkCitations writes each citation in s as [n], and marks those that name no finding.
func (c *checker) checkCitations(s string) string {
	var out strings.Builder
	from := 0
	for _, at := range citationMark().FindAllStringIndex(s, -1) {
		written, _, _ := strings.Cut(width.Fold.String(s[at[0]:at[1]]), "†")
		numbers := numbersIn(written)
		// A year in brackets, or an index as in argv[0], is not a citation.
		before, _ := utf8.DecodeLastRuneInString(s[:at[0]])
		if n := numbers[0]; n == 0 || n > len(c.Findings) && (n >= 100 || unicode.Is(unicode.Latin, before)) {
			continue
		}
		out.WriteString(s[from:at[0]])
		from = at[1]
		wrong := false
		source := strings.Contains(strings.ReplaceAll(written, "Source", ""), "S")
		for _, n := range numbers {
			if n < 1 || n > len(c.Findings) || source {
				wrong = true
				continue
			}
			out.WriteString("[" + strconv.Itoa(n) + "]")
			c.cited = true
		}
		if wrong {
			out.WriteString(c.unverified)
			c.badCitations++
		}
	}
	return out.String() + s[from:]
}

// numbersIn returns the numbers of a citation, with its ranges filled in.
func numbersIn(citation string) (numbers []int) {
	for part := range strings.FieldsFuncSeq(citation, func(r rune) bool { return r == ',' || r == '、' }) {
		for i, digits := range strings.FieldsFunc(part, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits)
			for i > 0 && numbers[len(numbers)-1]+1 < n {
				numbers = append(numbers, numbers[len(numbers)-1]+1)
			}
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// isQuotable reports whether a quotation is the user's own words, or those of the page of one of the findings
// cited. Where none is cited, any page will do.
func (c *checker) isQuotable(quote string, cited []int) bool {
	quote = strings.ReplaceAll(quote, "&lt;", "<")
	bare := writtenCitation().ReplaceAllString(quote, "")
	if !strings.ContainsFunc(bare, func(r rune) bool { return keepWord(r) >= 0 }) || c.topic.has(bare) {
		return true
	}
	sources := c.Sources
	if cited != nil {
		sources = nil
		for _, finding := range cited {
			sources = append(sources, c.sourceOf(finding))
		}
	}
	return slices.ContainsFunc(sources, func(s Source) bool {
		return s.Page.has(quote) || s.Page.has(bare) || (&Page{Text: s.Title}).has(bare)
	})
}
