// Package drain reads the last output of a process that has ended, from a pipe or a PTY that some other
// process may still hold open.
package drain

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Reader reads a file that does not block. Past the file's deadline it stops waiting, but still gives
// what the kernel holds, so that a slow disk or terminal cannot cut the output short.
type Reader struct {
	File *os.File
	Late int // how many more bytes may be read past the deadline
}

func (r *Reader) Read(buf []byte) (int, error) {
	n, err := r.File.Read(buf)
	if !errors.Is(err, os.ErrDeadlineExceeded) || r.Late <= 0 {
		return n, err
	}
	raw, err := r.File.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	r.Late -= n
	return n, nil
}
