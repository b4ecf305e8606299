package statedir

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"oyakata/internal/realpath"
)

func stateOf(t *testing.T, root string) Dir {
	t.Helper()
	finder, err := NewFinder()
	if err != nil {
		t.Fatal(err)
	}
	return finder.For(root)
}

// usedProject makes the project "app" in a new folder, records it as a hub would, and returns that
// folder and the project's state folder.
func usedProject(t *testing.T) (string, Dir) {
	t.Helper()
	t.Setenv("OYAKATA_STATE_DIR", "")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	base := realpath.Of(t.TempDir())
	shell(t, base, "mkdir app far; echo text > app/file; touch -d '2020-01-01 00:00:00.123456' app/file")
	return base, use(t, filepath.Join(base, "app"))
}

func use(t *testing.T, root string) Dir {
	t.Helper()
	state := stateOf(t, root)
	if err := state.Create(); err != nil {
		t.Fatal(err)
	}
	if err := state.RecordProject(root); err != nil {
		t.Fatal(err)
	}
	return state
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func TestStateFollowsAMoveAndNotACopy(t *testing.T) {
	for name, tt := range map[string]struct{ script, keeps, fresh string }{
		"renamed":                        {"mv app new; mkdir other", "new", "other"},
		"moved far":                      {"mv app far/new; mkdir other", "far/new", "other"},
		"copied":                         {"cp -a app copy", "app", "copy"},
		"copied, then renamed":           {"cp -a app copy; mv app new", "new", "copy"},
		"renamed, then copied back":      {"mv app new; cp -a new app", "new", "app"},
		"deleted, then made again":       {"rm -r app; mkdir other app", "app", "other"},
		"a name that is not UTF-8":       {`mv app "$(printf 'a\377')"; mkdir other`, "a\xff", "other"},
		"deleted, and its inode is used": {"rm -r app; mkdir other; mkdir app", "app", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			base, state := usedProject(t)
			shell(t, base, "sleep 0.02; "+tt.script) // birth times come from a coarse clock
			for range 2 {                            // before and after each has been used
				if use(t, filepath.Join(base, tt.fresh)) == state {
					t.Errorf("%s got the project's state", tt.fresh)
				}
				if got := use(t, filepath.Join(base, tt.keeps)); got != state {
					t.Errorf("%s got %s, not %s", tt.keeps, got, state)
				}
			}
		})
	}
}

func TestAProjectMovedOntoAnothersOldPathKeepsItsOwnState(t *testing.T) {
	base, state := usedProject(t)
	use(t, filepath.Join(base, "far"))
	shell(t, base, "rmdir far; mv app far")
	if got := stateOf(t, filepath.Join(base, "far")); got != state {
		t.Errorf("got %s, not %s", got, state)
	}
}

func TestAMoveToAnotherDiskIsACopyWhoseOriginalHasGone(t *testing.T) {
	base, state := usedProject(t)
	shell(t, base, "cp -a app far/app; mkdir far/other")
	recorded := state.readProject()
	copied, other := identify(filepath.Join(base, "far", "app")), identify(filepath.Join(base, "far", "other"))
	copied.Device++
	other.Device++
	if recorded.movedAcrossDisks(copied) {
		t.Error("a copy counts as a move")
	}
	shell(t, base, "rm -r app")
	if !recorded.movedAcrossDisks(copied) || recorded.movedAcrossDisks(other) {
		t.Error("the moved project was not told from another")
	}
}

func TestAStateFolderWithNoRecordIsFoundByItsPath(t *testing.T) {
	base, state := usedProject(t)
	root := filepath.Join(base, "app")
	info, _ := json.Marshal(HubInfo{Project: root})
	if err := os.WriteFile(state.hubFile(), info, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, record := range []string{state.projectFile(), state.hubFile()} {
		if err := os.Remove(record); err != nil {
			t.Fatal(err)
		}
		if got := stateOf(t, root); got != state {
			t.Errorf("without %s: got %s, not %s", record, got, state)
		}
	}
}
