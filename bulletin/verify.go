package bulletin

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"oyakata/internal/phrase"
)

// repairAdvice is what to do about a damaged board.
const repairAdvice phrase.Fixed = "run `oyakata stop`, then move board.db away together with any board.db-wal and board.db-shm, and put a backup in its place or start afresh. " +
	"The tasks' logs and copies stay in the tasks folder beside it"

var (
	errDamaged      = phrase.Errorf("the board is damaged")
	errInconsistent = phrase.Errorf("its pages do not agree")
)

// Verify reads all of the board at path without changing it, and says what to do if this program
// cannot use it. A board that is missing or empty passes. Another process may have it open.
func Verify(path string) error {
	if isUnmade(path) {
		return nil
	}
	err := checkIntegrity(path, "mode=ro")
	switch {
	case err == nil:
		return checkFormat(path)
	case hasForeignLog(path):
		return phrase.Errorf("the board %s is whole, but board.db-wal beside it does not fit it: run `oyakata stop`, and the next hub sets that file aside", path)
	}
	return unreadable(path, err)
}

func checkIntegrity(path, options string) error {
	db := connect(path, options, 1)
	defer db.Close()
	var verdict string
	if err := db.QueryRow(`PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errInconsistent
	}
	var orphans bool
	if err := db.QueryRow(`SELECT EXISTS (SELECT 1 FROM pragma_foreign_key_check)`).Scan(&orphans); err != nil {
		return err
	}
	if orphans {
		return errInconsistent
	}
	return nil
}

func unreadable(path string, err error) error {
	if damaged(err) {
		return phrase.Errorf("the board %s is damaged (%w), and was left as it is: %s", path, err, repairAdvice)
	}
	return phrase.Errorf("cannot read the board %s (it was left as it is; is its disk full or read-only?): %w", path, err)
}

// readError adds the advice to an error that a damaged page caused.
func readError(err error) error {
	if damaged(err) && !errors.Is(err, errDamaged) {
		return phrase.Errorf("%w (%w): %s", errDamaged, err, repairAdvice)
	}
	return err
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// isUnmade reports whether there is no board at path yet. A process that is killed as it makes one may leave
// the first page, and a rollback journal. Only a writer can roll that back, so until then nothing can read the file.
func isUnmade(path string) bool {
	const pageSize = 4096
	info, err := os.Stat(path)
	return isEmpty(path) || err == nil && info.Size() <= pageSize && !isEmpty(path+"-journal")
}

// hasForeignLog reports whether the write-ahead log beside path is another board's. A log does not name
// its board, so it counts as foreign if there is no board, or if the board is whole only without it.
func hasForeignLog(path string) bool {
	if isEmpty(path + "-wal") {
		return false
	}
	return isEmpty(path) || damaged(checkIntegrity(path, "mode=ro")) && checkIntegrity(path, "immutable=1") == nil
}

// setAsideForeignLog renames a write-ahead log that another board left at path. SQLite would delete
// it if the board is new, though it has the other's latest changes, and would mix it into a backup.
func setAsideForeignLog(path string) error {
	if !hasForeignLog(path) {
		return nil
	}
	log := path + "-wal"
	if err := os.Rename(log, log+".earlier-"+time.Now().UTC().Format("20060102T150405.000")); err != nil {
		return phrase.Errorf("cannot set aside the log of an earlier board: %w", err)
	}
	if err := os.Remove(path + "-shm"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
