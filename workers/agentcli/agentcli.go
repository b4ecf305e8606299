// Package agentcli is what the vendors' agent CLIs have in common, as masters and as workers. A vendor's
// package implements CLI, and NewDriver makes a workers.Driver of that.
package agentcli

import (
	"context"

	"oyakata/internal/phrase"
	"oyakata/workers"
)

// CLI is one vendor's agent.
type CLI interface {
	Info() Info
	// Worker prepares one headless run.
	Worker(WorkerOptions) (Launch, error)
	// Master prepares an interactive session.
	Master(MasterOptions) (Launch, error)
	// Setup says what a worker needs of the user's set-up in our sandbox.
	Setup(SetupOptions) (Setup, error)
	// Abilities says in a phrase, for the master's brief, what a worker can do outside our sandbox.
	Abilities(Permission) phrase.Phrase
	// NewParser returns a reader of one headless run's output.
	NewParser() workers.Parser
	// Variables says which of the environment's variables are this vendor's.
	Variables(env []string) workers.Variables
	// Login says where a login or a key would be found.
	Login(env []string, workDir string) Login
}

// selfSandboxing is a CLI that, outside our sandbox, keeps to its access by a sandbox of its own.
type selfSandboxing interface {
	// CheckOwnSandbox returns an error that says what to do if that sandbox cannot start. program is the CLI's.
	CheckOwnSandbox(ctx context.Context, program string, s Session) error
}

// transcribing is a CLI whose own files have tokens that its events lack. Its Launch says where they are.
type transcribing interface {
	TranscriptFormat() *workers.TranscriptFormat
}

// Info names a CLI and its needs.
type Info struct {
	Kind       string        // the worker kind: gemini
	MasterName string        // gemini-cli
	Aliases    []string      // other spellings
	Title      string        // Gemini CLI
	Program    string        // looked up on PATH
	Install    string        // the command that installs it
	SignIn     phrase.Phrase // how to mend a missing or refused login, as a sentence without its full stop
	Tested     string        // the version that e2e/tools/package.json pins
	Node       int           // the oldest Node.js that its npm package accepts
	LocalModel bool          // whether BaseURL can point it at a local model server
	// PersonalSignIn says that a personal account can sign in, with no key or licence.
	PersonalSignIn bool
	// EstimatesCost says that it reports what a run has cost, on any of its vendor's models.
	EstimatesCost bool
	// PricedAliases are the names, "" among them, for which it chooses models that have list prices.
	PricedAliases []string
}

// Session is what masters and workers are both launched with.
type Session struct {
	// Dir is a private folder for launch files. It exists. A sandboxed run has its own, which it cannot write.
	// Other runs of a task share one, as do a project's masters.
	Dir     string
	WorkDir string
	// Env is the environment that the CLI will get, as NAME=value. It has OYAKATA_TOKEN.
	Env []string
	// MCPURL is the hub's endpoint, which has no query. Empty leaves the CLI unconnected.
	MCPURL  string
	Model   string
	BaseURL string
}

// WorkerOptions describe one headless run.
type WorkerOptions struct {
	Session
	Permission
	// Resume is the conversation to continue, from an earlier Report. Empty starts a new one.
	Resume string
	// Interactive opens that conversation in the CLI's own interface, for the operator, in place of a headless run.
	Interactive bool
	// Output is a folder outside the workspace that edit access must reach. With Isolated, the CLI is
	// in a sandbox of ours in which the workspace is then read-only.
	Output   string
	Isolated bool
	// FreshHome says that HOME is a folder of the task's own, which has none of the user's settings.
	FreshHome bool
	// UnconfinedCommands are the operator's own, such as hooks. The files that they name must not be edited unasked.
	UnconfinedCommands []string
}

// Headless returns flags that are only for a run with nobody at the keyboard.
func (o WorkerOptions) Headless(flags ...string) []string {
	if o.Interactive {
		return nil
	}
	return flags
}

// EditableOutput is Output, if the access is edit.
func (o WorkerOptions) EditableOutput() string {
	if o.Edit() {
		return o.Output
	}
	return ""
}

// MasterOptions describe an interactive session.
type MasterOptions struct {
	Session
	Brief string   // for a CLI that cannot be left to take it from the hub's MCP instructions
	Args  []string // the operator's own, from after --
	Self  string   // the oyakata program, for hooks to run
}

// Launch is the command line of a master or a worker. A worker reads its prompt on stdin.
type Launch struct {
	Args []string // after the program
	Env  []string // set on top of Session.Env
	// Client is as in workers.Process.
	Client []string
	// Remove lists files that hold a secret, to delete when the process has ended.
	Remove []string
	// StopWithKill says that a worker must be stopped with SIGKILL, because it would lose its
	// conversation on SIGTERM.
	StopWithKill bool
	// Logins lists where a worker may save a refreshed login, for HandBack when it has ended.
	Logins []SavedFile
	// SavedLogin is as in workers.Process.
	SavedLogin bool
	// Transcripts is where a transcribing CLI saves a worker's conversation. Its Root is the CLI's folder, as the
	// CLI names it.
	Transcripts workers.Transcripts
	// Finish, if not nil, tidies up after a master has ended. It must be called even if the
	// master could not be started.
	Finish func() error
	// Companion is set for a master.
	Companion Companion
}
