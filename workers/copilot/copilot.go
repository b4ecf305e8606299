// Package copilot is all that is known about GitHub Copilot CLI, as a worker and as a master.
package copilot

import (
	"errors"
	"path/filepath"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind copilot.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI and acp.Speaker.
type cli struct{}

// object is a JSON object.
type object = map[string]any

const (
	tokenVariable        = "COPILOT_GITHUB_TOKEN"
	providerVariable     = "COPILOT_PROVIDER_BASE_URL"
	instructionsVariable = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
)

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "copilot", MasterName: "copilot-cli", Aliases: []string{"github-copilot"}, Title: "Copilot CLI", Program: "copilot",
		Install: "npm install -g @github/copilot",
		SignIn:  phrase.SignInToCopilot.With(),
		Tested:  "1.0.102", Node: 20,
		LocalModel: true, PersonalSignIn: true,
	}
}

func userFolder(env []string) string { return agentcli.Folder(env, "COPILOT_HOME", ".copilot") }

// Variables does not claim GH_TOKEN or GITHUB_TOKEN, which Copilot also takes, since they are meant for much else.
func (cli) Variables(env []string) workers.Variables {
	return workers.Variables{
		Keys:         []string{tokenVariable, "COPILOT_PROVIDER_API_KEY*", "COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_HEADERS"},
		Markers:      []string{"COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR", "COPILOT_AGENT_SESSION_ID", "COPILOT_LOADER_PID", "COPILOT_RUN_APP"},
		SettingsFile: filepath.Join(userFolder(env), "mcp-config.json"),
		Home:         "COPILOT_HOME",
	}
}

func (cli) Login(env []string, _ string) agentcli.Login {
	return agentcli.Login{
		Variables: []string{tokenVariable, "GH_TOKEN", "GITHUB_TOKEN", providerVariable},
		Files:     []string{filepath.Join(agentcli.Folder(env, "GH_CONFIG_DIR", ".config/gh"), "hosts.yml")},
		Settings:  map[string][]string{filepath.Join(userFolder(env), "config.json"): {`"login"`}},
	}
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase { return acp.Abilities(p) }

func (cli) NewParser() workers.Parser { return acp.NewParser() }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	launch, err := launchFor(o.Session)
	if err != nil {
		return launch, err
	}
	launch.Args = append(launch.Args, "--no-remote-export")
	if !o.Full() {
		// GitHub's own MCP servers could change the user's repositories, and the variable would stop it asking.
		launch.Args = append(launch.Args, "--disable-builtin-mcps", "--disallow-temp-dir")
		launch.Env = append(launch.Env, "COPILOT_ALLOW_ALL=false", "COPILOT_ASSISTED_APPROVAL=false")
	}
	if !o.Fetches() {
		launch.Args = append(launch.Args, "--excluded-tools=web_fetch")
	}
	if !o.UsesNetwork() {
		launch.Args = append(launch.Args, "--excluded-tools=web_search")
	}
	if o.Interactive {
		launch.Args = append(launch.Args, agentcli.Flag("--resume", o.Resume)...)
		if !acp.MustAsk(o.Permission) { // as the client approves them
			launch.Args = append(launch.Args, "--allow-all")
		}
		return launch, nil
	}
	launch.Args = append(launch.Args, "--acp", "--no-ask-user")
	launch.Client, err = acp.NewJob(c.Info().Kind, o).Save(o.Dir)
	return launch, err
}

// Master gives the brief as a file of instructions, since Copilot takes MCP instructions from all servers or from none.
func (cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	o.MCPURL = agentcli.WithoutBrief(o.MCPURL)
	launch, err := launchFor(o.Session)
	if err != nil {
		return launch, err
	}
	c := newCompanion(o)
	briefs, plugin := filepath.Join(o.Dir, "brief"), filepath.Join(o.Dir, "plugin")
	if err := errors.Join(
		agentcli.WriteFile(filepath.Join(briefs, ".github", "instructions", "oyakata.instructions.md"), "---\napplyTo: \"**\"\n---\n"+o.Brief),
		agentcli.WriteJSON(filepath.Join(plugin, "plugin.json"), object{"name": agentcli.ServerName, "version": "1.0.0", "hooks": "hooks.json"}),
		agentcli.WriteJSON(filepath.Join(plugin, "hooks.json"), object{"version": 1, "hooks": c.hooks()}),
	); err != nil {
		return launch, err
	}
	folders := strings.TrimPrefix(environ.Get(workers.UndoOverrides(o.Env), instructionsVariable)+","+briefs, ",")
	launch.Env = append(launch.Env, workers.Override(o.Env, instructionsVariable, folders)...)
	launch.Args = append(append(launch.Args, "--plugin-dir="+plugin), o.Args...)
	launch.Companion = c
	launch.Finish, err = c.start()
	return launch, err
}

// launchFor connects Copilot to the hub and to the session's model.
func launchFor(s agentcli.Session) (launch agentcli.Launch, err error) {
	launch.Args = agentcli.Flag("--model", s.Model)
	if s.BaseURL != "" {
		if launch.Env, err = baseURLEnv(s); err != nil {
			return launch, err
		}
	}
	if s.MCPURL == "" {
		return launch, nil
	}
	file := filepath.Join(s.Dir, "copilot-mcp.json")
	launch.Args = append(launch.Args, "--additional-mcp-config=@"+file, "--allow-tool="+agentcli.ServerName)
	return launch, agentcli.WriteJSON(file, object{"mcpServers": object{agentcli.ServerName: object{
		"type": "http", "url": s.MCPURL, "tools": []string{"*"}, "timeout": agentcli.CallTimeout.Milliseconds(),
		"headers": object{"Authorization": agentcli.Bearer},
	}}})
}

// baseURLEnv points Copilot at the session's server and at nothing else, and empties all that is meant for another.
func baseURLEnv(s agentcli.Session) ([]string, error) {
	base, err := s.OpenAIBase()
	if err != nil {
		return nil, err
	}
	if s.Model == "" {
		return nil, phrase.Errorf("a base_url needs a model for Copilot CLI: set model beside it in AGENT.yaml")
	}
	env := []string{"COPILOT_PROVIDER_API_KEY=" + s.BaseURLKey()}
	for _, pair := range [][2]string{{providerVariable, base}, {"COPILOT_PROVIDER_TYPE", "openai"}, {"COPILOT_OFFLINE", "true"}} {
		env = append(env, workers.Override(s.Env, pair[0], pair[1])...)
	}
	for _, name := range []string{"API_KEY_COMMAND", "BEARER_TOKEN", "HEADERS", "WIRE_API", "TRANSPORT", "WIRE_MODEL", "MODEL_ID"} {
		if name = "COPILOT_PROVIDER_" + name; environ.Get(s.Env, name) != "" {
			env = append(env, name+"=")
		}
	}
	return env, nil
}
