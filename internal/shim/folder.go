package shim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"oyakata/internal/statedir"
)

const (
	// settle is the pause before looking again at a shim caught between two steps.
	settle = 5 * time.Millisecond
	// stopPatience bounds that wait for Stop. The steps write to a disk, which may stall.
	stopPatience = 10 * time.Second
)

type phase int

const (
	unstarted phase = iota
	running
	ended
	lost
)

// inspect looks for the permit, then tries the lock, then reads the record: in that order, a shim
// that starts or ends meanwhile is never taken for lost.
func inspect(dir string) (phase, Exit, error) {
	_, permitErr := os.Lstat(filepath.Join(dir, permitFile))
	if permitErr != nil && !absent(permitErr) {
		return running, Exit{}, permitErr
	}
	permitted := permitErr == nil && !Begun(dir)
	if held, err := statedir.Locked(filepath.Join(dir, lockFile)); held || err != nil {
		return running, Exit{}, err
	}
	if permitted {
		return unstarted, Exit{}, nil
	}
	exit, whole, err := readExit(dir, exitFile)
	if whole {
		return ended, exit, nil
	}
	return lost, Exit{}, err
}

func readExit(dir, name string) (exit Exit, whole bool, err error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil && !absent(err) {
		return exit, false, err
	}
	whole = json.Unmarshal(data, &exit) == nil
	return exit, whole, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Stop makes sure that the run in dir is ending or will never start, and records why. It does not
// wait for the tree to go.
func Stop(dir, why string) error {
	for deadline := time.Now().Add(stopPatience); time.Now().Before(deadline); time.Sleep(settle) {
		if send(dir, "stop "+why) {
			return nil
		}
		state, _, err := inspect(dir)
		if err != nil || state == ended || state == lost {
			return err // whoever waits for a lost run sweeps up
		}
		if state == unstarted {
			if err := forestall(dir, Exit{Stop: why, Finished: time.Now()}); !taken(err) {
				return err
			}
		}
	}
	return fmt.Errorf("the supervisor in %s takes no commands: %w", dir, os.ErrDeadlineExceeded)
}

// Kill ends the processes of the run in dir, whatever has become of that folder, and returns once
// they have gone.
func Kill(dir, why string) {
	_ = Stop(dir, why) // the sweep needs no shim
	sweep(dir)
}

// forestall ends a run that no shim has claimed, so that none ever will.
func forestall(dir string, exit Exit) error {
	lock, started, err := takeMark(dir)
	if err != nil {
		return err
	}
	removeFIFOs(dir)
	return errors.Join(writeExit(dir, exit), started.Close(), lock.Close())
}

// taken reports whether err says that someone else came first to a run's mark.
func taken(err error) bool {
	return errors.Is(err, statedir.ErrLocked) || errors.Is(err, errNoPermit)
}

// Pause stops or restarts the clock of the run in dir, if it is live.
func Pause(dir string, paused bool) {
	if paused {
		send(dir, "pause")
	} else {
		send(dir, "resume")
	}
}

// send fails at once when no shim has the FIFO open, so it can never reach a wrong process.
func send(dir, command string) bool {
	fd, err := syscall.Open(filepath.Join(dir, controlFile), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(fd) }()
	_, err = syscall.Write(fd, []byte(command+"\n"))
	return err == nil
}

func writeExit(dir string, exit Exit) error {
	data, err := json.Marshal(exit)
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(dir, exitFile), data)
}

// Live reports whether dir is a run that has begun and has no recorded ending.
func Live(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, exitFile)); err == nil {
		return false
	}
	return Begun(dir)
}

// Begun reports whether anyone has claimed the run in dir.
func Begun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, startedFile))
	return err == nil
}

// ErrUnstarted is Await's answer for a permitted run that no shim has claimed.
var ErrUnstarted = errors.New("the run has not started")

// Await returns how the run in dir ended, calling onOutput as its log grows. If its shim or its
// records have vanished, it sweeps up the tree and reports StopLost. Leaving by ctx does not disturb the run.
func Await(ctx context.Context, dir string, onOutput func()) (Exit, error) {
	return await(ctx, dir, onOutput, nil)
}

// await is Await, but may return a foretold ending, if early agrees to that.
func await(ctx context.Context, dir string, onOutput func(), early func() bool) (Exit, error) {
	for {
		state, exit, err := inspect(dir)
		switch {
		case err != nil:
			return Exit{}, err
		case state == unstarted:
			return Exit{}, ErrUnstarted
		case state == ended:
			return exit, nil
		case state == lost:
			return salvage(dir), nil
		}
		over, drafted := follow(ctx, dir, onOutput)
		if drafted && early != nil {
			if exit, whole, _ := readExit(dir, draftFile); whole && early() {
				return exit, nil
			}
		}
		if !over && !drafted {
			select {
			case <-time.After(settle / 5):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return Exit{}, ctx.Err()
		}
	}
}

// salvage ends a run whose shim has vanished. A draft stands, since it may have been acted on, unless
// the machine has restarted: the log may then be short.
func salvage(dir string) Exit {
	exit, whole, _ := readExit(dir, draftFile)
	if boot, _, _ := readMarks(dir); !whole || boot != BootID() {
		exit = Exit{Stop: StopLost, Detail: sweep(dir)}
		if exit.Detail != Rebooted && !recordsPresent(dir) {
			exit.Detail = RecordsRemoved
		}
	}
	removeFIFOs(dir)
	_ = writeExit(dir, exit) // spares a second sweep, no more
	return exit
}

// recordsPresent reports whether dir has the files that a killed shim would have left.
func recordsPresent(dir string) bool {
	for _, name := range []string{lockFile, startedFile, draftFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

// follow reads the feed until the shim has drafted its record, or closes it.
func follow(ctx context.Context, dir string, onOutput func()) (over, drafted bool) {
	fd, err := syscall.Open(filepath.Join(dir, feedFile), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	_ = syscall.SetNonblock(fd, pollFlag != 0)
	feed := os.NewFile(uintptr(fd), feedFile)
	defer feed.Close()
	defer context.AfterFunc(ctx, func() { _ = feed.Close() })()
	buf := make([]byte, 512)
	for onOutput(); ; onOutput() {
		n, err := feed.Read(buf)
		if err != nil {
			held, _ := statedir.Locked(filepath.Join(dir, lockFile))
			return !held, false
		}
		if buf[n-1] == fedDraft {
			return false, true
		}
	}
}
