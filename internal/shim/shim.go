// Package shim supervises one process tree, from a process of its own that needs no hub.
//
// Everything about a run is in its folder, so that any process can look at it or stop it:
//
//	lock       held for as long as a shim has the run
//	permit     made once, before the run; a shim can start the run only by renaming it to started
//	started    names the run's processes
//	control    a FIFO that takes commands
//	feed       a FIFO that gets a byte after new output or a draft of exit.json, and closes with the run
//	output.*   the log (see runlog)
//	active     written whenever the tree is seen to work
//	exit.json  how it ended; written last, by renaming its draft
//
// A shim claims a run by taking the lock and the permit. The leader is the process that the shim starts,
// and the tree is the leader with all its descendants. A sweep ends a tree whose shim has gone.
package shim

import (
	"time"

	"oyakata/internal/phrase"
)

const (
	lockFile    = "lock"
	permitFile  = "permit"
	startedFile = "started"
	controlFile = "control"
	feedFile    = "feed"
	activeFile  = "active"
	exitFile    = "exit.json"
	draftFile   = exitFile + ".tmp"

	// The bytes of the feed, which say what is new.
	feedOutput, feedDraft = 0, 1

	// argument starts this program as a shim.
	argument = "__shim"
	// runVariable holds the run's id. The whole tree inherits it, so a sweep can find the tree by it.
	runVariable = "OYAKATA_RUN"
	// folderSeparator ends the part of a run's id that stands for the run's folder.
	folderSeparator = "."

	// Grace is the time between SIGTERM and SIGKILL.
	Grace = 5 * time.Second
	// killTimeout bounds the wait for processes that SIGKILL cannot reach.
	killTimeout = 5 * time.Second
)

// Spec is what to run. It reaches the shim through a pipe, and is never stored.
type Spec struct {
	Dir     string // the run's folder
	Path    string
	Args    []string // with the program's name
	Env     []string
	WorkDir string
	Stdin   string
	// Terminal, if it names a device, takes the place of Stdin and of the log.
	Terminal Terminal
	Limits   Limits
	Secrets  []string // replaced wherever they appear in the output
	Remove   []string // files to delete at the end
	// KillLeader stops the main process with SIGKILL, for a program that destroys its own state on
	// SIGTERM. The processes that it started still get SIGTERM and the grace period.
	KillLeader bool
	// EmergencyStop names a file. If it exists, nothing is started, and the run ends with StopEmergency.
	EmergencyStop string
}

// Limits bound a tree. Zero means none, except for LogSize.
type Limits struct {
	Timeout   time.Duration
	Stall     time.Duration // without any activity
	Memory    int64
	Processes int
	LogSize   int64
}

// The values of Exit.Stop say why a tree was ended from outside. They are stored in exit.json.
// Callers of Stop may give words of their own.
const (
	StopTimeout   = "timeout"
	StopStalled   = "stalled"
	StopMemory    = "memory"
	StopProcesses = "processes"
	StopHangup    = "hangup" // its terminal was closed
	StopEmergency = "brake"
	StopSignal    = "signal" // the shim itself was told to terminate
	StopLost      = "lost"   // the shim or its records vanished
)

// Exit is how a run ended.
type Exit struct {
	// Code is the main process's exit status, 128+n after signal n, and nil if there was none.
	Code     *int          `json:"code"`
	Signal   string        `json:"signal,omitempty"`
	Stop     string        `json:"stop,omitempty"`
	Detail   phrase.Phrase `json:"detail,omitzero"`   // the figures behind Stop
	Error    string        `json:"error,omitempty"`   // it could not be started, recorded or ended
	Output   int64         `json:"output,omitempty"`  // the offset at which its log ends
	Finished time.Time     `json:"finished,omitzero"` // zero if lost
}

// startedLine is a line of the started file. The first has Boot and Run, and each later one adds Processes.
type startedLine struct {
	Boot      string    `json:"boot,omitempty"`
	Run       string    `json:"run,omitempty"`
	Processes []process `json:"processes,omitempty"`
}

// process identifies one process within a boot: a pid may be reused, but not with its start time.
type process struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
}
