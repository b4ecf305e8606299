package bulletin

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

const (
	auditColumns = `seq, time, level, action, who, task_id, trace_id, class, rule, worker, model, endpoint,
		locality, prompt_hash, detail, prev_hash, hash`
	// auditPhraseColumns follow those. No hash covers them.
	auditPhraseColumns = `, detail_words, endpoint_words`
	// lostHead stands for the head's hash once its record has been deleted. It matches no row, so
	// the next row keeps the break on record.
	lostHead = "lost"
)

// link is a place in the chain. The zero value comes before the first row.
type link struct {
	seq  int64
	hash string
}

// auditHash is a stored format: the SHA-256 of a version and of every field before Hash, in
// order, each as a netstring ("5:hello,"). Numbers are decimal, and the time is in Unix milliseconds.
func auditHash(r api.AuditRow) string {
	data := make([]byte, 0, 512)
	for _, field := range []string{
		"oyakata-audit-1", strconv.FormatInt(r.Seq, 10), strconv.FormatInt(r.Time.UnixMilli(), 10), r.Level, r.Action,
		r.Who, strconv.FormatInt(r.TaskID, 10), r.TraceID, r.Class, r.Rule, r.Worker, r.Model, r.Endpoint,
		string(r.Locality), r.PromptHash, r.Detail, r.PrevHash,
	} {
		data = fmt.Appendf(data, "%d:%s,", len(field), field)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Audit appends a row to the audit trail, setting its Seq, Time, PrevHash and Hash. It works on a
// damaged trail too, and leaves the damage to be found.
func (tx *Tx) Audit(row api.AuditRow) error {
	if row.Action == api.AuditPrune {
		return phrase.Errorf("only PruneAudit may write a prune row, since it accounts for missing rows")
	}
	return tx.appendAudit(row)
}

func (tx *Tx) appendAudit(r api.AuditRow) error {
	head, err := tx.auditHead()
	if err != nil {
		return err
	}
	// JSON would replace such bytes, and an exported row would then not match its hash.
	for _, field := range []*string{&r.Who, &r.Class, &r.Rule, &r.Worker, &r.Model, &r.Endpoint, &r.Detail} {
		*field = strings.ToValidUTF8(*field, "\uFFFD")
	}
	r.Seq, r.Time, r.PrevHash = head.seq, tx.Now, head.hash
	// A seq is taken only by a row that something else inserted, which is stepped over.
	for written := int64(0); written == 0; {
		r.Seq++
		r.Hash = auditHash(r)
		result, err := tx.db.ExecContext(context.Background(), `INSERT INTO audit (`+auditColumns+auditPhraseColumns+`)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (seq) DO NOTHING`,
			r.Seq, r.Time.UnixMilli(), r.Level, r.Action, r.Who, r.TaskID, r.TraceID, r.Class, r.Rule, r.Worker,
			r.Model, r.Endpoint, string(r.Locality), r.PromptHash, r.Detail, r.PrevHash, r.Hash, translatable(r.DetailWords), translatable(r.EndpointWords))
		if err != nil {
			return err
		}
		if written, err = result.RowsAffected(); err != nil {
			return err
		}
	}
	return tx.exec(`INSERT OR REPLACE INTO audit_head VALUES (1, ?, ?)`, r.Seq, r.Hash)
}

func (v View) auditHead() (head link, err error) {
	err = v.queryRow(`SELECT seq, hash FROM audit_head`).Scan(&head.seq, &head.hash)
	if errors.Is(err, sql.ErrNoRows) {
		head.hash = lostHead
		err = v.queryRow(`SELECT coalesce(max(seq), 0) FROM audit`).Scan(&head.seq)
	}
	return head, err
}

// AuditRows returns the rows that q selects, newest first and at most api.MaxList of them. Since
// is inclusive and Until is not.
func (v View) AuditRows(q api.AuditQuery) (api.AuditPage, error) {
	where := conditions{sql: `true`}
	where.and(q.TaskID != 0, `task_id = ?`, q.TaskID)
	where.and(q.Action != "", `action = ?`, q.Action)
	where.and(q.Class != "", `instr(',' || lower(class) || ',', ',' || lower(?) || ',')`, q.Class)
	where.and(q.Worker != "", `worker = ?`, q.Worker)
	where.and(q.Who != "", `instr(who || ' ', ? || ' ') = 1`, q.Who)
	where.and(!q.Since.IsZero(), `time >= ?`, q.Since.UnixMilli())
	where.and(!q.Until.IsZero(), `time < ?`, q.Until.UnixMilli())
	where.and(q.Before != 0, `seq < ?`, q.Before)
	if q.Limit <= 0 || q.Limit > api.MaxList {
		q.Limit = api.MaxList
	}
	rows, err := collect(v, scanAudit, `SELECT `+auditColumns+auditPhraseColumns+` FROM audit WHERE `+where.sql+` ORDER BY seq DESC LIMIT +?`, append(where.args, q.Limit+1)...)
	if err != nil {
		return api.AuditPage{}, phrase.Errorf("cannot read the audit trail: %w", err)
	}
	if len(rows) <= q.Limit {
		return api.AuditPage{Rows: rows}, nil
	}
	return api.AuditPage{Rows: rows[:q.Limit], Before: rows[q.Limit-1].Seq}, nil
}

func scanAudit(rows *sql.Rows) (r api.AuditRow, err error) {
	var ms int64
	err = rows.Scan(&r.Seq, &ms, &r.Level, &r.Action, &r.Who, &r.TaskID, &r.TraceID, &r.Class, &r.Rule, &r.Worker,
		&r.Model, &r.Endpoint, &r.Locality, &r.PromptHash, &r.Detail, &r.PrevHash, &r.Hash, translatableColumn{&r.DetailWords}, translatableColumn{&r.EndpointWords})
	r.Time = time.UnixMilli(ms).UTC()
	return r, err
}
