package bulletin

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
)

func open(t *testing.T, path string, published *[]api.Event) *Board {
	t.Helper()
	b, err := Open(path, func(e api.Event) { *published = append(*published, e) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func TestOnlyTheDesignedMovesAreLegal(t *testing.T) {
	legal := map[api.State]string{
		api.Queued:      "running needs_review cancelled",
		api.Running:     "queued waiting needs_review done cancelled",
		api.Waiting:     "queued running waiting needs_review done cancelled",
		api.NeedsReview: "queued needs_review done cancelled",
		api.Done:        "queued needs_review cancelled",
		api.Cancelled:   "queued needs_review done",
	}
	b := open(t, filepath.Join(t.TempDir(), "a b?c#日本%.db"), new([]api.Event))
	for _, from := range api.States {
		for _, to := range api.States {
			err := b.Update(func(tx *Tx) error {
				task := &Task{}
				if err := errors.Join(tx.Add(task, api.Delegation{}), tx.enterState(task, from)); err != nil {
					t.Fatal(err)
				}
				return tx.Move(task, to)
			})
			if want := slices.Contains(strings.Fields(legal[from]), string(to)); want != (err == nil) || !want && api.CodeOf(err) != api.Conflict {
				t.Errorf("%s to %s: %v", from, to, err)
			}
		}
	}
}

func TestAChangeAndItsEventsCommitTogetherOrNotAtAll(t *testing.T) {
	var published []api.Event
	b := open(t, filepath.Join(t.TempDir(), "board.db"), &published)
	for _, outcome := range []error{errors.New("no"), nil} {
		err := b.Update(func(tx *Tx) error {
			task := &Task{}
			if err := errors.Join(tx.Add(task, api.Delegation{}), tx.Move(task, api.Cancelled)); err != nil || len(published) > 0 {
				t.Fatalf("%v, with %v published before the commit", err, published)
			}
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	stored, err := b.Events(0, 10)
	counts, _ := b.Counts(api.Queued, api.Cancelled)
	if err != nil || !slices.Equal(stored, published) || len(stored) != 2 || stored[1].Type != "task.cancelled" || counts[api.Cancelled] != 1 {
		t.Errorf("stored %v, published %v, counts %v, %v", stored, published, counts, err)
	}
}

func TestTheWriterKeepsFullfsyncThroughBothKindsOfUpdate(t *testing.T) {
	b := open(t, filepath.Join(t.TempDir(), "board.db"), new([]api.Event))
	const normal, full = 1, 2
	for _, c := range []struct {
		update      func(func(*Tx) error) error
		synchronous int
	}{{b.Update, full}, {b.UpdateNoSync, normal}, {b.Update, full}} {
		err := c.update(func(tx *Tx) error {
			fullfsync, err := scalar[bool](tx.View, `PRAGMA fullfsync`)
			synchronous, otherErr := scalar[int](tx.View, `PRAGMA synchronous`)
			if !fullfsync || synchronous != c.synchronous {
				t.Errorf("fullfsync is %v, and synchronous is %d where %d is wanted", fullfsync, synchronous, c.synchronous)
			}
			return errors.Join(err, otherErr)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestABoardThatCannotBeUnderstoodIsRefusedUntouched(t *testing.T) {
	newer := filepath.Join(t.TempDir(), "board.db")
	b := open(t, newer, new([]api.Event))
	if _, err := b.writer.ExecContext(t.Context(), "PRAGMA user_version = 999"); errors.Join(err, b.Close()) != nil {
		t.Fatal(err)
	}
	damaged := filepath.Join(t.TempDir(), "board.db")
	if err := os.WriteFile(damaged, bytes.Repeat([]byte("not a board "), 500), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, words := range map[string]string{newer: "format 999, newer", damaged: "left as it is"} {
		before, _ := os.ReadFile(path)
		_, err := Open(path, nil)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), words) || !bytes.Equal(before, after) {
			t.Errorf("want %q and no change, got %v", words, err)
		}
	}
}

func TestEveryEarlierFormatOpensWhole(t *testing.T) {
	for version := range migrationFiles() {
		path := filepath.Join(t.TempDir(), "board.db")
		db := connect(path, "", 1)
		for i, name := range migrationFiles()[:version+1] {
			script, _ := migrations.ReadFile(name)
			if i == 0 {
				script = append(script, `INSERT INTO tasks (trace_id, title, data_class, author, timeout_ms, created_at, state)
					VALUES ('t', '古い', '', 'operator', 0, 1, 'done'); INSERT INTO results VALUES (1, CAST('結果' AS BLOB));`...)
			}
			if _, err := db.Exec(string(script) + "PRAGMA user_version = " + asJSON(i+1)); err != nil {
				t.Fatal(err)
			}
		}
		_ = db.Close()
		b := open(t, path, new([]api.Event))
		task, err := b.Task(1)
		if result, _ := b.Results(5, 1); err != nil || task.Title != "古い" || result[1] != (Excerpt{"結", true}) {
			t.Errorf("format %d: %+v, %+v, %v", version+1, task, result, err)
		}
	}
}
