// Package api holds the wire types that the hub and its clients share.
package api

import (
	"context"
	"runtime/debug"
	"time"

	"oyakata/internal/phrase"
)

// The limits on what callers send. docs/reliability.md lists them all.
const (
	MaxPrompt  = 1 << 20
	MaxResult  = 4 << 20
	MaxTitle   = 200 // characters; also a key
	MaxMessage = 8000
	MaxReply   = 64 << 10
	MaxList    = 1000 // tasks in one page, and ids or files in one request
	MaxQueued  = 10000
	MaxTimeout = 7 * 24 * time.Hour
	// MaxBody is the size of a request. It leaves room for a whole prompt written as JSON escapes.
	MaxBody = 8 << 20
)

// The variables that tell an agent's processes who they are.
const (
	EnvURL     = "OYAKATA_URL"
	EnvToken   = "OYAKATA_TOKEN"
	EnvTaskID  = "OYAKATA_TASK_ID"
	EnvTraceID = "OYAKATA_TRACE_ID"
)

// version is set by the linker in a release build.
var version string

// Version names this build.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// Role is what a caller may do.
type Role string

// The roles.
const (
	Operator Role = "operator"
	Master   Role = "master"
	Worker   Role = "worker"
	Observer Role = "observer"
)

// Words names the role.
func (r Role) Words() phrase.Phrase { return phrase.Fixed(r).Words() }

// Locality says whether what a caller or worker reads stays on the operator's machines.
type Locality string

// The localities.
const (
	Local Locality = "local"
	Cloud Locality = "cloud"
)

// Words names the locality.
func (l Locality) Words() phrase.Phrase { return phrase.Fixed(l).Words() }

// Caller is who is asking. The zero value may do nothing.
type Caller struct {
	Role     Role
	Locality Locality
	TaskID   int64 // a worker's own task
	Attempt  int
	// Language is that of the prose in the answer. Empty means English, as it always is over MCP.
	Language string `json:"-"`
}

// Event is one change on the board. On the bus it carries no text: Message is added for each reader.
type Event struct {
	Seq       int64     `json:"seq"`
	Type      string    `json:"type"`
	Time      time.Time `json:"time"`
	TaskID    int64     `json:"task_id,omitempty"`
	TraceID   string    `json:"trace_id,omitempty"`
	Reason    Reason    `json:"reason,omitempty"`
	MessageID int64     `json:"message_id,omitempty"`
	Message   *Message  `json:"message,omitempty"`
}

// The event types other than task.<state>.
const (
	EventStep       = "task.step"
	EventAccepted   = "task.accepted"
	EventRejected   = "task.rejected"
	EventUndone     = "task.undone"
	EventReleased   = "task.released"
	EventEscalated  = "task.escalated"
	EventPermission = "task.permission" // a request is made or answered
	EventPosted     = "board.posted"
	EventWithdrawn  = "board.withdrawn"
	EventFiles      = "files.changed"
	EventHeld       = "worker.held"
	EventResumed    = "worker.resumed"
	EventLate       = "task.late"
	EventNodes      = "nodes.changed"
	EventRefused    = "policy.refused"
)

// EventTypes lists every type of event.
var EventTypes = []string{
	"task.queued", "task.running", "task.waiting", "task.done", "task.needs_review", "task.cancelled",
	EventStep, EventAccepted, EventRejected, EventUndone, EventReleased, EventEscalated, EventPermission, EventLate,
	EventHeld, EventResumed, EventNodes, EventPosted, EventWithdrawn, EventFiles, EventRefused,
}

// FileChanges is a digest of what changed in the project. Paths are relative to it, with slashes; a
// folder's ends in one.
type FileChanges struct {
	Created  []string   `json:"created,omitempty"`
	Modified []string   `json:"modified,omitempty"`
	Deleted  []string   `json:"deleted,omitempty"`
	Moved    []FileMove `json:"moved,omitempty"`
	More     int        `json:"more,omitempty"`    // changes beyond those listed
	Partial  bool       `json:"partial,omitempty"` // some were missed altogether
}

