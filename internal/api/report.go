package api

import (
	"time"

	"oyakata/internal/phrase"
)

// Report says what has happened since a time, and what needs the operator now.
type Report struct {
	Since time.Time `json:"since"`
	// NeedsYou is all that waits for the operator, however old it is.
	NeedsYou []ReportItem `json:"needs_you"`
	Landed   []ReportItem `json:"landed"`
	// Failed is the tasks that have ended badly, and are still so.
	Failed []ReportItem `json:"failed"`
	// Counts is by state, of the tasks that are unfinished or have ended in that time.
	Counts map[State]int `json:"counts"`
	Holds  []Hold        `json:"holds"`
	// LostSec is the time in which any worker was held.
	LostSec float64       `json:"lost_sec"`
	Workers []WorkerUsage `json:"workers"`
	Usage   Usage         `json:"usage"`
}

// ReportItem is one task, or a worker that only the operator can free.
type ReportItem struct {
	TaskID int64  `json:"task_id,omitempty"`
	Title  string `json:"title"`
	Worker string `json:"worker"`
	Detail string `json:"detail"`
	// Command is what to run next, for one that needs the operator.
	Command string `json:"command,omitempty"`
}

// WorkerUsage is what one worker's attempts have used.
type WorkerUsage struct {
	Worker   string `json:"worker"`
	Attempts int    `json:"attempts"`
	Usage    Usage  `json:"usage"`
}

// Cost writes u's cost, and says so if that is not all of it.
func (u Usage) Cost() phrase.Phrase {
	switch {
	case u.IsPriced() && u.CostUSD > 0 && u.CostUSD < 0.01:
		return phrase.Sprintf("$%.4f", u.CostUSD)
	case u.IsPriced():
		return phrase.Sprintf("$%.2f", u.CostUSD)
	case u.CostUSD == 0:
		return phrase.Sprintf("cost unknown")
	}
	return phrase.Sprintf("at least $%.2f", u.CostUSD)
}
