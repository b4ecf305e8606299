package agentcli

import (
	"fmt"
	"path/filepath"
	"slices"
)

type codex struct{}

func (codex) Info() Info {
	return Info{
		Kind: "codex", MasterName: "codex-cli", Title: "Codex CLI", Program: "codex",
		Install: "npm install -g @openai/codex",
		SignIn:  "Run `codex login`, or set CODEX_API_KEY.",
		Tested:  "0.177.3", Node: 16,
		LocalModel: true, PersonalSignIn: true,
	}
}

func (codex) variables(env environment) variables {
	return variables{
		keys:     []string{"OPENAI_*KEY", "AZURE_OPENAI_*KEY", "CODEX_*KEY", "CODEX_*TOKEN"},
		marks:    []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX*", "CODEX_MANAGED_*"},
		settings: []string{filepath.Join(env.folder("CODEX_HOME", ".codex"), "config.toml")},
		home:     "CODEX_HOME",
	}
}

// login leaves out OPENAI_API_KEY, which Codex sends only to a provider that names it.
func (codex) login(env environment, _ string) login {
	dir := env.folder("CODEX_HOME", ".codex")
	return login{
		variables: []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
		files:     []string{filepath.Join(dir, "auth.json"), filepath.Join(dir, ".env")},
		settings:  map[string][]string{filepath.Join(dir, "config.toml"): {"model_provider", "cli_auth_credentials_store"}},
	}
}

func (codex) Abilities(p Permission) string {
	switch {
	case p.full():
		return toolAbilities(p)
	case !p.edit():
		return "reads files and runs commands in a sandbox that can write nothing and has no network"
	case p.network():
		return "reads and edits files, and runs any command in a sandbox with the network; cannot commit"
	}
	return "reads and edits files, and runs any command in a sandbox without the network; cannot commit"
}

func (codex) NewParser() Parser { return &codexParser{} }

func (c codex) Worker(o WorkerOptions) (Launch, error) {
	launch, err := c.launch(o.Session, false)
	if err != nil {
		return Launch{}, err
	}
	sandbox, reach := "read-only", ""
	switch {
	case o.full(), o.output() != "" && o.Jailed: // its own sandbox cannot start on a read-only project, and the jail is the stricter
		sandbox = "danger-full-access"
	case o.edit():
		sandbox, reach = "workspace-write", o.Output
	}
	args := slices.Concat([]string{"exec", "--json", "--skip-git-repo-check", "--sandbox=" + sandbox}, flag("--add-dir", reach), launch.Args,
		codexConfig(`approval_policy="never"`, "features.unbounded_connection_retries=false"))
	if !o.full() {
		// A command that one of the user's rules allows would run outside the sandbox.
		args = append(args, "--ignore-rules")
		args = append(args, codexConfig(fmt.Sprint("sandbox_workspace_write.network_access=", o.network()))...)
	}
	if !o.network() {
		args = append(args, codexConfig(`web_search="disabled"`)...)
	}
	// Every option comes before `resume`: a thread does not remember its sandbox.
	if o.Resume != "" {
		args = append(args, "resume", "--", o.Resume)
	}
	launch.Args = append(args, "-")
	return launch, nil
}

func (c codex) Master(o MasterOptions) (Launch, error) {
	launch, err := c.launch(o.Session, true)
	if err != nil {
		return Launch{}, err
	}
	// The brief normally arrives as MCP instructions, since this setting replaces the user's own.
	if o.MCPURL == "" && o.Brief != "" {
		setting, err := briefArgument("developer_instructions=" + quote(o.Brief))
		if err != nil {
			return Launch{}, err
		}
		launch.Args = append(launch.Args, codexConfig(setting)...)
	}
	// A shared background server would not have this launch's environment.
	launch.Args = slices.Concat([]string{"--no-daemon"}, launch.Args, o.Args)
	launch.Companion = codexCompanion{newTracker(), o.Session}
	return launch, nil
}

func (codex) launch(s Session, needsHub bool) (Launch, error) {
	launch := Launch{Args: flag("--model", s.Model)}
	if s.MCPURL != "" {
		const server = "mcp_servers." + serverName + "."
		launch.Args = append(launch.Args, codexConfig(
			server+"url="+quote(s.MCPURL),
			server+"bearer_token_env_var="+quote(tokenVariable),
			server+`default_tools_approval_mode="approve"`,
			// Otherwise the model sees no tool until it searches, and little of the instructions.
			server+`omit_tools_from=["deferred","code_mode"]`,
			fmt.Sprint(server, "tool_timeout_sec=", callTimeout.Seconds()),
			fmt.Sprint(server, "required=", needsHub),
		)...)
	}
	if s.BaseURL != "" {
		base, err := s.openAIBase()
		if err != nil {
			return Launch{}, err
		}
		const provider = "model_providers." + serverName + "."
		launch.Args = append(launch.Args, codexConfig(
			"model_provider="+quote(serverName), provider+`name="base_url"`, provider+"base_url="+quote(base),
			provider+`wire_api="responses"`, provider+"env_key="+quote(baseURLKeyVariable),
		)...)
		launch.Env = []string{baseURLKeyVariable + "=" + s.baseURLKey(), "OPENAI_API_KEY=", "CODEX_API_KEY="}
	}
	return launch, nil
}

func codexConfig(settings ...string) []string {
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}
