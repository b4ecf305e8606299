package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What the warden tells the keeper: one of these bytes, and a number.
const (
	saysListening = iota // on the attached socket, for that server
	saysStarted
	saysSignaled // that signal ended the command
)

const (
	dialPatience = 10 * time.Second
	// maxForwarded bounds the connections that one listener has open. More wait their turn.
	maxForwarded = 256
	// exitBwrapFailed is bubblewrap's exit code when it cannot build the jail.
	exitBwrapFailed = 1
	maxComplaints   = 64 << 10
)

// endings are the signals that ask a command to end, and must not end its jail first.
func endings() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
}

// keep runs bubblewrap from outside the jail, carries connections out to servers, and ends as the
// command did.
func keep(servers, bwrap []string) (int, error) {
	runtime.LockOSThread() // bubblewrap dies with the thread that started it
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-jail"), 0)
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, endings()...)
	for bwrap = withoutGoneOutlets(bwrap); ; {
		// Bubblewrap's words are held back, so that a start which is made again leaves no trace.
		complaints, err := memoryFile("complaints", "")
		if err != nil {
			return 0, err
		}
		code, started, err := attend(servers, bwrap, complaints, asked)
		if err == nil && !started && code == exitBwrapFailed {
			if fewer := withoutGoneOutlets(bwrap); len(fewer) < len(bwrap) {
				bwrap, _ = fewer, complaints.Close()
				continue
			}
		}
		_, _ = io.Copy(os.Stderr, io.NewSectionReader(complaints, 0, maxComplaints))
		return code, err
	}
}

// attend runs bubblewrap once, and reports whether it came as far as the command.
func attend(servers, bwrap []string, complaints *os.File, asked <-chan os.Signal) (code int, started bool, err error) {
	process, control, err := startBwrap(bwrap, complaints)
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = unix.Close(control) }()
	ctx, stop := context.WithCancel(context.Background())
	var forwarding sync.WaitGroup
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
		switch number := int(message[1]); message[0] {
		case saysListening:
			if listener := attachedListener(rights[:size]); listener != nil && number < len(servers) {
				forwarding.Go(func() { forward(ctx, listener, servers[number]) })
			}
		case saysStarted:
			started = true
			select {
			case sig := <-asked: // perhaps before the command was there to hear it
				_, _ = unix.Write(control, []byte{byte(sig.(syscall.Signal))})
			default:
			}
		case saysSignaled:
			ending = syscall.Signal(number)
		}
	}
	state, err := process.Wait()
	stop()
	forwarding.Wait()
	if err != nil {
		return 0, started, err
	}
	if ending != 0 {
		dieOf(ending)
	}
	return exitCode(state.Sys().(syscall.WaitStatus)), started, nil
}

func startBwrap(argv []string, complaints *os.File) (_ *os.Process, control int, err error) {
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
	files := []*os.File{os.Stdin, os.Stdout, complaints, selfFD: self, controlFD: theirs, stderrFD: os.Stderr}
	if os.Getuid() == 0 {
		passwd, err := standInPasswd()
		if err != nil {
			return nil, 0, err
		}
		defer passwd.Close()
		files = append(files, passwd)
	}
	// Bubblewrap inherits this mask. The warden's runtime lifts it again.
	var blocked, before unix.Sigset_t
	for _, sig := range endings() {
		blocked.Val[0] |= 1 << (sig.(syscall.Signal) - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Files: files, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}})
	return process, pair[0], err
}

// standInPasswd gives root's name, home and shell to its number inside.
func standInPasswd() (*os.File, error) {
	users, _ := os.ReadFile("/etc/passwd")
	var standIn string
	for line := range strings.Lines(string(users)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) > 2 && fields[2] == "0" && standIn == "" {
			fields[2] = rootStandIn
			standIn = strings.Join(fields, ":") + "\n"
		}
	}
	return memoryFile("passwd", standIn+string(users))
}

// memoryFile returns a file that is on no disk, open at its start.
func memoryFile(name, content string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make its %s file: %w", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		return nil, errors.Join(fmt.Errorf("write its %s file: %w", name, err), file.Close())
	}
	return file, nil
}

func attachedListener(rights []byte) net.Listener {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener
}

// forward joins each connection to a new one to server, until ctx ends.
func forward(ctx context.Context, listener net.Listener, server string) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var open sync.WaitGroup
	defer open.Wait()
	for room := make(chan struct{}, maxForwarded); ctx.Err() == nil; {
		room <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			if <-room; ctx.Err() == nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, say
			}
			continue
		}
		open.Go(func() {
			defer func() { _ = conn.Close(); <-room }()
			if inner, ok := conn.(*net.TCPConn); ok {
				join(ctx, inner, server)
			}
		})
	}
}

func join(ctx context.Context, inner *net.TCPConn, server string) {
	conn, err := (&net.Dialer{Timeout: dialPatience}).DialContext(ctx, "tcp", server)
	if err != nil {
		_ = inner.SetLinger(0) // a reset is the nearest thing to the refusal
		return
	}
	outer := conn.(*net.TCPConn)
	defer func() { _ = outer.Close() }()
	// What the command sent just before it ended still gets a moment to arrive.
	defer context.AfterFunc(ctx, func() {
		_, _ = inner.SetDeadline(time.Now().Add(time.Second)), outer.SetWriteDeadline(time.Now().Add(time.Second))
		_ = outer.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	})()
	pass := func(to, from *net.TCPConn) {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(outer, inner) })
	pass(inner, outer)
	sending.Wait()
}

// dieOf ends this process by a signal, past the runtime's handlers and with no core dump.
func dieOf(sig syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	var byDefault [8]uint64 // a struct sigaction, of any architecture
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
