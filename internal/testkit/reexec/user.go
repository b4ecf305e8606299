package reexec

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// ordinaryUser is not nobody, whose number the kernel also gives to every user that a namespace lacks.
const ordinaryUser = 4242

// AsOrdinaryUser runs again the tests that match a pattern, as a user who is not root. They must pass.
func AsOrdinaryUser(t *testing.T, pattern string) {
	t.Helper()
	home, err := os.MkdirTemp("/var/tmp", "oyakata-user-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	self, _ := os.Executable()
	cmd := exec.Command(filepath.Join(home, "tests"), "-test.v", "-test.run="+pattern)
	cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home, "TMPDIR="+home)
	if out, err := exec.Command("install", "-m", "755", self, cmd.Path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
		if err := os.Chown(home, ordinaryUser, ordinaryUser); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v: %s", err, out)
	}
}
