package bulletin

import (
	"cmp"
	"math"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"oyakata/internal/api"
)

// In this package a limit is written +?, because SQLite compiles a statement afresh for each plain ?
// there. A column is written +state to keep SQLite from choosing that column's index.

// awaitsDecision is true of a task whose changes wait to be accepted or released. A copy's do not
// until the task is done.
const awaitsDecision = `changes = 'pending' AND (workspace = 'shared' OR +state = 'done')`

// groups gives the condition for each of api.Groups.
var groups = map[string]string{
	api.GroupAttention: `id IN (SELECT id FROM tasks WHERE state IN ('waiting', 'needs_review') UNION SELECT id FROM tasks WHERE ` + awaitsDecision + `)`,
	api.GroupRunning:   `state = 'running'`,
	api.GroupQueued:    `state = 'queued'`,
	api.GroupFinished:  `+state IN ('done', 'cancelled') AND NOT (` + awaitsDecision + `)`,
}

// fold makes texts equal that differ only in case or width. SQL has it too, since SQLite's lower knows only ASCII.
func fold(s string) string { return strings.ToLower(norm.NFKC.String(s)) }

// selection returns q's conditions as SQL, without those that choose a page.
func selection(q api.TaskQuery) conditions {
	where := conditions{sql: cmp.Or(groups[q.Group], `true`)}
	where.and(len(q.IDs) > 0, `id IN (SELECT value FROM json_each(?))`, asJSON(q.IDs))
	where.and(q.State != "", `state = ?`, q.State)
	where.and(!q.Since.IsZero(), `(finished_at = 0 OR finished_at >= ? OR id IN (SELECT task_id FROM events WHERE type = 'task.accepted' AND time >= ?))`, millis(q.Since), millis(q.Since))
	where.and(q.Worker != "", `worker = ?`, q.Worker)
	where.and(q.Class != "", `instr(',' || data_class || ',', ?)`, ","+q.Class+",")
	for word := range strings.FieldsSeq(fold(q.Search)) {
		where.and(true, `(CAST(id AS TEXT) = ? OR instr(fold(title), ?) OR (SELECT instr(fold(prompt), ?) FROM requests WHERE task_id = id))`,
			strings.TrimPrefix(word, "#"), word, word)
	}
	return where
}

// CountTasks returns how many tasks q selects, on all pages.
func (v View) CountTasks(q api.TaskQuery) (int, error) {
	where := selection(q)
	return scalar[int](v, `SELECT count(*) FROM tasks WHERE `+where.sql, where.args...)
}

// Tasks returns what q selects, newest first, at most q.Limit of them.
func (v View) Tasks(q api.TaskQuery) ([]Task, error) {
	where := selection(q)
	q.Before = cmp.Or(q.Before, math.MaxInt64)
	if where.sql == `true` && !q.All {
		where.args = []any{q.Unread, q.Before, q.Limit, q.Latest}
		where.sql = `id IN (
			SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting', 'needs_review')
			UNION ALL SELECT id FROM tasks WHERE ` + awaitsDecision + `
			UNION ALL SELECT * FROM (SELECT task_id FROM notices WHERE ? AND task_id < ? ORDER BY task_id DESC LIMIT +?)
			UNION ALL SELECT * FROM (SELECT id FROM tasks WHERE +state IN ('done', 'cancelled') ORDER BY id DESC LIMIT +?))`
	}
	return collect(v, scanTask, selectTasks+`WHERE `+where.sql+` AND id < ? ORDER BY id DESC LIMIT +?`, append(where.args, q.Before, q.Limit)...)
}

// Unfinished returns the ids of the tasks that are queued, running or waiting, oldest first.
func (v View) Unfinished() ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting') ORDER BY id`)
}

// Counts returns how many tasks are in each of these states.
func (v View) Counts(states ...api.State) (map[api.State]int, error) {
	return counts[api.State](v, `SELECT value, (SELECT count(*) FROM tasks WHERE state = value) FROM json_each(?)`, asJSON(states))
}

// QueuedDependants returns the ids of the queued tasks that depend on this one.
func (v View) QueuedDependants(id int64) ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM dependencies JOIN tasks ON id = task_id WHERE needs = ? AND +state = 'queued'`, id)
}

// Dependants returns the tasks that depend directly on this one, oldest first.
func (v View) Dependants(id int64) ([]Task, error) {
	return collect(v, scanTask, selectTasks+`WHERE id IN (SELECT task_id FROM dependencies WHERE needs = ?) ORDER BY id`, id)
}

// Candidates returns the tasks of a race, oldest first.
func (v View) Candidates(race int64) ([]Task, error) {
	return collect(v, scanTask, selectTasks+`WHERE race = ? AND race != 0 ORDER BY id`, race)
}

// ToAccept returns the ids of the tasks that are done and whose changes wait for accept, oldest first.
func (v View) ToAccept() ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM tasks WHERE changes = 'pending' AND workspace != 'shared' AND +state = 'done' ORDER BY id`)
}

// UnmergedAncestors returns the tasks that this one depends on, directly or not, whose changes are kept out
// of the operator's files.
func (v View) UnmergedAncestors(id int64) ([]Task, error) {
	return collect(v, scanTask, `WITH RECURSIVE above(ancestor) AS (SELECT ?1 UNION SELECT needs FROM dependencies, above WHERE task_id = ancestor) `+
		selectTasks+`WHERE id IN above AND id != ?1 AND changes IN ('pending', 'rejected', 'branch') AND workspace != 'shared' ORDER BY id`, id)
}

// TasksWithCopies returns the tasks that have had a private copy, oldest first.
func (v View) TasksWithCopies() ([]Task, error) {
	return collect(v, scanTask, selectTasks+`WHERE tree > 0 ORDER BY id`)
}

// deliveredSeq is SQL for the last event that every consumer has had.
const deliveredSeq = `(SELECT coalesce(min(seq), 1 << 62) FROM cursors WHERE seq >= 0)`

// Removable returns the tasks that were done or cancelled before t and are no longer needed. A task is
// needed while it waits to be accepted or released, while a hook has yet to get its events, and while
// a task that depends on it, directly or not, is needed or may still run.
func (v View) Removable(t time.Time) ([]Task, error) {
	return collect(v, scanTask, `WITH RECURSIVE kept(needed) AS (
			SELECT id FROM tasks WHERE iif(state = 'done', changes = 'pending', state != 'cancelled' OR finished_at > ?1)
			UNION SELECT needs FROM dependencies, kept WHERE task_id = needed) `+
		selectTasks+`WHERE id NOT IN kept AND finished_at <= ?1
		AND id NOT IN (SELECT task_id FROM events WHERE seq > `+deliveredSeq+`) ORDER BY id`, millis(t))
}

// AnyWithheld reports whether any task on the board is withheld.
func (v View) AnyWithheld() (bool, error) {
	return scalar[bool](v, `SELECT EXISTS (SELECT 1 FROM tasks WHERE withheld_for != '')`)
}
