// Package statedir lays out a project's state folder, finds it again when the project moves, and gives
// the locks that the processes sharing it rely on.
package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"oyakata/internal/phrase"
)

// Dir is one project's state folder. It is always named by its real path, because a sandbox may not show
// the links that lead to it.
type Dir string

// Label returns up to 32 characters of the name of the folder root, keeping only those that are safe in
// the name of a file or a subject. It never begins with a hyphen, and is never empty.
func Label(root string) string {
	var kept []byte
	for _, c := range []byte(filepath.Base(root)) {
		if len(kept) < 32 && (c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '-' && kept != nil) {
			kept = append(kept, c)
		}
	}
	if kept == nil {
		return "project"
	}
	return string(kept)
}

// Create makes the folder, for its owner alone.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return phrase.Errorf("cannot create the state folder (set OYAKATA_STATE_DIR to a writable place): %w", err)
	}
	return nil
}

func (d Dir) join(name ...string) string { return filepath.Join(string(d), filepath.Join(name...)) }

// HubLock is held for as long as a hub runs.
func (d Dir) HubLock() string { return d.join("hub.lock") }

// HubStartLock is held by a hub from before it takes HubLock until it has recorded its address.
// Meanwhile ReadHubInfo still returns the address of the hub before it.
func (d Dir) HubStartLock() string { return d.join("hub-start.lock") }

// hubFile says where the latest hub listens, or listened.
func (d Dir) hubFile() string { return d.join("hub.json") }

// HubLog is the central log.
func (d Dir) HubLog() string { return d.join("hub.log") }

// Credential is the operator's token.
func (d Dir) Credential() string { return d.join("operator.token") }

// Sessions records the browsers that are signed in to the dashboard.
func (d Dir) Sessions() string { return d.join("sessions.json") }

// Board is the SQLite file.
func (d Dir) Board() string { return d.join("board.db") }

// Approved is the configuration that the operator last approved.
func (d Dir) Approved() string { return d.join("approved.json") }

// projectFile records which folder this is the state of.
func (d Dir) projectFile() string { return d.join("project.json") }

// EmergencyStop exists from an emergency stop until a hub has recorded it.
func (d Dir) EmergencyStop() string { return d.join("stop-all") }

// Bin holds the `oyakata` that agents find on their PATH.
func (d Dir) Bin() string { return d.join("bin") }

// Master holds the master's launch files.
func (d Dir) Master() string { return d.join("master") }

// MasterLock is held for as long as a master runs. Its content says where the master is.
func (d Dir) MasterLock() string { return d.join("master.lock") }

// MasterLog holds the master's log.
func (d Dir) MasterLog() string { return d.join("master", "log") }

// ShellMark exists once the master's log may hold what the operator did in a shell.
func (d Dir) ShellMark() string { return d.join("master", "had-shell") }

// Tasks holds a folder per task.
func (d Dir) Tasks() string { return d.join("tasks") }

// Task holds a task's launch files and attempts.
func (d Dir) Task(id int64) string { return d.join("tasks", strconv.FormatInt(id, 10)) }

// Attempt is the folder of the run that does the work of a task's n-th attempt.
func (d Dir) Attempt(id int64, n int) string { return filepath.Join(d.Task(id), strconv.Itoa(n)) }

// Setup is the folder of the run of that attempt's setup.
func (d Dir) Setup(id int64, n int) string { return d.Attempt(id, n) + "-setup" }

// Check is the folder of the run of that attempt's check.
func (d Dir) Check(id int64, n int) string { return d.Attempt(id, n) + "-check" }

// Recheck is the folder of the k-th script that has run on that attempt's merged files. key says on which.
func (d Dir) Recheck(id int64, n, k int, key string) string {
	return fmt.Sprintf("%s-recheck-%04d-%s", d.Attempt(id, n), k, key)
}

// Rechecks lists those folders, in order.
func (d Dir) Rechecks(id int64, n int) (runs []string) {
	entries, _ := os.ReadDir(d.Task(id)) // a task that has not run has no folder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), strconv.Itoa(n)+"-recheck-") {
			runs = append(runs, filepath.Join(d.Task(id), entry.Name()))
		}
	}
	return runs
}

// RunsOf lists the folder of each run that an attempt may have.
func (d Dir) RunsOf(id int64, n int) []string {
	return []string{d.Setup(id, n), d.Attempt(id, n), d.Check(id, n)}
}

// Cluster holds the hub's nodes, its certificate, JetStream, and the files that it has sent.
func (d Dir) Cluster() string { return d.join("cluster") }

// Node is the state of this machine as a node of another's project.
func (d Dir) Node(project, name string) string { return d.join("node-" + project + "-" + name) }

// Output is where a withheld task writes what is meant for the project.
func (d Dir) Output(id int64) string { return filepath.Join(d.Task(id), "output") }

// Scratch holds the home and the caches of a task's sandbox.
func (d Dir) Scratch(id int64) string { return filepath.Join(d.Task(id), "scratch") }

// Merge holds the stored versions of the project's files, what private copies share, and the journal of a landing.
func (d Dir) Merge() string { return d.join("merge") }

// SpareTask is the folder of a task that has yet to be given.
func (d Dir) SpareTask() string { return d.join("spare") }

// Probes is where the hub tries out the sandbox. The next hub removes what a killed one has left there.
func (d Dir) Probes() string { return d.join("probes") }

// Landings holds a note of each accept or undo that is under way.
func (d Dir) Landings() string { return d.join("landings") }

// Hooks holds the runs of the operator's hook commands.
func (d Dir) Hooks() string { return d.join("hooks") }

// Runs lists the folder of every run of every task.
func (d Dir) Runs() (runs []string) {
	tasks, _ := os.ReadDir(d.Tasks())
	for _, task := range tasks {
		entries, _ := os.ReadDir(d.join("tasks", task.Name()))
		for _, entry := range entries {
			if first := entry.Name()[0]; first >= '0' && first <= '9' {
				runs = append(runs, d.join("tasks", task.Name(), entry.Name()))
			}
		}
	}
	return runs
}
