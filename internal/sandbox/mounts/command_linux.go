package mounts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// argument starts this program as the process that mounts. The words that follow are, for each
	// mount, mountWord and its fields; then endWord, the working folder, the program and its arguments.
	argument  = "__mounts"
	mountWord = "--mount"
	endWord   = "--"

	// exitNotStarted is the exit code when the command could not be started, as it is in a shell.
	exitNotStarted = 126
)

// canMount says that this program has called RunIfAsked. One that has not would take the arguments for its own.
var canMount atomic.Bool

// Wrap changes cmd, which has not started, so that it runs with these mounts. Its Dir is entered after
// them. Whoever starts it from its Path and Args alone must use Unshare.
func Wrap(cmd *exec.Cmd, mounts []Mount) error {
	if !canMount.Load() {
		return errors.New("this program cannot mount a private copy, because it has not called mounts.RunIfAsked")
	}
	args := []string{"oyakata", argument}
	for _, m := range mounts {
		var flags string
		if m.ReadOnly {
			flags += "r"
		}
		if m.Optional {
			flags += "o"
		}
		args = append(args, mountWord, m.At, m.From, flags, m.Inside)
		args = append(args, m.Layers...)
	}
	cmd.Args = slices.Concat(args, []string{endWord, cmd.Dir, cmd.Path}, cmd.Args)
	cmd.Path = "/proc/self/exe"
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	Unshare(cmd.SysProcAttr)
	return nil
}

// Wrapped reports whether args are those of a command that Wrap has changed.
func Wrapped(args []string) bool { return len(args) > 1 && args[1] == argument }

// Unshare gives a new process a mount namespace, and the right to mount in it. Unless this process has
// that right, it takes a user namespace too, in which the user and the group keep their numbers.
func Unshare(attr *syscall.SysProcAttr) {
	attr.Cloneflags |= unix.CLONE_NEWNS
	if _, sets, err := capabilities(); err == nil && os.Getuid() == 0 && sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0 {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	// An overlay does its own work with the rights of whoever mounted it.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN, unix.CAP_MKNOD,
	}
}

// RunIfAsked mounts and becomes the command, if this process was started for that. Otherwise it returns.
// A program that uses Wrap must call it before all else.
func RunIfAsked() {
	canMount.Store(true)
	if !Wrapped(os.Args) {
		return
	}
	runtime.LockOSThread() // capabilities belong to a thread
	fmt.Fprintln(os.Stderr, "oyakata:", mountAndRun(os.Args[2:]))
	os.Exit(exitNotStarted)
}

// mountAndRun returns only if it fails.
func mountAndRun(words []string) error {
	var mounts []Mount
	for len(words) > 5 && words[0] == mountWord {
		m := Mount{At: words[1], From: words[2], ReadOnly: strings.Contains(words[3], "r"), Optional: strings.Contains(words[3], "o"), Inside: words[4]}
		for words = words[5:]; len(words) > 0 && words[0] != mountWord && words[0] != endWord; words = words[1:] {
			m.Layers = append(m.Layers, words[0])
		}
		mounts = append(mounts, m)
	}
	if len(words) < 4 || words[0] != endWord {
		return errors.New(argument + " is only for oyakata's own use")
	}
	dir, program, argv := words[1], words[2], words[3:]
	if err := mountAll(mounts); err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := dropInheritedCapabilities(); err != nil {
		return fmt.Errorf("give up the right to mount: %w", err)
	}
	return fmt.Errorf("%s could not be started: %w", program, syscall.Exec(program, argv, os.Environ()))
}

func capabilities() (*unix.CapUserHeader, *[2]unix.CapUserData, error) {
	header, sets := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	return header, sets, unix.Capget(header, &sets[0])
}

// dropInheritedCapabilities leaves the next program only the capabilities that its user has anyway.
func dropInheritedCapabilities() error {
	header, sets, err := capabilities()
	if err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // the ambient ones go with these
	return unix.Capset(header, &sets[0])
}
