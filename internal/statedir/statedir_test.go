package statedir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEachProjectHasAFolderOfItsOwn(t *testing.T) {
	t.Setenv("OYAKATA_STATE_DIR", "")
	t.Setenv("HOME", "/home/me")
	for xdg, base := range map[string]string{"/xdg": "/xdg", "": "/home/me/.local/state", "relative": "/home/me/.local/state"} {
		t.Setenv("XDG_STATE_HOME", xdg)
		one, other := stateOf(t, "/a/app"), stateOf(t, "/b/app")
		if one == other || string(one) != base+"/oyakata/app-8463b3739d75" {
			t.Errorf("with XDG_STATE_HOME=%s: got %s and %s", xdg, one, other)
		}
	}
	t.Setenv("OYAKATA_STATE_DIR", "/chosen")
	if dir := stateOf(t, "/a/app"); dir != "/chosen" {
		t.Errorf("got %s", dir)
	}
}

func TestLabel(t *testing.T) {
	for root, want := range map[string]string{"/x/my app-2": "myapp-2", "/x/計画": "project", "/": "project", "/x/--rf": "rf", strings.Repeat("a", 99): strings.Repeat("a", 32)} {
		if got := Label(root); got != want {
			t.Errorf("Label(%q) = %q, want %q", root, got, want)
		}
	}
}

func TestRunsListsOnlyAttempts(t *testing.T) {
	d := Dir(t.TempDir())
	want := []string{d.Attempt(1, 1), d.Attempt(1, 2), d.Attempt(2, 1)}
	for _, dir := range append([]string{filepath.Join(d.Task(1), "gemini")}, want...) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if got := d.Runs(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
