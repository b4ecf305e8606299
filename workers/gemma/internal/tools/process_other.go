//go:build !linux

package tools

// Without /proc, a process that leaves its command's group cannot be found.

func startTime(int) uint64 { return 0 }

func killMarked(string, uint64) {}
