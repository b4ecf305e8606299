// Package agentcli holds all that is known about each vendor's agent CLI, as master and as worker.
package agentcli

// CLI is one vendor's agent.
type CLI interface {
	Info() Info
	// Worker prepares one headless run.
	Worker(WorkerOptions) (Launch, error)
	// Master prepares an interactive session.
	Master(MasterOptions) (Launch, error)
	// Abilities says in a phrase, for the master's brief, what a worker can do at a permission.
	Abilities(Permission) string
	// NewParser returns a reader of one headless run's output.
	NewParser() Parser
}

// Info names a CLI and its needs.
type Info struct {
	Kind       string   // the worker kind: gemini
	MasterName string   // gemini-cli
	Aliases    []string // other spellings
	Title      string   // Gemini CLI
	Program    string   // looked up on PATH
	Install    string   // the command that installs it
	SignIn     string   // how to mend a missing or refused login, as a sentence
	Tested     string   // the version that e2e/tools/package.json pins
	Node       int      // the oldest Node.js that its npm package accepts
	LocalModel bool     // whether BaseURL can point it at a local model server
	// PersonalSignIn says that a personal account can sign in, with no key or licence.
	PersonalSignIn bool
}

// Permission is what a worker may do.
type Permission struct {
	Access        string // read, edit or full; anything else is read
	AllowCommands []string
	Network       bool
}

// Session is what masters and workers are both launched with.
type Session struct {
	// Dir is a private folder for launch files. It exists, and is the same for every run of one
	// task, and for every master of one project.
	Dir     string
	WorkDir string
	// Env is the environment that the CLI will get, as NAME=value. It has OYAKATA_TOKEN.
	Env []string
	// MCPURL is the hub's endpoint. Empty leaves the CLI unconnected.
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
	// Output is a folder outside the workspace that edit access must reach. With Jailed, the CLI is in
	// a sandbox in which the workspace is then read-only.
	Output string
	Jailed bool
}

// output is Output, if the access is edit.
func (o WorkerOptions) output() string {
	if o.edit() {
		return o.Output
	}
	return ""
}

// MasterOptions describe an interactive session.
type MasterOptions struct {
	Session
	Brief string
	Args  []string // the operator's own, from after --
	Self  string   // the oyakata program, for hooks to run
}

// Launch is a command line. A worker reads its prompt on stdin.
type Launch struct {
	Args []string // after the program
	Env  []string // set on top of Session.Env
	// Remove lists files that hold a secret, to delete when the process has ended.
	Remove []string
	// StopWithKill says that a worker must be stopped with SIGKILL, because it would lose its
	// conversation on SIGTERM.
	StopWithKill bool
	// Logins lists where a worker may save a refreshed login, for HandBack when it has ended.
	Logins []SavedFile
	// Finish, if not nil, tidies up after a master has ended. It must be called even if the
	// master could not be started.
	Finish func() error
	// Companion is set for a master.
	Companion Companion
}

// Parser reads a headless run's output. It accepts any bytes, starting at any line, in bounded
// memory.
type Parser interface {
	// Line takes one whole line, without its newline, and returns what to show for it.
	Line(line []byte, stderr bool) []Step
	// Report is what the lines so far amount to. It is cheap enough to call after each.
	Report() Report
}

// StepKind sorts steps for display.
type StepKind int

// The kinds of step.
const (
	StepNote   StepKind = iota // the CLI's own remarks: start-up, retries, stderr
	StepSay                    // the model's words
	StepTool                   // a call: "Bash: go test ./..."
	StepOutput                 // what a call returned
	StepError                  // a failed or denied call, or a failed run
)

// Step is one readable thing that a worker did. Its text is unsanitised and unclipped.
type Step struct {
	Kind StepKind
	Text string
	// Fragment marks a piece of streamed text, to be joined to the fragments next to it.
	Fragment bool
}

// Usage is what a run consumed. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens  int64
	OutputTokens int64
	CachedTokens int64
	CostUSD      float64 // 0 where the vendor reports none
}

// Cause sorts failures by what should happen next.
type Cause int

// The causes of failure.
const (
	CauseOther       Cause = iota
	CauseAuth              // 401, 403, no login
	CauseExhausted         // rate limit, quota, overloaded server
	CauseUnreachable       // no connection to the model's server
	CauseEmpty             // the model said nothing
	CauseNoSession         // the conversation to resume is gone
)

// Failure is why a run went wrong.
type Failure struct {
	Cause   Cause
	Message string // names the cause plainly, with the HTTP status and the vendor's words
}

// Report is the state of a run.
type Report struct {
	Session string // the conversation's id, for WorkerOptions.Resume
	Model   string
	// Usage is as the CLI reports it. For a resumed run, see UsageAfter.
	Usage Usage
	// Cumulative marks the parts of Usage that count the whole conversation, not only this run.
	Cumulative struct{ Tokens, Cost bool }
	Answer     string
	Denied     []string // calls that the permission refused
	// Succeeded is set once the CLI's final event says so, with an answer.
	Succeeded bool
	Failure   *Failure
	// GiveUp is set with Failure while the CLI is retrying in vain; the caller should stop it.
	GiveUp bool
}

// UsageAfter returns what this run alone consumed, given the sum of what the earlier runs of its
// conversation did.
func (r Report) UsageAfter(earlier Usage) Usage {
	u := r.Usage
	if r.Cumulative.Tokens {
		u.InputTokens = max(0, u.InputTokens-earlier.InputTokens)
		u.OutputTokens = max(0, u.OutputTokens-earlier.OutputTokens)
		u.CachedTokens = max(0, u.CachedTokens-earlier.CachedTokens)
	}
	if r.Cumulative.Cost {
		u.CostUSD = max(0, u.CostUSD-earlier.CostUSD)
	}
	return u
}
