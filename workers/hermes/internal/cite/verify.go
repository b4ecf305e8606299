package cite

import (
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Verify checks a report as it now stands against the sources that its run stored. It returns how
// many quotations the report has, how many are in the source that it names, and what is wrong.
func Verify(markdown, language string, sources []Source) (quotes, found int, problems []string) {
	fault := func(code phrase.Code, args ...any) { problems = append(problems, code.In(language, args...)) }
	heading := func(code phrase.Code) string { return "\n## " + code.In(language) + "\n" }
	markdown = text.Plain(strings.ReplaceAll(markdown, "\r\n", "\n"))
	// The last heading is the report's own: the model's code blocks come before it.
	at := strings.LastIndex(markdown, heading(phrase.HermesFindingsHeading))
	title, prose, whole := strings.Cut(markdown[:max(at, 0)], heading(phrase.HermesSummaryHeading))
	evidence, list, listed := strings.Cut(markdown[at+1:], heading(phrase.HermesSourcesHeading))
	if !whole || !listed {
		fault(phrase.HermesHeadingsMissing, phrase.HermesSummaryHeading, phrase.HermesFindingsHeading, phrase.HermesSourcesHeading)
		return 0, 0, problems
	}
	list, _, _ = strings.Cut(list, "\n## ")
	listedAs := map[string]int{} // the index of each source that is intact, by its label
	entry := regexp.MustCompile(`^- \[(S\d+)\] .*<([^<>\s]+)>[^<>]*$`)
	for line := range strings.SplitSeq(strings.TrimSpace(list), "\n") {
		m := entry.FindStringSubmatch(line)
		i := -1
		if m != nil {
			i = slices.IndexFunc(sources, func(s Source) bool { return autolink(s.URL) == m[2] })
		}
		switch {
		case strings.TrimSpace(line) == "":
		case i < 0:
			fault(phrase.HermesSourceNeverRead, text.Line(line, 200))
		case sources[i].Page == nil:
			fault(phrase.HermesPageChanged, m[2])
		default:
			listedAs[m[1]] = i
		}
	}
	head := regexp.MustCompile(`^\*\*\[(\d+)\]\*\* (.*)\[(S\d+)\]\s*$`)
	r := Report{Topic: unescapeMarkdown(strings.TrimPrefix(title, "# ")), Language: language, Sources: sources}
	c := r.newChecker()
	number, claim, source, quoted := "?", "", "?", true
	// The added last line ends the last finding, so that it too is checked for a quotation.
	for line := range strings.SplitSeq(evidence+"\n**[0]** [S0]", "\n") {
		if m := head.FindStringSubmatch(line); m != nil {
			if !quoted {
				fault(phrase.HermesQuoteNotFound, number, source)
			}
			number, claim, source, quoted = m[1], strings.TrimSpace(m[2]), m[3], false
		} else if quote, ok := strings.CutPrefix(line, ">"); ok {
			quotes++
			quoted = true
			f := Finding{Claim: unescapeMarkdown(claim), Quote: unescapeMarkdown(strings.TrimSpace(quote)), Source: -1}
			if i, intact := listedAs[source]; intact {
				f.Source = i
			}
			r.Findings = append(r.Findings, f)
			if f.Source < 0 || sources[f.Source].Page.Find(f.Quote) == "" {
				fault(phrase.HermesQuoteNotFound, number, source)
				continue
			}
			found++
			if missing := c.checkClaim(f.Claim, len(r.Findings)-1); missing != nil && !strings.HasSuffix(claim, " "+c.unverified) {
				fault(phrase.HermesUnmarkedClaim, number, listValues(missing))
			}
		}
	}
	if quotes == 0 {
		fault(phrase.HermesNoQuotes)
	}
	if strings.TrimSpace(prose) == phrase.HermesNoSummary.In(language) {
		return quotes, found, problems
	}
	_, faults := r.checkProse(prose)
	if faults.anyButValues() {
		fault(phrase.HermesUnmarkedProse, faults.uncited, faults.badCitations, faults.badQuotes, faults.badLinks)
	}
	if faults.badValues != nil {
		fault(phrase.HermesUnmarkedValues, listValues(faults.badValues))
	}
	return quotes, found, problems
}
