package bulletin

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"
)

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.db.ExecContext(context.Background(), query, args...)
	return err
}

// insert returns the new row's id. RETURNING would build a temporary table for it.
func (tx *Tx) insert(query string, args ...any) (int64, error) {
	result, err := tx.db.ExecContext(context.Background(), query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// collect returns every row of a query, each read by scan.
func collect[T any](v View, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := v.db.QueryContext(context.Background(), query, args...)
	if err != nil {
		return nil, readError(err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		if len(all) == cap(all) { // append alone would copy a long list of tasks a dozen times
			all = slices.Grow(all, 3*len(all))
		}
		all = append(all, item)
	}
	return all, readError(rows.Err())
}

// first returns the first of what collect found, or nil.
func first[T any](all []T, err error) (*T, error) {
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

func (v View) queryRow(query string, args ...any) *sql.Row {
	return v.db.QueryRowContext(context.Background(), query, args...)
}

// scalar returns the value of a query that gives one row of one column.
func scalar[T any](v View, query string, args ...any) (value T, err error) {
	err = v.queryRow(query, args...).Scan(&value)
	return value, err
}

// conditions builds a WHERE clause. Its first condition must be in sql already.
type conditions struct {
	sql  string
	args []any
}

// and adds a condition if it applies.
func (c *conditions) and(applies bool, condition string, args ...any) {
	if applies {
		c.sql += ` AND ` + condition
		c.args = append(c.args, args...)
	}
}

func scanID(rows *sql.Rows) (id int64, err error) {
	err = rows.Scan(&id)
	return id, err
}

// counts reads rows of a key and a number.
func counts[K comparable](v View, query string, args ...any) (map[K]int, error) {
	found := map[K]int{}
	_, err := collect(v, func(rows *sql.Rows) (key K, err error) {
		var n int
		err = rows.Scan(&key, &n)
		found[key] = n
		return key, err
	}, query, args...)
	return found, err
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

func optionalMillis(t *time.Time) int64 {
	if t == nil {
		return 0
	}
	return millis(*t)
}

func optionalFromMillis(ms int64) *time.Time {
	if ms == 0 {
		return nil
	}
	return new(fromMillis(ms))
}

// asJSON is for values that cannot fail to encode.
func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
