package shim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A look can miss a process that is being born, or whose environment an exec is replacing, so a
// sweep ends only after several in a row have found nothing.
const (
	quietLooks = 3
	lookEvery  = 25 * time.Millisecond
)

// sweep ends what is left of a tree whose shim has gone, and says what it found.
func sweep(dir string) string {
	boot, run, known := readMarks(dir)
	if boot != "" && boot != BootID() {
		return Rebooted
	}
	if run == "" {
		run = folderMark(dir)
	}
	asked := askedToEnd{}
	var left []member
	for start, quiet := time.Now(), 0; quiet < quietLooks && time.Since(start) < Grace+killPatience; time.Sleep(lookEvery) {
		quiet++
		if left = strays(run, known); len(left) > 0 {
			quiet = 0
		}
		asked.terminate(left)
		if time.Since(start) > Grace {
			kill(left)
		}
	}
	switch {
	case len(left) > 0:
		return fmt.Sprintf("its supervisor was killed, and %d of its processes could not be", len(left))
	case len(asked) > 0:
		return fmt.Sprintf("its supervisor was killed; the processes left behind (%d) were ended", len(asked))
	}
	return "its supervisor was killed"
}

// Rebooted is the Detail of a run that was lost with the machine.
const Rebooted = "the machine restarted"

// folderMark begins the mark of every run in dir. A sweep goes by it when the run's records are gone.
func folderMark(dir string) string {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(filepath.Clean(dir)))
	return strconv.FormatUint(sum.Sum64(), 36) + folderSeparator
}

func readMarks(dir string) (boot, run string, known map[process]bool) {
	known = map[process]bool{}
	data, _ := os.ReadFile(filepath.Join(dir, startedFile))
	for line := range bytes.Lines(data) {
		var m mark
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
	_, run, _ := readMarks(dir)
	return run != ""
}

// strays finds the live processes that were noted or carry the run's mark, and those that descend
// from one or share its session. The tree began in a session of its own, which nothing else can
// join. What it finds is added to known.
func strays(run string, known map[process]bool) []member {
	var found []member
	pids, sessions := map[int]bool{}, map[int]bool{}
	rest := allProcesses()
	for first, grew := true, true; grew; first = false {
		grew = false
		var others []member
		for _, m := range rest {
			if known[m.process] || pids[m.parent] || sessions[m.session] || first && hasVariablePrefix(m.PID, markVariable+"="+run) {
				known[m.process], pids[m.PID], sessions[m.session], grew = true, true, true, true
				found = append(found, m)
			} else {
				others = append(others, m)
			}
		}
		rest = others
	}
	return found
}
