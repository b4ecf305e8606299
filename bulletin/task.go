package bulletin

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
)

// Task is a task as the board holds it. Its delegation and its result are read separately.
type Task struct {
	ID        int64
	Key       string
	TraceID   string
	Title     string
	Check     string // the name of its check
	DependsOn []int64
	Writer    string // who wrote its prompt, as policy.Writer names them
	CreatedAt time.Time

	Author   api.Role // who last asked for it to run
	Worker   string
	Kind     string
	Pin      string // the node that it was asked to run on, or api.HubNode
	Node     string // where it runs or last ran; empty for the hub's machine
	Locality api.Locality
	Access   string
	Model    string // the one chosen among its worker's, if any

	State      api.State
	Reason     api.Reason
	Failure    phrase.Phrase
	ExitCode   *int
	Step       phrase.Phrase
	Usage      api.Usage
	Attempts   int
	Retries    int        // automatic ones, since someone last asked for a run
	RetriedFor api.Reason // the reason for the last of those
	Stalls     int        // since someone last asked for a run
	NotBefore  time.Time  // when a retry is due or, for a waiting task, when its question goes to the operator
	Session    string     // the worker's conversation
	FollowUp   string     // what the next attempt is told instead of the prompt
	Escalated  bool
	AcceptedBy string
	StartedAt  *time.Time
	FinishedAt *time.Time

	CheckResult string // api.CheckPassed or api.CheckFailed, once its check has run on its present work
	FailedCheck string // the name of the folder of its check's last run, if that failed
	Fixes       int    // rounds of mending, since someone last asked for a run
	Review      *Review
	ReviewOf    int64 // the task whose changes it reviews
	Race        int64 // the id of the first candidate of its race
	Unreported  bool  // it has ended, and the master is told when the rest of its race has

	DataClass   string
	ClassRule   string // what gave it its DataClass
	WithheldFor string // the classes for which its text is withheld
	Released    bool   // the operator has let its result out

	Workspace string
	Changes   workspace.State
	Summary   workspace.Summary
	Conflict  phrase.Phrase // why its changes could not land at the last try
	Tree      int           // the number of its present copy; 0 before the first
	Ref       string        // where the store keeps its saved changes
	// BuiltOn is the unaccepted work that its copy began with. It is nil until that is made.
	BuiltOn    []Run
	RejectedBy api.Role // who last turned its changes down
	Commit     string   // the last that an accept made of its changes
	Branch     string   // where that is

	BoardSeen  int64 // the last message that it has been given
	QuestionID int64 // its question, while that is open or the task has not read the answer
	Overdue    bool  // that question has gone to the operator
	// Attachment is set from when the operator asks to take it over, until that attempt has ended.
	Attachment *Attachment
	// PermissionID is the oldest of its permission requests that is pending. It is read, and never saved.
	PermissionID int64
}

// AsksQuestion reports whether t waits for an answer in words. Such a question is either overdue, or due at NotBefore.
func (t *Task) AsksQuestion() bool {
	return t.State == api.Waiting && (t.Overdue || !t.NotBefore.IsZero())
}

// HasCopy reports whether t works in a private copy.
func (t *Task) HasCopy() bool { return t.Workspace == api.Auto || t.Workspace == api.Worktree }

// Unmerged reports whether t has changes in a copy that have not landed.
func (t *Task) Unmerged() bool { return t.Changes == workspace.Pending && t.HasCopy() }

// KeptOut reports whether t's copy has changes that are not in the operator's files, and that an accept would bring.
func (t *Task) KeptOut() bool {
	return t.HasCopy() && (t.Changes == workspace.Pending || t.Changes == workspace.Rejected || t.Changes == workspace.OnBranch)
}

// Rejected reports whether the changes in t's copy have been turned down.
func (t *Task) Rejected() bool { return t.Changes == workspace.Rejected && t.HasCopy() }

// Verdict returns that of the review of t's present work, or "" if there has been none.
func (t *Task) Verdict() string {
	if t.Review == nil || t.Review.Attempt != t.Attempts {
		return ""
	}
	return t.Review.Verdict
}

