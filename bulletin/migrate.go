package bulletin

import (
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"oyakata/internal/phrase"
)

// The n-th file takes a board from version n-1 to n. A released file never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

func migrationFiles() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // sorted; the pattern is well formed
	return files
}

// checkFormat refuses a board that is unreadable or newer than this program. It writes nothing.
func checkFormat(path string) error {
	if isUnmade(path) {
		return nil
	}
	db := connect(path, "mode=ro", 1)
	defer db.Close()
	var version int
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return unreadable(path, err)
	}
	if known := len(migrationFiles()); version > known {
		return phrase.Errorf("the board %s has format %d, newer than this program's %d: upgrade oyakata; the board was left as it is", path, version, known)
	}
	return nil
}

// migrate applies all pending migrations or none.
func migrate(db *sql.DB) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var version int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	for i, name := range migrationFiles()[max(version, 0):] {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(fmt.Sprintf("%s\nPRAGMA user_version = %d", script, version+i+1)); err != nil {
			return phrase.Errorf("%s: %w", name, err)
		}
	}
	return tx.Commit()
}
