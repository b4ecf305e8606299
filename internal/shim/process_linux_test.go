package shim

import (
	"os/exec"
	"syscall"
	"testing"
)

func sleeper(t *testing.T) (*exec.Cmd, member) {
	t.Helper()
	cmd := exec.Command("sleep", "600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	m, ok := readMember(cmd.Process.Pid)
	if !ok {
		t.Fatal("a live process was not found")
	}
	return cmd, m
}

func TestSignalSparesAReusedPid(t *testing.T) {
	cmd, m := sleeper(t)
	process{m.PID, m.Start - 1}.signal(syscall.SIGKILL)
	m.signal(syscall.SIGTERM)
	_ = cmd.Wait()
	if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGTERM {
		t.Errorf("it was ended by %v", got)
	}
}

func TestMemoryOfAProcessThatHasGoneIsNotCounted(t *testing.T) {
	cmd, m := sleeper(t)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	m.resident = 1 << 30
	if got := proportionalMemory([]member{m}); got != 0 {
		t.Errorf("got %d bytes", got)
	}
}
