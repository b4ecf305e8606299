// Package builtin is what the drivers of our own agents share. Such an agent is a hidden command of this
// program that reads its job as JSON on stdin, talks to a model server, and prints api.AgentEvent lines.
package builtin

import (
	"encoding/json"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/shim"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

// ExamineTimeout is how long doctor gives a model server.
const ExamineTimeout = 10 * time.Second

// Driver is for the driver of a built-in agent to embed.
type Driver struct{ workers.Defaults }

func (Driver) Program(workers.Worker, workers.Machine) (string, error) { return shim.Self() }
func (Driver) Detected(m workers.Machine) bool                         { return m.HasModelServer() }
func (Driver) NewParser() workers.Parser                               { return &parser{} }

// Configure names the worker's model server, and works out whether the model runs on this machine.
func (Driver) Configure(w *workers.Worker, m workers.Machine) {
	endpoint, loopback := llm.Endpoint(w.BaseURL, w.Environ(m.Env))
	w.Endpoint = endpoint
	w.OwnModel = (loopback || w.Locality == api.Local) && !llm.Forwarded(w.Model)
}

// Keys returns the keys of AGENT.yaml that apply to every built-in agent, and more.
func Keys(more ...string) []string {
	return append(workers.ProcessKeys("model", "models", "price", "fallback", "base_url", "provider", "context"), more...)
}

// ModelSettings is for the settings of a built-in agent to embed.
type ModelSettings struct {
	Provider string `json:"provider"` // ollama or openai
	Context  int    `json:"context"`  // the window, in tokens
}

var providerAliases = map[string]string{"lmstudio": "openai", "lm-studio": "openai", "lm studio": "openai"}

// ReadModelSettings reads a worker's entry in AGENT.yaml.
func ReadModelSettings(m yamlfile.Mapping) ModelSettings {
	return ModelSettings{
		Provider: m.Get("provider").Alias(providerAliases).Enum("", "ollama", "openai"),
		Context:  m.Get("context").Int(0, 256, 1<<24),
	}
}

// Process returns the process that runs a command of this program on a job.
func Process(job any, args ...string) (workers.Process, error) {
	input, err := json.Marshal(job)
	return workers.Process{Args: args, Stdin: string(input)}, err
}
