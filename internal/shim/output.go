package shim

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	// drainTimeout bounds waiting on a pipe that something outside the tree still holds open.
	drainTimeout = 2 * time.Second
	// maxInPipe is the most that an unprivileged process can make a pipe hold.
	maxInPipe = 1 << 20
)

// output is the reading end of a worker's stdout or stderr. Past its deadline it stops waiting, but
// still gives what the pipe holds, so that a slow disk cannot cut a result short.
type output struct {
	pipe *os.File
	late int // bytes read past the deadline
}

func (o *output) Read(buf []byte) (int, error) {
	n, err := o.pipe.Read(buf)
	if !errors.Is(err, os.ErrDeadlineExceeded) || o.late >= maxInPipe {
		return n, err
	}
	raw, err := o.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf) }) // which does not block
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	o.late += n
	return n, nil
}