// Merged reports whether the changes in t's copy are in the operator's files.
func (t *Task) Merged() bool { return t.Changes == workspace.Landed && t.HasCopy() }

// ToRelease reports whether t is withheld and waits for the operator's decision.
func (t *Task) ToRelease() bool { return t.Changes == workspace.Pending && !t.HasCopy() }

// Review is a task's reviewer, and its latest review.
type Review struct {
	api.Review
	Attempt int           `json:"attempt,omitempty"` // whose work it is about
	Tree    string        `json:"tree,omitempty"`    // the files that it is about
	Text    phrase.Phrase `json:"text,omitzero"`     // the reviewer's answer, or why there is none
	Earlier string        `json:"earlier,omitempty"` // the answer of the review before, if that was a rejection
	Usage   api.Usage     `json:"usage,omitzero"`    // of all of the task's reviews
}

// Run names one attempt of a task, and the copy that it ran in.
type Run struct {
	Task    int64 `json:"task"`
	Tree    int   `json:"tree"`
	Attempt int   `json:"attempt"`
}

// legalMoves gives the states that may follow each state.
var legalMoves = map[api.State][]api.State{
	api.Queued:  {api.Running, api.NeedsReview, api.Cancelled},
	api.Running: {api.Waiting, api.Done, api.NeedsReview, api.Queued, api.Cancelled},
	// A task that waits for an answer may come to wait for a permission too.
	api.Waiting: {api.Running, api.Waiting, api.Done, api.NeedsReview, api.Queued, api.Cancelled},
	// Work that has ended can be rejected, or fail its check when it is to land. Accept takes a rejection back.
	api.NeedsReview: {api.Done, api.Queued, api.NeedsReview, api.Cancelled},
	api.Done:        {api.Queued, api.NeedsReview, api.Cancelled},
	api.Cancelled:   {api.Queued, api.Done, api.NeedsReview},
}

// Add queues a new task, and gives t its id. The delegation is stored whole.
func (tx *Tx) Add(t *Task, d api.Delegation) (err error) {
	t.State, t.Changes, t.CreatedAt = api.Queued, workspace.None, tx.Now.UTC()
	t.ID, err = tx.insert(`INSERT INTO tasks (key, trace_id, title, data_class, author, created_at, state, writer, check_name)
		VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.Key, t.TraceID, t.Title, t.DataClass, t.Author, millis(tx.Now), t.State, t.Writer, t.Check)
	if err != nil {
		return err
	}
	prompt := d.Prompt
	d.Prompt = "" // it has a column of its own, which searches read
	if err := tx.exec(`INSERT INTO requests (task_id, prompt, delegation) VALUES (?, ?, ?)`, t.ID, prompt, asJSON(d)); err != nil {
		return err
	}
	for _, needs := range t.DependsOn {
		if err := tx.exec(`INSERT OR IGNORE INTO dependencies VALUES (?, ?)`, t.ID, needs); err != nil {
			return err
		}
	}
	return tx.enterState(t, api.Queued)
}

// LastTaskID returns the highest id that has been given out or skipped.
func (v View) LastTaskID() (id int64, err error) {
	err = v.queryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'tasks'`).Scan(&id)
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
	if err := tx.queryRow(`SELECT state FROM tasks WHERE id = ?`, t.ID).Scan(&from); err != nil {
		return err
	}
	if !slices.Contains(legalMoves[from], to) {
		return api.Errorf(api.Conflict, "task %d is %s, and cannot become %s", t.ID, from, to)
	}
	// A notice of the old state is out of date, whether or not the master has read it.
	if err := tx.exec(`DELETE FROM notices WHERE task_id = ?`, t.ID); err != nil {
		return err
	}
	if err := tx.enterState(t, to); err != nil {
		return err
	}
	if from == api.Done {
		return tx.updateReadyDependants(t.ID)
	}
	return nil
}

