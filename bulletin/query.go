package bulletin

import (
	"cmp"
	"database/sql"
	"math"
	"strings"
	"time"

	"oyakata/internal/api"
)

// A limit is written +?, because SQLite compiles a statement afresh for each plain ? there.

// groups selects each of api.Groups, by an index.
var groups = map[string]string{
	api.GroupAttention: `id IN (SELECT id FROM tasks WHERE state IN ('waiting', 'needs_review')
		UNION SELECT id FROM tasks WHERE unmerged AND +state = 'done' UNION SELECT id FROM tasks WHERE to_release)`,
	api.GroupRunning:  `state = 'running'`,
	api.GroupQueued:   `state = 'queued'`,
	api.GroupFinished: `NOT to_release AND (+state = 'done' AND NOT unmerged OR +state = 'cancelled')`,
}

// selection is q's conditions, other than its page.
func selection(q api.TaskQuery) (where string, args []any) {
	where = cmp.Or(groups[q.Group], `true`)
	narrow := func(set bool, condition string, values ...any) {
		if set {
			where, args = where+` AND `+condition, append(args, values...)
		}
	}
	narrow(len(q.IDs) > 0, `id IN (SELECT value FROM json_each(?))`, asJSON(q.IDs))
	narrow(q.State != "", `state = ?`, q.State)
	narrow(q.Worker != "", `worker = ?`, q.Worker)
	narrow(q.Class != "", `instr(',' || data_class || ',', ?)`, ","+q.Class+",")
	for word := range strings.FieldsSeq(q.Search) {
		narrow(true, `(CAST(id AS TEXT) = ? OR instr(lower(title), lower(?)) OR (SELECT instr(lower(prompt), lower(?)) FROM requests WHERE task_id = id))`,
			strings.TrimPrefix(word, "#"), word, word)
	}
	return where, args
}

// CountTasks returns how many tasks q selects, on all pages.
func (v View) CountTasks(q api.TaskQuery) (n int, err error) {
	where, args := selection(q)
	err = v.db.QueryRow(`SELECT count(*) FROM tasks WHERE `+where, args...).Scan(&n)
	return n, err
}

// Tasks returns what q selects, newest first, at most q.Limit of them.
func (v View) Tasks(q api.TaskQuery) ([]Task, error) {
	where, args := selection(q)
	if q.Before == 0 {
		q.Before = math.MaxInt64
	}
	if where == `true` && !q.All {
		where, args = `id IN (
			SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting', 'needs_review')
			UNION ALL SELECT id FROM tasks WHERE unmerged AND +state = 'done' UNION ALL SELECT id FROM tasks WHERE to_release
			UNION ALL SELECT * FROM (SELECT task_id FROM notices WHERE ? AND task_id < ? ORDER BY task_id DESC LIMIT +?)
			UNION ALL SELECT * FROM (SELECT id FROM tasks WHERE +state IN ('done', 'cancelled') ORDER BY id DESC LIMIT +?))`, []any{q.Unread, q.Before, q.Limit, q.Latest}
	}
	return collect(v, scanTask, selectTasks+`WHERE `+where+` AND id < ? ORDER BY id DESC LIMIT +?`, append(args, q.Before, q.Limit)...)
}

