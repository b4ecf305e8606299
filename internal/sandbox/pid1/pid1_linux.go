package pid1

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// strayGrace is how long the processes that a command leaves have between SIGTERM and SIGKILL.
	strayGrace = 5 * time.Second
	// signalLag is how long after the command's end a SIGTERM to the whole tree may still be heard:
	// signals reach a goroutine late, and a sender may come to init last.
	signalLag = 250 * time.Millisecond
)

// StopSignals ask a command to end, and must not end its sandbox first.
var StopSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

// RunIfAsked does init's work and exits, if this process was started for that. Otherwise it returns.
func RunIfAsked() {
	if len(os.Args) >= 5 && os.Args[1] == Argument {
		Exit(run(strings.Fields(os.Args[2]), os.Args[3], os.Args[4:]))
	}
}

// Exit ends init or its supervisor, with the command's exit code or with the reason why it did not start.
func Exit(code int, err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "oyakata: the sandbox could not start its command:", err)
		code = exitNotStarted
	}
	os.Exit(code)
}

// ExitCode returns a process's ending as a shell gives it.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// run is the sandbox's first process: when it exits, the kernel kills all the others. It opens the
// ports, runs the command, reaps orphans and returns the command's exit code. Its goroutines end with it.
func run(ports []string, program string, argv []string) (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New(Argument + " runs only inside one")
	}
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-init"), 0)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // keeps its descriptors from the command
	if err := errors.Join(unix.Dup2(StderrFD, 2), closeOnExec()); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, append(StopSignals, syscall.SIGCONT)...)
	if slices.Equal(ports, []string{ScopeSockets}) {
		scopeAbstractSockets()
		ports = nil
	}
	for i, word := range ports {
		port, err := strconv.Atoi(word)
		if err == nil {
			err = listenForSupervisor(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}, i)
		}
		if err != nil {
			return 0, fmt.Errorf("listen on port %s: %w", word, err)
		}
		_ = listenForSupervisor(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port}, i) // the machine may have no IPv6
	}
	// On a terminal the command gets a process group of its own, because job control needs a group
	// that has an id in this pid namespace.
	_, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	onTerminal := err == nil
	pid, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Foreground: onTerminal},
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", argv[0], err)
	}
	_, _ = unix.Write(ControlFD, []byte{MessageStarted, 0})
	go followSupervisor()
	terminated := make(chan struct{})
	noteTerminated := sync.OnceFunc(func() { close(terminated) })
	go func() {
		for sig := range signals {
			if onTerminal {
				_ = syscall.Kill(-pid, sig.(syscall.Signal))
			} else if sig == syscall.SIGTERM {
				noteTerminated()
			}
		}
	}()
	code := exitNotStarted
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return code, nil //nolint:nilerr // nothing is left
		case reaped != pid:
		case status.Stopped():
			if onTerminal {
				_ = syscall.Kill(0, syscall.SIGTSTP) // the supervisor is in this group
			}
		default:
			code = ExitCode(status)
			if status.Signaled() {
				_, _ = unix.Write(ControlFD, []byte{MessageSignaled, byte(status.Signal())})
			}
			go endStrays(terminated, code)
		}
	}
}

// endStrays ends what the command has left, and the sandbox with it. If the tree was terminated, they
// have had their SIGTERM, and a second would cut their clean-up short.
func endStrays(terminated <-chan struct{}, code int) {
	select {
	case <-terminated:
	case <-time.After(signalLag):
		_ = syscall.Kill(-1, syscall.SIGTERM)
		_ = syscall.Kill(-1, syscall.SIGCONT)
	}
	time.Sleep(strayGrace)
	os.Exit(code)
}

// scopeAbstractSockets keeps what this thread starts from the abstract sockets outside, such as the X
// server's. They belong to the network, not to the file system. Before Linux 6.12 it does nothing.
func scopeAbstractSockets() {
	runtime.LockOSThread()
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno == 0 {
		_, _, _ = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0)
		_ = unix.Close(int(fd))
	}
}

// closeOnExec keeps from the command every descriptor but the first three, whoever left it open.
func closeOnExec() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// listenForSupervisor listens inside the sandbox, and hands the socket to the supervisor.
func listenForSupervisor(family int, address unix.Sockaddr, index int) error {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Bind(fd, address); err != nil {
		return err
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return err
	}
	return unix.Sendmsg(ControlFD, []byte{MessageListening, byte(index)}, unix.UnixRights(fd), nil, 0)
}

// followSupervisor passes on a signal that came during the start, and ends the sandbox if the supervisor dies.
func followSupervisor() {
	sig := make([]byte, 1)
	for {
		n, err := unix.Read(ControlFD, sig)
		switch {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			os.Exit(exitNotStarted)
		default:
			_ = syscall.Kill(-1, syscall.Signal(sig[0]))
		}
	}
}
