package api

import (
	"encoding/json"

	"oyakata/internal/phrase"
)

// GemmaCommand is the hidden command that runs the built-in coding agent as a worker. It reads an
// AgentJob on stdin, and writes an AgentEvent a line.
const GemmaCommand = "__gemma"

// AgentJob is one run of the built-in agent.
type AgentJob struct {
	// Brief is what the agent must know beside its task, as sections of Markdown.
	Brief  string `json:"brief"`
	Prompt string `json:"prompt"`
	// Conversation is the file in which it is kept. With Resume it must exist, and is continued.
	Conversation string `json:"conversation"`
	Resume       bool   `json:"resume"`

	Provider  string `json:"provider"`
	BaseURL   string `json:"base_url"`
	Model     string `json:"model"`
	Context   int    `json:"context"`
	LocalOnly bool   `json:"local_only"`
	// Proxied says that the only way off loopback is a sandbox's proxy, which the environment names.
	Proxied bool `json:"proxied"`

	WorkDir       string               `json:"work_dir"`
	Access        string               `json:"access"`
	Network       bool                 `json:"network"`
	Hosts         []string             `json:"hosts"` // what a sandbox lets it reach without Network
	AllowCommands []string             `json:"allow_commands"`
	Hide          []string             `json:"hide"` // from its file tools
	Servers       map[string]MCPServer `json:"servers"`
	Encoding      string               `json:"encoding,omitempty"` // of files that are not Unicode

	// Sandboxed says that it runs in a sandbox that holds it to its access, so that its shell needs none.
	Sandboxed bool `json:"sandboxed"`
	// Offline leaves it no way to the network: no fetch tool, no MCP server, and a shell only in a
	// sandbox. Full access then counts as edit.
	Offline bool `json:"offline"`
	// Output is the private folder of a withheld task, and implies Offline. It must exist. The workspace
	// is then read-only, and what is written goes to the same relative path under Output.
	Output string `json:"output"`
	// Writable are absolute folders and files that are written in place even so. They may lie outside
	// the workspace.
	Writable []string `json:"writable"`
}

// HermesCommand is the command of the research agent. With HermesWork after it, it runs as a worker:
// it reads a ResearchJob on stdin, and writes an AgentEvent a line.
const (
	HermesCommand = "hermes"
	HermesWork    = "__work"
)

// Research is what AGENT.yaml says of a research agent. What is zero is left to its config.yaml.
type Research struct {
	Home         string `json:"home"`
	Search       string `json:"search"`
	SearchURL    string `json:"search_url"`
	AllowPrivate *bool  `json:"allow_private_hosts"`
}

// ResearchFiles are the local documents of a research task. Every path is absolute.
type ResearchFiles struct {
	Paths   []string `json:"paths"`
	Allowed []string `json:"allowed"` // where they may be
	Hidden  []string `json:"hidden"`  // what is left out, even there
	// ModelHere says that the task counts as local only if its model server is on loopback.
	ModelHere bool `json:"model_here"`
}

// ResearchJob is one run of the research agent.
type ResearchJob struct {
	Research
	Prompt     string            `json:"prompt"`
	Language   string            `json:"language"` // the project's, if it states one
	Background string            `json:"background"`
	Options    map[string]string `json:"options"`
	// Earlier is the id of the run to go on from. Prompt then follows it up, unless Again says that
	// the run is only to be finished.
	Earlier string `json:"earlier"`
	Again   bool   `json:"again"`
	// SpareHome is used when ~/.hermes is another program's.
	SpareHome string `json:"spare_home"`
	// Files, if it has any paths, is what to research in place of the web.
	Files ResearchFiles `json:"files,omitzero"`
	// Store, if set, takes all that would be written to the home, for a task that is withheld.
	Store string `json:"store"`

	Provider  string `json:"provider"`
	BaseURL   string `json:"base_url"`
	Model     string `json:"model"`
	Context   int    `json:"context"`
	LocalOnly bool   `json:"local_only"`
	// Proxied is as for AgentJob.
	Proxied bool `json:"proxied"`
}

// MCPServer is a further source of tools: a program, or else a URL.
type MCPServer struct {
	Command  []string `json:"command,omitempty"`
	URL      string   `json:"url,omitempty"`
	TokenEnv string   `json:"token_env,omitempty"` // the variable that holds its bearer token
}

// The types of AgentEvent.
const (
	AgentStart  = "start"
	AgentSay    = "say"
	AgentCall   = "call"
	AgentOutput = "output"
	AgentFault  = "fault" // a call that failed
	AgentNote   = "note"
	AgentDone   = "done"   // Text is the answer
	AgentFailed = "failed" // Text is the cause
)

// The causes of AgentFailed that decide what happens next.
const (
	CauseExhausted      = "exhausted" // a rate limit or an overload
	CauseOutage         = "outage"    // a server's error, or a lost connection
	CauseNoServer       = "no_server" // no model server was found
	CauseNoCredits      = "no_credits"
	CauseNoConversation = "no_conversation"
)

// AgentEvent is one thing that a built-in agent did.
type AgentEvent struct {
	Type    string `json:"type"`
	Text    string `json:"text,omitempty"`
	Session string `json:"session,omitempty"` // once the conversation has been saved
	Model   string `json:"model,omitempty"`   // at the start: the one that it really uses
	Usage   Usage  `json:"usage,omitzero"`    // of this run, so far
	Denied  string `json:"denied,omitempty"`  // the call that its access refused
	Cause   string `json:"cause,omitempty"`
	// Retry marks a note that a request to the model has failed, and will be sent again.
	Retry bool `json:"retry,omitempty"`
	// CommandFailed marks the output of a command that ran, and did not succeed.
	CommandFailed bool `json:"command_failed,omitempty"`
	// Words is the Text of AgentFailed as a phrase, for a reader of either language.
	Words json.RawMessage `json:"words,omitempty"`
}

// AgentFailure returns the event with which an agent ends on err.
func AgentFailure(err error, cause string) AgentEvent {
	words, _ := json.Marshal(phrase.Of(err)) // a phrase holds only strings
	return AgentEvent{Type: AgentFailed, Text: err.Error(), Cause: cause, Words: words}
}
