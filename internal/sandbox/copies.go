package sandbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
)

const (
	// copiesFile, in a Profile's Records, lists the copies that are in place.
	copiesFile = "copies"
	// maxLoginSize bounds a login that is kept the same on both sides.
	maxLoginSize = 1 << 20
)

// placedCopy is a Copy, by its paths outside the sandbox.
type placedCopy struct {
	From         string
	Folder, Name string
	Login        bool
	// Agreed is the checksum of the login that both sides last had.
	Agreed [sha256.Size]byte

	// folder stays open, since the command may be able to rename it and put a link in its place.
	folder *os.Root
}

// placedCopies are the copies of one run.
type placedCopies struct {
	records string
	list    []placedCopy
}

// placeCopies puts in place each copy whose original exists. It records them first, so that none can be
// left behind unnoticed.
func placeCopies(records string, wanted []placedCopy) (*placedCopies, error) {
	c := &placedCopies{records: records}
	var contents [][]byte
	for _, copied := range wanted {
		if err := mounts.ClearWay(copied.Folder, filepath.Join(copied.Folder, copied.Name), mounts.Nothing); err != nil {
			return nil, err
		}
		data, err := os.ReadFile(copied.From)
		if missing(err) {
			continue
		}
		if err == nil {
			copied.folder, err = os.OpenRoot(copied.Folder)
		}
		if err != nil {
			return nil, err
		}
		copied.Agreed = sha256.Sum256(data)
		c.list, contents = append(c.list, copied), append(contents, data)
	}
	if err := c.record(); err != nil {
		return nil, err
	}
	for i, copied := range c.list {
		if err := copied.write(contents[i]); err != nil {
			return nil, phrase.Errorf("copy %s: %w", copied.From, err)
		}
	}
	return c, nil
}

func (c *placedCopies) record() error {
	if len(c.list) == 0 {
		return nil
	}
	return atomicfile.Fill(filepath.Join(c.records, copiesFile), atomicfile.Unsynced, func(w io.Writer) error {
		return gob.NewEncoder(w).Encode(c.list)
	})
}

// syncLogins passes on each login that one side has changed. What fails is tried again by the next call.
func (c *placedCopies) syncLogins() {
	for i := range c.list {
		if copied := &c.list[i]; copied.Login && copied.sync() {
			_ = c.record()
		}
	}
}

// Finish passes on the logins that a sandbox with these Records has refreshed, and removes its copies.
// It must be called once the sandbox has ended, however it did, and may be called again.
func Finish(records string) {
	record := filepath.Join(records, copiesFile)
	data, err := os.ReadFile(record)
	if err != nil {
		return
	}
	var list []placedCopy
	_ = gob.NewDecoder(bytes.NewReader(data)).Decode(&list) // after a power cut, the next run replaces the copies
	for _, copied := range list {
		if found, err := realPath(copied.Folder); err != nil || found != copied.Folder {
			continue
		}
		if copied.folder, err = os.OpenRoot(copied.Folder); err != nil {
			continue
		}
		if copied.Login {
			copied.sync()
		}
		_ = copied.folder.Remove(copied.Name)
		_ = copied.folder.Close()
	}
	_ = os.Remove(record)
}

// sync makes the two sides of a login the same, and reports whether it wrote one. If both have changed,
// the operator's counts. A login that either side has removed stays as it is on the other.
func (c *placedCopy) sync() bool {
	original, err := os.ReadFile(c.From)
	if err != nil {
		return false
	}
	if sum := sha256.Sum256(original); sum != c.Agreed {
		if len(original) == 0 || c.write(original) != nil { // an empty one is still being saved
			return false
		}
		c.Agreed = sum
		return true
	}
	copied, err := c.read()
	if err != nil || bytes.Equal(copied, original) || !onlyRefreshes(original, copied) {
		return false
	}
	target, err := realPath(c.From) // the operator's link stays a link
	if err != nil || atomicfile.Write(target, copied, atomicfile.Synced) != nil {
		return false
	}
	c.Agreed = sha256.Sum256(copied)
	return true
}

func (c *placedCopy) write(data []byte) error {
	return atomicfile.FillIn(c.folder, c.Name, 0o600, atomicfile.Unsynced, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// read returns the copy, if it is an ordinary file of a login's size.
func (c *placedCopy) read() ([]byte, error) {
	unfit := phrase.Errorf("it is not a login")
	named, err := c.folder.Lstat(c.Name)
	if err != nil || !named.Mode().IsRegular() {
		return nil, unfit
	}
	file, err := c.folder.OpenFile(c.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(named, opened) {
		return nil, unfit
	}
	data, err := io.ReadAll(io.LimitReader(file, maxLoginSize+1))
	if len(data) > maxLoginSize {
		return nil, unfit
	}
	return data, err
}
