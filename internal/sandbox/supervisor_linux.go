package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/sandbox/pid1"
)

// A supervised sandbox is a line of four processes: the supervisor, which is this program and stays
// outside; bubblewrap; init, which is this program again, as pid 1 inside; and the command.
const (
	supervisorArgument = "__sandbox"
	// passwdFD follows the descriptors that init gets.
	passwdFD = pid1.StderrFD + 1

	// rootStandIn is root's user id inside. Under 0, the command could not make a sandbox of its own.
	rootStandIn = "60999"
	ownImage    = "/proc/self/exe"

	// exitBwrapFailed is bubblewrap's exit code when it cannot build the sandbox.
	exitBwrapFailed = 1
	maxBwrapErrors  = 64 << 10
	// maxForwards bounds the ports of one sandbox, whose numbers in a message are one byte.
	maxForwards = 256
)

// canSupervise says that this program has called RunIfAsked. One that has not would take a supervisor's
// arguments for its own.
var canSupervise atomic.Bool

// RunIfAsked does the work of a sandbox's supervisor or init and exits, if this process was started as
// one. Otherwise it returns. A program that is a Profile's Supervisor must call it before all else.
func RunIfAsked() {
	mounts.RunIfAsked()
	pid1.RunIfAsked()
	canSupervise.Store(true)
	if len(os.Args) > 2 && os.Args[1] == supervisorArgument {
		pid1.Exit(supervise(os.Args[2:]))
	}
}

// supervise runs bubblewrap's command line, follows its plan, and returns the command's exit code. If a
// signal ended the command, this process dies of the same one.
func supervise(bwrap []string) (int, error) {
	runtime.LockOSThread() // bubblewrap dies with the thread that started it
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-sandbox"), 0)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, pid1.StopSignals...)
	todo, err := takePlan()
	if err != nil {
		return 0, err
	}
	copies, err := todo.prepareFolders()
	if err != nil {
		return 0, err
	}
	if err := todo.serveProxyOnMachine(); err != nil {
		return 0, err
	}
	bwrap = withoutGoneSockets(bwrap)
	for {
		// Bubblewrap's errors are held back, so that a start which is tried again prints nothing.
		bwrapErrors, err := memoryFile("errors", "")
		if err != nil {
			return 0, err
		}
		code, started, err := runBwrap(todo, copies, bwrap, bwrapErrors, signals)
		if err == nil && !started && code == exitBwrapFailed {
			if shorter := withoutGoneSockets(bwrap); len(shorter) < len(bwrap) {
				_ = bwrapErrors.Close()
				bwrap = shorter
				continue
			}
		}
		_, _ = io.Copy(os.Stderr, io.NewSectionReader(bwrapErrors, 0, maxBwrapErrors))
		return code, err
	}
}

// runBwrap runs bubblewrap once, and reports whether it came as far as starting the command.
func runBwrap(todo plan, copies *placedCopies, bwrap []string, stderr *os.File, signals <-chan os.Signal) (code int, started bool, err error) {
	process, control, err := startBwrap(bwrap, stderr)
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = unix.Close(control) }()
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { copies.keepLoginsSame(ctx) })
	serve := todo.listenerHandler()
	var ending syscall.Signal
	for {
		message, rights := make([]byte, 2), make([]byte, unix.CmsgSpace(4))
		n, size, _, _, err := unix.Recvmsg(control, message, rights, unix.MSG_CMSG_CLOEXEC)
		if err == unix.EINTR { //nolint:errorlint // a bare errno
			continue
		}
		if err != nil || n < len(message) {
			break
		}
		number := int(message[1])
		switch message[0] {
		case pid1.MessageListening:
			if listener := attachedListener(rights[:size]); listener != nil {
				serving.Go(func() { serve(ctx, listener, number) })
			}
		case pid1.MessageStarted:
			started = true
			select {
			case sig := <-signals: // it may have come before the command was there to get it
				_, _ = unix.Write(control, []byte{byte(sig.(syscall.Signal))})
			default:
			}
		case pid1.MessageSignaled:
			ending = syscall.Signal(number)
		}
	}
	state, err := process.Wait()
	stop()
	serving.Wait()
	if err != nil {
		return 0, started, err
	}
	if ending != 0 {
		dieOf(ending)
	}
	return pid1.ExitCode(state.Sys().(syscall.WaitStatus)), started, nil
}

func startBwrap(argv []string, stderr *os.File) (_ *os.Process, control int, err error) {
	self, err := os.OpenFile(ownImage, unix.O_PATH, 0)
	if err != nil {
		return nil, 0, err
	}
	defer self.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	files := []*os.File{os.Stdin, os.Stdout, stderr, pid1.SelfFD: self, pid1.ControlFD: theirs, pid1.StderrFD: os.Stderr}
	if users := standInPasswd(os.Environ()); users != "" {
		passwd, err := memoryFile("passwd", users)
		if err != nil {
			return nil, 0, err
		}
		defer passwd.Close()
		files = append(files, passwd)
	}
	// Bubblewrap inherits this mask. Init's Go runtime lifts it again.
	var blocked, before unix.Sigset_t
	for _, sig := range pid1.StopSignals {
		blocked.Val[0] |= 1 << (sig.(syscall.Signal) - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Files: files, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}})
	return process, pair[0], err
}

// standInPasswd returns an /etc/passwd that knows the command's user, or "" if the machine's own does.
// rootStandIn gets root's name, home and shell. A user from a directory, such as LDAP, is described from
// env, since a sandbox cannot ask that. Node's os.userInfo, for one, fails for an unknown user.
func standInPasswd(env []string) string {
	users, _ := os.ReadFile("/etc/passwd")
	uid := strconv.Itoa(os.Getuid())
	for line := range strings.Lines(string(users)) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		switch {
		case len(fields) <= 2 || fields[2] != uid:
		case uid == "0":
			fields[2] = rootStandIn
			return strings.Join(fields, ":") + "\n" + string(users)
		default:
			return ""
		}
	}
	if uid == "0" {
		uid = rootStandIn
	}
	name := cmp.Or(environ.Get(env, "USER"), environ.Get(env, "LOGNAME"), "user")
	shell := cmp.Or(environ.Get(env, "SHELL"), "/bin/sh")
	return fmt.Sprintf("%s:x:%s:%d::%s:%s\n%s", name, uid, os.Getgid(), environ.Get(env, "HOME"), shell, users)
}

// memoryFile returns a file that is on no disk, open at its start.
func memoryFile(name, content string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, phrase.Errorf("make its %s file: %w", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		return nil, errors.Join(phrase.Errorf("write its %s file: %w", name, err), file.Close())
	}
	return file, nil
}

// dieOf ends this process by a signal, past the runtime's handlers and with no core dump.
func dieOf(sig syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	var byDefault [8]uint64 // a struct sigaction, of any architecture
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
}
