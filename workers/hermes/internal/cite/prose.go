package cite

import (
	"slices"
	"strings"
	"unicode"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/value"
)

// proseFaults counts what was wrong with a model's prose.
type proseFaults struct {
	uncited      int // paragraphs, list items and table rows that cite no finding
	badCitations int // of findings that do not exist
	badQuotes    int // that are in no stored page
	badLinks     int // to pages that were not read
	// badValues are the numbers, dates and identifiers that are not in what their sentences cite.
	badValues []string
}

// anyButValues reports whether there is a fault of one of the kinds that are only counted.
func (f proseFaults) anyButValues() bool { return f.uncited+f.badCitations+f.badQuotes+f.badLinks > 0 }

// checker rewrites a model's Markdown so that it can stand in a report. Checking its own output again changes
// nothing, which Verify relies on.
type checker struct {
	*Report
	proseFaults
	unverified string // the mark, in the report's language
	cited      bool   // the statement being checked cites a finding
	// introduced are the findings that a lead-in cited for the list or table that follows it.
	introduced []int
	topic      *Page
	evidence   map[int]*value.Evidence // by finding, once it is needed
}

func (r *Report) newChecker() *checker {
	return &checker{
		Report: r, unverified: phrase.HermesUnverified.In(r.Language),
		topic: &Page{Text: text.Line(r.Topic, maxTitleLength)}, evidence: map[int]*value.Evidence{},
	}
}

// checkProse marks what nothing supports, and removes unread addresses, the model's own source
// lists, repeated paragraphs, images and HTML. No heading is left as high as the report's own.
func (r *Report) checkProse(prose string) (string, proseFaults) {
	c := r.newChecker()
	var out, paragraph []string
	seen := map[string]bool{}
	flush := func() {
		if whole := strings.Join(paragraph, "\n"); whole != "" && !seen[whole] {
			seen[whole] = !c.isLeadIn(whole) && !boldLabel().MatchString(whole)
			out = append(out, c.checkParagraph(paragraph))
		}
		paragraph = nil
	}
	lines := strings.Split(text.Plain(prose), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimRightFunc(lines[i], unicode.IsSpace)
		trimmed := strings.TrimSpace(line)
		switch title, heading := headingOf(trimmed); {
		case sourcesHeading().MatchString(trimmed):
			flush()
			i += sourceListLength(lines[i+1:])
		case heading:
			flush()
			c.introduced = nil
			if len(out) > 0 || !r.repeatsTitle(title) {
				out = append(out, "### "+c.markValues(c.checkLine(title), nil, false))
			}
		case linkDefinition().MatchString(trimmed):
		case strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~"):
			flush()
			block, n := codeBlock(lines[i:])
			out = append(out, block)
			i += n
		case strings.Trim(trimmed, "=-*_ ") == "": // a rule would make a heading of the line above
			flush()
		default:
			if listItem().MatchString(line) && len(paragraph) == 0 {
				line = trimmed
			}
			paragraph = append(paragraph, line)
		}
	}
	flush()
	return strings.Join(out, "\n\n"), c.proseFaults
}

// repeatsTitle reports whether a heading only repeats the report's title or its first heading.
func (r *Report) repeatsTitle(heading string) bool {
	return strings.EqualFold(heading, phrase.HermesSummaryHeading.In(r.Language)) || strings.EqualFold(heading, r.Topic)
}

func headingOf(line string) (title string, ok bool) {
	title = strings.TrimLeft(line, "#")
	return strings.TrimSpace(title), title != line && strings.HasPrefix(title, " ")
}

// sourceListLength counts the lines of a model's own list of sources: the first paragraph, and those after
// it that look like entries.
func sourceListLength(lines []string) int {
	begun, afterBlank := false, false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if _, heading := headingOf(line); heading || line != "" && afterBlank && !sourceEntry().MatchString(line) {
			return i
		}
		afterBlank = begun && line == ""
		begun = begun || line != ""
	}
	return len(lines)
}

// codeBlock rewrites the fenced block that lines begin with, less the fence's indentation, and
// returns the index of its last line.
func codeBlock(lines []string) (block string, end int) {
	fence := strings.TrimSpace(lines[0])
	indent := lines[0][:strings.Index(lines[0], fence)]
	block = "```" + strings.Map(keepWord, fence) + "\n"
	for end = 1; end < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[end]), fence[:3]); end++ {
		block += strings.ReplaceAll(strings.TrimPrefix(lines[end], indent), "```", "'''") + "\n"
	}
	return block + "```", end
}

func keepWord(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

// isLeadIn reports whether s ends in a colon, but for emphasis, citations and marks.
func (c *checker) isLeadIn(s string) bool {
	s = strings.ReplaceAll(s, c.unverified, "")
	s = strings.TrimRight(citationMark().ReplaceAllString(s, ""), "*_ ")
	return strings.HasSuffix(s, ":") || strings.HasSuffix(s, "：")
}

// checkParagraph checks each statement of a paragraph apart, so that one item's citation does not vouch
// for the rest of its list or table.
func (c *checker) checkParagraph(lines []string) string {
	var out []string
	table, parent := false, -1 // parent is the indentation of the cited item that this one is under
	var parentCites []int
	for len(lines) > 0 {
		header := len(lines) > 1 && tableRule().MatchString(lines[1])
		table = table || header
		n, item := 1, table || listItem().MatchString(lines[0])
		for !table && n < len(lines) && !listItem().MatchString(lines[n]) && (n+1 == len(lines) || !tableRule().MatchString(lines[n+1])) {
			n++
		}
		indent := len(lines[0]) - len(strings.TrimLeft(lines[0], " \t"))
		if indent <= parent {
			parent, parentCites = -1, nil
		}
		s := c.checkStatement(lines[:n])
		var inherited []int
		if item {
			inherited = slices.Concat(c.introduced, parentCites)
		}
		if c.cited && item && parent < 0 {
			parent, parentCites = indent, c.citedIn(s)
		}
		switch {
		case c.cited, inherited != nil, header, c.isLeadIn(s), boldLabel().MatchString(s), tableRule().MatchString(s):
			s = c.markValues(s, inherited, table)
		case !strings.HasSuffix(strings.TrimRight(s, " |.。"), c.unverified):
			c.uncited++
			s = c.mark(s, table)
		}
		if !item {
			c.introduced = nil
			if c.isLeadIn(s) {
				c.introduced = c.citedIn(s)
			}
		}
		out = append(out, s)
		lines = lines[n:]
	}
	return strings.Join(out, "\n")
}

// mark returns s with the mark at its end.
func (c *checker) mark(s string, isRow bool) string {
	if cells, closed := strings.CutSuffix(s, "|"); isRow && closed { // text after the last cell is not shown
		return strings.TrimRight(cells, " ") + " " + c.unverified + " |"
	}
	return s + " " + c.unverified
}

func (c *checker) checkStatement(lines []string) string {
	c.cited = false
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = c.checkLine(line)
		if quote, ok := strings.CutPrefix(strings.TrimSpace(line), ">"); ok && quote != "" && !strings.Contains(out[i], c.unverified) &&
			!quotedText().MatchString(quote) && !c.isQuotable(citationMark().ReplaceAllString(quote, ""), c.citedIn(out[i])) {
			out[i] += " " + c.unverified
			c.badQuotes++
		}
	}
	return strings.Join(out, "\n")
}
