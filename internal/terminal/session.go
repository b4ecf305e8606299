package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"oyakata/internal/api"
	"oyakata/internal/client"
	"oyakata/internal/statedir"
)

// Session is one run of a master in the operator's terminal.
type Session struct {
	Master   Master
	Args     []string
	Locality api.Locality
	Root     string
	State    statedir.Dir
	Hub      *client.Client
	In, Out  *os.File
}

// Run relays the terminal until the master ends, and returns its exit code. It keeps the hub alive
// meanwhile.
func (s *Session) Run(ctx context.Context) (code int, err error) {
	status, err := s.Hub.Status(ctx)
	if err != nil {
		return 0, err
	}
	hub := connection{url: status.URL}
	if hub.token, err = s.Hub.Token(ctx, api.TokenRequest{Role: api.Master, Locality: s.Locality}); err != nil {
		return 0, err
	}
	if hub.brief, err = s.Hub.Brief(ctx); err != nil {
		return 0, err
	}
	cmd, finish, err := s.command(hub)
	if err != nil {
		return 0, fmt.Errorf("cannot prepare %s: %w", s.Master.Title, err)
	}
	defer func() { err = errors.Join(err, finish()) }()

	staying, leave := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer leave()
	background.Go(func() {
		// A hub that another command restarted has that command's environment.
		s.Hub.Stay(staying, status.Seq, func() { _, _ = s.Hub.Reload(staying, nil) }, func(api.Event) {})
	})
	return s.relay(cmd)
}

func (s *Session) relay(cmd *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	size, _ := pty.GetsizeFull(s.In)
	master, err := pty.StartWithSize(cmd, size)
	if err != nil {
		return 0, api.Errorf(api.MissingTool, "cannot start %s: %v", s.Master.Title, err)
	}
	defer master.Close()
	saved, err := term.MakeRaw(int(s.In.Fd()))
	if err != nil {
		return 0, err
	}
	defer func() { _ = term.Restore(int(s.In.Fd()), saved) }()
	drained, exited := make(chan struct{}), make(chan struct{})
	go func() { _, _ = io.Copy(master, s.In) }()
	go func() { _, _ = io.Copy(s.Out, master); close(drained) }()
	go func() { _ = cmd.Wait(); close(exited) }()
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGWINCH {
				_ = pty.InheritSize(s.In, master)
			} else {
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP)
			}
		case <-exited:
			select {
			case <-drained:
			case <-time.After(time.Second):
			}
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
