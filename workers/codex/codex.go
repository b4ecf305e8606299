// Package codex is all that is known about Codex CLI, as a worker and as a master.
package codex

import (
	"fmt"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind codex.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI.
type cli struct{}

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "codex", MasterName: "codex-cli", Title: "Codex CLI", Program: "codex",
		Install: "npm install -g @openai/codex",
		SignIn:  phrase.SignInToCodex.With(),
		Tested:  "0.177.3", Node: 16,
		LocalModel: true, PersonalSignIn: true, PricedAliases: []string{""},
	}
}

func userFolder(env []string) string { return agentcli.Folder(env, "CODEX_HOME", ".codex") }

func (cli) Variables(env []string) workers.Variables {
	return workers.Variables{
		Keys:         []string{"OPENAI_*KEY", "AZURE_OPENAI_*KEY", "CODEX_*KEY", "CODEX_*TOKEN"},
		Markers:      []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX*", "CODEX_MANAGED_*"},
		SettingsFile: filepath.Join(userFolder(env), "config.toml"),
		Home:         "CODEX_HOME",
	}
}

// Login leaves out OPENAI_API_KEY, which Codex sends only to a provider that names it.
func (cli) Login(env []string, _ string) agentcli.Login {
	dir := userFolder(env)
	return agentcli.Login{
		Variables: []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
		Files:     []string{filepath.Join(dir, "auth.json"), filepath.Join(dir, ".env")},
		Settings:  map[string][]string{filepath.Join(dir, "config.toml"): {"model_provider", "cli_auth_credentials_store"}},
	}
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase {
	switch {
	case p.Full():
		return agentcli.ToolAbilities(p)
	case !p.Edit():
		return phrase.Sprintf("reads files and runs commands in a sandbox that can write nothing and has no network")
	case p.UsesNetwork():
		return phrase.Sprintf("reads and edits files, and runs any command in a sandbox with the network; cannot commit")
	}
	return phrase.Sprintf("reads and edits files, and runs any command in a sandbox without the network; cannot commit")
}

func (cli) NewParser() workers.Parser { return &parser{} }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	launch, err := c.launch(o.Session, false)
	if err != nil {
		return agentcli.Launch{}, err
	}
	sandbox, reach := "read-only", ""
	switch {
	case o.Full(), o.Sandboxed:
		sandbox = "danger-full-access"
	case o.Edit():
		sandbox, reach = "workspace-write", o.Output
	}
	args := slices.Concat(o.Headless("exec", "--json", "--skip-git-repo-check"), []string{"--sandbox=" + sandbox}, agentcli.Flag("--add-dir", reach), launch.Args,
		configFlags(`approval_policy="never"`))
	if o.Sandboxed {
		args = append(args, configFlags(sandboxConfig(o.Env)...)...)
	} else if !o.Full() {
		// A command that one of the user's rules allows would run outside the sandbox.
		args = append(args, o.Headless("--ignore-rules")...)
		args = append(args, configFlags(fmt.Sprint("sandbox_workspace_write.network_access=", o.UsesNetwork()))...)
	}
	if !o.UsesNetwork() {
		args = append(args, configFlags(`web_search="disabled"`)...)
	}
	if o.Interactive { // a shared background server would not be in this sandbox
		args = append(args, "--no-daemon")
	}
	// Every option comes before `resume`: a thread does not remember its sandbox.
	if o.Resume != "" {
		args = append(args, "resume", "--", o.Resume)
	}
	launch.Args = append(args, o.Headless("-")...)
	launch.Transcripts = workers.Transcripts{Root: userFolder(o.Env), Below: "sessions"}
	return launch, nil
}

// Master leaves the brief to the MCP instructions, since developer_instructions would replace the user's own.
func (c cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	launch, err := c.launch(o.Session, true)
	if err != nil {
		return agentcli.Launch{}, err
	}
	// A shared background server would not have this launch's environment.
	launch.Args = slices.Concat([]string{"--no-daemon"}, launch.Args, o.Args)
	launch.Companion = companion{agentcli.NewActivityTracker(), o.Session}
	return launch, nil
}

func (cli) launch(s agentcli.Session, needsHub bool) (agentcli.Launch, error) {
	launch := agentcli.Launch{Args: agentcli.Flag("--model", s.Model)}
	// A login shell reads /etc/profile, which on many systems replaces PATH, and so loses oyakata.
	launch.Args = append(launch.Args, configFlags("allow_login_shell=false")...)
	if s.MCPURL != "" {
		const server = "mcp_servers." + agentcli.ServerName + "."
		launch.Args = append(launch.Args, configFlags(
			server+"url="+agentcli.QuoteTOML(s.MCPURL),
			server+"bearer_token_env_var="+agentcli.QuoteTOML(api.EnvToken),
			server+`default_tools_approval_mode="approve"`,
			// Otherwise the model sees no tool until it searches, and little of the instructions.
			server+`omit_tools_from=["deferred","code_mode"]`,
			fmt.Sprint(server, "tool_timeout_sec=", agentcli.CallTimeout.Seconds()),
			fmt.Sprint(server, "required=", needsHub),
		)...)
	}
	if s.BaseURL != "" {
		base, err := s.OpenAIBase()
		if err != nil {
			return agentcli.Launch{}, err
		}
		const provider = "model_providers." + agentcli.ServerName + "."
		launch.Args = append(launch.Args, configFlags(
			"model_provider="+agentcli.QuoteTOML(agentcli.ServerName), provider+`name="base_url"`, provider+"base_url="+agentcli.QuoteTOML(base),
			provider+`wire_api="responses"`, provider+"env_key="+agentcli.QuoteTOML(agentcli.BaseURLKeyVariable),
		)...)
		launch.Env = []string{agentcli.BaseURLKeyVariable + "=" + s.BaseURLKey(), "OPENAI_API_KEY=", "CODEX_API_KEY="}
	}
	return launch, nil
}

func configFlags(settings ...string) []string {
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}
