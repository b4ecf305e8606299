// Package shim supervises one process tree, from a process of its own that needs no hub.
//
// Everything about a run is in its folder, so that any process can look at it or stop it:
//
//	lock       held for as long as a shim has the run
//	permit     made once, before the run; a shim can start the run only by renaming it to started
//	started    names the run's processes
//	control    a FIFO that takes commands
//	feed       a FIFO that gets a byte after new output or a draft of exit.json, and ends with the run
//	output.*   the log (see runlog)
//	exit.json  how it ended; written last, by rename
package shim

import "time"

const (
	lockFile    = "lock"
	permitFile  = "permit"
	startedFile = "started"
	controlFile = "control"
	feedFile    = "feed"
	exitFile    = "exit.json"
	draftFile   = exitFile + ".tmp"

	// The bytes of the feed.
	fedOutput, fedDraft = 0, 1

	// argument starts this program as a shim.
	argument = "__shim"
	// markVariable is inherited by the whole tree, and identifies it when its shim has gone.
	markVariable = "OYAKATA_RUN"
	// folderSeparator ends the part of that variable which stands for the run's folder.
	folderSeparator = "."

	// Grace is the time between SIGTERM and SIGKILL.
	Grace = 5 * time.Second
	// killPatience bounds the wait for processes that SIGKILL cannot reach.
	killPatience = 5 * time.Second
)

// Spec is what to run. It reaches the shim through a pipe, and is never stored.
type Spec struct {
	Dir     string // the run's folder
	Path    string
	Args    []string // with the program's name
	Env     []string
	WorkDir string
	Stdin   string
	Limits  Limits
	Secrets []string // replaced wherever they appear in the output
	Remove  []string // files to delete at the end
	// KillLeader stops the main process with SIGKILL, for a program that destroys its own state on
	// SIGTERM. The processes that it started still get SIGTERM and the grace period.
	KillLeader bool
	Brake      string // if this file exists, nothing is started
}

// Limits bound a tree. Zero means none, except for LogSize.
type Limits struct {
	Timeout   time.Duration
	Memory    int64
	Processes int
	LogSize   int64
}

// Why a tree was ended from outside. Callers of Stop may give words of their own.
const (
	StopTimeout   = "timeout"
	StopMemory    = "memory"
	StopProcesses = "processes"
	StopBrake     = "brake"
	StopSignal    = "signal" // the shim itself was told to terminate
	StopLost      = "lost"   // the shim or its records vanished
)

// RecordsRemoved is the Detail of a run that was lost because its folder was tampered with.
const RecordsRemoved = "its records in the state folder were removed or replaced"

// Exit is how a run ended.
type Exit struct {
	// Code is the main process's exit status, 128+n after signal n, and nil if there was none.
	Code     *int      `json:"code"`
	Signal   string    `json:"signal,omitempty"`
	Stop     string    `json:"stop,omitempty"`
	Detail   string    `json:"detail,omitempty"`  // the figures behind Stop
	Error    string    `json:"error,omitempty"`   // it could not be started, recorded or ended
	Output   int64     `json:"output,omitempty"`  // the offset at which its log ends
	Finished time.Time `json:"finished,omitzero"` // zero if lost
}

// mark is a line of the started file. The first has Boot and Run; each adds processes.
type mark struct {
	Boot      string    `json:"boot,omitempty"`
	Run       string    `json:"run,omitempty"`
	Processes []process `json:"processes,omitempty"`
}

// process identifies one process within a boot: a pid may be reused, but not with its start time.
type process struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
}