// FileMove is one rename.
type FileMove struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Status describes a hub.
type Status struct {
	Running  bool          `json:"running"`
	PID      int           `json:"pid"`
	URL      string        `json:"url"`
	MCPURL   string        `json:"mcp_url"`
	StateDir string        `json:"state_dir"`
	Project  string        `json:"project"`
	Version  string        `json:"version,omitempty"`
	OnDemand bool          `json:"on_demand"`
	Counts   map[State]int `json:"counts"`
	Spend    Spend         `json:"spend"`
	Unread   int           `json:"unread"`
	Seq      int64         `json:"seq"` // of the latest event
	Master   MasterState   `json:"master"`
	Nodes    []Node        `json:"nodes,omitempty"`
	Holds    []Hold        `json:"holds,omitempty"`
	// HookBacklog lists the hooks that have events yet to finish.
	HookBacklog []HookBacklog `json:"hook_backlog,omitempty"`
	// ClusterProblem says why no node can reach the hub.
	ClusterProblem string `json:"cluster_problem,omitempty"`
}

// MasterState is what is known of the master.
type MasterState struct {
	Running  bool   `json:"running"`
	Shell    bool   `json:"shell,omitempty"` // the operator is the master
	Title    string `json:"title,omitempty"`
	Activity string `json:"activity,omitempty"`
}

// Choices are what a delegation may name.
type Choices struct {
	Workers   []WorkerInfo `json:"workers"`
	Classes   []string     `json:"classes"`
	Checks    []string     `json:"checks"`
	Workspace string       `json:"workspace"` // the default
}

// SignIn is a link that signs one browser in to the dashboard.
type SignIn struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// SignInCode is the one-time code in the link of a SignIn.
type SignInCode struct {
	Code string `json:"code"`
}

// Session is what a browser gets for a code: a bearer token that acts as the operator, on REST only.
type Session struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// Spend is today's use against the daily budget. A zero budget means none.
type Spend struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
	// CostKnown is false if some of the tokens have no price, so that USD is too low.
	CostKnown    bool    `json:"cost_known"`
	BudgetTokens int64   `json:"budget_tokens"`
	BudgetUSD    float64 `json:"budget_usd"`
}

// WorkerInfo describes a worker that can be named in a delegation.
type WorkerInfo struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Traits    Traits   `json:"traits,omitzero"`
	Locality  Locality `json:"locality"`
	Access    string   `json:"access"`
	Model     string   `json:"model,omitempty"`
	Models    []string `json:"models,omitempty"` // that a delegation may choose
	Abilities string   `json:"abilities"`
	ForMaster bool     `json:"for_master"`
	Problem   string   `json:"problem,omitempty"` // why it cannot run now
	Nodes     []string `json:"nodes,omitempty"`   // that offer it
}

// Reload hands a hub the operator's configuration and environment.
type Reload struct {
	Config *ConfigFile `json:"config"` // nil keeps the one last approved
	Env    [][]byte    `json:"env"`    // bytes, since an environment need not be UTF-8
}

// Environ returns an environment as a Reload takes it.
func Environ(pairs []string) [][]byte {
	var env [][]byte
	for _, pair := range pairs {
		env = append(env, []byte(pair))
	}
	return env
}

// ConfigFile is AGENT.yaml as it was read. Path is empty if the project has none.
type ConfigFile struct {
	Root   string `json:"root"`
	Path   string `json:"path"`
	Source []byte `json:"source"`
}

// Changes lists how the configuration that the operator has just approved differs from the last, with
// any warnings about it.
type Changes struct {
	Changes  []string `json:"changes"`
	Warnings []string `json:"warnings"`
}

// HubCommand is the hidden command that runs a hub on demand. It reads a Reload on stdin, and writes
// a Started on stdout, in the language that its last argument names.
const HubCommand = "__hub"

// Started is an on-demand hub's report to the process that started it.
type Started struct {
	Changes
	Error *Error `json:"failure"` // Conflict if another hub came first
}

type callerKey struct{}

// WithCaller returns a context that carries an authenticated caller.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns the caller that ctx carries, or the zero Caller.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

// TokenRequest asks for a token for an agent or an outside client.
type TokenRequest struct {
	Role     Role     `json:"role"`
	Locality Locality `json:"locality,omitempty"`
}

// Text is a request or an answer that is one string.
type Text struct {
	Text string `json:"text"`
}
