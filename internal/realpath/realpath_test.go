package realpath

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLinksAreFollowedAsFarAsThePathExists(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if err := os.Mkdir("folder", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("folder", "link"); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"link": "folder", "link/not/yet": "folder/not/yet", "missing": "missing"} {
		if got := Of(path); got != filepath.Join(dir, want) {
			t.Errorf("Of(%q) = %q, want %q in %s", path, got, want, dir)
		}
	}
}
