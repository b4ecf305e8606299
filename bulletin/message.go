package bulletin

import (
	"database/sql"
	"encoding/json"
	"slices"

	"oyakata/internal/api"
)

// digestsKept is how many messages about changed files are kept. They arrive unasked, so they need a bound.
const digestsKept = 200

// Post puts m on the board, with its event, and gives it its id and time. about, which may be nil, is
// the task that the event is for. A notice stays until MarkMessagesRead.
func (tx *Tx) Post(m *api.Message, about *Task, notice bool) (err error) {
	m.Time = tx.Now.UTC()
	m.ID, err = tx.insert(`INSERT INTO messages (time, kind, author, from_task, recipient, answers, text, files, unread, withheld_for, words)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		millis(m.Time), m.Kind, m.From, m.FromTask, int64(m.To), m.Answers, m.Text, asJSON(m.Files), notice, m.WithheldFor, translatable(m.Words))
	if err != nil {
		return err
	}
	event := api.Event{Type: api.EventPosted, MessageID: m.ID}
	if about != nil {
		event.TaskID, event.TraceID = about.ID, about.TraceID
	}
	if m.Kind == api.KindFiles {
		event.Type = api.EventFiles
		err = tx.exec(`DELETE FROM messages WHERE id IN (SELECT id FROM messages WHERE kind = 'files' AND recipient = 0 ORDER BY id DESC LIMIT -1 OFFSET ?)`, digestsKept)
	}
	if err == nil {
		_, err = tx.record(event)
	}
	return err
}

// MessageFilter selects messages. Each field that is set narrows the selection.
type MessageFilter struct {
	ID       int64
	After    int64
	Through  int64
	Kind     string
	NotFiles bool
	Answers  int64
	Unread   bool
	// Concerning keeps what is from or to this task.
	Concerning int64
	// For keeps what others wrote to this task or to everyone. Instructions and digests from before
	// it was made were not meant for it.
	For   *Task
	Limit int
	// Latest applies Limit from the newest back. The order is still oldest first.
	Latest bool
}

// Messages returns what f selects, oldest first.
func (v View) Messages(f MessageFilter) ([]api.Message, error) {
	where := conditions{`id > ?`, []any{f.After}}
	where.and(f.ID != 0, `id = ?`, f.ID)
	where.and(f.Through != 0, `id <= ?`, f.Through)
	where.and(f.Kind != "", `kind = ?`, f.Kind)
	where.and(f.NotFiles, `kind != 'files'`)
	where.and(f.Answers != 0, `id > ? AND answers = ?`, f.Answers, f.Answers)
	where.and(f.Unread, `unread`)
	where.and(f.Concerning != 0, `? IN (from_task, recipient)`, f.Concerning)
	if t := f.For; t != nil {
		where.and(true, `from_task != ? AND kind != 'follow_up' AND (recipient = ? OR recipient = 0 AND (kind NOT IN ('instruction', 'files') OR time >= ?))`,
			t.ID, t.ID, millis(t.CreatedAt))
	}
	order := `id`
	if f.Latest {
		order = `id DESC`
	}
	found, err := collect(v, scanMessage, `SELECT id, time, kind, author, from_task, recipient, answers, text, files, withheld_for, words FROM messages
		WHERE `+where.sql+` ORDER BY `+order+` LIMIT +?`, append(where.args, max(f.Limit, 1))...)
	if f.Latest {
		slices.Reverse(found)
	}
	return found, err
}

// Message returns the first message that f selects, or nil.
func (v View) Message(f MessageFilter) (*api.Message, error) {
	return first(v.Messages(f))
}

func scanMessage(rows *sql.Rows) (m api.Message, err error) {
	var ms int64
	var files []byte
	if err := rows.Scan(&m.ID, &ms, &m.Kind, &m.From, &m.FromTask, (*int64)(&m.To), &m.Answers, &m.Text, &files, &m.WithheldFor, translatableColumn{&m.Words}); err != nil {
		return m, err
	}
	m.Time = fromMillis(ms)
	err = json.Unmarshal(files, &m.Files)
	return m, err
}

// MarkMessagesRead removes the notices of these messages, and returns the ids of those that had one.
func (tx *Tx) MarkMessagesRead(ids []int64) ([]int64, error) {
	return collect(tx.View, scanID, `UPDATE messages SET unread = 0 WHERE unread AND id IN (SELECT value FROM json_each(?)) RETURNING id`, asJSON(ids))
}

// MarkMessagesUnread undoes MarkMessagesRead.
func (tx *Tx) MarkMessagesUnread(ids []int64) error {
	return tx.exec(`UPDATE messages SET unread = 1 WHERE id IN (SELECT value FROM json_each(?))`, asJSON(ids))
}

// Withdraw removes a message.
func (tx *Tx) Withdraw(id int64) error { return tx.exec(`DELETE FROM messages WHERE id = ?`, id) }
