package shim

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
)

const (
	// retryDelay is the pause before looking again at a shim that is between two steps.
	retryDelay = 5 * time.Millisecond
	// stopTimeout bounds that wait for Stop. The steps write to a disk, which may stall.
	stopTimeout = 10 * time.Second
)

// runState is what a run's folder shows.
type runState int

const (
	unstarted runState = iota
	running
	ended
	lost
)

// inspect returns the state of the run in dir, with its Exit if it has ended. It looks for the permit,
// then tests the lock, then reads the record. In that order, a shim that starts or ends meanwhile is
// never taken for lost.
func inspect(dir string) (runState, Exit, error) {
	_, permitErr := os.Lstat(filepath.Join(dir, permitFile))
	if permitErr != nil && !absent(permitErr) {
		return running, Exit{}, permitErr
	}
	permitted := permitErr == nil && !begun(dir)
	if held, err := filelock.Locked(filepath.Join(dir, lockFile)); held || err != nil {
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

// readExit reads an exit record or its draft. whole is false if the file is missing or incomplete.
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
	for deadline := time.Now().Add(stopTimeout); time.Now().Before(deadline); time.Sleep(retryDelay) {
		if send(dir, "stop "+why) {
			return nil
		}
		state, _, err := inspect(dir)
		if err != nil || state == ended || state == lost {
			return err // whoever waits for a lost run sweeps up
		}
		if state == unstarted {
			if err := endUnstarted(dir, Exit{Stop: why, Finished: time.Now()}); !claimedByOther(err) {
				return err
			}
		}
	}
	return phrase.Errorf("the supervisor in %s takes no commands: %w", dir, os.ErrDeadlineExceeded)
}

// Kill ends the processes of the run in dir, whatever has become of that folder, and returns once
// they have gone.
func Kill(dir, why string) {
	_ = Stop(dir, why) // the sweep needs no shim
	sweep(dir)
}

// endUnstarted records an ending for a run that no shim has claimed, so that none ever will.
func endUnstarted(dir string, exit Exit) error {
	lock, started, err := takeRun(dir)
	if err != nil {
		return err
	}
	return errors.Join(writeExit(dir, exit), started.Close(), lock.Close())
}

// claimedByOther reports whether an error of takeRun means that someone else came first.
func claimedByOther(err error) bool {
	return errors.Is(err, filelock.ErrLocked) || errors.Is(err, errNoPermit)
}

// Pause stops or restarts the clock of the run in dir, if it is live.
func Pause(dir string, paused bool) {
	if paused {
		send(dir, "pause")
	} else {
		send(dir, "resume")
	}
}

// send writes a command to the shim of the run in dir, and reports whether it could. It fails at once
// when no shim has the FIFO open, and unlike a signal it can never reach a wrong process.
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
	return atomicfile.WriteJSON(filepath.Join(dir, exitFile), exit, atomicfile.Synced)
}

// Live reports whether dir is a run that has begun and has no recorded ending.
func Live(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, exitFile)); err == nil {
		return false
	}
	return begun(dir)
}

// begun reports whether anyone has claimed the run in dir.
func begun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, startedFile))
	return err == nil
}

// ErrUnstarted is Await's answer for a permitted run that no shim has claimed.
var ErrUnstarted = phrase.Errorf("the run has not started")

// Await returns how the run in dir ended, calling onOutput as its log grows. If its shim or its
// records have vanished, it sweeps up the tree and reports StopLost. The end of ctx does not
// affect the run.
func Await(ctx context.Context, dir string, onOutput func()) (Exit, error) {
	return await(ctx, dir, onOutput, nil)
}

// await is Await, except that it returns the draft of the ending as soon as that is announced, if
// acceptDraft is set and returns true.
func await(ctx context.Context, dir string, onOutput func(), acceptDraft func() bool) (Exit, error) {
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
			return endLost(dir), nil
		}
		over, drafted := follow(ctx, dir, onOutput)
		if drafted && acceptDraft != nil {
			if exit, whole, _ := readExit(dir, draftFile); whole && acceptDraft() {
				return exit, nil
			}
		}
		if !over && !drafted {
			select {
			case <-time.After(retryDelay / 5):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return Exit{}, ctx.Err()
		}
	}
}

// endLost returns the ending of a run whose shim has vanished. A whole draft counts as the ending, since a
// hub may have acted on it, unless the machine has restarted and the log may lack its end. Otherwise the
// tree is swept and the run is lost.
func endLost(dir string) Exit {
	exit, whole, _ := readExit(dir, draftFile)
	boot, _, _ := readStarted(dir)
	if !whole || boot != BootID() {
		exit = Exit{Stop: StopLost, Detail: sweep(dir)}
		if exit.Detail.Code != phrase.RunRebooted && !recordsPresent(dir) {
			exit.Detail = phrase.RunRecordsGone.With()
		}
	}
	removeFIFOs(dir)
	_ = writeExit(dir, exit) // if this fails, the next caller only sweeps again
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

// follow calls onOutput for each read of the feed. It returns when the shim has announced its draft, or
// the feed has closed, or ctx ends. over says that the shim has released the run.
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
	for {
		onOutput()
		n, err := feed.Read(buf)
		if err != nil {
			held, _ := filelock.Locked(filepath.Join(dir, lockFile))
			return !held, false
		}
		if buf[n-1] == feedDraft {
			return false, true
		}
	}
}
