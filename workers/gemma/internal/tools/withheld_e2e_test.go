//go:build e2e

package tools

import (
	"os"
	"os/exec"
	"testing"
)

// The test runs itself again, inside a sandbox that masks a folder.
func TestToolsCarryOnPastAMaskedFolder(t *testing.T) {
	root := os.Getenv("MASKED_ROOT")
	if root == "" {
		k := newKit(t, Options{}, "masked/secret", "word", "open/f", "word")
		out, err := exec.Command("bwrap", "--unshare-user", "--unshare-pid", "--uid", "1000", "--cap-drop", "ALL", "--dev-bind", "/", "/", "--proc", "/proc",
			"--perms", "0444", "--tmpfs", k.path("masked"), "--remount-ro", k.path("masked"),
			"--setenv", "MASKED_ROOT", k.root, os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	k := newKit(t, Options{Root: root, Access: "edit", Sandboxed: true, Output: t.TempDir(), Hide: []string{root + "/masked/deeper"}, Env: hostPath()})
	k.gives("masked/\nopen/\n", "list_dir")
	k.gives("open/f\n", "glob", "pattern", "**/*")
	k.gives("open/f:1:word\n", "grep", "pattern", "word")
	k.fails("permission denied", "read_file", "path", "masked/secret")
	k.fails("permission denied", "write_file", "path", "masked/secret", "content", "x")
	k.gives("open/f:word\n[exit status 0]", "shell", "command", "grep -rs word masked open; true")
}
