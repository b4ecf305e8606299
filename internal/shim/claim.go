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

	"oyakata/internal/statedir"
)

const (
	// exitReserve is set aside at the start, so that a disk that fills cannot lose the ending.
	exitReserve = 2048
	// foretellLead leaves the disk to the hub's commit.
	foretellLead = 3 * time.Millisecond
	// recordPatience is how long a shim goes on trying to write its exit record.
	recordPatience = 10 * time.Minute
)

// claimed is a run's folder in the hands of the one shim that may run it.
type claimed struct {
	dir      string
	run      string
	lock     *os.File
	started  *os.File
	exit     *os.File
	control  *os.File
	feed     int
	records  map[string]fs.FileInfo // the files above by their paths, as they were when claimed
	commands chan string
	over     chan struct{}
}

// Furnish makes the files that a claim of the permitted run in dir will need, so that the claim is quick. It claims
// nothing, and need neither be called nor succeed.
func Furnish(dir string) {
	for _, name := range []string{feedFile, controlFile} {
		_ = syscall.Mkfifo(filepath.Join(dir, name), 0o600)
	}
	for _, name := range []string{lockFile, draftFile} {
		if f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = f.Close()
		}
	}
}

func claim(dir string) (c *claimed, err error) {
	c = &claimed{dir: dir, commands: make(chan string), over: make(chan struct{})}
	if c.lock, c.started, err = takeMark(dir); err != nil {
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
	// Last, so that a claim that failed names no run.
	c.run = folderMark(dir) + strconv.Itoa(os.Getpid()) + "-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	if err = c.note(mark{Boot: BootID(), Run: c.run}); err != nil {
		return nil, err
	}
	go func() {
		for lines := bufio.NewScanner(c.control); lines.Scan(); {
			select {
			case c.commands <- lines.Text():
			case <-c.over:
			}
		}
	}()
	return c, nil
}

// takeMark locks dir and turns its permit into its started file. It fails with statedir.ErrLocked or
// errNoPermit if someone else came first.
func takeMark(dir string) (lock, started *os.File, err error) {
	lock, err = statedir.Lock(filepath.Join(dir, lockFile))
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

var errNoPermit = errors.New("the run has been claimed, or its folder was removed")

func usePermit(dir string) (started *os.File, err error) {
	if Begun(dir) {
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

// intact reports whether others can still find, follow and stop the run by its folder. A disk that
// fails to answer is given the benefit of the doubt.
func (c *claimed) intact() bool {
	for path, was := range c.records {
		now, err := os.Lstat(path)
		if absent(err) || errors.Is(err, fs.ErrPermission) || err == nil && !os.SameFile(was, now) {
			return false
		}
	}
	return true
}

// makeFIFO opens both ends, so that the shim never waits for, or hears the end of, the other side.
func makeFIFO(path string, flag int) (int, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			return 0, fmt.Errorf("create %s (the state folder must be on a local disk): %w", path, err)
		}
	}
	return syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC|flag, 0)
}

// note begins a new line, whatever a full disk left of the last.
func (c *claimed) note(m mark) error {
	line, err := json.Marshal(m)
	if err == nil {
		_, err = fmt.Fprintf(c.started, "\n%s", line)
	}
	return err
}

// announce tells whoever follows the run that there is output. A full FIFO has said so already.
func (c *claimed) announce() { _, _ = syscall.Write(c.feed, []byte{fedOutput}) }

// foretell lets a follower have the ending before the disk has. The hub puts it on the board, which
// is as lasting, so a waiter is spared two syncs.
func (c *claimed) foretell(exit Exit) {
	if c.draft(exit) == nil {
		_, _ = syscall.Write(c.feed, []byte{fedDraft})
		time.Sleep(foretellLead)
	}
}

func (c *claimed) finish(exit Exit) (err error) {
	for deadline := time.Now().Add(recordPatience); ; time.Sleep(time.Second) {
		err = c.record(exit)
		if err == nil || !c.intact() || time.Now().After(deadline) {
			break
		}
	}
	removeFIFOs(c.dir)
	_ = c.lock.Close()
	_ = syscall.Close(c.feed)
	close(c.over)
	_, _, _ = c.control.Close(), c.started.Close(), c.exit.Close()
	return err
}

func (c *claimed) draft(exit Exit) error {
	data, err := json.Marshal(exit)
	if err != nil {
		return err
	}
	if _, err := c.exit.WriteAt(data, 0); err != nil {
		return err
	}
	return c.exit.Truncate(int64(len(data)))
}

func (c *claimed) record(exit Exit) error {
	if err := errors.Join(c.draft(exit), c.exit.Sync()); err != nil {
		return err
	}
	return os.Rename(c.exit.Name(), filepath.Join(c.dir, exitFile))
}

// removeFIFOs leaves only plain files, on which backups and searches do not hang.
func removeFIFOs(dir string) {
	_ = os.Remove(filepath.Join(dir, feedFile))
	_ = os.Remove(filepath.Join(dir, controlFile))
}
