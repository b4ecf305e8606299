// Package opencode is all that is known about OpenCode, as a worker and as a master.
package opencode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind opencode.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI and acp.Speaker.
type cli struct{}

// object is a JSON object.
type object = map[string]any

const (
	// configVariable holds settings that outrank the user's and the project's, and are merged with them.
	configVariable = "OPENCODE_CONFIG_CONTENT"
	// askingAgent names the agent that asks before it acts. An agent's own rules outrank all others.
	askingAgent = "oyakata-worker"
	// baseURLProvider names the provider that stands for a base_url.
	baseURLProvider = "oyakata"
)

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "opencode", MasterName: "opencode", Aliases: []string{"open-code"}, Title: "OpenCode", Program: "opencode",
		Install:    "npm install -g opencode-ai",
		SignIn:     phrase.SignInToOpenCode.With(),
		Tested:     "1.19.5",
		LocalModel: true, PersonalSignIn: true, EstimatesCost: true,
	}
}

// sharedKeys are those that other kinds own too, by the provider that takes each.
var sharedKeys = map[string]string{
	"ANTHROPIC_API_KEY": "anthropic", "OPENAI_API_KEY": "openai", "GEMINI_API_KEY": "google", "GOOGLE_API_KEY": "google",
	"DASHSCOPE_API_KEY": "alibaba",
}

func (cli) Variables(env []string) workers.Variables {
	vars := workers.Variables{
		Keys:         []string{"OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT"},
		Markers:      []string{"OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT", passwordVariable, userVariable},
		SettingsFile: filepath.Join(configFolder(env), "opencode.json"),
		Home:         "XDG_DATA_HOME",
	}
	for key := range sharedKeys {
		vars.Keys = append(vars.Keys, key)
	}
	return vars
}

func (cli) Login(env []string, workDir string) agentcli.Login {
	user := readUser(env, workDir)
	login := agentcli.Login{Chosen: len(user.logins) > 0 || len(user.declaredProviders()) > 0}
	for _, provider := range knownProviders {
		login.Variables = append(login.Variables, provider.Env...)
	}
	return login
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase { return acp.Abilities(p) }

func (cli) NewParser() workers.Parser { return acp.NewParser() }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	user := readUser(o.Env, o.WorkDir)
	// A task has its own copy to go back to, and nobody has chosen to publish its conversation.
	ours := object{"snapshot": false, "share": "disabled", "permission": deniedTools(o)}
	job := acp.NewJob(c.Info().Kind, o)
	if acp.MustAsk(o.Permission) {
		job.Mode = askingAgent
		ours["agent"] = object{askingAgent: object{"mode": "primary", "permission": askingRules(o, user)}}
		// These would run the project's own code after an edit, unasked.
		ours["formatter"], ours["lsp"] = false, false
	}
	launch, err := launchWith(o.Session, ours)
	if err != nil {
		return launch, err
	}
	launch.Env = append(launch.Env, "OPENCODE_DISABLE_AUTOUPDATE=1")
	launch.Env = append(launch.Env, unusedKeys(o.Session, user)...)
	if o.Sandboxed || o.BaseURL != "" {
		launch.Env = append(launch.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
	}
	if o.Interactive {
		launch.Client, launch.Args = []string{TerminalCommand}, append(agentcli.Flag("--session", o.Resume), agentcli.Flag("--agent", job.Mode)...)
		return launch, nil
	}
	launch.Args = []string{"acp"}
	launch.Client, err = job.Save(o.Dir)
	return launch, err
}

// deniedTools returns the rules that take tools away from a worker.
func deniedTools(o agentcli.WorkerOptions) object {
	denied := object{}
	if !o.Interactive { // nobody would answer
		denied["question"], denied["plan_enter"] = "deny", "deny"
	}
	if !o.Fetches() {
		denied["webfetch"] = "deny"
	}
	if !o.UsesNetwork() {
		denied["websearch"] = "deny"
	}
	if o.Sandboxed && !o.Network && !hasRipgrep(o.Env) { // which it would fetch from GitHub
		denied["grep"], denied["glob"] = "deny", "deny"
	}
	return denied
}

func hasRipgrep(env []string) bool {
	_, notOnPath := environ.LookPath(env, "rg")
	_, notFetched := os.Stat(filepath.Join(cacheFolder(env), "bin", "rg"))
	return notOnPath == nil || notFetched == nil
}

// askingRules make OpenCode ask before all that is not reading. Of the rules that match, it takes the last. They are
// written in the order of their names, which puts a wildcard before its exceptions.
func askingRules(o agentcli.WorkerOptions, user userSetup) object {
	// The tools of MCP servers have an underscore in their names. A sub-agent would have rules of its own.
	rules := object{"*_*": "ask", agentcli.ServerName + "_*": "allow", "task": "deny"}
	for _, tool := range []string{"bash", "edit", "webfetch", "websearch"} {
		rules[tool] = "ask"
	}
	for tool, rule := range user.denyRules() {
		if _, byPattern := rule.(json.RawMessage); !byPattern || rules[tool] == "ask" || tool == "external_directory" {
			rules[tool] = rule
		}
	}
	for tool, rule := range deniedTools(o) {
		rules[tool] = rule
	}
	return rules
}

// Master leaves the brief to the MCP instructions.
func (cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	launch, err := launchWith(o.Session, object{"permission": object{agentcli.ServerName + "_*": "allow"}})
	if err != nil {
		return launch, err
	}
	server, err := newServer(o.Env)
	if err != nil {
		return launch, err
	}
	launch.Args = o.Args
	if choosesServer(o.Args) {
		server = nil
	} else {
		launch.Args, launch.Env = append(server.args(), o.Args...), append(launch.Env, server.env()...)
	}
	launch.Companion, launch.Finish = startCompanion(server, rememberSettings(o.Env, o.WorkDir))
	return launch, nil
}

// choosesServer reports whether the operator's own arguments say where OpenCode's server is to listen, or that it has none.
func choosesServer(args []string) bool {
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); name == "--port" || name == "--hostname" || name == "--mini" {
			return true
		}
	}
	return false
}

