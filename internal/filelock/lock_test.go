package filelock

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestLockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	expectLocked := func(want bool) {
		t.Helper()
		if got, err := Locked(path); got != want || err != nil {
			t.Fatalf("Locked: got %v, %v", got, err)
		}
	}
	expectLocked(false)
	lock, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	expectLocked(true)
	expectLocked(true) // looking, and closing what it opened, released nothing
	if _, err := Lock(path); !errors.Is(err, ErrLocked) {
		t.Errorf("a second Lock: %v", err)
	}
	_ = lock.Close()
	expectLocked(false)
}
