package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"oyakata/internal/atomicfile"
)

func TestTheOldContentStaysUntilTheNewIsWhole(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	expect := func(want string) {
		t.Helper()
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if err := atomicfile.Write(path, []byte("old"), atomicfile.Synced); err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	for _, ending := range []error{broken, nil} {
		err := atomicfile.Fill(path, atomicfile.Unsynced, func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			expect("old")
			return ending
		})
		if entries, _ := os.ReadDir(dir); !errors.Is(err, ending) || len(entries) != 1 {
			t.Errorf("got %v and %d files", err, len(entries))
		}
	}
	expect("new")
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	dir := t.TempDir()
	path, versions := filepath.Join(dir, "file"), []string{strings.Repeat("a", 64<<10), "b"}
	var writers sync.WaitGroup
	for _, version := range versions {
		writers.Go(func() {
			for range 20 {
				err := atomicfile.Write(path, []byte(version), atomicfile.Synced)
				if got, _ := os.ReadFile(path); err != nil || !slices.Contains(versions, string(got)) {
					t.Errorf("read %d bytes: %v", len(got), err)
				}
			}
		})
	}
	writers.Wait()
	if err := errors.Join(os.Remove(path), os.Mkdir(path, 0o700)); err != nil || atomicfile.Write(path, nil, atomicfile.Synced) == nil {
		t.Errorf("a write over a folder did not fail: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("temporary files are left: %v", entries)
	}
}
