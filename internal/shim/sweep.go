package shim

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"oyakata/internal/phrase"
)

// A look can miss a process that is being born, or whose environment an exec is replacing, so a
// sweep ends only after several in a row have found nothing.
const (
	quietLooks = 3
	lookEvery  = 25 * time.Millisecond
)

// sweep ends what is left of a tree whose shim has gone, and says what it found.
func sweep(dir string) phrase.Phrase {
	boot, run, known := readStarted(dir)
	if boot != "" && boot != BootID() {
		return phrase.RunRebooted.With()
	}
	if run == "" {
		run = runIDPrefix(dir)
	}
	asked := terminated{}
	var left []member
	start := time.Now()
	for quiet := 0; quiet < quietLooks && time.Since(start) < Grace+killTimeout; time.Sleep(lookEvery) {
		quiet++
		left = findSurvivors(run, known)
		if len(left) > 0 {
			quiet = 0
		}
		asked.terminate(left)
		if time.Since(start) > Grace {
			kill(left)
		}
	}
	switch {
	case len(left) > 0:
		return phrase.Sprintf("its supervisor was killed, and %d of its processes could not be", len(left))
	case len(asked) > 0:
		return phrase.Sprintf("its supervisor was killed; the processes left behind (%d) were ended", len(asked))
	}
	return phrase.Sprintf("its supervisor was killed")
}

// runIDPrefix begins the id of every run in dir. A sweep goes by it when the run's records are gone.
func runIDPrefix(dir string) string {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(filepath.Clean(dir)))
	return strconv.FormatUint(sum.Sum64(), 36) + folderSeparator
}

// readStarted returns what the started file holds: the boot's id, the run's id and the recorded processes.
func readStarted(dir string) (boot, run string, known map[process]bool) {
	known = map[process]bool{}
	data, _ := os.ReadFile(filepath.Join(dir, startedFile))
	for line := range bytes.Lines(data) {
		var m startedLine
		if json.Unmarshal(line, &m) != nil {
			continue
		}
		if m.Run != "" {
			boot, run = m.Boot, m.Run
		}
		for _, p := range m.Processes {
			known[p] = true
		}
	}
	return boot, run, known
}

// launched reports whether a shim came far enough to have started anything.
func launched(dir string) bool {
	_, run, _ := readStarted(dir)
	return run != ""
}

// findSurvivors finds the live processes that were recorded or carry the run's id, and those that descend
// from one or share its session. The tree began in a session of its own, which nothing else can
// join. What it finds is added to known.
func findSurvivors(run string, known map[process]bool) []member {
	var found []member
	pids, sessions := map[int]bool{}, map[int]bool{}
	rest := allProcesses()
	for first, grew := true, true; grew; first = false {
		grew = false
		var others []member
		for _, m := range rest {
			if known[m.process] || pids[m.parent] || sessions[m.session] || first && hasVariablePrefix(m.PID, runVariable+"="+run) {
				known[m.process] = true
				pids[m.PID] = true
				sessions[m.session] = true
				grew = true
				found = append(found, m)
			} else {
				others = append(others, m)
			}
		}
		rest = others
	}
	return found
}
