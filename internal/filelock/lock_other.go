//go:build !linux

package filelock

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// lock tries more than once, because locked holds a shared lock for an instant.
func lock(f *os.File) (err error) {
	for range 5 {
		if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EAGAIN) {
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	return err
}

func locked(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EAGAIN) {
		return true, nil
	}
	return false, err
}
