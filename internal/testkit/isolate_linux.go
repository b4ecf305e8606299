package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageVariable tells the test binary how far it has come. It is started again to enter the
// namespace, and once more to shed the capability that it needed there: bubblewrap, which Codex
// uses, refuses to run for an ordinary user who has one.
const stageVariable = "RIG_STAGE"

// exitNoLoopback reports a namespace in which the system withholds the right to raise loopback.
const exitNoLoopback = 97

// isolated runs tests in a network namespace that has only loopback, and returns their exit code. It
// fails if it cannot make one.
func isolated(tests func() int) int {
	switch os.Getenv(stageVariable) {
	case "ready":
		return tests()
	case "entered":
		fmt.Fprintln(os.Stderr, "Cannot prepare the network namespace:", prepareAndExec())
		return exitNoLoopback
	}
	code, err := runInNamespace()
	if err != nil {
		fmt.Fprintf(os.Stderr, "These tests need a network namespace, and cannot make one: %v. Run them as root, or allow user namespaces.\n", err)
		return 1
	}
	return code
}

func runInNamespace() (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// Pdeathsig follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"=entered")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	cmd.SysProcAttr = attr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = cmd.Wait() // the exit code is read below
	if cmd.ProcessState.ExitCode() == exitNoLoopback {
		return 0, errors.New("loopback cannot be raised")
	}
	return cmd.ProcessState.ExitCode(), nil
}

// prepareAndExec raises loopback, drops its capabilities and starts the test binary again. It returns
// only on failure.
func prepareAndExec() error {
	runtime.LockOSThread() // capabilities belong to a thread
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open a socket: %w", err)
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("raise loopback: %w", err)
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if err := os.Setenv(stageVariable, "ready"); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}
