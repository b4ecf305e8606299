package bulletin

import (
	"context"
	"fmt"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

const (
	// pruneDetail is a stored format: verification reads the start of the chain from it.
	pruneDetail = "removed the rows up to seq %d, whose hash was %s"
	maxProblems = 100
)

// walkAudit streams the rows that a clause selects, for as long as visit returns true.
func (v View) walkAudit(clause string, visit func(api.AuditRow) bool) error {
	rows, err := v.db.QueryContext(context.Background(), `SELECT `+auditColumns+auditPhraseColumns+` FROM audit `+clause)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if row, err := scanAudit(rows); err != nil || !visit(row) {
			return err
		}
	}
	return rows.Err()
}

// auditStart returns the last row that was pruned, as the latest intact prune row states it.
func (v View) auditStart() (start link, err error) {
	err = v.walkAudit(`WHERE action = 'prune' ORDER BY seq DESC`, func(row api.AuditRow) bool {
		var stated link
		_, err := fmt.Sscanf(row.Detail, pruneDetail, &stated.seq, &stated.hash)
		intact := err == nil && row.Hash == auditHash(row)
		if intact {
			start = stated
		}
		return !intact
	})
	return start, err
}

// PruneAudit removes the oldest rows, up to the first that is not older than before, and appends a
// row that accounts for them. It stops short of any damage, so that the evidence stays.
func (tx *Tx) PruneAudit(before time.Time) (removed int64, err error) {
	start, err := tx.auditStart()
	if err != nil {
		return 0, err
	}
	head, err := tx.auditHead()
	if err != nil {
		return 0, err
	}
	// A row may go only once the next row, or the head, has vouched for its hash.
	last, vouched := start, start
	err = tx.walkAudit(`ORDER BY seq`, func(row api.AuditRow) bool {
		if (link{row.Seq - 1, row.PrevHash}) != last || row.Hash != auditHash(row) {
			return false
		}
		vouched = last
		if !row.Time.Before(before) || row.Seq > head.seq {
			return false
		}
		last = link{row.Seq, row.Hash}
		if last == head {
			vouched = last
		}
		return true
	})
	if err != nil || vouched == start {
		return 0, err
	}
	if err := tx.exec(`DELETE FROM audit WHERE seq <= ?`, vouched.seq); err != nil {
		return 0, err
	}
	detail := phrase.Sprintf(pruneDetail, vouched.seq, vouched.hash)
	return vouched.seq - start.seq, tx.appendAudit(api.AuditRow{
		Level: "warn", Action: api.AuditPrune, Who: "oyakata", Detail: detail.String(), DetailWords: detail,
	})
}

// VerifyAudit checks the whole chain, on one snapshot and without holding up writers. The chain has
// no key, so a rewrite of every later hash and of the head shows only against a head hash kept elsewhere.
func (b *Board) VerifyAudit(language string) (api.AuditVerdict, error) {
	snapshot, err := b.read.Begin()
	if err != nil {
		return api.AuditVerdict{}, err
	}
	defer func() { _ = snapshot.Rollback() }()
	v := View{snapshot}
	start, err := v.auditStart()
	if err != nil {
		return api.AuditVerdict{}, err
	}
	head, err := v.auditHead()
	if err != nil {
		return api.AuditVerdict{}, err
	}
	c := chainCheck{start: start, head: head, last: start}
	if err := v.walkAudit(`ORDER BY seq`, c.row); err != nil {
		return api.AuditVerdict{}, err
	}
	c.end()
	return api.AuditVerdict{OK: c.found == 0, Rows: c.rows, Pruned: start.seq, Head: c.last.hash, Problems: phrase.AllIn(language, c.problems)}, nil
}

// chainCheck follows the chain from start to head.
type chainCheck struct {
	start, head, last link
	rows, found       int64
	problems          []phrase.Phrase
}

func (c *chainCheck) problem(english string, args ...any) {
	c.found++
	if c.found <= maxProblems {
		c.problems = append(c.problems, phrase.Sprintf(english, args...))
	}
}

func (c *chainCheck) missingUpTo(seq int64) {
	if first := c.last.seq + 1; first == seq {
		c.problem("row %d is missing", seq)
	} else {
		c.problem("rows %d to %d are missing", first, seq)
	}
}

func (c *chainCheck) row(r api.AuditRow) bool {
	c.rows++
	switch {
	case r.Seq <= c.start.seq:
		c.problem("row %d was inserted before the start of the trail", r.Seq)
		return true
	case r.Seq > c.head.seq:
		c.problem("row %d was inserted after the end of the trail", r.Seq)
		return true
	case r.Seq > c.last.seq+1:
		c.missingUpTo(r.Seq - 1)
	case r.PrevHash == lostHead:
		c.problem("the record of the trail's end was removed before row %d, so rows may be missing there", r.Seq)
	case r.PrevHash != c.last.hash:
		c.problem("row %d does not follow from row %d: one of them was replaced, inserted or moved", r.Seq, c.last.seq)
	}
	if r.Hash != auditHash(r) {
		c.problem("row %d does not match its hash: it was edited or moved", r.Seq)
	}
	c.last = link{r.Seq, r.Hash}
	return true
}

func (c *chainCheck) end() {
	switch {
	case c.head.hash == lostHead:
		c.problem("the record of the trail's end was removed, so rows after %d may be missing", c.last.seq)
	case c.last.seq < c.head.seq:
		c.missingUpTo(c.head.seq)
	case c.last != c.head:
		c.problem("row %d is not the row that was written last: it was replaced", c.last.seq)
	}
	if c.found > maxProblems {
		c.problems = append(c.problems, phrase.Sprintf("and %d more", c.found-maxProblems))
	}
}
