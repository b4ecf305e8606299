package bulletin

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unsafe"

	"oyakata/internal/api"
)

// Task is a task with what only the hub needs to know of it. Its Result and Prompt are read apart.
type Task struct {
	api.Task
	Author    api.Role      // who last asked for it to run
	Timeout   time.Duration // 0: the worker's
	Retries   int           // automatic ones, since someone last asked for a run
	NotBefore time.Time     // for a waiting task, when its question goes to the operator
	Session   string        // the worker's conversation
	FollowUp  string        // what the next attempt is to be told, instead of the prompt

	Pin string // the node that it was asked to run on, or api.HubNode

	Sealed    string // the classes for which its text is withheld
	ClassRule string // what gave it its DataClass
	Writer    string // who wrote its prompt

	Tree int // numbers its present worktree; 0 before the first
	// BuiltOn is the unaccepted work that that worktree began with. It is nil until it is made.
	BuiltOn    []Run
	Conflicted bool // its last accept was refused

	BoardSeen  int64 // the last message that it has been given
	QuestionID int64 // open, or answered without its knowing yet
	Overdue    bool  // that question has gone to the operator
}

// Run names one attempt of a task, and the worktree that it ran in.
type Run struct {
	Task    int64 `json:"task"`
	Tree    int   `json:"tree"`
	Attempt int   `json:"attempt"`
}

// Request is what a task was asked to do.
type Request struct {
	Prompt  string
	Files   []string
	Options map[string]string
}

// moves are the legal changes of state.
var moves = map[api.State][]api.State{
	api.Queued:      {api.Running, api.NeedsReview, api.Cancelled},
	api.Running:     {api.Waiting, api.Done, api.NeedsReview, api.Queued, api.Cancelled},
	api.Waiting:     {api.Running, api.Done, api.NeedsReview, api.Queued, api.Cancelled},
	api.NeedsReview: {api.Done, api.Queued, api.Cancelled},
	api.Done:        {api.Queued},
	api.Cancelled:   {api.Queued},
}

// Add queues a new task, and gives t its id.
func (tx *Tx) Add(t *Task, r Request) (err error) {
	t.State, t.CreatedAt = api.Queued, tx.Now.UTC()
	t.ID, err = tx.insert(`INSERT INTO tasks (key, trace_id, title, data_class, author, timeout_ms, created_at, state, writer, check_name)
		VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.Key, t.TraceID, t.Title, t.DataClass, t.Author, t.Timeout.Milliseconds(), millis(tx.Now), t.State, t.Writer, t.Check)
	if err != nil {
		return err
	}
	if err := tx.exec(`INSERT INTO requests VALUES (?, ?, ?, ?)`, t.ID, r.Prompt, asJSON(r.Files), asJSON(r.Options)); err != nil {
		return err
	}
	for _, needs := range t.DependsOn {
		if err := tx.exec(`INSERT OR IGNORE INTO dependencies VALUES (?, ?)`, t.ID, needs); err != nil {
			return err
		}
	}
	return tx.enter(t, api.Queued)
}

// LastTaskID returns the highest id that has been given out or skipped.
func (v View) LastTaskID() (id int64, err error) {
	err = v.db.QueryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'tasks'`).Scan(&id)
	return id, readError(err)
}

