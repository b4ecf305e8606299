package tools

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// withheld has a writable folder and file in the workspace, and a folder outside it.
func withheld(t *testing.T, env []string) (k *kit, output, far string) {
	home := t.TempDir()
	root, output, far := filepath.Join(home, "project"), filepath.Join(home, "state/out"), filepath.Join(home, "far")
	k = newKit(t, Options{Root: root, Access: "full", Network: true, AllowCommands: []string{"ls"}, Env: env,
		Output: output, Hide: []string{filepath.Dir(output), far + "/hidden"},
		Writable: []string{root + "/hr", root + "/people.csv", far, root + "/later"}},
		"src/a.txt", "one\n", "src/b.txt", "one\n", "hr/x", "x", "people.csv", "p", "../far/y", "why\n", "../far/hidden/h", "why\n",
		"../near", "n", "../state/token", "t", "../state/out/earlier", "")
	return k, output, far
}

func TestTheOutputLiesOverTheWorkspace(t *testing.T) {
	k, output, _ := withheld(t, nil)
	k.ok("edit_file", "path", "src/a.txt", "old", "one", "new", "two")
	k.ok("edit_file", "path", output+"/src/a.txt", "old", "two", "new", "three")
	k.ok("write_file", "path", "$OYAKATA_OUTPUT_DIR/src/new/c.txt", "content", "three\n")
	k.holds("src/a.txt", "one\n")
	k.holds("../state/out/src/a.txt", "three\n")
	if exists(k.path("src/new")) {
		t.Error("the workspace was written")
	}
	k.gives("three\n", "read_file", "path", "src/a.txt")
	k.gives("src/a.txt\nsrc/b.txt\nsrc/new/\n", "list_dir", "path", "src")
	k.gives("src/a.txt\nsrc/b.txt\nsrc/new/c.txt\n", "glob", "pattern", "*.txt")
	k.gives("src/a.txt:1:three\nsrc/new/c.txt:1:three\n", "grep", "pattern", "three")
	k.gives("src/b.txt:1:one\n", "grep", "pattern", "one")
	k.denies("write_file", "path", ".git/config", "content", "x")
	k.denies("read_file", "path", output+"/../token")
}

func TestWritablePathsAreWrittenInPlace(t *testing.T) {
	k, output, far := withheld(t, nil)
	k.ok("read_file", "path", "hr/x")
	k.ok("read_file", "path", "people.csv")
	for _, path := range []string{"hr/x", "hr/new/z", "people.csv", "later/z", "../far/new/z"} {
		k.ok("write_file", "path", path, "content", "made")
		k.holds(path, "made")
	}
	if entries, _ := os.ReadDir(output); len(entries) != 1 {
		t.Errorf("the output has %v", entries)
	}
	k.gives("why\n", "read_file", "path", far+"/y")
	k.gives(far+"/new/\n"+far+"/y\n", "list_dir", "path", far)
	k.gives(far+"/y:1:why\n", "grep", "pattern", "why", "path", far)
	k.gives(far+"/new/z\n", "glob", "pattern", far+"/**/z")
	k.fails("does not exist", "read_file", "path", far+"/no/such")
	k.denies("read_file", "path", far+"/hidden/h")
	k.denies("read_file", "path", far+"/../near")
}

func TestALinkDoesNotWidenAWritablePath(t *testing.T) {
	k, _, far := withheld(t, nil)
	k.must(os.Symlink("../src", k.path("hr/link")))
	k.must(os.Symlink("../near", far+"/link"))
	k.ok("read_file", "path", "hr/link/a.txt")
	k.ok("write_file", "path", "hr/link/a.txt", "content", "two\n")
	k.holds("src/a.txt", "one\n")
	k.denies("write_file", "path", far+"/link", "content", "x")
	k.gives("No matches.", "grep", "pattern", "^n$", "path", far)
}

func TestOfflineWithNoSandboxHasNoShell(t *testing.T) {
	private, _, _ := withheld(t, nil)
	offline := newKit(t, Options{Access: "full", Network: true, AllowCommands: []string{"ls"}, Offline: true})
	for _, k := range []*kit{private, offline} {
		if slices.ContainsFunc(k.tools, func(tool Tool) bool { return tool.Name == "shell" || tool.Name == "fetch" }) || !strings.Contains(string(k.caveat), "local-only") {
			t.Errorf("it has %d tools, and says %q", len(k.tools), k.caveat)
		}
	}
	offline.ok("write_file", "path", "a", "content", "a")
	offline.holds("a", "a")
}

func TestAWithheldShellIsToldWhereItsFilesAre(t *testing.T) {
	output := t.TempDir()
	k := newKit(t, Options{Access: "edit", Sandboxed: true, Output: output, Env: hostPath()})
	k.ok("write_file", "path", "made", "content", "w")
	for command, want := range map[string]string{"echo Read-only file system": "write to $OYAKATA_OUTPUT_DIR/PATH", "cat ./made": "is $OYAKATA_OUTPUT_DIR/made;"} {
		if got := k.ok("shell", "command", command); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, without %q", command, got, want)
		}
	}
}
