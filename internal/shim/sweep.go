package shim

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// sweep ends what is left of a tree whose shim has gone, and says what it found.
func sweep(dir string) string {
	boot, run, known := readMarks(dir)
	if boot != "" && boot != BootID() {
		return Rebooted
	}
	asked := map[process]bool{}
	left := strays(run, known)
	for start := time.Now(); len(left) > 0 && time.Since(start) < Grace+killPatience; left = strays(run, known) {
		for _, m := range left {
			if !asked[m.process] {
				asked[m.process] = true
				m.signal(syscall.SIGTERM, syscall.SIGCONT)
			}
		}
		if time.Since(start) > Grace {
			kill(left)
		}
		time.Sleep(25 * time.Millisecond)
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

func readMarks(dir string) (boot, run string, known map[process]bool) {
	known = map[process]bool{}
	f, err := os.Open(filepath.Join(dir, startedFile))
	if err != nil {
		return "", "", known
	}
	defer f.Close()
	for lines := json.NewDecoder(f); ; {
		var m mark
		if lines.Decode(&m) != nil {
			return boot, run, known
		}
		if m.Run != "" {
			boot, run = m.Boot, m.Run
		}
		for _, p := range m.Processes {
			known[p] = true
		}
	}
}

// strays finds the live processes that were noted or carry the run's mark, and those that descend
// from one or share its session. The tree began in a session of its own, which nothing else can
// join. What it finds is added to known.
func strays(run string, known map[process]bool) []member {
	if run == "" {
		return nil // the shim died before it could have started anything
	}
	var found []member
	pids, sessions := map[int]bool{}, map[int]bool{}
	rest := allProcesses()
	for first, grew := true, true; grew; first = false {
		grew = false
		var others []member
		for _, m := range rest {
			if known[m.process] || pids[m.parent] || sessions[m.session] || first && hasVariable(m.PID, markVariable+"="+run) {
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
