package bulletin

import (
	"database/sql"
	"errors"
	"time"

	"oyakata/internal/api"
)

// No query here reads more of the queue than it returns, so a long queue slows nothing down.

// setReady works out whether a queued task's dependencies let it start: they are done and, for a task
// in the shared workspace, their changes are there. One that follows a race waits until a single candidate is left.
const setReady = `UPDATE tasks SET ready = NOT EXISTS (
	SELECT 1 FROM dependencies JOIN tasks AS needed ON needed.id = needs WHERE task_id = tasks.id AND (needed.state != 'done'
	OR needed.changes IN ('pending', 'branch') AND needed.workspace != 'shared' AND tasks.workspace = 'shared' AND tasks.kind != 'master'
	OR needed.race != 0 AND EXISTS (SELECT 1 FROM dependencies AS other JOIN tasks AS rival ON rival.id = other.needs
		WHERE other.task_id = tasks.id AND rival.race = needed.race AND rival.id != needed.id))) `

func (tx *Tx) updateReady(id int64) error { return tx.exec(setReady+`WHERE id = ?`, id) }

func (tx *Tx) updateReadyDependants(id int64) error {
	return tx.exec(setReady+`WHERE id IN (SELECT task_id FROM dependencies WHERE needs = ?) AND +state = 'queued'`, id)
}

// Lane is the queued tasks that can run in the same places. If its first cannot start, none can.
type Lane struct {
	Name   string
	Worker string
}

// NextQueued returns the ready, due task that has been queued longest, and its lane. It passes over
// the lanes for which skip is true. The task is nil if there is none.
func (tx *Tx) NextQueued(skip func(Lane) bool) (*Task, Lane, error) {
	type head struct {
		Lane
		id, seq int64
	}
	var oldest head
	for after := ""; ; {
		var h head
		err := tx.queryRow(`SELECT lane, worker, id, changed_seq FROM tasks INDEXED BY ready_tasks
			WHERE state = 'queued' AND ready AND lane > ? AND not_before <= ? ORDER BY lane, changed_seq LIMIT 1`,
			after, millis(tx.Now)).Scan(&h.Name, &h.Worker, &h.id, &h.seq)
		if errors.Is(err, sql.ErrNoRows) {
			break
		}
		if err != nil {
			return nil, Lane{}, err
		}
		if (oldest.id == 0 || h.seq < oldest.seq) && !skip(h.Lane) {
			oldest = h
		}
		after = h.Name
	}
	if oldest.id == 0 {
		return nil, Lane{}, nil
	}
	t, err := tx.Task(oldest.id)
	return t, oldest.Lane, err
}

// NextTicket returns the ready ticket that has been queued longest, or nil.
func (tx *Tx) NextTicket() (*Task, error) {
	return tx.firstTask(`INDEXED BY ready_tickets WHERE state = 'queued' AND ready AND kind = 'master' ORDER BY changed_seq`)
}

// NextOverdue returns a waiting task whose question is due to go to the operator, or nil.
func (tx *Tx) NextOverdue() (*Task, error) {
	return tx.firstTask(`WHERE state = 'waiting' AND not_before BETWEEN 1 AND ?`, millis(tx.Now))
}

// NextDue returns when the next retry or question becomes due, or the zero time.
func (tx *Tx) NextDue() (time.Time, error) {
	ms, err := scalar[int64](tx.View, `SELECT coalesce(min(not_before), 0) FROM tasks WHERE not_before > 0 AND not_before > ?`, millis(tx.Now))
	return fromMillis(ms), err
}

// MoveToFront puts a queued task at the front of the queue.
func (tx *Tx) MoveToFront(id int64) error {
	return tx.exec(`UPDATE tasks SET changed_seq = 0 WHERE id = ?`, id)
}

// AnyQueued reports whether any task is queued.
func (v View) AnyQueued() (bool, error) {
	return scalar[bool](v, `SELECT EXISTS (SELECT 1 FROM tasks WHERE state = 'queued')`)
}

// QueueIsFull reports whether api.MaxQueued tasks are queued. It counts them only when enough have been
// queued since the last count for that to be possible. The transaction must not have taken any task
// out of the queue, since a rollback would then leave the count too low.
func (tx *Tx) QueueIsFull() (bool, error) {
	if *tx.queuedAtMost < api.MaxQueued {
		return false, nil
	}
	err := tx.queryRow(`SELECT count(*) FROM tasks WHERE state = 'queued'`).Scan(tx.queuedAtMost)
	return *tx.queuedAtMost >= api.MaxQueued, err
}

// Slot is a worker on a node, or with no Node on the hub's machine.
type Slot struct{ Worker, Node string }

// Load returns how many running tasks each worker has on each machine. Tickets do not count, nor do
// tasks that wait for their review.
func (v View) Load() (map[Slot]int, error) {
	load := map[Slot]int{}
	_, err := collect(v, func(rows *sql.Rows) (s Slot, err error) {
		var n int
		err = rows.Scan(&s.Worker, &s.Node, &n)
		load[s] = n
		return s, err
	}, `SELECT worker, node, count(*) FROM tasks WHERE state = 'running' AND kind != 'master' 
		AND (review ->> 'verdict', review ->> 'attempt') IS NOT ('pending', attempts) GROUP BY worker, node`)
	return load, err
}
