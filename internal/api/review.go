package api

// What has come of a task's check, for its present work.
const (
	CheckPassed = "passed"
	CheckFailed = "failed"
)

// NoCheck, as a delegation's check, turns the project's default check off.
const NoCheck = "none"

// MaxFixes bounds the rounds in which a task mends its own work.
const MaxFixes = 10

// The verdicts of a review. Only VerdictApprove lets the work be done.
const (
	VerdictPending    = "pending"
	VerdictApprove    = "approve"
	VerdictReject     = "reject"
	VerdictUnreadable = "unreadable" // the reviewer's answer gave neither verdict, or both
	VerdictFailed     = "failed"     // the reviewer did not finish
)

// Review is a second agent's opinion of a task's changes.
type Review struct {
	Worker string `json:"worker"`
	// Task is the reviewer's own task, whose result is the whole review. It and the fields after it are
	// empty until the present work has been sent for review.
	Task     int64     `json:"task,omitempty"`
	Verdict  string    `json:"verdict,omitempty" enum:"pending,approve,reject,unreadable,failed"`
	Findings []Finding `json:"findings,omitempty"`
	// Outdated says that the work was edited by hand after the review, and then accepted.
	Outdated bool `json:"outdated,omitempty"`
}

// Finding is one remark of a reviewer's.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}
