package journal

import (
	"errors"

	"golang.org/x/sys/unix"
)

// exchange swaps two files in one step. If their file system cannot, the error is errors.ErrUnsupported.
func exchange(a, b string) error { return rename(a, b, unix.RENAME_EXCHANGE) }

// renameNew is a rename that fails if its target exists. It is supported where exchange is.
func renameNew(from, to string) error { return rename(from, to, unix.RENAME_NOREPLACE) }

func rename(from, to string, flags uint) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags)
	if errors.Is(err, unix.EINVAL) { // as from NFS
		return errors.ErrUnsupported
	}
	return err
}
