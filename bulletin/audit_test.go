package bulletin

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

// trail is an audit trail whose clock moves a second with each change.
type trail struct {
	*Board
	t   rapid.TB
	now time.Time
}

func openTrail(t *testing.T) *trail {
	tr := &trail{open(t, filepath.Join(t.TempDir(), "board.db"), new([]api.Event)), t, time.Unix(1000, 0)}
	tr.sql(`PRAGMA synchronous = OFF`)
	return tr
}

func (tr *trail) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trail) sql(query string, args ...any) {
	_, err := tr.writer.ExecContext(context.Background(), query, args...)
	tr.must(err)
}

func (tr *trail) change(f func(*Tx) error) {
	tr.now = tr.now.Add(time.Second)
	tr.must(tr.Update(func(tx *Tx) error { tx.Now = tr.now; return f(tx) }))
}

func (tr *trail) add(row api.AuditRow) { tr.change(func(tx *Tx) error { return tx.Audit(row) }) }

func (tr *trail) prune(before time.Time) (removed int64) {
	tr.change(func(tx *Tx) (err error) { removed, err = tx.PruneAudit(before); return err })
	return removed
}

func (tr *trail) rows() []api.AuditRow {
	page, err := tr.AuditRows(api.AuditQuery{})
	tr.must(err)
	return page.Rows
}

func (tr *trail) verify() api.AuditVerdict {
	verdict, err := tr.VerifyAudit(phrase.English)
	tr.must(err)
	return verdict
}

func TestTheAuditHashIsAStoredFormat(t *testing.T) {
	got := auditHash(api.AuditRow{
		Seq: 7, Time: time.UnixMilli(1234), Level: "info", Action: "run", Who: "oyakata", TaskID: 3, TraceID: "t", Class: "a,b", Rule: "名簿",
		Worker: "w", Model: "m", Endpoint: "e", Locality: api.Local, PromptHash: "p", PrevHash: "h",
	})
	const encoded = "15:oyakata-audit-1,1:7,4:1234,4:info,3:run,7:oyakata,1:3,1:t,3:a,b,6:名簿,1:w,1:m,1:e,5:local,1:p,0:,1:h,"
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(encoded))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	tr := openTrail(t)
	tr.add(api.AuditRow{})
	first := tr.rows()[0]
	tr.prune(tr.now.Add(time.Second))
	if r := tr.rows()[0]; r.Detail != "removed the rows up to seq 1, whose hash was "+first.Hash || r.Action != "prune" || r.Who != "oyakata" || r.Level != "warn" {
		t.Errorf("the prune row is %+v", r)
	}
}

func TestAuditQueriesNarrowAndPage(t *testing.T) {
	tr := openTrail(t)
	tr.add(api.AuditRow{Action: "run", Who: "task 7 (local)", TaskID: 7, Class: "hr,personal_info", Worker: "gemma"})
	tr.add(api.AuditRow{Action: "delegate", Who: "master (cloud)", Class: "personal"})
	tr.add(api.AuditRow{Action: "run", Who: "master", Class: "hr"})
	for q, want := range map[api.AuditQuery]string{
		{}: "3 2 1 <0", {TaskID: 7}: "1 <0", {Action: "run"}: "3 1 <0", {Class: "hr"}: "3 1 <0", {Class: "personal"}: "2 <0", {Class: "%"}: "<0",
		{Worker: "gemma"}: "1 <0", {Who: "master"}: "3 2 <0", {Who: "mast"}: "<0", {Since: time.Unix(1002, 0), Until: time.Unix(1003, 0)}: "2 <0",
		{Limit: 2}: "3 2 <2", {Limit: 1, Before: 2}: "1 <0",
	} {
		page, err := tr.AuditRows(q)
		got := ""
		for _, r := range page.Rows {
			got += fmt.Sprint(r.Seq, " ")
		}
		if got += fmt.Sprint("<", page.Before); got != want || err != nil {
			t.Errorf("%+v: got %s, want %s (%v)", q, got, want, err)
		}
	}
}

