package shim

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
)

const (
	// exitReserve is set aside at the start, so that a disk that fills cannot lose the ending.
	exitReserve = 2048
	// syncDelay is how long a shim waits after announcing its draft, so that its own sync does not slow
	// the hub's commit.
	syncDelay = 3 * time.Millisecond
	// recordTimeout is how long a shim goes on trying to write its exit record.
	recordTimeout = 10 * time.Minute
)

// claimed is a run's folder in the hands of the one shim that may run it.
type claimed struct {
	dir      string
	runID    string
	lock     *os.File
	started  *os.File
	exit     *os.File
	control  *os.File
	feed     int
	records  map[string]fs.FileInfo // the files above by their paths, as they were when claimed
	commands chan string
	finished chan struct{} // closed by finish
}

// claim takes the run in dir for this shim, and starts reading its commands.
func claim(dir string) (c *claimed, err error) {
	c = &claimed{dir: dir, commands: make(chan string), finished: make(chan struct{})}
	if c.lock, c.started, err = takeRun(dir); err != nil {
		return nil, err
	}
	if c.exit, err = os.OpenFile(filepath.Join(dir, draftFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if _, err = c.exit.Write(make([]byte, exitReserve)); err != nil {
		return nil, err
	}
	if c.feed, err = makeFIFO(filepath.Join(dir, feedFile), syscall.O_NONBLOCK); err != nil {
		return nil, err
	}
	fd, err := makeFIFO(filepath.Join(dir, controlFile), pollFlag)
	if err != nil {
		return nil, err
	}
	c.control = os.NewFile(uintptr(fd), controlFile)
	c.records = map[string]fs.FileInfo{}
	for _, name := range []string{lockFile, startedFile, draftFile, feedFile, controlFile} {
		path := filepath.Join(dir, name)
		if c.records[path], err = os.Lstat(path); err != nil {
			return nil, err
		}
	}
	// The id is written last, so that its presence proves that the claim succeeded.
	c.runID = runIDPrefix(dir) + strconv.Itoa(os.Getpid()) + "-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	if err = c.appendStarted(startedLine{Boot: BootID(), Run: c.runID}); err != nil {
		return nil, err
	}
	go func() {
		for lines := bufio.NewScanner(c.control); lines.Scan(); {
			select {
			case c.commands <- lines.Text():
			case <-c.finished:
			}
		}
	}()
	return c, nil
}

// takeRun locks dir and turns its permit into its started file. It fails with filelock.ErrLocked or
// errNoPermit if someone else came first.
func takeRun(dir string) (lock, started *os.File, err error) {
	lock, err = filelock.Lock(filepath.Join(dir, lockFile))
	if absent(err) {
		return nil, nil, errNoPermit
	}
	if err != nil {
		return nil, nil, err
	}
	if started, err = usePermit(dir); err != nil {
		_ = lock.Close()
		return nil, nil, err
	}
	return lock, started, nil
}

var errNoPermit = phrase.Errorf("the run has been claimed, or its folder was removed")

func usePermit(dir string) (started *os.File, err error) {
	if begun(dir) {
		return nil, errNoPermit
	}
	path := filepath.Join(dir, startedFile)
	err = os.Rename(filepath.Join(dir, permitFile), path)
	if absent(err) {
		return nil, errNoPermit
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

// intact reports whether others can still find, follow and stop the run by its folder. An I/O error
// does not count as damage, since it may pass.
func (c *claimed) intact() bool {
	for path, was := range c.records {
		now, err := os.Lstat(path)
		if absent(err) || errors.Is(err, fs.ErrPermission) || err == nil && !os.SameFile(was, now) {
			return false
		}
	}
	return true
}

// makeFIFO opens both ends, so that the shim neither blocks nor gets end-of-file when nobody else has it open.
func makeFIFO(path string, flag int) (int, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return 0, phrase.Errorf("create %s (the state folder must be on a local disk): %w", path, err)
	}
	return syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC|flag, 0)
}

// appendStarted adds a line to the started file. The newline comes first, because a full disk may have
// cut the last line short.
func (c *claimed) appendStarted(entry startedLine) error {
	line, err := json.Marshal(entry)
	if err == nil {
		_, err = fmt.Fprintf(c.started, "\n%s", line)
	}
	return err
}

// announceOutput tells whoever follows the run that there is output. If the FIFO is full, the follower
// has bytes to wake it already.
func (c *claimed) announceOutput() { _, _ = syscall.Write(c.feed, []byte{feedOutput}) }

// announceDraft lets a follower read the ending before it is synced. That is safe because the hub commits
// the ending to the board before it tells anyone, and it saves a waiting client the time of two syncs.
func (c *claimed) announceDraft(exit Exit) {
	if c.writeDraft(exit) == nil {
		_, _ = syscall.Write(c.feed, []byte{feedDraft})
		time.Sleep(syncDelay)
	}
}

// finish records the ending and releases the folder. While the folder is intact, it retries a failed
// write for up to recordTimeout.
func (c *claimed) finish(exit Exit) (err error) {
	for deadline := time.Now().Add(recordTimeout); ; time.Sleep(time.Second) {
		err = c.writeRecord(exit)
		if err == nil || !c.intact() || time.Now().After(deadline) {
			break
		}
	}
	removeFIFOs(c.dir)
	_ = c.lock.Close()
	_ = syscall.Close(c.feed)
	close(c.finished)
	_ = c.control.Close()
	_ = c.started.Close()
	_ = c.exit.Close()
	return err
}

func (c *claimed) writeDraft(exit Exit) error {
	data, err := json.Marshal(exit)
	if err != nil {
		return err
	}
	if _, err := c.exit.WriteAt(data, 0); err != nil {
		return err
	}
	return c.exit.Truncate(int64(len(data)))
}

func (c *claimed) writeRecord(exit Exit) error {
	if err := errors.Join(c.writeDraft(exit), c.exit.Sync()); err != nil {
		return err
	}
	return os.Rename(c.exit.Name(), filepath.Join(c.dir, exitFile))
}

// removeFIFOs leaves only plain files, on which backups and searches do not hang.
func removeFIFOs(dir string) {
	_ = os.Remove(filepath.Join(dir, feedFile))
	_ = os.Remove(filepath.Join(dir, controlFile))
}
