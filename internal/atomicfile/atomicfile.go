// Package atomicfile replaces a file so that a reader sees all of the old content or all of the new.
package atomicfile

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// DraftPrefix begins the name of a file that is still being written. A crash can leave one behind.
const DraftPrefix = ".draft-"

// Durability says whether a write waits for the disk.
type Durability bool

const (
	// Synced content is whole even after a power cut.
	Synced Durability = true
	// Unsynced is quicker, for a file that can be made again.
	Unsynced Durability = false
)

// Write replaces the file at path with data, readable by its owner alone.
func Write(path string, data []byte, durability Durability) error {
	return Fill(path, durability, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteJSON is Write for a value, as compact JSON.
func WriteJSON(path string, value any, durability Durability) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, data, durability)
}

// Fill is Write for content that fill streams. If fill fails, the old file stays.
func Fill(path string, durability Durability, fill func(io.Writer) error) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return FillIn(root, filepath.Base(path), 0o600, durability, func(f *os.File) error { return fill(f) })
}

// FillIn is Fill for a file inside root. The new file has the permissions perm, less the umask, unless
// fill changes them.
func FillIn(root *os.Root, name string, perm fs.FileMode, durability Durability, fill func(*os.File) error) error {
	draft := filepath.Join(filepath.Dir(name), DraftPrefix+rand.Text())
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = fill(f)
	if err == nil && durability == Synced {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}

// SyncFolder waits until the names in a folder are on the disk.
func SyncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