// work appends and prunes at random. On a sound trail, each prune must take exactly the old rows.
func (tr *trail) work(t *rapid.T, sound bool) {
	for range rapid.IntRange(0, 8).Draw(t, "steps") {
		if rapid.IntRange(0, 2).Draw(t, "kind") > 0 {
			tr.add(api.AuditRow{Action: api.AuditRun, Detail: string(rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "detail"))})
			continue
		}
		before := tr.now.Add(time.Duration(rapid.IntRange(-8, 1).Draw(t, "age")) * time.Second)
		old := slices.DeleteFunc(tr.rows(), func(r api.AuditRow) bool { return !r.Time.Before(before) })
		if removed := tr.prune(before); sound && removed != int64(len(old)) {
			t.Fatalf("pruned %d of %d old rows", removed, len(old))
		}
	}
}

// damage changes the trail behind the board's back, and returns a seq that must then be named.
func (tr *trail) damage(t *rapid.T) int64 {
	rows := tr.rows()
	last, r := rows[0], rapid.SampledFrom(rows).Draw(t, "row")
	switch rapid.SampledFrom([]string{"edit", "rehash", "remove", "cut", "empty", "insert", "swap"}).Draw(t, "damage") {
	case "edit":
		column := strings.TrimSpace(rapid.SampledFrom(strings.Split(auditColumns, ",")[1:]).Draw(t, "column"))
		tr.sql(fmt.Sprintf(`UPDATE audit SET %s = %[1]s || '1' WHERE seq = ?`, column), r.Seq)
	case "rehash":
		r.Who = "another"
		tr.sql(`UPDATE audit SET who = ?, hash = ? WHERE seq = ?`, r.Who, auditHash(r), r.Seq)
	case "remove":
		tr.sql(`DELETE FROM audit WHERE seq = ?`, r.Seq)
	case "cut":
		tr.sql(`DELETE FROM audit WHERE seq >= ?`, r.Seq)
	case "empty":
		tr.sql(`DELETE FROM audit; DELETE FROM audit_head`)
		return 0
	case "insert":
		forged := api.AuditRow{Seq: last.Seq + 1, Time: last.Time, PrevHash: last.Hash}
		tr.sql(`INSERT INTO audit VALUES (?, ?, '', '', '', 0, '', '', '', '', '', '', '', '', '', ?, ?, '', '')`, forged.Seq, forged.Time.UnixMilli(), forged.PrevHash, auditHash(forged))
		return forged.Seq
	case "swap":
		other := rows[0].Seq
		if r.Seq == other {
			other = rows[1].Seq
		}
		tr.sql(`UPDATE audit SET seq = -seq WHERE seq IN (?, ?)`, r.Seq, other)
		tr.sql(`UPDATE audit SET seq = seq + ? WHERE seq < 0`, r.Seq+other)
	}
	return r.Seq
}

func TestDamageToTheAuditTrailIsNamedAndNeverHeals(t *testing.T) {
	tr := openTrail(t)
	named := regexp.MustCompile(`rows? (\d+)(?: to (\d+))?`)
	rapid.Check(t, func(t *rapid.T) {
		tr.t = t
		tr.sql(`DELETE FROM audit; INSERT OR REPLACE INTO audit_head VALUES (1, 0, '')`)
		tr.work(t, true)
		for len(tr.rows()) < 2 {
			tr.add(api.AuditRow{})
		}
		if v, rows := tr.verify(), tr.rows(); !v.OK || v.Head != rows[0].Hash || v.Rows != int64(len(rows)) || v.Pruned+v.Rows != rows[0].Seq {
			t.Fatalf("a sound trail: %+v", v)
		}
		seq := tr.damage(t)
		for range 3 {
			v := tr.verify()
			if v.OK || seq > 0 && !slices.ContainsFunc(named.FindAllStringSubmatch(strings.Join(v.Problems, "\n"), -1), func(m []string) bool {
				from, _ := strconv.ParseInt(m[1], 10, 64)
				to, _ := strconv.ParseInt(m[2], 10, 64)
				return from <= seq && seq <= max(from, to)
			}) {
				t.Fatalf("row %d is not named: %+v", seq, v)
			}
			tr.work(t, false)
		}
	})
}