// SkipTaskIDs makes the next task's id follow last, which must not be below LastTaskID.
func (tx *Tx) SkipTaskIDs(last int64) error {
	if err := tx.exec(`DELETE FROM sqlite_sequence WHERE name = 'tasks'`); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO sqlite_sequence VALUES ('tasks', ?)`, last)
}

// Move saves t in a new state, with its event. An illegal move is an api.Conflict.
func (tx *Tx) Move(t *Task, to api.State) error {
	var from api.State
	if err := tx.db.QueryRow(`SELECT state FROM tasks WHERE id = ?`, t.ID).Scan(&from); err != nil {
		return err
	}
	if !slices.Contains(moves[from], to) {
		return api.Errorf(api.Conflict, "task %d is %s, and cannot become %s", t.ID, from, to)
	}
	// What the master had not read of the old state is no longer news.
	if err := tx.exec(`DELETE FROM notices WHERE task_id = ?`, t.ID); err != nil {
		return err
	}
	return tx.enter(t, to)
}

func (tx *Tx) enter(t *Task, state api.State) error {
	t.State = state
	if state != api.NeedsReview {
		t.Reason = ""
	}
	switch {
	case !state.Ended():
		t.FinishedAt = nil
	case t.FinishedAt == nil:
		t.FinishedAt = new(tx.Now.UTC())
	}
	seq, err := tx.record(api.Event{Type: "task." + string(state), TaskID: t.ID, TraceID: t.TraceID, Reason: t.Reason})
	if err != nil {
		return err
	}
	return tx.save(t, `state = ?, changed_seq = ?, `, state, seq)
}

// Hurry puts a queued task at the front of the queue.
func (tx *Tx) Hurry(id int64) error {
	return tx.exec(`UPDATE tasks SET changed_seq = 0 WHERE id = ?`, id)
}

// Save stores what can change about t, other than its state and usage.
func (tx *Tx) Save(t *Task) error { return tx.save(t, ``) }

func (tx *Tx) save(t *Task, also string, values ...any) error {
	return tx.exec(`UPDATE tasks SET `+also+`author = ?, worker = ?, kind = ?, locality = ?, access = ?, reason = ?, error = ?, exit_code = ?,
		attempts = ?, retries = ?, not_before = ?, session = ?, step = ?, escalated = ?, accepted_by = ?,
		started_at = ?, finished_at = ?, follow_up = ?, tree = ?, ref = ?, unmerged = ?, merged = ?, conflicted = ?,
		board_seen = ?, question = ?, overdue = ?, built_on = ?,
		workspace = ?, data_class = ?, class_rule = ?, sealed = ?, released = ?, to_release = ?, node = ?, pin = ? WHERE id = ?`, append(values,
		t.Author, t.Worker, t.Kind, t.Locality, t.Access, t.Reason, t.Error, t.ExitCode,
		t.Attempts, t.Retries, millis(t.NotBefore), t.Session, t.Step, t.Escalated, t.AcceptedBy,
		optionalMillis(t.StartedAt), optionalMillis(t.FinishedAt), t.FollowUp, t.Tree, t.Ref, t.Unmerged, t.Merged, t.Conflicted,
		t.BoardSeen, t.QuestionID, t.Overdue, asJSON(t.BuiltOn),
		t.Workspace, t.DataClass, t.ClassRule, t.Sealed, t.Released, t.ToRelease, t.Node, t.Pin, t.ID)...)
}

// SetResult replaces a task's result.
func (tx *Tx) SetResult(id int64, result string) error {
	if result == "" {
		return tx.exec(`DELETE FROM results WHERE task_id = ?`, id)
	}
	return tx.exec(`INSERT OR REPLACE INTO results VALUES (?, ?)`, id, unsafe.Slice(unsafe.StringData(result), len(result))) // SQLite only reads it
}

// Remove deletes tasks, with all that belongs to them.
func (tx *Tx) Remove(ids []int64) error {
	if err := tx.exec(`DELETE FROM events WHERE task_id IN (SELECT value FROM json_each(?))`, asJSON(ids)); err != nil {
		return err
	}
	err := tx.exec(`DELETE FROM messages WHERE (recipient IN (SELECT value FROM json_each(?1)) OR from_task IN (SELECT value FROM json_each(?1)))
		AND NOT unread AND NOT (kind = 'caution' AND recipient = 0)`, asJSON(ids))
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM tasks WHERE id IN (SELECT value FROM json_each(?))`, asJSON(ids))
}

const selectTasks = `SELECT id, coalesce(key, ''), trace_id, title, data_class, author, timeout_ms, created_at, state,
	worker, kind, locality, access, reason, error, exit_code, attempts, retries, not_before, session, step,
	escalated, accepted_by, started_at, finished_at, input_tokens, output_tokens, cached_tokens, cost_usd,
	workspace, check_name, follow_up, tree, ref, unmerged, merged, conflicted, board_seen, question, overdue, built_on,
	class_rule, sealed, writer, released, to_release, node, pin,
	(SELECT json_group_array(needs) FROM dependencies WHERE task_id = tasks.id) FROM tasks `

