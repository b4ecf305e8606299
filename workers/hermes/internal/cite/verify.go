package cite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// Verify checks a report as it now stands against the sources that its run stored. It returns how
// many quotations the report has, how many are in the source that it names, and what is wrong.
func Verify(markdown, language string, sources []Source) (quotes, found int, problems []string) {
	w := wordsFor(language)
	fault := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	markdown = text.Plain(strings.ReplaceAll(markdown, "\r\n", "\n"))
	// The last heading is the report's own: the model's code blocks come before it.
	at := strings.LastIndex(markdown, "\n## "+w.findings+"\n")
	title, prose, whole := strings.Cut(markdown[:max(at, 0)], "\n## "+w.summary+"\n")
	evidence, list, listed := strings.Cut(markdown[at+1:], "\n## "+w.sources+"\n")
	if !whole || !listed {
		fault(w.badShape, w.summary, w.findings, w.sources)
		return 0, 0, problems
	}
	list, _, _ = strings.Cut(list, "\n## ")
	pages := map[string]*Page{}
	entry := regexp.MustCompile(`^- \[(S\d+)\] .*<([^<>\s]+)>[^<>]*$`)
	for line := range strings.SplitSeq(strings.TrimSpace(list), "\n") {
		m, i := entry.FindStringSubmatch(line), -1
		if m != nil {
			i = slices.IndexFunc(sources, func(s Source) bool { return autolink(s.URL) == m[2] })
		}
		switch {
		case strings.TrimSpace(line) == "":
		case i < 0:
			fault(w.neverRead, text.Line(line, 200))
		case sources[i].Page == nil:
			fault(w.pageChanged, m[2])
		default:
			pages[m[1]] = sources[i].Page
		}
	}
	head := regexp.MustCompile(`^\*\*\[(\d+)\]\*\* .*\[(S\d+)\]\s*$`)
	number, source, quoted := "?", "?", true
	for line := range strings.SplitSeq(evidence+"\n**[0]** [S0]", "\n") {
		if m := head.FindStringSubmatch(line); m != nil {
			if !quoted {
				fault(w.notFound, number, source)
			}
			number, source, quoted = m[1], m[2], false
		} else if quote, ok := strings.CutPrefix(line, ">"); ok {
			quotes, quoted = quotes+1, true
			if page := pages[source]; page != nil && page.Find(plain(quote)) != "" {
				found++
			} else {
				fault(w.notFound, number, source)
			}
		}
	}
	if quotes == 0 {
		fault("%s", w.noQuotes)
	}
	r := Report{Topic: plain(strings.TrimPrefix(title, "# ")), Language: language, Sources: sources, Findings: make([]Finding, quotes)}
	if _, faults := r.checkProse(prose); faults != (marks{}) && strings.TrimSpace(prose) != w.noSummary {
		fault(w.unmarked, faults.uncited, faults.badCitations, faults.badQuotes, faults.badLinks)
	}
	return quotes, found, problems
}
