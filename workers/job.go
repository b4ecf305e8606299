package workers

import (
	"oyakata/internal/api"
	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
	"oyakata/internal/workspace"
)

// The names of phases.
const (
	PhaseSetup = "setup"
	PhaseWork  = "work"
	PhaseCheck = "check"
)

// Phase is one part of an attempt. Each runs under a shim of its own, and only if the one before it
// has succeeded.
type Phase struct {
	Name   string
	Script string // what it runs in place of the worker; empty for PhaseWork
}

// Job is one attempt of a task. A node receives it unchanged, and replaces Confine.Output, which is a path
// on the hub's machine.
type Job struct {
	// Delegation is what was asked, with the worker and the access that this attempt was given.
	Delegation api.Delegation
	Kind       string
	Phases     []Phase

	// Context is what the worker should know beside the prompt: the goal, the notes, the files.
	Context  string
	Prompt   string    // what this attempt is told
	FollowUp bool      // Prompt is a reply, not the task again
	Resume   string    // the conversation to continue
	Earlier  api.Usage // what that conversation has used so far
	// Terminal, if set, is the device on which the operator takes that conversation over. The driver's command
	// then opens it in the kind's own interface, with no prompt, and nothing that it prints is parsed.
	Terminal string

	Vars    []string     // the task's own variables, as NAME=value
	Confine *Confinement // nil: none
}

// Host is what the machine that runs a Job adds to it.
type Host struct {
	Worker  Worker
	Root    string // the project
	State   string // its state folder
	WorkDir string
	Private string // a folder that all of the task's attempts share
	// Scratch is for a sandbox's home and caches. It may not exist yet, and is removed between two
	// attempts once nothing of the task is pending.
	Scratch string
	// View lays the task's private copy at the project's path, where WorkDir then is.
	View    workspace.View
	Support sandbox.Support
	Grants  Grants
	// TerminalHolder is the process that has the other end of the job's Terminal.
	TerminalHolder int
	// Granted are the hosts that the operator has allowed this task. Asks says that its sandbox may ask for more.
	Granted []string
	Asks    bool
	// UnconfinedCommands are the operator's own, such as hooks. A sandbox keeps the files that they name read-only.
	UnconfinedCommands []string

	// Redirect, if set, leads an environment to a copy that has no View, and away from the operator's files.
	Redirect func(env []string) []string
	Hide     []string // the patterns of the files that a confined job must not see

	Env           []string // the operator's
	Bin           string   // put first on PATH
	HubURL        string
	Limits        Limits // the job's and the worker's own timeouts come before these
	EmergencyStop string // while this file exists, nothing starts
}

// Grants are the absolute paths that the operator has added to every sandbox.
type Grants struct{ Read, Write []string }

// Launch is a Job on its Host.
type Launch struct {
	Job
	Host
}

// Limits bound one attempt.
type Limits = shim.Limits