func scanTask(rows *sql.Rows) (t Task, err error) {
	var timeout, created, notBefore, started, finished int64
	var builtOn, needs []byte
	err = rows.Scan(&t.ID, &t.Key, &t.TraceID, &t.Title, &t.DataClass, &t.Author, &timeout, &created, &t.State,
		&t.Worker, &t.Kind, &t.Locality, &t.Access, &t.Reason, &t.Error, &t.ExitCode, &t.Attempts, &t.Retries,
		&notBefore, &t.Session, &t.Step, &t.Escalated, &t.AcceptedBy, &started, &finished,
		&t.Usage.InputTokens, &t.Usage.OutputTokens, &t.Usage.CachedTokens, &t.Usage.CostUSD,
		&t.Workspace, &t.Check, &t.FollowUp, &t.Tree, &t.Ref, &t.Unmerged, &t.Merged, &t.Conflicted, &t.BoardSeen, &t.QuestionID, &t.Overdue, &builtOn,
		&t.ClassRule, &t.Sealed, &t.Writer, &t.Released, &t.ToRelease, &t.Node, &t.Pin, &needs)
	if err == nil {
		err = errors.Join(decodeList(builtOn, &t.BuiltOn), decodeList(needs, &t.DependsOn))
	}
	t.Timeout, t.CreatedAt, t.NotBefore = time.Duration(timeout)*time.Millisecond, instant(created), instant(notBefore)
	t.StartedAt, t.FinishedAt = optionalInstant(started), optionalInstant(finished)
	return t, err
}

// decodeList is json.Unmarshal, but quick for what nearly every task has.
func decodeList[T any](data []byte, list *[]T) error {
	switch string(data) {
	case "null":
	case "[]":
		*list = []T{}
	default:
		return json.Unmarshal(data, list)
	}
	return nil
}

func (v View) firstTask(where string, args ...any) (*Task, error) {
	tasks, err := collect(v, scanTask, selectTasks+where+` LIMIT 1`, args...)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	return &tasks[0], nil
}

// Task returns one task, or an api.NotFound.
func (v View) Task(id int64) (*Task, error) {
	t, err := v.firstTask(`WHERE id = ?`, id)
	if t == nil && err == nil {
		err = api.Errorf(api.NotFound, "there is no task %d: list the tasks to see their ids", id)
	}
	return t, err
}

// TaskByKey returns the task with this key, or nil.
func (v View) TaskByKey(key string) (*Task, error) {
	if key == "" {
		return nil, nil
	}
	return v.firstTask(`WHERE key = ?`, key)
}

// Request returns what a task was asked to do.
func (v View) Request(id int64) (r Request, err error) {
	var files, options []byte
	if err := v.db.QueryRow(`SELECT prompt, files, options FROM requests WHERE task_id = ?`, id).Scan(&r.Prompt, &files, &options); err != nil {
		return r, err
	}
	err = errors.Join(json.Unmarshal(files, &r.Files), json.Unmarshal(options, &r.Options))
	return r, err
}

// Excerpt is the beginning of a result.
type Excerpt struct {
	Text string
	Cut  bool // there is more
}

// Results returns up to limit bytes of the result of each of these tasks that has one.
func (v View) Results(limit int, ids ...int64) (map[int64]Excerpt, error) {
	found := map[int64]Excerpt{}
	// As text, and whole where it can be, a long result is copied twice rather than four times.
	_, err := collect(v, func(rows *sql.Rows) (id int64, err error) {
		var e Excerpt
		err = rows.Scan(&id, &e.Text, &e.Cut)
		found[id] = Excerpt{strings.ToValidUTF8(e.Text, ""), e.Cut}
		return id, err
	}, `SELECT task_id, CAST(iif(length(result) > ?1, substr(result, 1, ?1), result) AS TEXT), length(result) > ?1
		FROM json_each(?2) CROSS JOIN results ON task_id = value`, limit, asJSON(append([]int64{}, ids...)))
	return found, err
}

// asJSON is for values that cannot fail to encode.
func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
