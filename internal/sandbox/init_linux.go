package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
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
	// scopeSocketsWord stands in place of the ports, for a sandbox that shares the machine's network but
	// not its abstract sockets.
	scopeSocketsWord = "scope-sockets"
)

// runInit is the sandbox's first process: when it exits, the kernel kills all the others. It opens the
// ports, runs the command, reaps orphans and returns the command's exit code. Its goroutines end with it.
func runInit(ports []string, program string, argv []string) (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New(initArgument + " runs only inside one")
	}
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-init"), 0)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // keeps its descriptors from the command
	if err := errors.Join(unix.Dup2(stderrFD, 2), closeOnExec()); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, append(stopSignals, syscall.SIGCONT)...)
	if slices.Equal(ports, []string{scopeSocketsWord}) {
		scopeAbstractSockets()
		ports = nil
	}
	for i, port := range ports {
		if err := listenForSupervisor("127.0.0.1", port, i); err != nil {
			return 0, err
		}
		_ = listenForSupervisor("::1", port, i) // the machine may have no IPv6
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
	_, _ = unix.Write(controlFD, []byte{messageStarted, 0})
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
			code = exitCode(status)
			if status.Signaled() {
				_, _ = unix.Write(controlFD, []byte{messageSignaled, byte(status.Signal())})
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
func listenForSupervisor(host, port string, server int) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer file.Close()
	raw, err := file.SyscallConn() // Fd would make the socket block, for the supervisor too
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) {
		sendErr = unix.Sendmsg(controlFD, []byte{messageListening, byte(server)}, unix.UnixRights(int(fd)), nil, 0)
	})
	return errors.Join(err, sendErr)
}

// followSupervisor passes on a signal that came during the start, and ends the sandbox if the supervisor dies.
func followSupervisor() {
	sig := make([]byte, 1)
	for {
		n, err := unix.Read(controlFD, sig)
		switch {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			os.Exit(exitNotStarted)
		default:
			_ = syscall.Kill(-1, syscall.Signal(sig[0]))
		}
	}
}
