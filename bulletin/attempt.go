package bulletin

import (
	"database/sql"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// Attempt is one try of a task. A task has at most one that is open.
type Attempt struct {
	TaskID int64
	N      int
	Worker string
	Kind   string
	Node   string
	Boot   string // the boot of the machine in which it was to start
	Resume string // the conversation that it continues
	Stop   string // why it was asked to stop, if it was
	Usage  api.Usage
	// Attached says that its work is the operator's, in a terminal.
	Attached bool

	Started  time.Time
	Finished *time.Time    // nil while it is open
	Late     phrase.Phrase // how it ended, if that was heard after it was lost
	Ending   string        // done, or a reason
	Failure  phrase.Phrase

	Scripts
	FollowUp string // what it is told instead of the prompt
	Briefed  int64  // the last message that its brief covers
}

// Scripts are what an attempt runs besides its worker. Either may be empty.
type Scripts struct {
	Setup string // runs first, in a new copy
	Check string // must pass afterwards
}

// Begin makes t running, as a new attempt.
func (tx *Tx) Begin(t *Task, boot string, scripts Scripts) (Attempt, error) {
	t.Attempts++
	t.Step, t.Failure, t.ExitCode, t.NotBefore, t.CheckResult = phrase.Phrase{}, phrase.Phrase{}, nil, time.Time{}, ""
	if t.StartedAt == nil {
		t.StartedAt = new(tx.Now.UTC())
	}
	a := Attempt{TaskID: t.ID, N: t.Attempts, Worker: t.Worker, Kind: t.Kind, Node: t.Node, Boot: boot, Resume: t.Session, Scripts: scripts, FollowUp: t.FollowUp}
	a.Attached = t.Attachment != nil
	if err := tx.queryRow(`SELECT coalesce(max(id), 0) FROM messages`).Scan(&a.Briefed); err != nil {
		return a, err
	}
	t.FollowUp = ""
	if err := tx.Move(t, api.Running); err != nil {
		return a, err
	}
	return a, tx.exec(`INSERT INTO attempts (task_id, n, worker, kind, boot, resume, started_at, setup_command, check_command, follow_up, briefed, node, attached)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		a.TaskID, a.N, a.Worker, a.Kind, a.Boot, a.Resume, millis(tx.Now), a.Setup, a.Check, a.FollowUp, a.Briefed, a.Node, a.Attached)
}

// SetLate records how a lost attempt ended after all.
func (tx *Tx) SetLate(a Attempt, late phrase.Phrase) error {
	return tx.exec(`UPDATE attempts SET late = ? WHERE task_id = ? AND n = ?`, asJSON(late), a.TaskID, a.N)
}

// AskToStop records why a task's open attempt is being stopped.
func (tx *Tx) AskToStop(id int64, why string) error {
	return tx.exec(`UPDATE attempts SET stop = ? WHERE task_id = ? AND finished_at = 0`, why, id)
}

// End closes a task's open attempt, and leaves its pending requests unanswered.
func (tx *Tx) End(id int64, ending, session string, failure phrase.Phrase) error {
	if err := tx.exec(`UPDATE permissions SET state = 'unanswered', expires_at = ? WHERE task_id = ? AND state = 'pending'`, millis(tx.Now), id); err != nil {
		return err
	}
	return tx.exec(`UPDATE attempts SET finished_at = ?, ending = ?, session = ?, failure = ? WHERE task_id = ? AND finished_at = 0`,
		millis(tx.Now), ending, session, asJSON(failure), id)
}

// RecordUsage sets what a has used so far, and adds the difference to its task and, unless it is
// free, to today.
func (tx *Tx) RecordUsage(a *Attempt, total api.Usage, free bool) error {
	total.CostKnown = free || total.IsPriced()
	if total == a.Usage {
		return nil
	}
	more := api.Usage{
		InputTokens:  total.InputTokens - a.Usage.InputTokens,
		OutputTokens: total.OutputTokens - a.Usage.OutputTokens,
		CachedTokens: total.CachedTokens - a.Usage.CachedTokens,
		CostUSD:      total.CostUSD - a.Usage.CostUSD,
	}
	const add = ` SET input_tokens = input_tokens + ?, output_tokens = output_tokens + ?,
		cached_tokens = cached_tokens + ?, cost_usd = cost_usd + ? WHERE `
	args := []any{more.InputTokens, more.OutputTokens, more.CachedTokens, more.CostUSD, a.TaskID}
	if err := tx.exec(`UPDATE tasks`+add+`id = ?`, args...); err != nil {
		return err
	}
	if err := tx.exec(`UPDATE attempts`+add+`task_id = ? AND n = ?`, append(args, a.N)...); err != nil {
		return err
	}
	if total.CostKnown != a.Usage.IsPriced() {
		if err := tx.exec(`UPDATE attempts SET unpriced = ? WHERE task_id = ? AND n = ?`, !total.CostKnown, a.TaskID, a.N); err != nil {
			return err
		}
	}
	unpriced := unpricedTokens(total) - unpricedTokens(a.Usage)
	a.Usage = total
	if free {
		return nil
	}
	return tx.exec(`INSERT INTO spend VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET tokens = tokens + ?2, usd = usd + ?3, unpriced_tokens = unpriced_tokens + ?4`,
		tx.Now.Format(time.DateOnly), more.Tokens(), more.CostUSD, unpriced)
}

func unpricedTokens(u api.Usage) int64 {
	if u.IsPriced() {
		return 0
	}
	return u.Tokens()
}

// HasRunUnpriced reports whether a worker has done a task since t whose cost is not known.
func (v View) HasRunUnpriced(worker, model string, t time.Time) (bool, error) {
	return scalar[bool](v, `SELECT EXISTS (SELECT 1 FROM attempts INDEXED BY unpriced_attempts
		WHERE unpriced AND worker = ? AND ending = 'done' AND finished_at >= ? AND (SELECT model FROM tasks WHERE id = task_id) = ?)`, worker, millis(t), model)
}

// UsageByWorker sums, by the worker's name, the attempts that were running at or after t.
func (v View) UsageByWorker(t time.Time) ([]api.WorkerUsage, error) {
	return collect(v, func(rows *sql.Rows) (w api.WorkerUsage, err error) {
		err = rows.Scan(&w.Worker, &w.Attempts, &w.Usage.InputTokens, &w.Usage.OutputTokens, &w.Usage.CachedTokens, &w.Usage.CostUSD, &w.Usage.CostKnown)
		return w, err
	}, `SELECT worker, count(*), sum(input_tokens), sum(output_tokens), sum(cached_tokens), total(cost_usd), NOT max(unpriced)
		FROM attempts WHERE finished_at = 0 OR finished_at >= ? GROUP BY worker ORDER BY worker`, millis(t))
}

// UsageBefore returns what the conversation that a continues had used in earlier attempts.
func (v View) UsageBefore(a Attempt) (u api.Usage, err error) {
	if a.Resume != "" {
		err = v.queryRow(`SELECT coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0), coalesce(sum(cached_tokens), 0), total(cost_usd)
			FROM attempts WHERE task_id = ? AND n < ? AND session = ?`, a.TaskID, a.N, a.Resume).
			Scan(&u.InputTokens, &u.OutputTokens, &u.CachedTokens, &u.CostUSD)
	}
	return u, err
}

// Spend returns what was used on the local day of t.
func (v View) Spend(t time.Time) (s api.Spend, err error) {
	err = v.queryRow(`SELECT coalesce(sum(tokens), 0), coalesce(sum(usd), 0), total(unpriced_tokens) <= 0 FROM spend WHERE day = ?`,
		t.Format(time.DateOnly)).Scan(&s.Tokens, &s.USD, &s.CostKnown)
	return s, err
}

const selectAttempts = `SELECT task_id, n, worker, kind, boot, resume, stop, setup_command, check_command, follow_up, briefed,
	input_tokens, output_tokens, cached_tokens, cost_usd, NOT unpriced, started_at, finished_at, ending, node, late, attached, failure FROM attempts `

func scanAttempt(rows *sql.Rows) (a Attempt, err error) {
	var started, finished int64
	err = rows.Scan(&a.TaskID, &a.N, &a.Worker, &a.Kind, &a.Boot, &a.Resume, &a.Stop, &a.Setup, &a.Check, &a.FollowUp, &a.Briefed,
		&a.Usage.InputTokens, &a.Usage.OutputTokens, &a.Usage.CachedTokens, &a.Usage.CostUSD, &a.Usage.CostKnown, &started, &finished, &a.Ending, &a.Node, phraseColumn{&a.Late}, &a.Attached, phraseColumn{&a.Failure})
	a.Started, a.Finished = fromMillis(started), optionalFromMillis(finished)
	return a, err
}

// Attempts returns a task's attempts, in order.
func (v View) Attempts(id int64) ([]Attempt, error) {
	return collect(v, scanAttempt, selectAttempts+`WHERE task_id = ? ORDER BY n`, id)
}

// AttemptCounts returns the number of every task's latest attempt, by the task's id.
func (v View) AttemptCounts() (map[int64]int, error) {
	return counts[int64](v, `SELECT id, attempts FROM tasks`)
}

// AttemptsSince returns the latest of the attempts that were running at or after t, newest first.
func (v View) AttemptsSince(t time.Time, limit int) ([]Attempt, error) {
	return collect(v, scanAttempt, selectAttempts+`WHERE finished_at = 0 OR finished_at >= ? ORDER BY started_at DESC, task_id DESC LIMIT +?`, millis(t), limit)
}

// OpenAttempts returns every attempt whose ending has not been recorded.
func (v View) OpenAttempts() ([]Attempt, error) {
	return collect(v, scanAttempt, selectAttempts+`WHERE finished_at = 0`)
}

// OpenAttempt returns a task's open attempt, or nil.
func (v View) OpenAttempt(id int64) (*Attempt, error) {
	return first(collect(v, scanAttempt, selectAttempts+`WHERE task_id = ? AND finished_at = 0`, id))
}
