package gemma

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
	"oyakata/workers/builtin"
)

// Kind is this agent's kind of worker, and the name of the worker that exists without any settings.
const Kind = "gemma"

// Driver is the driver of the kind gemma.
type Driver struct{ builtin.Driver }

// settings are the keys of AGENT.yaml that this driver reads itself.
type settings struct {
	builtin.ModelSettings
	Encoding string                   `json:"encoding"`    // of project files that are not Unicode
	Servers  map[string]api.MCPServer `json:"mcp_servers"` // which offer further tools
}

func settingsOf(w workers.Worker) settings {
	s, _ := w.Settings.(settings) // nil if AGENT.yaml does not mention the worker
	return s
}

func (Driver) Kind() string               { return Kind }
func (Driver) Traits() workers.Traits     { return workers.Traits{BuiltIn: true, LocalWithItsModel: true} }
func (Driver) Free(w workers.Worker) bool { return w.Locality == api.Local }

func (Driver) Keys() []string {
	return builtin.Keys("access", "allow_commands", "network", "mcp_servers", "encoding")
}

func (Driver) ReadSettings(m yamlfile.Mapping) any {
	return settings{
		ModelSettings: builtin.ReadModelSettings(m),
		Encoding:      readEncoding(m.Get("encoding")),
		Servers:       readServers(m.Get("mcp_servers")),
	}
}

func readEncoding(n yamlfile.Node) string {
	name := yamlfile.Fold(n.Code())
	if _, err := text.LookupEncoding(name); err != nil {
		n.Errorf("%v", err)
	}
	return name
}

func readServers(n yamlfile.Node) map[string]api.MCPServer {
	servers := map[string]api.MCPServer{}
	for _, e := range n.Entries(yamlfile.Fold) {
		m := e.Value.Mapping("command", "url", "token_env")
		s := api.MCPServer{URL: m.Get("url").URL("http", "https"), TokenEnv: m.Get("token_env").Code()}
		if m.Has("command") == m.Has("url") || m.Has("command") && m.Has("token_env") {
			e.Value.Errorf("give either command: [program, argument], or url with an optional token_env")
		} else if m.Has("command") {
			s.Command = m.Get("command").Command()
		}
		servers[e.Value.CheckName(yamlfile.Fold(e.Key))] = s
	}
	return servers
}

func (d Driver) Configure(w *workers.Worker, m workers.Machine) {
	d.Driver.Configure(w, m)
	if w.Locality == "" && w.OwnModel {
		w.Locality = api.Local
	}
}

func (Driver) Anchor(w *workers.Worker, root string) {
	s := settingsOf(*w)
	s.Servers = maps.Clone(s.Servers)
	for name, server := range s.Servers {
		if len(server.Command) > 0 && strings.Contains(server.Command[0], "/") && !filepath.IsAbs(server.Command[0]) {
			server.Command = slices.Concat([]string{filepath.Join(root, server.Command[0])}, server.Command[1:])
			s.Servers[name] = server
		}
	}
	w.Settings = s
}

func (Driver) Examine(ctx context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(ctx, builtin.ExamineTimeout)
	defer cancel()
	job, env := JobFor(w, m.Root, m.State), w.Environ(m.Env)
	job.Sandboxed = w.HasSandbox
	model, caveats, err := examine(ctx, job, env)
	for _, name := range slices.Sorted(maps.Keys(job.Servers)) {
		server := job.Servers[name]
		if err := runnable.CheckCommand(server.Command, m.Root, env); err != nil {
			caveats = append(caveats, phrase.Sprintf("%s: %v", "mcp_servers."+name, err))
		}
		if server.TokenEnv != "" && environ.Get(env, server.TokenEnv) == "" {
			caveats = append(caveats, phrase.Sprintf("mcp_servers.%s: the worker has no %s: export it, then run `oyakata reload`", name, server.TokenEnv))
		}
	}
	return workers.Diagnosis{Description: w.AtAccess(model), Caveats: caveats}, err
}

func (Driver) Abilities(w workers.Worker) phrase.Phrase {
	var abilities phrase.Phrase
	switch {
	case w.Access == "full":
		abilities = phrase.Sprintf("reads, edits and runs anything")
	case w.HasSandbox:
		abilities = w.SandboxedAbilities()
	case w.Access != "edit":
		abilities = phrase.Sprintf("only reads")
	case len(w.AllowCommands) > 0:
		abilities = phrase.Sprintf("reads and edits files; runs only `%s`", strings.Join(w.AllowCommands, "`, `"))
	default:
		abilities = phrase.Sprintf("reads and edits files; cannot run commands")
	}
	return phrase.Sprintf("the built-in agent, on a small model: give it short, concrete tasks; %s", abilities)
}

// JobFor returns what the agent is told of w, to work in dir. Its file tools see nothing of the state
// folder but its workspace.
func JobFor(w workers.Worker, dir, state string) api.AgentJob {
	s := settingsOf(w)
	return api.AgentJob{
		Provider: s.Provider, BaseURL: w.BaseURL, Model: w.Model, Context: s.Context, LocalOnly: w.Locality == api.Local,
		WorkDir: dir, Access: w.Access, Network: w.Network, Hosts: w.Hosts, AllowCommands: w.AllowCommands, Servers: s.Servers,
		Hide: []string{state}, Encoding: s.Encoding,
	}
}

// SandboxNeeds lets the agent reach its model server and, unless the task is local-only, its MCP servers.
func (Driver) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	needs := workers.SandboxNeeds{
		Pass:  llm.Variables,
		Hosts: llm.Addresses(llm.Options{URL: in.Worker.BaseURL, Env: in.Environ}),
	}
	if in.Worker.Locality == api.Local {
		needs.Direct = slices.Clone(needs.Hosts)
	}
	if in.Confine.Offline {
		return needs, nil
	}
	for _, server := range settingsOf(in.Worker).Servers {
		if server.URL != "" {
			needs.Hosts = append(needs.Hosts, server.URL)
		}
		if server.TokenEnv != "" {
			needs.Pass = append(needs.Pass, server.TokenEnv)
		}
		for _, word := range server.Command {
			if filepath.IsAbs(word) && runnable.IsProgram(word) {
				needs.Read = append(needs.Read, word)
			}
		}
	}
	return needs, nil
}

func (Driver) Command(in workers.Invocation) (workers.Process, error) {
	if err := os.MkdirAll(in.KindDir, 0o700); err != nil {
		return workers.Process{}, err
	}
	job := JobFor(in.Worker, in.WorkDir, in.State)
	job.Access = in.Delegation.Access
	job.Brief, job.Prompt, job.Resume = in.Context, in.Prompt, in.Resume != ""
	job.Conversation = filepath.Join(in.KindDir, filepath.Base(cmp.Or(in.Resume, rand.Text()+".json")))
	job.Offline, job.Output = in.Confine.Offline, in.Confine.Output
	job.Writable = in.WritablePaths
	job.Hide = append(job.Hide, in.HiddenPaths...)
	// At full access an isolated task has a sandbox too, which is enough to keep it local.
	job.Sandboxed = in.Sandboxed || in.Confine.Isolated && in.Confine.Offline
	job.Proxied = in.Proxied
	return builtin.Process(job, api.GemmaCommand)
}
