//go:build e2e

package tools

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// scratchFolder runs a script, unconfined, in a new folder under parent.
func scratchFolder(t *testing.T, parent, script string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "_scratch")
	if err != nil {
		t.Fatal(err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// inSandbox runs each script confined, and checks whether it succeeds.
func inSandbox(t *testing.T, o Options, scripts map[string]bool) {
	t.Helper()
	o.Env = hostPath()
	for script, want := range scripts {
		cmd, err := sandboxed(o, "/bin/bash", "-c", script)
		if err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.CombinedOutput(); (err == nil) != want {
			t.Errorf("%s: %v: %s", script, err, out)
		}
	}
}

func TestOnlyTheWorkspaceAndCacheAreWritable(t *testing.T) {
	// Not under /tmp, where everything is hidden anyway, and where the checkout may be.
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := scratchFolder(t, home, "mkdir -p state/tree/.git state/tree/private; touch seen state/token state/tree/private/key")
	root, cache := dir+"/state/tree", dir+"/state/cache"
	inSandbox(t, Options{Root: root, Cache: cache, Hide: []string{dir + "/state", root + "/private", dir + "/absent"}}, map[string]bool{
		`touch made "$XDG_CACHE_HOME/made" /tmp/made`: true,
		"cat ../../seen":                          true,
		"touch ../../seen":                        false,
		"cat ../token":                            false,
		"cat private/key":                         false,
		"touch .git/config":                       false,
		"mv .git moved":                           false,
		"test -e " + t.TempDir():                  false,
		`test -z "$(find /run -type s)"`:          true,
		"grep -E 'CapEff:.0+$' /proc/self/status": true,
	})
	for _, made := range []string{root + "/made", cache + "/made"} {
		if _, err := os.Stat(made); err != nil {
			t.Error(err)
		}
	}
}

func TestGitReadsALinkedWorktree(t *testing.T) {
	dir := scratchFolder(t, t.TempDir(), `git init -q repo; cd repo; mkdir sub; echo a > sub/f; git add .
		git -c user.name=t -c user.email=t@example.com commit -qm first; git worktree add -q ../state/tree
		echo b > ../state/tree/sub/f; mkdir ../forged; cp ../state/tree/.git ../forged`)
	for _, root := range []string{"/state/tree", "/state/tree/sub"} {
		inSandbox(t, Options{Root: dir + root, Hide: []string{dir + "/state"}}, map[string]bool{
			"git status --short | grep '^ M' && git diff | grep '^+b'": true,
			"git add .":                           false,
			"echo >> " + dir + "/state/tree/.git": false,
		})
	}
	inSandbox(t, Options{Root: dir + "/forged"}, map[string]bool{"test -e ../repo/.git": false})
}

func TestTheNetworkMustBeAllowed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dial := fmt.Sprintf(": > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	for _, allowed := range []bool{false, true} {
		inSandbox(t, Options{Root: t.TempDir(), Network: allowed}, map[string]bool{dial: allowed})
	}
}
