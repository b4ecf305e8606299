package cite

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const maxTitleLength = 200

// Source is a page that was read.
type Source struct {
	URL     string    `json:"url"`
	Title   string    `json:"title"`
	Fetched time.Time `json:"fetched"`
	SHA256  string    `json:"sha256"` // of the stored text
	Page    *Page     `json:"-"`      // nil if that is missing or has changed
}

// Finding is a claim, and words for it that were found in a source.
type Finding struct {
	Claim  string `json:"claim"` // empty if the quotation was chosen by keyword, not by the model
	Quote  string `json:"quote"`
	Source int    `json:"source"` // an index of Sources
}

// Report is all that a report is made from.
type Report struct {
	Topic    string
	Language string
	Prose    string // the model's, citing Findings as [n] from 1
	Findings []Finding
	Sources  []Source
	// Offered counts the model's quotations, and Found those that were in a page.
	Offered, Found int
	Notes          []string // on how the research went
}

// Cited returns the indexes of the sources that have a finding, in order of first use.
func (r *Report) Cited() []int {
	var cited []int
	for _, f := range r.Findings {
		if !slices.Contains(cited, f.Source) {
			cited = append(cited, f.Source)
		}
	}
	return cited
}

// Markdown writes the report. Verify reads this form, so it is a stored format.
func (r *Report) Markdown() string {
	var b strings.Builder
	heading := func(code phrase.Code) { fmt.Fprintf(&b, "## %s\n\n", code.In(r.Language)) }
	item := func(code phrase.Code, args ...any) { fmt.Fprintf(&b, "- %s\n", code.In(r.Language, args...)) }

	prose, faults := r.checkProse(r.Prose)
	fmt.Fprintf(&b, "# %s\n\n", escapeMarkdown(text.Line(r.Topic, maxTitleLength)))
	heading(phrase.HermesSummaryHeading)
	fmt.Fprintf(&b, "%s\n\n", cmp.Or(prose, phrase.HermesNoSummary.In(r.Language)))

	heading(phrase.HermesFindingsHeading)
	cited, excerpts, c := r.Cited(), 0, r.newChecker()
	for i, f := range r.Findings {
		claim := escapeMarkdown(webAddress().ReplaceAllStringFunc(f.Claim, func(address string) string {
			if strings.Contains(f.Quote, strings.Trim(address, "<>")) {
				return address
			}
			faults.badLinks++
			return phrase.HermesLinkRemoved.In(r.Language)
		}))
		if missing := c.checkClaim(unescapeMarkdown(claim), i); missing != nil {
			claim += " " + c.unverified
			faults.badValues = append(faults.badValues, missing...)
		}
		if claim == "" {
			claim = phrase.HermesChosenByKeyword.In(r.Language)
			excerpts++
		}
		fmt.Fprintf(&b, "**[%d]** %s [S%d]\n\n> %s\n\n", i+1, claim, slices.Index(cited, f.Source)+1, escapeMarkdown(f.Quote))
	}

	heading(phrase.HermesSourcesHeading)
	for i, index := range cited {
		s := r.Sources[index]
		fmt.Fprintf(&b, "- [S%d] %s <%s> (%s)\n", i+1, escapeMarkdown(cmp.Or(text.Line(s.Title, 160), host(s.URL))), autolink(s.URL), s.Fetched.Format(time.DateOnly))
	}
	b.WriteString("\n")

	heading(phrase.HermesCheckHeading)
	item(phrase.HermesQuoteCounts, r.Offered, r.Found, r.Offered-r.Found)
	if excerpts > 0 {
		item(phrase.HermesExcerptCount, excerpts)
	}
	item(phrase.HermesPageCounts, len(r.Sources), len(cited))
	if faults.anyButValues() {
		item(phrase.HermesUnverifiedCounts, faults.uncited, faults.badCitations, faults.badQuotes, faults.badLinks)
	}
	if faults.badValues != nil {
		item(phrase.HermesUnsupportedValues, escapeMarkdown(listValues(faults.badValues)))
	}
	item(phrase.HermesCheckCaveat)
	b.WriteString("\n")

	heading(phrase.HermesMethodHeading)
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "- %s\n", escapeMarkdown(note))
	}
	return b.String()
}

// listValues writes values on one line, each once.
func listValues(values []string) string {
	var list []string
	for _, v := range values {
		if v = text.Line(v, 80); !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return strings.Join(list, "; ")
}

func host(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return u.Host
}

func autolink(address string) string {
	return strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E").Replace(text.Line(address, 4000))
}

// escapeMarkdown writes s as one line that Markdown shows as it is, with no more backslashes than it needs.
func escapeMarkdown(s string) string {
	letters := []rune(strings.Join(strings.Fields(text.Plain(s)), " "))
	isWordChar := func(i int) bool {
		return i >= 0 && i < len(letters) && (unicode.IsLetter(letters[i]) || unicode.IsDigit(letters[i]))
	}
	var b strings.Builder
	for i, r := range letters {
		if strings.ContainsRune("\\`*[<~", r) || r == '_' && (!isWordChar(i-1) || !isWordChar(i+1)) ||
			r == '&' && i+1 < len(letters) && letters[i+1] != ' ' || i == 0 && strings.ContainsRune("#>-+", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

var escapedCharacter = text.Regexp(`(?s)\\(.)`)

// unescapeMarkdown undoes escapeMarkdown.
func unescapeMarkdown(s string) string { return escapedCharacter().ReplaceAllString(s, "$1") }
