package cite

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/value"
)

var (
	writtenCitation = text.Regexp(`\[(\d+)\]`)
	// noClaim is a number that only arranges the prose: an item's own, or one that names a finding.
	noClaim = text.Regexp(`(?im)^[\s*#]*\d{1,2}[.)]\s|\b(?:findings?|sources?) S?\d{1,2}\b|(?:根拠|出典) ?\d{1,2}`)
	// itemCount counts the items that a lead-in introduces.
	itemCount = text.Regexp(`(?i)\b(?:two|three|four|five|six|seven|eight|nine|[2-9]) (?:\w+ )?(?:kinds|types|ways|points|reasons|steps|options|things|findings|sources)\b|[2-9二三四五六七八九] ?(?:つ|点|種類)`)
	codeName  = text.Regexp("`(-{0,2}[A-Za-z_][\\w.:/-]*)(?:\\(\\))?`|\\b([A-Za-z]\\w*_[A-Za-z]\\w+)")
)

// evidenceFor returns what may support a claim that cites a finding: its quotation, the title of its page and,
// if it quotes a table, that table's first row.
func (c *checker) evidenceFor(finding int) *value.Evidence {
	if c.evidence[finding] == nil {
		f, e := c.Findings[finding], &value.Evidence{}
		source := c.sourceOf(finding)
		for _, words := range []string{f.Quote, source.Title, source.Page.tableHeading(f.Quote)} {
			e.Add(pageNote().ReplaceAllString(words, " "))
		}
		c.evidence[finding] = e
	}
	return c.evidence[finding]
}

// pageNote is a citation or a footnote's mark, which is no value.
var pageNote = text.Regexp(`\[\d{1,3}(?:\s*[,–-]\s*\d{1,3})*\]`)

// sourceOf returns a finding's source, or the zero Source if an edited report names none that was read.
func (r *Report) sourceOf(finding int) Source {
	if i := r.Findings[finding].Source; i >= 0 {
		return r.Sources[i]
	}
	return Source{}
}

// unsupported returns the numbers, dates and identifiers of a claim that are in none of the findings that it
// cites. more is further evidence.
func (c *checker) unsupported(claim string, findings []int, more ...*value.Evidence) []string {
	for _, finding := range findings {
		more = append(more, c.evidenceFor(finding))
	}
	// A quotation often says "it" for a name, so a name may be anywhere in the page, or in the question.
	isNamed := func(name string) bool {
		return c.topic.has(name) || slices.ContainsFunc(findings, func(f int) bool { return c.sourceOf(f).Page.has(name) })
	}
	claim = strings.ReplaceAll(webAddress().ReplaceAllString(claim, " "), "&lt;", "<")
	missing := value.Missing(pageNote().ReplaceAllString(claim, " "), more, isNamed)
	for _, m := range codeName().FindAllStringSubmatch(claim, -1) {
		name := m[1] + m[2]
		parts := strings.FieldsFunc(strings.TrimLeft(name, "-"), func(r rune) bool { return strings.ContainsRune(".:/", r) })
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Trim(part, "_-") != "" && !isNamed(part) }) && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing
}

// checkClaim returns what a finding's claim says that its own quotation does not support: values, and
// quotations that are not in its page.
func (c *checker) checkClaim(claim string, finding int) []string {
	if claim == c.Findings[finding].Quote {
		return nil
	}
	missing := c.unsupported(claim, []int{finding})
	for _, quote := range quotedText().FindAllString(inlineCode().ReplaceAllString(claim, " "), -1) {
		if !c.isQuotable(quote, []int{finding}) {
			missing = append(missing, quote)
		}
	}
	return missing
}

// citedIn returns the indexes of the findings that checked prose cites.
func (c *checker) citedIn(s string) (findings []int) {
	for _, m := range writtenCitation().FindAllStringSubmatch(inlineCode().ReplaceAllString(s, " "), -1) {
		if n, _ := strconv.Atoi(m[1]); 1 <= n && n <= len(c.Findings) && !slices.Contains(findings, n-1) {
			findings = append(findings, n-1)
		}
	}
	return findings
}

// markValues marks each sentence of a statement that has a value which is not in the findings that it cites. A
// sentence without citations has those of its statement, and inherited, which cover it from above. A statement
// that needs none, such as a heading, may have the values of any finding, and of the question.
func (c *checker) markValues(statement string, inherited []int, isRow bool) string {
	shared := slices.Concat(c.citedIn(statement), inherited)
	var more []*value.Evidence
	if len(shared) == 0 {
		more = append(more, &value.Evidence{})
		more[0].Add(c.topic.Text)
		for i := range c.Findings {
			shared = append(shared, i)
		}
	}
	sentences := []string{statement}
	if !isRow {
		sentences = c.sentences(statement)
	}
	for i, sentence := range sentences {
		cited := c.citedIn(sentence)
		if cited == nil {
			cited = shared
		}
		claim := noClaim().ReplaceAllString(sentence, " ")
		if c.isLeadIn(sentence) || boldLabel().MatchString(sentence) {
			claim = itemCount().ReplaceAllString(claim, " ")
		}
		missing := c.unsupported(claim, cited, more...)
		if missing == nil || strings.Contains(sentence, c.unverified) {
			continue
		}
		c.badValues = append(c.badValues, missing...)
		sentences[i] = c.mark(sentence, isRow)
		if i+1 < len(sentences) && !unicode.IsSpace(rune(sentences[i+1][0])) { // a bracket next to the mark could make a link of it
			sentences[i] += " "
		}
	}
	return strings.Join(sentences, "")
}

var (
	sentenceEnd  = text.Regexp(`[.!?。！？][*_)）]*(?: ?\[\d+\])*`)
	nextSentence = text.Regexp(`^\s+[^\s\d\p{Ll}]`)
)

// sentences cuts a checked statement after each sentence, with its citations and its mark. Joined, the pieces
// are the statement. It never cuts within code or a quotation.
func (c *checker) sentences(s string) (all []string) {
	whole := slices.Concat(inlineCode().FindAllStringIndex(s, -1), quotedText().FindAllStringIndex(s, -1), listItem().FindAllStringIndex(s, -1))
	from := 0
	for _, at := range sentenceEnd().FindAllStringIndex(s, -1) {
		end := at[1]
		for _, mark := range []string{c.unverified, " " + c.unverified} {
			if strings.HasPrefix(s[end:], mark) {
				end += len(mark)
			}
		}
		isJapanese := s[at[0]] >= 0x80
		within := slices.ContainsFunc(whole, func(span []int) bool { return span[0] <= at[0] && at[0] < span[1] })
		if end > from && end < len(s) && !within && (isJapanese || nextSentence().MatchString(text.Head(s[end:], 16))) {
			all, from = append(all, s[from:end]), end
		}
	}
	return append(all, s[from:])
}
