package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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
func (r Race) Table() [][]string {
	rows := [][]string{{"TASK", "WORKER", "STATE", "CHECK", "REVIEW", "DIFF", "TIME", "COST"}}
	for _, c := range r.Candidates {
		state, diff, cost := string(c.State), "no changes", "-"
		if c.Changes == "landed" || c.Changes == "rejected" {
			state = c.Changes
		}
		if c.Files > 0 {
			diff = fmt.Sprintf("%s +%d -%d", text.Count(c.Files, "file"), c.Added, c.Deleted)
		}
		switch {
		case c.CostUSD > 0 && c.CostKnown:
			cost = fmt.Sprintf("$%.4f", c.CostUSD)
		case c.Tokens > 0:
			cost = text.Count(int(c.Tokens), "token")
		}
		took := text.Span(time.Duration(c.Seconds * float64(time.Second)))
		rows = append(rows, []string{fmt.Sprint(c.Task), c.Worker, state, cmp.Or(c.Check, "-"), cmp.Or(c.Review, "-"), diff, took, cost})
	}
	return rows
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
