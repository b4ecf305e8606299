package shim

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"oyakata/internal/phrase"
)

// Terminal is a pseudo-terminal on which a tree runs, in place of pipes. Nothing that it prints is logged.
type Terminal struct {
	Device string
	// Holder is the process that has the other end. Once that has gone, the device may be anyone's.
	Holder int
}

var errTerminalGone = phrase.Errorf("its terminal was closed before it could start")

func (t Terminal) open() (*os.File, error) {
	device, err := os.OpenFile(t.Device, os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, errTerminalGone
	}
	if syscall.Kill(t.Holder, 0) != nil {
		return nil, errors.Join(errTerminalGone, device.Close())
	}
	return device, nil
}

// terminalClosed reports whether the tree runs on a terminal whose other end has gone.
func (t *tree) terminalClosed() bool {
	if t.terminal == nil {
		return false
	}
	polled := []unix.PollFd{{Fd: int32(t.terminal.Fd()), Events: unix.POLLHUP}}
	n, _ := unix.Poll(polled, 0) // the next sample looks again
	return n > 0
}

func (t *tree) closeTerminal() error {
	if t.terminal == nil {
		return nil
	}
	return t.terminal.Close()
}

// continueStopped undoes a Ctrl+Z, since no shell is there to bring the tree back.
func continueStopped(members []member) {
	for _, m := range members {
		if m.stopped {
			m.signal(syscall.SIGCONT)
		}
	}
}
