package bulletin

import (
	"database/sql"

	"oyakata/internal/api"
)

// Notify leaves the master a notice of the task's present state.
func (tx *Tx) Notify(id int64) error {
	return tx.exec(`INSERT OR IGNORE INTO notices VALUES (?)`, id)
}

// RenewNotice makes a task's next notice differ from its last, although its state is the same. The
// master is woken only for a notice that differs.
func (tx *Tx) RenewNotice(id int64) error {
	return tx.exec(`UPDATE tasks SET changed_seq = (SELECT max(seq) FROM events) WHERE id = ?`, id)
}

// selectUnchanged selects a task's id if the task has not moved on since it was seen.
const selectUnchanged = `SELECT id FROM tasks WHERE id = ? AND state = ? AND attempts = ? AND released = ?`

// MarkRead removes the notice of a task, unless the task has moved on since it was seen.
func (tx *Tx) MarkRead(seen api.Task) error {
	return tx.exec(`DELETE FROM notices WHERE task_id = (`+selectUnchanged+`)`, seen.ID, seen.State, seen.Attempts, seen.Released)
}

// MarkUnread undoes MarkRead, unless the task has moved on since it was seen.
func (tx *Tx) MarkUnread(seen api.Task) error {
	return tx.exec(`INSERT OR IGNORE INTO notices `+selectUnchanged, seen.ID, seen.State, seen.Attempts, seen.Released)
}

// IsUnread reports whether a task has a notice. It says yes if the board cannot be read.
func (v View) IsUnread(id int64) bool {
	unread, err := scalar[bool](v, `SELECT EXISTS (SELECT 1 FROM notices WHERE task_id = ?)`, id)
	return unread || err != nil
}

// Unread returns up to limit notices of tasks, oldest task first.
func (v View) Unread(limit int) ([]api.Notice, error) {
	return collect(v, scanNotice, `SELECT id, state, changed_seq FROM notices JOIN tasks ON id = task_id ORDER BY task_id LIMIT +?`, limit)
}

// Escalated returns up to limit tasks that wait for the operator. The task that began a hold stands for all that it holds.
func (v View) Escalated(limit int) ([]api.Notice, error) {
	return collect(v, scanNotice, `SELECT id, state, changed_seq FROM tasks
		WHERE state = 'needs_review' AND escalated OR state = 'waiting' AND overdue OR id IN (SELECT id FROM tasks WHERE changes = 'pending' AND workspace = 'shared')
			OR id IN (SELECT task_id FROM permissions WHERE permissions.state = 'pending')
		UNION ALL SELECT task_id, 'queued', -id FROM holds WHERE ended_at = 0 AND cause != 'usage_limit'
		ORDER BY 1 LIMIT +?`, limit)
}

func scanNotice(rows *sql.Rows) (n api.Notice, err error) {
	err = rows.Scan(&n.TaskID, &n.State, &n.Seq)
	return n, err
}

// UnreadMessages returns the ids of up to limit messages that the master has not read.
func (v View) UnreadMessages(limit int) ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM messages WHERE unread ORDER BY id LIMIT +?`, limit)
}

// UnreadCount returns how many notices there are, of tasks and of messages.
func (v View) UnreadCount() (int, error) {
	return scalar[int](v, `SELECT (SELECT count(*) FROM notices) + (SELECT count(*) FROM messages WHERE unread)`)
}
