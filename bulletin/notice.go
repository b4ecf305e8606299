package bulletin

import "oyakata/internal/api"

// Notify leaves the master a notice of the task's present state.
func (tx *Tx) Notify(id int64) error {
	return tx.exec(`INSERT OR IGNORE INTO notices VALUES (?)`, id)
}

// MarkRead removes the notice of a task, unless the task has moved on since it was seen.
func (tx *Tx) MarkRead(seen api.Task) error {
	return tx.exec(`DELETE FROM notices WHERE task_id = (SELECT id FROM tasks WHERE id = ? AND state = ? AND attempts = ?)`,
		seen.ID, seen.State, seen.Attempts)
}

// Unread returns the ids of up to limit tasks that have a notice, oldest first.
func (v View) Unread(limit int) ([]int64, error) {
	return collect(v, scanID, `SELECT task_id FROM notices ORDER BY task_id LIMIT ?`, limit)
}

// UnreadCount returns how many notices there are, of tasks and of messages.
func (v View) UnreadCount() (n int, err error) {
	err = v.db.QueryRow(`SELECT (SELECT count(*) FROM notices) + (SELECT count(*) FROM messages WHERE unread)`).Scan(&n)
	return n, err
}