func (tx *Tx) enterState(t *Task, state api.State) error {
	t.State = state
	if state != api.NeedsReview {
		t.Reason = ""
	}
	if state.Ended() {
		t.Attachment = nil
	}
	switch {
	case !state.Ended():
		t.FinishedAt = nil
	case t.FinishedAt == nil:
		t.FinishedAt = new(tx.Now.UTC())
	}
	if state == api.Queued {
		*tx.queuedAtMost++
	}
	seq, err := tx.record(api.Event{Type: "task." + string(state), TaskID: t.ID, TraceID: t.TraceID, Reason: t.Reason})
	if err != nil {
		return err
	}
	return tx.save(t, `state = ?, changed_seq = ?, `, state, seq)
}

// Save stores all that can change about t, other than its state and its usage.
func (tx *Tx) Save(t *Task) error { return tx.save(t, ``) }

// save is Save with further assignments, which come first in the statement.
func (tx *Tx) save(t *Task, assignments string, values ...any) error {
	err := tx.exec(`UPDATE tasks SET `+assignments+`ready = 1,
		author = ?, worker = ?, kind = ?, pin = ?, node = ?, locality = ?, access = ?,
		reason = ?, failure = ?, exit_code = ?, step = ?, attempts = ?, retries = ?, not_before = ?, session = ?, follow_up = ?,
		escalated = ?, accepted_by = ?, started_at = ?, finished_at = ?,
		data_class = ?, class_rule = ?, withheld_for = ?, released = ?,
		workspace = ?, changes = ?, summary = ?, conflict = ?, tree = ?, ref = ?, built_on = ?,
		model = ?, check_name = ?, check_result = ?, failed_check = ?, fixes = ?, review = ?, review_of = ?, race = ?, unreported = ?, rejected_by = ?, commit_id = ?, branch = ?, stalls = ?, retried_for = ?,
		attachment = ?, board_seen = ?, question = ?, overdue = ? WHERE id = ?`, append(values,
		t.Author, t.Worker, t.Kind, t.Pin, t.Node, t.Locality, t.Access,
		t.Reason, asJSON(t.Failure), t.ExitCode, asJSON(t.Step), t.Attempts, t.Retries, millis(t.NotBefore), t.Session, t.FollowUp,
		t.Escalated, t.AcceptedBy, optionalMillis(t.StartedAt), optionalMillis(t.FinishedAt),
		t.DataClass, t.ClassRule, t.WithheldFor, t.Released,
		t.Workspace, t.Changes, asJSON(t.Summary), asJSON(t.Conflict), t.Tree, t.Ref, asJSON(t.BuiltOn),
		t.Model, t.Check, t.CheckResult, t.FailedCheck, t.Fixes, asJSON(t.Review), t.ReviewOf, t.Race, t.Unreported, t.RejectedBy, t.Commit, t.Branch, t.Stalls, t.RetriedFor,
		asJSON(t.Attachment), t.BoardSeen, t.QuestionID, t.Overdue, t.ID)...)
	switch {
	case err != nil:
		return err
	case t.State == api.Queued && len(t.DependsOn) > 0:
		return tx.updateReady(t.ID)
	case t.State == api.Done:
		return tx.updateReadyDependants(t.ID)
	}
	return nil
}

