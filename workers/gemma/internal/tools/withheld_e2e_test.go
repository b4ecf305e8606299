//go:build e2e

package tools

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func (k *kit) prints(command, want string) {
	k.Helper()
	if got := k.ok("shell", "command", command); !strings.Contains(got, want) {
		k.Errorf("%s printed %q, without %q", command, got, want)
	}
}

func TestAWithheldShellWritesOnlyWhereItMay(t *testing.T) {
	k, output, _ := withheld(t, hostPath())
	k.gives("[exit status 0]", "shell", "command", `for f in hr/x people.csv ../far/y "$OYAKATA_OUTPUT_DIR/made" "$XDG_CACHE_HOME"; do echo w > "$f" || exit; done`)
	for _, path := range []string{"hr/x", "people.csv", "../far/y", "../state/out/made"} {
		k.holds(path, "w\n")
	}
	if exists(k.path("../cache")) {
		t.Error("it could write to the cache that other tasks read")
	}
	k.prints("echo w > src/a.txt", "write to $OYAKATA_OUTPUT_DIR/PATH")
	k.holds("src/a.txt", "one\n")
	k.prints("cat ./made", "is $OYAKATA_OUTPUT_DIR/made;")
	k.prints("cat "+output+"/../token", "No such file")
}

func TestAnOfflineShellHasNoNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dial := fmt.Sprintf(": > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	private, _, _ := withheld(t, hostPath())
	private.prints(dial, "[exit status 1]")
	for offline, want := range map[bool]string{false: "[exit status 0]", true: "[exit status 1]"} {
		k := newKit(t, Options{Access: "full", Network: true, Offline: offline, Env: hostPath()})
		k.prints("echo w > f; "+dial, want)
		k.holds("f", "w\n")
	}
}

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
	k := newKit(t, Options{Root: root, Access: "edit", Output: t.TempDir(), Hide: []string{root + "/masked/deeper"}, Env: hostPath()})
	k.gives("masked/\nopen/\n", "list_dir")
	k.gives("open/f\n", "glob", "pattern", "**/*")
	k.gives("open/f:1:word\n", "grep", "pattern", "word")
	k.fails("permission denied", "read_file", "path", "masked/secret")
	k.fails("permission denied", "write_file", "path", "masked/secret", "content", "x")
	k.gives("open/f:word\n[exit status 0]", "shell", "command", "grep -rs word masked open; true")
}
