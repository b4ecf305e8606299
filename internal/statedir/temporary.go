package statedir

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

// Temporary reports whether err comes from the state of the machine, such as a full or read-only disk,
// so that the same step may succeed later.
func Temporary(err error) bool {
	return slices.ContainsFunc([]error{
		syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE,
		syscall.ENOLCK, syscall.EAGAIN, syscall.EBUSY, syscall.EINTR, os.ErrDeadlineExceeded,
	}, func(temporary error) bool { return errors.Is(err, temporary) })
}