// RemoveDependency lets a queued task go on without another.
func (tx *Tx) RemoveDependency(id, needs int64) error {
	if err := tx.exec(`DELETE FROM dependencies WHERE task_id = ? AND needs = ?`, id, needs); err != nil {
		return err
	}
	return tx.updateReady(id)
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

const selectTasks = `SELECT id, coalesce(key, ''), trace_id, title, check_name, writer, created_at,
	author, worker, kind, pin, node, locality, access,
	state, reason, failure, exit_code, step, input_tokens, output_tokens, cached_tokens, cost_usd,
	attempts, retries, not_before, session, follow_up, escalated, accepted_by, started_at, finished_at,
	data_class, class_rule, withheld_for, released,
	workspace, changes, summary, conflict, tree, ref, built_on,
	model, check_result, failed_check, fixes, review, review_of, race, unreported, rejected_by, commit_id, branch, stalls, retried_for,
	NOT EXISTS (SELECT 1 FROM attempts INDEXED BY unpriced_attempts WHERE task_id = tasks.id AND unpriced),
	attachment, board_seen, question, overdue,
	CASE state WHEN 'waiting' THEN (SELECT coalesce(min(id), 0) FROM permissions WHERE task_id = tasks.id AND permissions.state = 'pending') ELSE 0 END,
	(SELECT json_group_array(needs) FROM dependencies WHERE task_id = tasks.id) FROM tasks `

func scanTask(rows *sql.Rows) (t Task, err error) {
	var created, notBefore, started, finished int64
	var failure, summary, conflict, builtOn, review, attachment, needs []byte
	err = rows.Scan(&t.ID, &t.Key, &t.TraceID, &t.Title, &t.Check, &t.Writer, &created,
		&t.Author, &t.Worker, &t.Kind, &t.Pin, &t.Node, &t.Locality, &t.Access,
		&t.State, &t.Reason, &failure, &t.ExitCode, phraseColumn{&t.Step}, &t.Usage.InputTokens, &t.Usage.OutputTokens, &t.Usage.CachedTokens, &t.Usage.CostUSD,
		&t.Attempts, &t.Retries, &notBefore, &t.Session, &t.FollowUp, &t.Escalated, &t.AcceptedBy, &started, &finished,
		&t.DataClass, &t.ClassRule, &t.WithheldFor, &t.Released,
		&t.Workspace, &t.Changes, &summary, &conflict, &t.Tree, &t.Ref, &builtOn,
		&t.Model, &t.CheckResult, &t.FailedCheck, &t.Fixes, &review, &t.ReviewOf, &t.Race, &t.Unreported, &t.RejectedBy, &t.Commit, &t.Branch, &t.Stalls, &t.RetriedFor, &t.Usage.CostKnown,
		&attachment, &t.BoardSeen, &t.QuestionID, &t.Overdue, &t.PermissionID, &needs)
	if err != nil {
		return t, err
	}
	t.CreatedAt, t.NotBefore = fromMillis(created), fromMillis(notBefore)
	t.StartedAt, t.FinishedAt = optionalFromMillis(started), optionalFromMillis(finished)
	err = errors.Join(json.Unmarshal(failure, &t.Failure), json.Unmarshal(summary, &t.Summary), json.Unmarshal(conflict, &t.Conflict),
		json.Unmarshal(builtOn, &t.BuiltOn), json.Unmarshal(review, &t.Review), json.Unmarshal(attachment, &t.Attachment), json.Unmarshal(needs, &t.DependsOn))
	return t, err
}

// firstTask returns the first task that a clause selects, or nil.
func (v View) firstTask(clause string, args ...any) (*Task, error) {
	return first(collect(v, scanTask, selectTasks+clause+` LIMIT 1`, args...))
}

// Task returns one task, or an api.NotFound.
func (v View) Task(id int64) (*Task, error) {
	t, err := v.firstTask(`WHERE id = ?`, id)
	if t == nil && err == nil {
		err = api.Errorf(api.NotFound, "there is no task %d: list the tasks to see their ids", id)
	}
	return t, err
}

// TasksByID returns these tasks, newest first, or an api.NotFound for the first that is unknown.
func (v View) TasksByID(ids []int64) ([]Task, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	tasks, err := v.Tasks(api.TaskQuery{IDs: ids, Limit: len(ids)})
	if err != nil || len(tasks) == len(ids) {
		return tasks, err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(tasks, func(t Task) bool { return t.ID == id }) {
			_, err := v.Task(id)
			return nil, err
		}
	}
	return tasks, nil // an id was repeated
}

// TaskByKey returns the task with this key, or nil.
func (v View) TaskByKey(key string) (*Task, error) {
	if key == "" {
		return nil, nil
	}
	return v.firstTask(`WHERE key = ?`, key)
}

// Delegation returns what a task was asked to do, as it was asked.
func (v View) Delegation(id int64) (d api.Delegation, err error) {
	var prompt string
	var rest []byte
	if err := v.queryRow(`SELECT prompt, delegation FROM requests WHERE task_id = ?`, id).Scan(&prompt, &rest); err != nil {
		return d, err
	}
	err = json.Unmarshal(rest, &d)
	d.Prompt = prompt
	return d, err
}
