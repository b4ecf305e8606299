package bulletin

import (
	"database/sql"
	"strings"
	"time"

	"oyakata/internal/api"
)

// SkipsSteps begins the name of a cursor whose consumer wants no step events, so that none is kept for it.
const SkipsSteps = "no-steps "

// deliveredStepSeq is SQL for the last event that every consumer of steps has had.
const deliveredStepSeq = `(SELECT coalesce(min(seq), 1 << 62) FROM cursors WHERE seq >= 0 AND name NOT GLOB '` + SkipsSteps + `*')`

const selectEvents = `SELECT seq, type, time, task_id, trace_id, reason, message_id FROM events `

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
	err := tx.exec(`DELETE FROM events INDEXED BY step_events WHERE type = 'task.step' AND task_id = ? AND seq <= `+deliveredStepSeq, t.ID)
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

func scanEvent(rows *sql.Rows) (e api.Event, err error) {
	var ms int64
	err = rows.Scan(&e.Seq, &e.Type, &ms, &e.TaskID, &e.TraceID, &e.Reason, &e.MessageID)
	e.Time = fromMillis(ms)
	return e, err
}

// Events returns up to limit events that follow seq, in order.
func (v View) Events(seq int64, limit int) ([]api.Event, error) {
	return collect(v, scanEvent, selectEvents+`WHERE seq > ? ORDER BY seq LIMIT +?`, seq, limit)
}

// NextEvent returns the first event after seq whose type matches one of the patterns, or nil. A pattern
// is a type, in which a last * matches any ending. Steps come several a second, so only their own name
// matches them.
func (v View) NextEvent(seq int64, patterns []string) (*api.Event, error) {
	where := matchingEvents(seq, patterns)
	return first(collect(v, scanEvent, selectEvents+where.sql+` ORDER BY seq LIMIT 1`, where.args...))
}

// CountEvents returns how many events after seq match one of the patterns, as for NextEvent, and the time
// of the oldest.
func (v View) CountEvents(seq int64, patterns []string) (count int, oldest time.Time, err error) {
	where := matchingEvents(seq, patterns)
	var ms int64
	err = v.queryRow(`SELECT count(*), coalesce(min(time), 0) FROM events `+where.sql, where.args...).Scan(&count, &ms)
	return count, fromMillis(ms), readError(err)
}

func matchingEvents(seq int64, patterns []string) conditions {
	where := conditions{sql: `WHERE seq > ? AND (FALSE`, args: []any{seq}}
	for _, pattern := range patterns {
		if strings.HasSuffix(pattern, "*") {
			where.sql += ` OR type GLOB ? AND type != 'task.step'`
		} else {
			where.sql += ` OR type = ?`
		}
		where.args = append(where.args, pattern)
	}
	where.sql += `)`
	return where
}

// LastSeq returns the sequence number of the latest event.
func (v View) LastSeq() (int64, error) {
	return scalar[int64](v, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'`)
}

// Cursors returns how far each consumer has come, by name. A cursor below 0 holds nothing back.
func (v View) Cursors() (map[string]int64, error) {
	cursors := map[string]int64{}
	_, err := collect(v, func(rows *sql.Rows) (name string, err error) {
		var seq int64
		err = rows.Scan(&name, &seq)
		cursors[name] = seq
		return name, err
	}, `SELECT name, seq FROM cursors`)
	return cursors, err
}

// DeleteCursor forgets the named consumer, so that no event is kept for it.
func (tx *Tx) DeleteCursor(name string) error {
	return tx.exec(`DELETE FROM cursors WHERE name = ?`, name)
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
