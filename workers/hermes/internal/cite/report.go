package cite

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"oyakata/internal/text"
)

const longestTitle = 200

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
	w, cited := wordsFor(r.Language), r.Cited()
	prose, faults := r.checkProse(r.Prose)
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n## %s\n\n%s\n\n## %s\n\n", inert(text.Line(r.Topic, longestTitle)), w.summary, cmp.Or(prose, w.noSummary), w.findings)
	excerpts := 0
	for i, f := range r.Findings {
		claim := inert(patterns().address.ReplaceAllStringFunc(f.Claim, func(address string) string {
			if strings.Contains(f.Quote, strings.Trim(address, "<>")) {
				return address
			}
			faults.badLinks++
			return w.linkRemoved
		}))
		if claim == "" {
			claim = w.excerpt
			excerpts++
		}
		fmt.Fprintf(&b, "**[%d]** %s [S%d]\n\n> %s\n\n", i+1, claim, slices.Index(cited, f.Source)+1, inert(f.Quote))
	}
	fmt.Fprintf(&b, "## %s\n\n", w.sources)
	for i, index := range cited {
		s := r.Sources[index]
		fmt.Fprintf(&b, "- [S%d] %s <%s> (%s)\n", i+1, inert(cmp.Or(text.Line(s.Title, 160), host(s.URL))), autolink(s.URL), s.Fetched.Format(time.DateOnly))
	}
	fmt.Fprintf(&b, "\n## %s\n\n", w.check)
	fmt.Fprintf(&b, "- "+w.quoteCounts+"\n", r.Offered, r.Found, r.Offered-r.Found)
	if excerpts > 0 {
		fmt.Fprintf(&b, "- "+w.excerptCount+"\n", excerpts)
	}
	fmt.Fprintf(&b, "- "+w.pageCounts+"\n", len(r.Sources), len(cited))
	if faults != (marks{}) {
		fmt.Fprintf(&b, "- "+w.markCounts+"\n", faults.uncited, faults.badCitations, faults.badQuotes, faults.badLinks)
	}
	fmt.Fprintf(&b, "- %s\n\n## %s\n\n", w.caveat, w.method)
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "- %s\n", inert(note))
	}
	return b.String()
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

// inert writes s as one line that Markdown shows as it is, with no more backslashes than it needs.
func inert(s string) string {
	letters := []rune(strings.Join(strings.Fields(text.Plain(s)), " "))
	wordy := func(i int) bool {
		return i >= 0 && i < len(letters) && (unicode.IsLetter(letters[i]) || unicode.IsDigit(letters[i]))
	}
	var b strings.Builder
	for i, r := range letters {
		if strings.ContainsRune("\\`*[<~", r) || r == '_' && (!wordy(i-1) || !wordy(i+1)) ||
			r == '&' && i+1 < len(letters) && letters[i+1] != ' ' || i == 0 && strings.ContainsRune("#>-+", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// plain undoes inert.
func plain(s string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
