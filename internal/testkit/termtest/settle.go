package termtest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// restingLooks is how many looks in a row must find the command at rest.
	restingLooks = 3
	// settleLimit ends the wait for a command that never rests, as one that draws a spinner may not.
	settleLimit = 5 * time.Second
)

// Settle waits until the command and its descendants have nothing left to compute. Gemini CLI draws a
// screen before it renews its key handlers, so on a busy machine it can judge a key by the screen before.
// It needs Linux's /proc to see that.
func (term *Terminal) Settle() {
	deadline := time.Now().Add(settleLimit)
	for looks := 0; looks < restingLooks && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		looks++
		if isComputing(strconv.Itoa(term.Pid())) {
			looks = 0
		}
	}
}

// isComputing reports whether a thread of the process, or of a descendant, is running or waiting for a core.
func isComputing(pid string) bool {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*")
	for _, thread := range threads {
		// A thread that has ended meanwhile reads as empty.
		status, _ := os.ReadFile(filepath.Join(thread, "status"))
		children, _ := os.ReadFile(filepath.Join(thread, "children"))
		if strings.Contains(string(status), "\nState:\tR") || slices.ContainsFunc(strings.Fields(string(children)), isComputing) {
			return true
		}
	}
	return false
}