// launchWith hands OpenCode these settings, with the hub and the session's model, on top of any in the user's variable.
func launchWith(s agentcli.Session, ours object) (launch agentcli.Launch, err error) {
	if s.MCPURL != "" {
		ours["mcp"] = object{agentcli.ServerName: object{
			"type": "remote", "url": s.MCPURL, "oauth": false, "enabled": true, "timeout": agentcli.CallTimeout.Milliseconds(),
			"headers": object{"Authorization": "Bearer {env:" + api.EnvToken + "}"},
		}}
	}
	switch {
	case s.BaseURL != "":
		if err := useBaseURL(s, ours); err != nil {
			return launch, err
		}
		launch.Env = []string{agentcli.BaseURLKeyVariable + "=" + s.BaseURLKey()}
	case s.Model != "" && !strings.Contains(s.Model, "/"):
		return launch, phrase.Errorf("OpenCode names a model as provider/model, and %q has no provider: take a name from `opencode models`", s.Model)
	case s.Model != "":
		ours["model"] = s.Model
	}
	settings, err := parseSettings([]byte(environ.Get(workers.UndoOverrides(s.Env), configVariable)))
	if err != nil {
		return launch, phrase.Errorf("%s is not JSON: mend or unset it: %w", configVariable, err)
	}
	merge(settings, ours)
	content, err := json.Marshal(settings)
	launch.Env = append(launch.Env, workers.Override(s.Env, configVariable, string(content))...)
	return launch, err
}

// useBaseURL makes the session's server the only provider, so that not even a title is made elsewhere.
func useBaseURL(s agentcli.Session, ours object) error {
	base, err := s.OpenAIBase()
	if err != nil {
		return err
	}
	if s.Model == "" {
		return phrase.Errorf("OpenCode cannot choose a model on a base_url: set model beside it in AGENT.yaml")
	}
	ours["provider"] = object{baseURLProvider: object{
		"npm": "@ai-sdk/openai-compatible", "name": "base_url", "models": object{s.Model: object{}},
		"options": object{"baseURL": base, "apiKey": "{env:" + agentcli.BaseURLKeyVariable + "}"},
	}}
	model := baseURLProvider + "/" + s.Model
	ours["enabled_providers"], ours["model"], ours["small_model"], ours["share"] = []string{baseURLProvider}, model, model, "disabled"
	return nil
}

// merge sets in settings all that more says.
func merge(settings, more object) {
	for key, value := range more {
		old, wasObject := settings[key].(object)
		if added, isObject := value.(object); wasObject && isObject {
			merge(old, added)
		} else {
			settings[key] = value
		}
	}
}
