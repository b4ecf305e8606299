package workers

import (
	"context"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// Driver is all that is known about one kind of worker. Package registry lists the drivers. A driver
// holds no state, and embeds Defaults for the methods that it has no use for.
type Driver interface {
	// Kind is the kind's name in AGENT.yaml and on the board.
	Kind() string
	Traits() Traits

	// Keys lists the keys of AGENT.yaml, besides kind, that apply to this kind. Any other is refused.
	Keys() []string
	// ReadSettings reads those of Keys that are not among SharedKeys, and reports mistakes to the file.
	// It returns nil, or a struct whose JSON names are those keys, which becomes Worker.Settings. The
	// operator is shown changes to it under those names, so it must leave out no field.
	ReadSettings(yamlfile.Mapping) any
	// Configure fills in the kind's defaults, locality and endpoint. What AGENT.yaml does not state is
	// zero in w.
	Configure(w *Worker, m Machine)
	// Anchor makes absolute the paths in w.Settings that are relative to root. It must not change what
	// a copy of w refers to.
	Anchor(w *Worker, root string)
	// Variables says which of the environment's variables belong to this kind.
	Variables(env []string) Variables

	// Program returns the file that runs w, or an api.MissingTool that says how to get it.
	Program(w Worker, m Machine) (string, error)
	// Detected reports whether, given its program, a worker that AGENT.yaml does not mention could run.
	Detected(m Machine) bool
	// Examine finds out for doctor whether w could run. Its error says what to do if not.
	Examine(ctx context.Context, w Worker, m Machine) (Diagnosis, error)

	// The next five are also asked about the workers of nodes, whose Settings and Env are not known here.

	// Abilities says in a phrase, for the master, what w can do at its configured access.
	Abilities(w Worker) phrase.Phrase
	// Destination says, for the audit trail, where w's prompts go.
	Destination(w Worker) phrase.Phrase
	// Free reports whether w stands outside the daily budget.
	Free(w Worker) bool
	// PricesUnlisted reports whether a run on the vendor's server has a known cost though the list prices lack this
	// model, which may be "". That is so if the name stands for models that they have, or the kind has its own estimate.
	PricesUnlisted(model string) bool
	// CheckOptions refuses, with api.Invalid, a task's options that w would not act on.
	CheckOptions(w Worker, options map[string]string) error

	// SandboxNeeds says what a sandbox must let through, or why the run cannot work in one. It is
	// asked before Command, and only if there is to be a sandbox.
	SandboxNeeds(Invocation) (SandboxNeeds, error)
	// Command builds the process of one run. It may be called again for a run that has started, so it
	// must replace files rather than truncate them.
	Command(Invocation) (Process, error)
	// NewParser returns a reader of one run's events, or nil if stdout is simply the result.
	NewParser() Parser
	// TranscriptFormat says how to read Process.Transcripts, or is nil if a run's events have all of its tokens.
	TranscriptFormat() *TranscriptFormat
	// Finish tidies up after the run whose records are in runDir. It may be called more than once, and
	// by a later hub than the one that called Command.
	Finish(runDir string)
}

// SharedKeys are the keys of AGENT.yaml that have a field of their own in Worker. A driver lists those
// that apply to it, and need not read them.
var SharedKeys = []string{
	"model", "models", "price", "fallback", "base_url", "access", "allow_commands", "network", "concurrency", "timeout", "locality", "env", "command",
}

// ProcessKeys returns the keys that apply to every kind that runs a process, and more.
func ProcessKeys(more ...string) []string {
	return append([]string{"concurrency", "timeout", "locality", "env"}, more...)
}

// Machine is what a driver may know of the machine that a worker is on.
type Machine struct {
	Env   []string // the operator's
	Root  string   // the project
	State string   // its state folder; set for Examine
	// HasModelServer reports whether a local model server answers. It is set for Detected, and asks
	// only once however many drivers call it.
	HasModelServer func() bool
}

// Diagnosis is what doctor says of a worker that could run.
type Diagnosis struct {
	Description phrase.Phrase
	Caveats     []phrase.Phrase // what may go wrong even so
}

// Invocation is a run that is about to start. Its Confine is never nil.
type Invocation struct {
	Launch
	// Environ is the environment that the process will get.
	Environ []string
	// RunDir holds the run's records, which the worker must not see. It may not exist yet.
	RunDir string
	// InputDir is for files that are handed to this run. It may not exist yet.
	InputDir string
	// KindDir is for what this kind keeps between a task's attempts. It may not exist yet.
	KindDir string
	// Sandboxed says that the run is in a sandbox of ours that holds it to its access, and so stands in for
	// any of its own.
	Sandboxed bool
	// Proxied says that the run leaves loopback only through its sandbox's proxy. It is set for Command.
	Proxied bool
	// HiddenPaths and WritablePaths are the real paths that Hide and Confine.Writable match.
	HiddenPaths, WritablePaths []string
}

// MCPURL is where the worker finds the hub's tools.
func (in Invocation) MCPURL() string { return in.HubURL + "/mcp" }

// PromptWithContext is the prompt below all else that the worker should know.
func (in Invocation) PromptWithContext() string {
	if in.Context == "" {
		return in.Prompt
	}
	return in.Context + "# Task\n\n" + in.Prompt
}

// SandboxNeeds is what a kind's sandbox must let through, besides the task's files, KindDir and InputDir.
type SandboxNeeds struct {
	// Read lists files and folders. Those that do not exist or are classified are left out.
	Read []string
	// Write lists folders, which are made if need be.
	Write []string
	// Network keeps the network even for a local-only task, for a kind that limits its own tools.
	// Otherwise such a task reaches only the hub and Worker.BaseURL.
	Network bool
	// Home, if set, is a folder to use in place of the operator's home, and is made if need be.
	Home string
	// Env is set on top of the environment, as NAME=value.
	Env []string

	// Pass lists, as path.Match patterns, the operator's variables that it keeps beside the usual few.
	Pass []string
	// LoginVariables lists, likewise, those that it reads from the project's .env, where they are not masked.
	LoginVariables []string
	// Hosts lists the servers that it needs, beside the hub and Worker.BaseURL. Each is a URL, a host, or
	// host:port, and a * in a host stands for any text. Those on loopback are reached at the same address.
	Hosts []string
	// Direct lists those of Hosts that are never reached through the operator's own proxy, which may be anywhere.
	Direct []string
	// Quiet lists hosts that it tries by itself and can do without. Their refusal is not reported.
	Quiet []string
	// Own lists folders of the task's that stand in for folders of the operator's. They can be written.
	Own []OwnFolder
	// Settings lists folders that it reads, and may seem to write: nothing written there is kept. They may
	// lie inside an OwnFolder. Those that do not exist are left out.
	Settings []SettingsFolder
	// Copies lists files that are put in place before the run, and removed after it.
	Copies []CopiedFile
}

// OwnFolder is a folder under KindDir, made if need be, that a sandbox shows at another path.
type OwnFolder struct{ From, At string }

// SettingsFolder is a folder that a sandbox shows at At, or at its own path if At is empty.
type SettingsFolder struct{ From, At string }

// CopiedFile is a file of the operator's, of which a sandbox gets a copy. If it is missing and there is no
// Content, there is no copy.
type CopiedFile struct {
	From string
	At   string // directly in the home or in an OwnFolder, as the sandbox names it
	// Content, if not nil, stands in for what From holds.
	Content []byte
	// Login keeps the two files the same for as long as the run lasts, however either is saved.
	Login bool
}

// Process is how a driver wants its Program run.
type Process struct {
	Args  []string // after the program
	Env   []string // set on top of Invocation.Environ
	Stdin string
	// Client, if set, holds the arguments of a hidden command of this program. That is run in place of the
	// Program, and is given the Program and Args after them.
	Client []string
	// Remove lists files that hold a secret, to delete when the process has ended.
	Remove []string
	// StopWithKill says that it must be stopped with SIGKILL, because SIGTERM would lose its work.
	StopWithKill bool
	// SavedLogin says that the user has signed in before, for a CLI whose words do not tell an expired login from none.
	SavedLogin bool
	// Transcripts is where the CLI saves its conversations, for a driver that has a TranscriptFormat.
	Transcripts Transcripts
}

// These are written only while the program initialises.
var (
	drivers      []Driver
	driverByKind = map[string]Driver{}
)

// Register adds kinds of worker. It must be called from an init function.
func Register(more ...Driver) {
	for _, d := range more {
		if driverByKind[d.Kind()] != nil {
			panic("workers: two drivers have the kind " + d.Kind())
		}
		drivers = append(drivers, d)
		driverByKind[d.Kind()] = d
	}
}

// Drivers returns every driver, in the order of registration.
func Drivers() []Driver { return slices.Clone(drivers) }

// DriverOf returns the driver of a kind. For a kind that only another version knows, it returns one
// that runs nothing.
func DriverOf(kind string) Driver {
	if d, known := driverByKind[kind]; known {
		return d
	}
	return unknownDriver{kind: kind}
}
