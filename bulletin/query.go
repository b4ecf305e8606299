package bulletin

import (
	"math"
	"time"

	"oyakata/internal/api"
)

// Tasks returns what q selects, newest first, at most q.Limit of them.
func (v View) Tasks(q api.TaskQuery) ([]Task, error) {
	where, args := `true`, []any{}
	if len(q.IDs) > 0 {
		where, args = `id IN (SELECT value FROM json_each(?))`, append(args, asJSON(q.IDs))
	}
	if q.State != "" {
		where, args = where+` AND state = ?`, append(args, q.State)
	}
	if len(args) == 0 && !q.All {
		where, args = `id IN (
			SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting', 'needs_review')
			UNION SELECT task_id FROM notices
			UNION SELECT id FROM (SELECT id FROM tasks WHERE +state IN ('done', 'cancelled') ORDER BY id DESC LIMIT ?))`, []any{q.Latest}
	}
	if q.Before == 0 {
		q.Before = math.MaxInt64
	}
	return collect(v, scanTask, selectTasks+`WHERE `+where+` AND id < ? ORDER BY id DESC LIMIT ?`, append(args, q.Before, q.Limit)...)
}

// Unfinished returns the ids of the tasks that are queued, running or waiting, oldest first.
func (v View) Unfinished() ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting') ORDER BY id`)
}

// Counts returns how many tasks are in each of these states.
func (v View) Counts(states ...api.State) (map[api.State]int, error) {
	return counts[api.State](v, `SELECT value, (SELECT count(*) FROM tasks WHERE state = value) FROM json_each(?)`, asJSON(states))
}

// Load returns how many slots each worker holds.
func (v View) Load() (map[string]int, error) {
	return counts[string](v, `SELECT worker, count(*) FROM tasks WHERE state = 'running' GROUP BY worker`)
}

// NextQueued returns the task that has been queued longest among those that are due and whose
// worker is not one of except, or nil.
func (tx *Tx) NextQueued(except []string) (*Task, error) {
	return tx.firstTask(`WHERE state = 'queued' AND not_before <= ? AND worker NOT IN (SELECT value FROM json_each(?))
		ORDER BY changed_seq`, millis(tx.Now), asJSON(append([]string{}, except...)))
}

// NextDue returns when the next delayed task becomes due, or the zero time.
func (tx *Tx) NextDue() (time.Time, error) {
	var ms int64
	err := tx.db.QueryRow(`SELECT coalesce(min(not_before), 0) FROM tasks INDEXED BY tasks_delayed
		WHERE state = 'queued' AND not_before > 0 AND not_before > ?`, millis(tx.Now)).Scan(&ms)
	return instant(ms), err
}

// FinishedBefore returns the ids of the tasks that were done or cancelled before t.
func (v View) FinishedBefore(t time.Time) ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM tasks WHERE state IN ('done', 'cancelled') AND finished_at <= ? ORDER BY id`, millis(t))
}
