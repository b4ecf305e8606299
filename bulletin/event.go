package bulletin

import (
	"database/sql"
	"time"

	"oyakata/internal/api"
)

// Emit records an event about t that is not a change of state. t may be nil.
func (tx *Tx) Emit(eventType string, t *Task) error {
	event := api.Event{Type: eventType}
	if t != nil {
		event.TaskID, event.TraceID, event.Reason = t.ID, t.TraceID, t.Reason
	}
	_, err := tx.record(event)
	return err
}

// EmitStep records that t has a new step. That replaces its earlier step events, apart from any that a
// hook has yet to get, so a task that talks for hours keeps one row.
func (tx *Tx) EmitStep(t *Task) error {
	err := tx.exec(`DELETE FROM events INDEXED BY step_events WHERE type = 'task.step' AND task_id = ? AND seq <= `+deliveredSeq, t.ID)
	if err != nil {
		return err
	}
	return tx.Emit(api.EventStep, t)
}

// record adds an event, to be published after the commit, and returns its sequence number.
func (tx *Tx) record(e api.Event) (_ int64, err error) {
	e.Time = tx.Now.UTC()
	e.Seq, err = tx.insert(`INSERT INTO events (type, time, task_id, trace_id, reason, message_id) VALUES (?, ?, ?, ?, ?, ?)`,
		e.Type, millis(e.Time), e.TaskID, e.TraceID, e.Reason, e.MessageID)
	tx.events = append(tx.events, e)
	return e.Seq, err
}

// Events returns up to limit events that follow seq, in order.
func (v View) Events(seq int64, limit int) ([]api.Event, error) {
	return collect(v, func(rows *sql.Rows) (e api.Event, err error) {
		var ms int64
		err = rows.Scan(&e.Seq, &e.Type, &ms, &e.TaskID, &e.TraceID, &e.Reason, &e.MessageID)
		e.Time = fromMillis(ms)
		return e, err
	}, `SELECT seq, type, time, task_id, trace_id, reason, message_id FROM events WHERE seq > ? ORDER BY seq LIMIT +?`, seq, limit)
}

// LastSeq returns the sequence number of the latest event.
func (v View) LastSeq() (int64, error) {
	return scalar[int64](v, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'`)
}

// Cursor returns how far the named consumer has come, or -1 if it has no cursor.
func (v View) Cursor(name string) (int64, error) {
	return scalar[int64](v, `SELECT coalesce(max(seq), -1) FROM cursors WHERE name = ?`, name)
}

// SetCursor records how far the named consumer has come.
func (tx *Tx) SetCursor(name string, seq int64) error {
	return tx.exec(`INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT DO UPDATE SET seq = ?2 WHERE seq != ?2`, name, seq)
}

// Prune removes the events and messages from before t that belong to no task, except standing
// cautions and what the master has not read.
func (tx *Tx) Prune(t time.Time) error {
	if err := tx.exec(`DELETE FROM events WHERE task_id = 0 AND time <= ? AND seq <= `+deliveredSeq, millis(t)); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM messages WHERE from_task = 0 AND recipient <= 0 AND kind != 'caution' AND NOT unread AND time <= ?1
		AND id NOT IN (SELECT message_id FROM events WHERE seq > `+deliveredSeq+`)
		AND NOT EXISTS (SELECT 1 FROM tasks WHERE state IN ('queued', 'running', 'waiting') AND created_at <= messages.time)`, millis(t))
}
