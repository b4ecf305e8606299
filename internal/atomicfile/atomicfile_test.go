package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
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