// Unfinished returns the ids of the tasks that are queued, running or waiting, oldest first.
func (v View) Unfinished() ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM tasks WHERE state IN ('queued', 'running', 'waiting') ORDER BY id`)
}

// Counts returns how many tasks are in each of these states.
func (v View) Counts(states ...api.State) (map[api.State]int, error) {
	return counts[api.State](v, `SELECT value, (SELECT count(*) FROM tasks WHERE state = value) FROM json_each(?)`, asJSON(states))
}

// Slot is a worker on a node, or with no Node on the hub's machine.
type Slot struct{ Worker, Node string }

// Load returns how many slots each holds.
func (v View) Load() (map[Slot]int, error) {
	load := map[Slot]int{}
	_, err := collect(v, func(rows *sql.Rows) (s Slot, err error) {
		var n int
		err = rows.Scan(&s.Worker, &s.Node, &n)
		load[s] = n
		return s, err
	}, `SELECT worker, node, count(*) FROM tasks WHERE state = 'running' AND kind != 'master' GROUP BY worker, node`)
	return load, err
}

// ready is true of a queued task whose dependencies are done, and whose workspace has their changes.
const ready = ` NOT EXISTS (SELECT 1 FROM dependencies JOIN tasks AS needed ON needed.id = needs WHERE task_id = tasks.id
	AND (needed.state != 'done' OR needed.unmerged AND tasks.workspace = 'shared' AND tasks.kind != 'master')) `

// NextQueued returns the task that has been queued longest among those that are ready and due, or nil.
// It passes over the workers in except, and the tasks that can run only where one of blocked can.
func (tx *Tx) NextQueued(except []string, blocked []int64) (*Task, error) {
	return tx.firstTask(`WHERE state = 'queued' AND not_before <= ? AND worker NOT IN (SELECT value FROM json_each(?))
		AND NOT EXISTS (SELECT 1 FROM json_each(?) CROSS JOIN tasks AS b ON b.id = value
			WHERE (b.worker, b.pin, b.node, b.data_class, b.author, b.access, b.workspace, b.session || b.follow_up = '')
			= (tasks.worker, tasks.pin, tasks.node, tasks.data_class, tasks.author, tasks.access, tasks.workspace, tasks.session || tasks.follow_up = ''))
		AND`+ready+`ORDER BY changed_seq`, millis(tx.Now), asJSON(append([]string{}, except...)), asJSON(append([]int64{}, blocked...)))
}

// NextTicket is NextQueued for the master's own tasks.
func (tx *Tx) NextTicket() (*Task, error) {
	return tx.firstTask(`INDEXED BY queued_tickets WHERE state = 'queued' AND kind = 'master' AND` + ready + `ORDER BY changed_seq`)
}

// NextOverdue returns a waiting task whose question is due to go to the operator, or nil.
func (tx *Tx) NextOverdue() (*Task, error) {
	return tx.firstTask(`WHERE state = 'waiting' AND not_before BETWEEN 1 AND ?`, millis(tx.Now))
}

// NextDue returns when the next retry or question becomes due, or the zero time.
func (tx *Tx) NextDue() (time.Time, error) {
	var ms int64
	err := tx.db.QueryRow(`SELECT coalesce(min(not_before), 0) FROM tasks WHERE not_before > 0 AND not_before > ?`, millis(tx.Now)).Scan(&ms)
	return instant(ms), err
}

// QueuedDependants returns the ids of the queued tasks that depend on this one.
func (v View) QueuedDependants(id int64) ([]int64, error) {
	return collect(v, scanID, `SELECT id FROM dependencies JOIN tasks ON id = task_id WHERE needs = ? AND +state = 'queued'`, id)
}

// UnmergedAncestors returns the tasks with changes to accept that this one depends on, at any remove.
func (v View) UnmergedAncestors(id int64) ([]Task, error) {
	return collect(v, scanTask, `WITH RECURSIVE above(ancestor) AS (SELECT ?1 UNION SELECT needs FROM dependencies, above WHERE task_id = ancestor) `+
		selectTasks+`WHERE id IN above AND id != ?1 AND unmerged ORDER BY id`, id)
}

// delivered is the last event that every consumer has had.
const delivered = `(SELECT coalesce(min(seq), 1 << 62) FROM cursors WHERE seq >= 0)`

// Removable returns the tasks that were done or cancelled before t, and that nothing needs: not an
// accept or a release, not a hook, and not a dependant, at any remove, that may still run or be accepted.
func (v View) Removable(t time.Time) ([]Task, error) {
	return collect(v, scanTask, `WITH RECURSIVE kept(needed) AS (
			SELECT id FROM tasks WHERE iif(state = 'done', unmerged OR to_release, state != 'cancelled' OR finished_at > ?1)
			UNION SELECT needs FROM dependencies, kept WHERE task_id = needed) `+
		selectTasks+`WHERE id NOT IN kept AND finished_at <= ?1
		AND id NOT IN (SELECT task_id FROM events WHERE seq > `+delivered+`) ORDER BY id`, millis(t))
}

// AnySealed reports whether any task on the board is withheld.
func (v View) AnySealed() (found bool, err error) {
	err = v.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM tasks WHERE sealed != '')`).Scan(&found)
	return found, err
}
