package bulletin

import (
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
)

// Attachment is the terminal on which the operator takes a task over, and how the task stood before.
type Attachment struct {
	api.Attachment
	Before Standing `json:"before"`
	// WorkWasDone says that the worker had finished, whatever had come of its check or its review.
	WorkWasDone bool `json:"work_was_done,omitempty"`
	// WasUnread says that the master had a notice of it.
	WasUnread bool `json:"was_unread,omitempty"`
}

// Standing is what Restore puts back after the operator has only looked at a task.
type Standing struct {
	State       api.State       `json:"state"`
	Reason      api.Reason      `json:"reason"`
	Failure     phrase.Phrase   `json:"failure"`
	ExitCode    *int            `json:"exit_code"`
	Changes     workspace.State `json:"changes"`
	CheckResult string          `json:"check_result"`
	FailedCheck string          `json:"failed_check"`
	Verdict     string          `json:"verdict"`
	Fixes       int             `json:"fixes"`
	Escalated   bool            `json:"escalated"`
	Unreported  bool            `json:"unreported"`
	AcceptedBy  string          `json:"accepted_by"`
	FollowUp    string          `json:"follow_up"`
	StartedAt   *time.Time      `json:"started_at"`
	FinishedAt  *time.Time      `json:"finished_at"`
}

// Standing returns how t stands.
func (t *Task) Standing() Standing {
	return Standing{
		State: t.State, Reason: t.Reason, Failure: t.Failure, ExitCode: t.ExitCode, Changes: t.Changes, CheckResult: t.CheckResult, FailedCheck: t.FailedCheck,
		Verdict: t.Verdict(), Fixes: t.Fixes, Escalated: t.Escalated, Unreported: t.Unreported, AcceptedBy: t.AcceptedBy, FollowUp: t.FollowUp, StartedAt: t.StartedAt, FinishedAt: t.FinishedAt,
	}
}

// Restore puts t back as it stood, after an attempt of the operator's that has changed nothing.
func (tx *Tx) Restore(t *Task, s Standing) error {
	t.Reason, t.Failure, t.ExitCode, t.Changes, t.CheckResult, t.FailedCheck = s.Reason, s.Failure, s.ExitCode, s.Changes, s.CheckResult, s.FailedCheck
	t.Fixes, t.Escalated, t.AcceptedBy, t.FollowUp, t.StartedAt, t.FinishedAt = s.Fixes, s.Escalated, s.AcceptedBy, s.FollowUp, s.StartedAt, s.FinishedAt
	t.Unreported, t.Attachment = s.Unreported, nil
	if s.Verdict != "" {
		t.Review.Attempt = t.Attempts
	}
	if err := tx.exec(`UPDATE attempts SET only_looked = 1, ending = 'done' WHERE task_id = ? AND n = ?`, t.ID, t.Attempts); err != nil {
		return err
	}
	return tx.Move(t, s.State)
}

// HasWorkedSince reports whether a task has had an attempt after the nth, other than the operator's looks.
func (v View) HasWorkedSince(id int64, n int) (bool, error) {
	return scalar[bool](v, `SELECT EXISTS (SELECT 1 FROM attempts WHERE task_id = ? AND n > ? AND NOT only_looked)`, id, n)
}
