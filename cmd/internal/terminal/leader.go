package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/termios"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"oyakata/workers/agentcli"
)

// leaderCommand is the hidden command that runs lead.
const leaderCommand = "__leader"

const (
	// hangupGrace is how long a master has to leave once its terminal has gone.
	hangupGrace = 5 * time.Second
	reportFD    = 3
)

// RunHidden runs one of the commands that a master's terminal starts for its own use, if args name one.
func RunHidden(args []string) (code int, ok bool) {
	switch {
	case len(args) > 1 && args[0] == leaderCommand:
		return lead(args[1:]), true
	case len(args) > 0 && args[0] == agentcli.HelperCommand:
		return agentcli.RunHelper(context.Background(), args[1:], os.Stdin, os.Stdout, os.Stderr), true
	}
	return 0, false
}

// lead runs a command as the foreground job of the terminal whose session this process leads, and
// returns its exit code. The kernel ignores Ctrl+Z for a session's leader, and some CLIs then hang.
// It reports on descriptor 3: the job's pid or why there is none, then a line each time it stops.
func lead(command []string) int {
	syscall.CloseOnExec(reportFD)
	report := os.NewFile(reportFD, "report")
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP, syscall.SIGTERM)
	pid, err := syscall.ForkExec(command[0], command, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Foreground: true},
	})
	if err != nil {
		fmt.Fprintln(report, err)
		return 1
	}
	fmt.Fprintln(report, pid)
	go func() {
		<-hangups
		_ = syscall.Kill(-pid, syscall.SIGHUP)
		_ = syscall.Kill(-pid, syscall.SIGCONT) // a stopped process would not act on the hang-up
		time.Sleep(hangupGrace)
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}()
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 1
		case status.Stopped():
			fmt.Fprintln(report, "stopped")
		default:
			return exitCode(status)
		}
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalCode(status.Signal())
	}
	return status.ExitStatus()
}

// signalCode is the exit code that a shell reports for a process that sig has ended.
func signalCode(sig syscall.Signal) int { return 128 + int(sig) }

// process is the master, running in a PTY under a session leader of ours.
type process struct {
	pty     *os.File
	pid     int // the master's, and its process group's
	leader  *exec.Cmd
	stopped chan struct{}
	exited  chan struct{}
}

// openPTY gives the PTY the size and the settings of the operator's terminal, so that the erase key
// and the editing of multi-byte text are as they would be without it.
func openPTY(operator *os.File, settings *term.State) (ours, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	_ = pty.InheritSize(operator, blocking)
	_ = term.Restore(int(tty.Fd()), settings)
	// Only on a non-blocking descriptor do deadlines and Close end a Read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, tty.Close())
	}
	_ = syscall.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "pty"), tty, nil
}

func startProcess(cmd *exec.Cmd, operator *os.File, settings *term.State) (_ *process, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ours, tty, err := openPTY(operator, settings)
	if err != nil {
		return nil, err
	}
	defer tty.Close()
	p := &process{pty: ours, stopped: make(chan struct{}, 1), exited: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = p.pty.Close()
		}
	}()
	reports, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.leader = &exec.Cmd{
		Path: self, Args: append([]string{"oyakata", leaderCommand}, cmd.Args...), Env: cmd.Env, Dir: cmd.Dir,
		Stdin: tty, Stdout: tty, Stderr: tty, ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: true},
	}
	err = p.leader.Start()
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, reports.Close())
	}
	lines := bufio.NewReader(reports)
	first, _ := lines.ReadString('\n')
	go func() {
		defer close(p.exited)
		for _, err := lines.ReadString('\n'); err == nil; _, err = lines.ReadString('\n') {
			notify(p.stopped)
		}
		_ = reports.Close()
		_ = p.leader.Wait() // exitCode reads the status
	}()
	if p.pid, err = strconv.Atoi(strings.TrimSpace(first)); err != nil {
		<-p.exited
		return nil, errors.New(strings.TrimSpace(first))
	}
	return p, nil
}

// atPrompt reports whether a shell is waiting for a command. One with a line editor puts the terminal
// back in line mode while it runs even a builtin.
func (p *process) atPrompt(shell string) bool {
	edits := slices.Contains([]string{"bash", "zsh", "fish"}, filepath.Base(shell))
	fd := int(p.pty.Fd()) // which stays non-blocking, because it was so before os.NewFile
	group, _ := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	settings, err := termios.GetTermios(fd)
	return int(int32(group)) == p.pid && (!edits || err != nil || settings.Lflag&unix.ICANON == 0)
}

// exitCode is the master's exit code, once exited is closed.
func (p *process) exitCode() int { return exitCode(p.leader.ProcessState.Sys().(syscall.WaitStatus)) }

// notify signals on a channel with room for one value, without blocking.
func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
