package codex

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// shownThread returns the thread that a running Codex shows, if a queued message would start a turn
// there. It goes by Codex's open files, and so finds none without /proc. The id in an MCP call would
// not do: it says nothing of which thread is shown now.
func shownThread(pid int) string {
	// The process may be a launcher, below three processes of a sandbox. What lies below the first Codex is that
	// Codex's own commands.
	level := []string{strconv.Itoa(pid)}
	for range 7 {
		var below []string
		for _, pid := range level {
			proc := filepath.Join("/proc", pid)
			threads, rollout := openThreads(proc)
			switch {
			case len(threads) == 0:
				below = append(below, children(proc)...)
			// There are more while a sub-agent is open, and for up to a minute after a thread is left.
			case len(threads) == 1 && strings.Contains(filepath.Base(rollout), threads[0]) && takesQueue(rollout):
				return threads[0]
			default:
				return ""
			}
		}
		level = below
	}
	return ""
}

// openThreads lists the threads that a process has locked, and names a transcript that it writes.
// A thread has none, and no queue, until its first turn.
func openThreads(proc string) (threads []string, rollout string) {
	for _, fd := range agentcli.FolderNames(filepath.Join(proc, "fd"), nil) {
		path, _ := os.Readlink(filepath.Join(proc, "fd", fd))
		dir, name := filepath.Split(path)
		id, lock := strings.CutSuffix(name, ".lock")
		switch {
		case lock && filepath.Base(dir) == "thread-writer-locks" && !strings.HasPrefix(id, "."):
			threads = append(threads, id)
		case workers.MatchesAny([]string{"rollout-*.jsonl"}, name):
			rollout = path
		}
	}
	return threads, rollout
}

// takesQueue is false from an interrupt to the next turn, even across a resume: Codex then accepts
// messages, but leaves them in the queue.
func takesQueue(rollout string) bool {
	f, err := os.Open(rollout)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	tail := make([]byte, min(info.Size(), 256<<10))
	if _, err := f.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return false
	}
	last := func(event string) int { return bytes.LastIndex(tail, []byte(`"payload":{"type":"`+event+`"`)) }
	return last("turn_aborted") <= last("task_started")
}

func children(proc string) []string {
	var pids []string
	for _, task := range agentcli.FolderNames(filepath.Join(proc, "task"), nil) {
		list, _ := os.ReadFile(filepath.Join(proc, "task", task, "children"))
		pids = append(pids, strings.Fields(string(list))...)
	}
	return pids
}
