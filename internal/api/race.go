package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// MaxCandidates bounds the workers of one race.
const MaxCandidates = 8

// Race is the tasks that were given one prompt, of which one is to be accepted.
type Race struct {
	ID         int64       `json:"id"` // that of its first task
	Candidates []Candidate `json:"candidates,omitempty"`
}

// Candidate is one task of a race, with what is needed to compare it with the others.
type Candidate struct {
	Task    int64  `json:"task"`
	Worker  string `json:"worker"`
	State   State  `json:"state"`
	Changes string `json:"changes" enum:"none,pending,landed,rejected,undone"`
	Check   string `json:"check,omitempty" enum:"passed,failed"`
	Review  string `json:"review,omitempty"` // the verdict
	Files   int    `json:"files"`
	Added   int    `json:"added"` // lines
	Deleted int    `json:"deleted"`
	// The time, the tokens and the cost include those of its reviews.
	Seconds   float64 `json:"seconds"`
	Tokens    int64   `json:"tokens"`
	CostUSD   float64 `json:"cost_usd"`
	CostKnown bool    `json:"cost_known"`
}

// Table returns a heading, and a row for each candidate.
func (r Race) Table(language string) [][]string {
	rows := [][]string{phrase.Headings(language, "TASK", "WORKER", "STATE", "CHECK", "REVIEW", "DIFF", "TIME", "COST")}
	for _, c := range r.Candidates {
		state, diff, cost := c.State.Words(), phrase.Sprintf("no changes"), phrase.Text("-")
		if c.Changes == "landed" || c.Changes == "rejected" {
			state = outcomes[c.Changes].Words()
		}
		if c.Files > 0 {
			diff = phrase.Sprintf("%s +%d -%d", phrase.Count(c.Files, "file"), c.Added, c.Deleted)
		}
		switch {
		case c.CostUSD > 0 && c.CostKnown:
			cost = phrase.Sprintf("$%.4f", c.CostUSD)
		case c.Tokens > 0:
			cost = phrase.Count(int(c.Tokens), "token")
		}
		check, review := cmp.Or(outcomes[c.Check], "-").In(language), cmp.Or(outcomes[c.Review], "-").In(language)
		took := text.Span(time.Duration(c.Seconds * float64(time.Second)))
		rows = append(rows, []string{fmt.Sprint(c.Task), c.Worker, state.In(language), check, review, diff.In(language), took, cost.In(language)})
	}
	return rows
}

// outcomes names what has come of a candidate's changes, check and review.
var outcomes = map[string]phrase.Fixed{
	"landed": "landed", "rejected": "rejected", CheckPassed: CheckPassed, CheckFailed: CheckFailed,
	VerdictPending: VerdictPending, VerdictApprove: VerdictApprove, VerdictReject: VerdictReject, VerdictUnreadable: VerdictUnreadable,
}

// SplitWorkers returns the workers that a delegation names. More than one make a race.
func SplitWorkers(written string) []string {
	names := strings.FieldsFunc(written, func(c rune) bool { return c == ',' || c == '、' || c == '，' })
	if len(names) == 0 {
		return []string{""}
	}
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}

// AwaitsChoice reports whether t is a finished candidate of a race that no other has won.
func (t Task) AwaitsChoice() bool {
	hasWon := func(c Candidate) bool { return c.Changes == "landed" }
	return t.Race != nil && t.Unmerged && t.State == Done && !slices.ContainsFunc(t.Race.Candidates, hasWon)
}
