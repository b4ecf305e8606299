package bulletin

import (
	"database/sql"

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

func (tx *Tx) record(e api.Event) (int64, error) {
	e.Time = tx.Now.UTC()
	err := tx.db.QueryRow(`INSERT INTO events (type, time, task_id, trace_id, reason, message_id) VALUES (?, ?, ?, ?, ?, ?) RETURNING seq`,
		e.Type, millis(e.Time), e.TaskID, e.TraceID, e.Reason, e.MessageID).Scan(&e.Seq)
	tx.events = append(tx.events, e)
	return e.Seq, err
}

// Events returns up to limit events that follow seq, in order.
func (v View) Events(seq int64, limit int) ([]api.Event, error) {
	return collect(v, func(rows *sql.Rows) (e api.Event, err error) {
		var ms int64
		err = rows.Scan(&e.Seq, &e.Type, &ms, &e.TaskID, &e.TraceID, &e.Reason, &e.MessageID)
		e.Time = instant(ms)
		return e, err
	}, `SELECT seq, type, time, task_id, trace_id, reason, message_id FROM events WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

// LastSeq returns the sequence number of the latest event.
func (v View) LastSeq() (seq int64, err error) {
	err = v.db.QueryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'`).Scan(&seq)
	return seq, err
}
