package bulletin

import (
	"database/sql"
	"encoding/json"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// Hold keeps the workers of an account from starting tasks. An account has at most one that is open.
type Hold struct {
	ID      int64
	Account string
	Worker  string // the one that met the obstacle
	TaskID  int64  // and its task
	Cause   api.Obstacle
	Failure phrase.Phrase

	Since    time.Time
	ResumeAt time.Time // when one task may try
	Probes   int       // how many have tried in vain
	// Probe is the attempt that is trying. It is read as zero once that has ended.
	Probe Run
	Ended time.Time // zero while it is open
}

const selectHolds = `SELECT id, account, worker, task_id, cause, failure, since, resume_at, probes, probe_task, probe_attempt, ended_at,
	EXISTS (SELECT 1 FROM attempts WHERE attempts.task_id = probe_task AND n = probe_attempt AND finished_at = 0) FROM holds `

func scanHold(rows *sql.Rows) (h Hold, err error) {
	var failure []byte
	var since, resumeAt, ended int64
	var isProbing bool
	err = rows.Scan(&h.ID, &h.Account, &h.Worker, &h.TaskID, &h.Cause, &failure, &since, &resumeAt, &h.Probes, &h.Probe.Task, &h.Probe.Attempt, &ended, &isProbing)
	if err != nil {
		return h, err
	}
	h.Since, h.ResumeAt, h.Ended = fromMillis(since), fromMillis(resumeAt), fromMillis(ended)
	if !isProbing {
		h.Probe = Run{}
	}
	return h, json.Unmarshal(failure, &h.Failure)
}

// OpenHolds returns the holds that have not ended.
func (v View) OpenHolds() ([]Hold, error) {
	return collect(v, scanHold, selectHolds+`WHERE ended_at = 0`)
}

// OpenHold returns an account's hold, or nil.
func (v View) OpenHold(account string) (*Hold, error) {
	return first(collect(v, scanHold, selectHolds+`WHERE account = ? AND ended_at = 0`, account))
}

// HoldsSince returns the holds that had not ended at t, oldest first.
func (v View) HoldsSince(t time.Time) ([]Hold, error) {
	return collect(v, scanHold, selectHolds+`WHERE ended_at = 0 OR ended_at >= ? ORDER BY id`, millis(t))
}

// SaveHold stores h, and gives it an id if it has none.
func (tx *Tx) SaveHold(h *Hold) (err error) {
	h.ID, err = tx.insert(`INSERT OR REPLACE INTO holds VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		h.ID, h.Account, h.Worker, h.TaskID, h.Cause, asJSON(h.Failure), millis(h.Since), millis(h.ResumeAt), h.Probes, h.Probe.Task, h.Probe.Attempt, millis(h.Ended))
	return err
}

// PruneHolds removes the holds that ended before t.
func (tx *Tx) PruneHolds(t time.Time) error {
	return tx.exec(`DELETE FROM holds WHERE ended_at BETWEEN 1 AND ?`, millis(t))
}
