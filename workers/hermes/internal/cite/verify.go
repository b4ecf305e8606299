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
	pages := map[string]*Page{}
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
			pages[m[1]] = sources[i].Page
		}
	}
	head := regexp.MustCompile(`^\*\*\[(\d+)\]\*\* .*\[(S\d+)\]\s*$`)
	number, source, quoted := "?", "?", true
	// The added last line ends the last finding, so that it too is checked for a quotation.
	for line := range strings.SplitSeq(evidence+"\n**[0]** [S0]", "\n") {
		if m := head.FindStringSubmatch(line); m != nil {
			if !quoted {
				fault(phrase.HermesQuoteNotFound, number, source)
			}
			number, source, quoted = m[1], m[2], false
		} else if quote, ok := strings.CutPrefix(line, ">"); ok {
			quotes++
			quoted = true
			if page := pages[source]; page != nil && page.Find(unescapeMarkdown(quote)) != "" {
				found++
			} else {
				fault(phrase.HermesQuoteNotFound, number, source)
			}
		}
	}
	if quotes == 0 {
		fault(phrase.HermesNoQuotes)
	}
	r := Report{Topic: unescapeMarkdown(strings.TrimPrefix(title, "# ")), Language: language, Sources: sources, Findings: make([]Finding, quotes)}
	if _, faults := r.checkProse(prose); faults != (proseFaults{}) && strings.TrimSpace(prose) != phrase.HermesNoSummary.In(language) {
		fault(phrase.HermesUnmarkedProse, faults.uncited, faults.badCitations, faults.badQuotes, faults.badLinks)
	}
	return quotes, found, problems
}
