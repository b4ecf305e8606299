package bulletin

import (
	"database/sql"
	"strings"
	"unsafe"
)

// SetResult replaces a task's result.
func (tx *Tx) SetResult(id int64, result string) error {
	if result == "" {
		return tx.exec(`DELETE FROM results WHERE task_id = ?`, id)
	}
	// A result can be megabytes long. SQLite only reads these bytes, so they need not be copied.
	bytes := unsafe.Slice(unsafe.StringData(result), len(result))
	return tx.exec(`INSERT OR REPLACE INTO results VALUES (?, ?)`, id, bytes)
}

// Excerpt is the beginning of a result.
type Excerpt struct {
	Text string
	Cut  bool // there is more
}

// Results returns up to limit bytes of the result of each of these tasks that has one.
func (v View) Results(limit int, ids ...int64) (map[int64]Excerpt, error) {
	found := map[int64]Excerpt{}
	// Reading a result as text, and skipping substr where it fits, halves the copies that are made of it.
	_, err := collect(v, func(rows *sql.Rows) (id int64, err error) {
		var e Excerpt
		err = rows.Scan(&id, &e.Text, &e.Cut)
		found[id] = Excerpt{strings.ToValidUTF8(e.Text, ""), e.Cut}
		return id, err
	}, `SELECT task_id, CAST(iif(length(result) > ?1, substr(result, 1, ?1), result) AS TEXT), length(result) > ?1
		FROM json_each(?2) CROSS JOIN results ON task_id = value`, limit, asJSON(append([]int64{}, ids...)))
	return found, err
}
