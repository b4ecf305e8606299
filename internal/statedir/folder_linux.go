package statedir

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was created, in nanoseconds, or 0 if that is not known.
func birthTime(path string) int64 {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
}

// pathOf returns where an open file is now, or "" if that is not known.
func pathOf(file *os.File) string {
	path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
	return path
}
