package bulletin

import (
	"database/sql"
	"time"

	"oyakata/internal/permission"
)

// Permission is a task's request for something that it may not do by itself.
type Permission struct {
	ID      int64
	TaskID  int64
	Attempt int
	permission.Request
	permission.Answer
	Digest    string // tells it from any other request
	ExpiresAt time.Time
}

const selectPermissions = `SELECT id, task_id, attempt, kind, subject, digest, state, why, expires_at FROM permissions `

func scanPermission(rows *sql.Rows) (p Permission, err error) {
	var expires int64
	err = rows.Scan(&p.ID, &p.TaskID, &p.Attempt, &p.Kind, &p.Subject, &p.Digest, &p.State, &p.Why, &expires)
	p.ExpiresAt = fromMillis(expires)
	return p, err
}

// Permissions returns a task's requests, oldest first.
func (v View) Permissions(taskID int64) ([]Permission, error) {
	return collect(v, scanPermission, selectPermissions+`WHERE task_id = ? ORDER BY id`, taskID)
}

// NextToExpire returns the pending request whose time ends first, or nil.
func (v View) NextToExpire() (*Permission, error) {
	return first(collect(v, scanPermission, selectPermissions+`WHERE state = 'pending' ORDER BY expires_at LIMIT 1`))
}

// SavePermission stores p, and gives it an id if it has none.
func (tx *Tx) SavePermission(p *Permission) (err error) {
	p.ID, err = tx.insert(`INSERT OR REPLACE INTO permissions VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)`,
		p.ID, p.TaskID, p.Attempt, p.Kind, p.Subject, p.Digest, p.State, p.Why, millis(p.ExpiresAt))
	return err
}

// PostponePermissions gives a task's pending requests until a later time.
func (tx *Tx) PostponePermissions(taskID int64, until time.Time) error {
	return tx.exec(`UPDATE permissions SET expires_at = max(expires_at, ?) WHERE task_id = ? AND state = 'pending'`, millis(until), taskID)
}
