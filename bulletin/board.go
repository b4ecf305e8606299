// Package bulletin is the board: the one durable record of tasks, attempts and events, and the
// legal changes of state. All of the program's SQL is here.
package bulletin

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	_ "github.com/mattn/go-sqlite3" // the driver

	"oyakata/internal/api"
)

const readers = 4

// Board is an open board. Its View sees what has been committed.
type Board struct {
	View
	read    *sql.DB
	write   *sql.DB
	writer  connection
	publish func(api.Event)
	mu      sync.Mutex // orders publishing as the commits were ordered

	// These two are guarded by mu.
	synchronous  string // the writer's setting, once it has been used
	queuedAtMost int    // no more tasks than this are queued
}

// View reads the board.
type View struct{ db querier }

// Tx changes the board. Its View sees its own changes.
type Tx struct {
	View
	// Now is the time of all that the transaction records.
	Now          time.Time
	events       []api.Event
	queuedAtMost *int
}

type querier interface {
	Exec(query string, args ...any) (sql.Result, error)
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// connection is a querier on which transactions are begun by hand: a sql.Tx would start a goroutine for
// itself and for each query.
type connection struct{ *sql.Conn }

func (c connection) Exec(query string, args ...any) (sql.Result, error) {
	return c.ExecContext(context.Background(), query, args...)
}

func (c connection) Query(query string, args ...any) (*sql.Rows, error) {
	return c.QueryContext(context.Background(), query, args...)
}

func (c connection) QueryRow(query string, args ...any) *sql.Row {
	return c.QueryRowContext(context.Background(), query, args...)
}

// Open opens the board at path, creating or upgrading it. publish gets each event after its commit,
// in order, and must not block. Only one process may have a board open.
func Open(path string, publish func(api.Event)) (*Board, error) {
	if err := setAsideForeignLog(path); err != nil {
		return nil, err
	}
	if err := checkFormat(path); err != nil {
		return nil, err
	}
	// There is one writer, because with more, transactions that read and then write wait far longer.
	write, err := connect(path, "_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on&_txlock=immediate", 1)
	if err != nil {
		return nil, err
	}
	if err := migrate(write); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the board %s: %w", path, readError(err)), write.Close())
	}
	// A reader's cache is emptied by every commit, so a larger one would only hold memory.
	read, err := connect(path, "_query_only=on&_cache_size=-512", readers)
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	writer, err := write.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, read.Close(), write.Close())
	}
	return &Board{View: View{read}, read: read, write: write, writer: connection{writer}, publish: publish, queuedAtMost: api.MaxQueued}, nil
}

func connect(path, options string, connections int) (*sql.DB, error) {
	db, err := sql.Open("sqlite3", "file:"+(&url.URL{Path: path}).EscapedPath()+"?_stmt_cache_size=128&"+options)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// Close closes the board.
func (b *Board) Close() error { return errors.Join(b.read.Close(), b.writer.Close(), b.write.Close()) }

// Update runs change in one transaction. When it returns nil the change is on disk, and its events
// have been published; otherwise nothing has changed.
func (b *Board) Update(change func(*Tx) error) error { return b.update("FULL", change) }

// UpdateNoSync is Update without the wait for the disk, for a change that may be lost in a power cut.
func (b *Board) UpdateNoSync(change func(*Tx) error) error { return b.update("NORMAL", change) }

func (b *Board) update(synchronous string, change func(*Tx) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.synchronous != synchronous {
		if _, err := b.writer.Exec(`PRAGMA synchronous = ` + synchronous); err != nil {
			return writeError(err)
		}
		b.synchronous = synchronous
	}
	tx := &Tx{View: View{b.writer}, queuedAtMost: &b.queuedAtMost}
	committed := false
	defer func() {
		if !committed {
			_ = tx.exec(`ROLLBACK`) // SQLite may have done so already
		}
	}()
	if err := tx.exec(`BEGIN IMMEDIATE`); err != nil {
		return writeError(err)
	}
	tx.Now = time.Now().Truncate(time.Millisecond)
	if err := change(tx); err != nil {
		return writeError(err)
	}
	if err := tx.exec(`COMMIT`); err != nil {
		return writeError(err)
	}
	committed = true
	for _, event := range tx.events {
		b.publish(event)
	}
	return nil
}

func writeError(err error) error {
	if _, refusal := errors.AsType[*api.Error](err); refusal {
		return err
	}
	if damaged(err) {
		return readError(err)
	}
	return fmt.Errorf("the board could not be written, so nothing was changed (is the state folder's disk full or read-only?): %w", err)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.db.Exec(query, args...)
	return err
}

// insert returns the new row's id. RETURNING would build a temporary table for it.
func (tx *Tx) insert(query string, args ...any) (int64, error) {
	result, err := tx.db.Exec(query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// collect returns every row of a query, each read by scan.
func collect[T any](v View, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := v.db.Query(query, args...)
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

func scanID(rows *sql.Rows) (id int64, err error) {
	err = rows.Scan(&id)
	return id, err
}

// counts reads rows of a name and a number.
func counts[K ~string](v View, query string, args ...any) (map[K]int, error) {
	found := map[K]int{}
	_, err := collect(v, func(rows *sql.Rows) (name K, err error) {
		var n int
		err = rows.Scan(&name, &n)
		found[name] = n
		return name, err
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
