package tools

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// startTime returns when a process began, in ticks since boot, or 0.
func startTime(pid int) uint64 {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return 0
	}
	ticks, _ := strconv.ParseUint(string(fields[19]), 10, 64)
	return ticks
}

// killMarked ends the processes that left a command's group, as daemons do.
// They are known by the mark that they inherited in their environment.
func killMarked(mark string, since uint64) {
	for round, again := 0, true; again && round < 10; round++ {
		again = false
		entries, _ := os.ReadDir("/proc")
		for _, e := range entries {
			pid, err := strconv.Atoi(e.Name())
			if err != nil || startTime(pid) < since {
				continue
			}
			if env, _ := os.ReadFile("/proc/" + e.Name() + "/environ"); bytes.Contains(env, []byte(mark)) {
				again = syscall.Kill(pid, syscall.SIGKILL) == nil || again
			}
		}
	}
}
