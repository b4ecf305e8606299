package agentcli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// codexThread finds the thread that a running Codex shows, by the lock that it holds on each
// thread it has loaded. It finds none without /proc, or if there are several: a sub-agent is open, or
// the operator has left a thread within the last minute. The id in an MCP call would be no help
// then, as it does not say which thread is shown now.
func codexThread(pid int) string {
	// The process may be a launcher. What lies below the first Codex is that Codex's own commands.
	level := []string{strconv.Itoa(pid)}
	for range 4 {
		var below []string
		for _, pid := range level {
			proc := filepath.Join("/proc", pid)
			switch threads := lockedThreads(proc); len(threads) {
			case 0:
				below = append(below, children(proc)...)
			case 1:
				return threads[0]
			default:
				return ""
			}
		}
		level = below
	}
	return ""
}

func lockedThreads(proc string) []string {
	var threads []string
	for _, fd := range entries(filepath.Join(proc, "fd"), nil) {
		path, _ := os.Readlink(filepath.Join(proc, "fd", fd))
		dir, name := filepath.Split(path)
		if id, ok := strings.CutSuffix(name, ".lock"); ok && filepath.Base(dir) == "thread-writer-locks" && !strings.HasPrefix(id, ".") {
			threads = append(threads, id)
		}
	}
	return threads
}

func children(proc string) []string {
	var pids []string
	for _, task := range entries(filepath.Join(proc, "task"), nil) {
		list, _ := os.ReadFile(filepath.Join(proc, "task", task, "children"))
		pids = append(pids, strings.Fields(string(list))...)
	}
	return pids
}
