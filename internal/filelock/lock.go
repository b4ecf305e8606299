// Package filelock has locks on files that end with the process that holds them.
package filelock

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"oyakata/internal/phrase"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = phrase.Errorf("the lock is held")

// Lock takes the lock at path without waiting. It lasts until the file is closed or the process
// ends, however that happens.
func Lock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		_ = f.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, ErrLocked
		}
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return f, nil
}

// Locked reports whether anyone holds the lock at path.
func Locked(path string) (bool, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	return locked(f)
}
