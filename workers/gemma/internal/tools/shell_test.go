package tools

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func hostPath() []string { return []string{"PATH=" + os.Getenv("PATH")} }

func TestShellReportsStatusAndBothEnds(t *testing.T) {
	k := newKit(t, Options{Access: "full", Env: hostPath(), Limit: 600, Encoding: encodingNamed(t, "cp932")}, "f", "\x8a\x7a\r\n")
	k.gives("額\nerr\n[exit status 3]", "shell", "cmd", "cat; cat f; echo err >&2; exit 3")
	out := k.ok("shell", "command", "seq 99999")
	if len(out) > 600 || !strings.HasPrefix(out, "1\n2\n") || !strings.Contains(out, "cut") || !strings.HasSuffix(out, "99999\n[exit status 0]") {
		t.Errorf("%d bytes: %s", len(out), out)
	}
}

func TestShellTimesOut(t *testing.T) {
	s, _ := newShell(Options{Root: t.TempDir(), Access: "full", Env: hostPath(), Limit: 600})
	s.timeout = 50 * time.Millisecond
	if _, err := s.run(t.Context(), Args{"command": "sleep 30"}); err == nil || !strings.Contains(err.Error(), "stopped after") {
		t.Error(err)
	}
}

func TestBackgroundJobsEndWithTheCall(t *testing.T) {
	k := newKit(t, Options{Access: "full", Env: hostPath()})
	// The jobs hold a pipe, which closes when all are gone.
	k.must(syscall.Mkfifo(k.path("held"), 0o600))
	held, err := os.OpenFile(k.path("held"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	k.must(err)
	defer held.Close()
	k.ok("shell", "command", `exec 3>held; sleep 30 &
		if command -v setsid; then setsid sh -c 'touch up; sleep 30' & until [ -e up ]; do sleep 0.01; done; fi; echo hi >&3`)
	k.must(held.SetReadDeadline(time.Now().Add(5 * time.Second)))
	if got, err := io.ReadAll(held); string(got) != "hi\n" || err != nil {
		k.Errorf("read %q, %v", got, err)
	}
}

func TestWithoutASandboxOnlyListedCommandsRun(t *testing.T) {
	bin := t.TempDir()
	k := newKit(t, Options{Access: "edit", Env: []string{"PATH=" + bin}, AllowCommands: []string{"echo ok", ""}})
	echo, err := exec.LookPath("echo")
	k.must(err)
	k.must(os.Symlink(echo, filepath.Join(bin, "echo")))
	k.gives("ok a  b;\n[exit status 0]", "shell", "command", `echo ok 'a  b;'`)
	for _, command := range []string{"echo", "echo okay", "ls", "./echo ok", "echo ok; ls", "echo ok > f", "echo ok $(ls)", "echo ok\nls", "echo ok 'a", "A=1 echo ok"} {
		k.denies("shell", "command", command)
	}
}
