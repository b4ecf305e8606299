// Package bulletin is the board: the one durable record of tasks, attempts and events, and the
// legal changes of state. All of the program's SQL is here.
package bulletin

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/phrase"
)

const readers = 4

// Board is an open board. Its View sees what has been committed.
type Board struct {
	View
	read    *sql.DB
	write   *sql.DB
	writer  *sql.Conn // transactions are begun on it by hand: a sql.Tx would start a goroutine for each query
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

// querier is a sql.DB, a sql.Tx or a sql.Conn.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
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
	write := connect(path, "_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on&_txlock=immediate", 1)
	if err := prepareWriter(write); err != nil {
		return nil, errors.Join(phrase.Errorf("cannot open the board %s: %w", path, readError(err)), write.Close())
	}
	// A reader's cache is emptied by every commit, so a larger one would only hold memory.
	read := connect(path, "_query_only=on&_cache_size=-512", readers)
	writer, err := write.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, read.Close(), write.Close())
	}
	return &Board{View: View{read}, read: read, write: write, writer: writer, publish: publish, queuedAtMost: api.MaxQueued}, nil
}

// prepareWriter sets up the one connection of the writer's pool, and brings the board up to date.
func prepareWriter(write *sql.DB) error {
	// On macOS, fsync leaves a commit in the drive's cache, where a power cut loses it. With fullfsync,
	// SQLite has the drive empty that cache, for commits and for checkpoints. Other systems ignore the
	// setting. The driver has no option for it.
	if _, err := write.Exec(`PRAGMA fullfsync = ON`); err != nil {
		return err
	}
	return migrate(write)
}

// connect returns a pool that opens the file on first use, so that is where a fault shows.
func connect(path, options string, connections int) *sql.DB {
	source := "file:" + (&url.URL{Path: path}).EscapedPath() + "?_stmt_cache_size=128&" + options
	db := sql.OpenDB(connector(source))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// connector opens the database that it names, with the SQL functions that the board adds.
type connector string

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Driver().Open(string(c)) }

func (connector) Driver() driver.Driver {
	return &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error { return conn.RegisterFunc("fold", fold, true) }}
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
	tx := &Tx{View: View{b.writer}, queuedAtMost: &b.queuedAtMost}
	if b.synchronous != synchronous {
		if err := tx.exec(`PRAGMA synchronous = ` + synchronous); err != nil {
			return writeError(err)
		}
		b.synchronous = synchronous
	}
	committed := false
	defer func() {
		if !committed {
			_ = tx.exec(`ROLLBACK`) // SQLite may have done so already
		}
	}()
	if err := tx.exec(`BEGIN IMMEDIATE`); err != nil {
		return writeError(err)
	}
	tx.Now = clock.Now().Truncate(time.Millisecond)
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
	return phrase.Errorf("the board could not be written, so nothing was changed (is the state folder's disk full or read-only?): %w", err)
}
