package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// strayGrace is how long the processes that a command leaves have between SIGTERM and SIGKILL.
	strayGrace = 5 * time.Second
	// signalLag is how long after the command's end a SIGTERM to the whole tree may still be heard:
	// signals reach a goroutine late, and a sender may come to the warden last.
	signalLag = 250 * time.Millisecond
)

// ward is the jail's first process, whose end is the end of all the others. It opens the ports,
// runs the command and reaps. Its goroutines end with it.
func ward(ports []string, program string, argv []string) (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New(wardenCommand + " runs only inside one")
	}
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-warden"), 0)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // keeps its descriptors from the command
	if err := errors.Join(unix.Dup2(stderrFD, 2), closeOnExec()); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, append(endings(), syscall.SIGCONT)...)
	for i, port := range ports {
		if err := offer("127.0.0.1", port, i); err != nil {
			return 0, err
		}
		_ = offer("::1", port, i) // the machine may have no IPv6
	}
	// On a terminal the command is a job of its own, since its group must have a number in here.
	_, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	job := err == nil
	pid, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Foreground: job},
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", argv[0], err)
	}
	_, _ = unix.Write(controlFD, []byte{saysStarted, 0})
	go obeyKeeper()
	terminated := make(chan struct{})
	noteTerminated := sync.OnceFunc(func() { close(terminated) })
	go func() {
		for sig := range signals {
			if job {
				_ = syscall.Kill(-pid, sig.(syscall.Signal))
			} else if sig == syscall.SIGTERM {
				noteTerminated()
			}
		}
	}()
	code := exitNoJail
	for {
		var status syscall.WaitStatus
		switch reaped, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return code, nil //nolint:nilerr // nothing is left
		case reaped != pid:
		case status.Stopped():
			if job {
				_ = syscall.Kill(0, syscall.SIGTSTP) // the keeper is in this group
			}
		default:
			if code = exitCode(status); status.Signaled() {
				_, _ = unix.Write(controlFD, []byte{saysSignaled, byte(status.Signal())})
			}
			go endStrays(terminated, code)
		}
	}
}

// endStrays ends what the command has left, and the jail with it. If the tree was terminated, they
// have had their SIGTERM, and a second would cut their clean-up short.
func endStrays(terminated <-chan struct{}, code int) {
	select {
	case <-terminated:
	case <-time.After(signalLag):
		_, _ = syscall.Kill(-1, syscall.SIGTERM), syscall.Kill(-1, syscall.SIGCONT)
	}
	time.Sleep(strayGrace)
	os.Exit(code)
}

// closeOnExec keeps from the command every descriptor but the first three, whoever left it open.
func closeOnExec() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		var fd int
		if _, _ = fmt.Sscan(entry.Name(), &fd); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// offer listens inside the jail, and hands the socket to the keeper.
func offer(host, port string, server int) error {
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
	raw, err := file.SyscallConn() // Fd would make the socket block, for the keeper too
	if err != nil {
		return err
	}
	return errors.Join(raw.Control(func(fd uintptr) {
		err = unix.Sendmsg(controlFD, []byte{saysListening, byte(server)}, unix.UnixRights(int(fd)), nil, 0)
	}), err)
}

// obeyKeeper passes on a signal that came during the start, and ends the jail if the keeper dies.
func obeyKeeper() {
	for sig := make([]byte, 1); ; {
		switch n, err := unix.Read(controlFD, sig); {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			os.Exit(exitNoJail)
		default:
			_ = syscall.Kill(-1, syscall.Signal(sig[0]))
		}
	}
}
