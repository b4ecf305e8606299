package extract

import "syscall"

// limitMemory sets a hard limit in the kernel, since a burst of allocation could outrun serve's polling. It is
// twice maxMemory, to allow for memory that is mapped but not in use.
func limitMemory() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	most := min(limit.Cur, 2*maxMemory)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: most, Max: most})
}
