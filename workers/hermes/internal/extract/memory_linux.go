package extract

import "syscall"

// limitMemory has the kernel back up serve's own watch, which a burst could
// outrun. The margin is for memory that is mapped but not in use.
func limitMemory() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	most := min(limit.Cur, 2*maxMemory)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: most, Max: most})
}
