// Package acp runs agents that speak the Agent Client Protocol (ACP). A worker's process is the client, which is a
// hidden command of this program. It starts the agent, gives it the prompt, answers its requests for permission, and
// prints events for the hub's parser. Since it runs under the shim and in the sandbox, it outlives a hub.
//
// Driver is the kind acp, which runs any such agent. A built-in CLI uses NewJob and NewParser, and is a Speaker.
package acp

import (
	"context"
	"encoding/json"
	"path/filepath"

	"oyakata/internal/phrase"
	"oyakata/workers/agentcli"
)

// ClientCommand is the hidden oyakata command that calls Run.
const ClientCommand = "__acp"

// Job is what the client is to do, beside the prompt. It holds no secret.
type Job struct {
	// Kind names the Speaker, if there is one.
	Kind    string
	WorkDir string
	// MCPURL is the hub's endpoint. It is empty if the agent's own launch connects it.
	MCPURL string
	Resume string
	// Model and Mode, if set, are chosen among those that the agent offers.
	Model, Mode string

	Permission agentcli.Permission
	// Output and UnconfinedCommands are as in agentcli.WorkerOptions.
	Output             string
	UnconfinedCommands []string
}

// NewJob returns the job of a run whose agent is connected to the hub, and given its model, by its own launch.
func NewJob(kind string, o agentcli.WorkerOptions) Job {
	return Job{Kind: kind, WorkDir: o.WorkDir, Resume: o.Resume, Permission: o.Permission, Output: o.Output, UnconfinedCommands: o.UnconfinedCommands}
}

// Save writes the job in a folder of launch files, and returns the Client of the process that does it.
func (j Job) Save(dir string) (client []string, err error) {
	file := filepath.Join(dir, "acp-job.json")
	return []string{ClientCommand, file}, agentcli.WriteJSON(file, j)
}

// MustAsk reports whether only the agent's requests for permission hold it to its access.
func MustAsk(p agentcli.Permission) bool { return !p.Sandboxed && !p.Full() }

// Abilities says in a phrase what an agent can do outside our sandbox.
func Abilities(p agentcli.Permission) phrase.Phrase {
	if p.Full() {
		return agentcli.ToolAbilities(p)
	}
	return phrase.Sprintf("%s, unless the operator allows a request", agentcli.ToolAbilities(p))
}

// Speaker is an agentcli.CLI whose workers speak ACP. Its launch must make it ask where MustAsk holds.
type Speaker interface {
	// NewDialect is called in the client, before the agent starts.
	NewDialect(Job, *Reporter) (Dialect, error)
}

// Dialect adds what an agent tells only by means of its own: its usage, its retries and its errors. The client
// then takes no usage from the protocol, and no message for an error. Any field may be zero.
type Dialect struct {
	// Args and Env are added to the agent's.
	Args, Env []string
	// Capabilities goes into the _meta of the client's.
	Capabilities map[string]any
	// Opened is called once the agent has a conversation, and before it is prompted.
	Opened func(ctx context.Context, session string) error
	// Asked is called when a request for permission comes, with its call's id and input. The function that it returns
	// is given the decision, before the protocol carries that.
	Asked func(ctx context.Context, callID string, input any) (decided func(allowed bool))
	// Lost reports whether the agent refused a request with these words only because it lost it. It is then sent again.
	Lost func(ctx context.Context, refusal string) bool
	// Intercept sees each message after the first prompt, except requests for permission, and reports whether it has dealt with it.
	Intercept func(method string, params json.RawMessage) bool
	// TurnEnded returns once all that happened in the turn has been reported.
	TurnEnded func(context.Context)
	// Close is called when the agent has exited.
	Close func()
}
