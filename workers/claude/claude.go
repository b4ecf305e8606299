// Package claude is all that is known about Claude Code, as a worker and as a master.
package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind claude.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI.
type cli struct{}

// object is a JSON object.
type object = map[string]any

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "claude", MasterName: "claude-code", Aliases: []string{"claude-code-cli"}, Title: "Claude Code", Program: "claude",
		Install: "npm install -g @anthropic-ai/claude-code",
		SignIn:  phrase.SignInToClaude.With(),
		Tested:  "2.1.358", Node: 18,
		LocalModel: true, PersonalSignIn: true, EstimatesCost: true,
	}
}

func userFolder(env []string) string { return agentcli.Folder(env, "CLAUDE_CONFIG_DIR", ".claude") }

// stateFile holds the user's account and MCP servers, beside what Claude remembers of every project.
func stateFile(env []string) string {
	return filepath.Join(agentcli.Folder(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")
}

func (cli) Variables(env []string) workers.Variables {
	return workers.Variables{
		Keys: []string{"ANTHROPIC_*KEY", "ANTHROPIC_*TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_*TOKEN", "AWS_BEARER_TOKEN_BEDROCK"},
		Markers: []string{
			"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SSE_PORT",
			"CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_MESSAGING_*", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE",
		},
		SettingsFile: filepath.Join(userFolder(env), "settings.json"),
		Home:         "CLAUDE_CONFIG_DIR",
	}
}

func (cli) Login(env []string, _ string) agentcli.Login {
	dir := userFolder(env)
	return agentcli.Login{
		Variables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"},
		Files:     []string{filepath.Join(dir, ".credentials.json")},
		Settings: map[string][]string{
			filepath.Join(dir, "settings.json"): {`"apiKeyHelper"`, `"ANTHROPIC_API_KEY"`, `"ANTHROPIC_AUTH_TOKEN"`, `"CLAUDE_CODE_USE_`},
			stateFile(env):                      {`"oauthAccount"`, `"primaryApiKey"`},
		},
	}
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase { return agentcli.ToolAbilities(p) }

func (cli) NewParser() workers.Parser { return &agentcli.StreamJSONParser{} }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	flags, allow, settings := accessOutsideSandbox(o.Permission)
	if o.Sandboxed {
		flags, allow, settings = accessInSandbox(o)
	}
	if o.Interactive { // the operator has chosen the task's access already
		settings["skipDangerousModePermissionPrompt"] = true
	}
	launch, err := c.launch(o.Session, allow, settings)
	if err != nil {
		return agentcli.Launch{}, err
	}
	launch.Args = slices.Concat(launch.Args, flags, agentcli.Flag("--resume", o.Resume),
		o.Headless("--print", "--output-format=stream-json", "--verbose"), agentcli.Flag("--add-dir", o.EditableOutput()))
	if o.Sandboxed {
		launch.Env = append(launch.Env, sandboxEnv...)
	}
	return launch, nil
}

// mainTools are approved by name where Claude may refuse to bypass its permissions.
var mainTools = []string{"Bash", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"}

// accessOutsideSandbox returns the flags and the allow rules with which Claude itself keeps to a permission.
func accessOutsideSandbox(p agentcli.Permission) (flags, allow []string, settings object) {
	// Below full, tools are withheld and not merely left unapproved, which the user's own allow
	// rules would undo. Sub-agents and plan mode are among those withheld.
	mode, tools, allow := "dontAsk", []string{"Read", "Glob", "Grep"}, p.ShellRules("Bash")
	switch {
	case p.Full() && os.Geteuid() != 0:
		mode, tools = "bypassPermissions", nil
	case p.Full(): // Claude refuses bypassPermissions to root
		mode, tools, allow = "acceptEdits", nil, mainTools
	case p.Edit():
		mode, tools = "acceptEdits", append(tools, "Edit", "Write", "NotebookEdit")
		if len(allow) > 0 {
			tools = append(tools, "Bash")
		}
		if p.UsesNetwork() {
			tools, allow = append(tools, "WebFetch", "WebSearch"), append(allow, "WebFetch", "WebSearch")
		}
	}
	return append(agentcli.Flag("--tools", strings.Join(tools, ",")), "--permission-mode="+mode), allow, object{}
}

func (c cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	// Claude cuts MCP instructions short, so the brief goes into the system prompt.
	o.MCPURL = agentcli.WithoutBrief(o.MCPURL)
	companion := companion{agentcli.NewActivityTracker(), agentcli.NewHookSocket(o)}
	launch, err := c.launch(o.Session, nil, object{"hooks": companion.hooks()})
	if err != nil {
		return agentcli.Launch{}, err
	}
	brief := filepath.Join(o.Dir, "claude-brief.md")
	if err := agentcli.WriteFile(brief, o.Brief); err != nil {
		return agentcli.Launch{}, err
	}
	// Without the second flag, a resumed conversation keeps the brief of its first launch.
	launch.Args = slices.Concat(launch.Args, agentcli.Flag("--append-system-prompt-file", brief), agentcli.Flag("--system-prompt-snapshot", "off"), o.Args)
	launch.Companion = companion
	launch.Finish, err = companion.Listen()
	return launch, err
}

func (cli) launch(s agentcli.Session, allow []string, settings object) (agentcli.Launch, error) {
	file := filepath.Join(s.Dir, "claude-settings.json")
	launch := agentcli.Launch{Args: slices.Concat(agentcli.Flag("--settings", file), agentcli.Flag("--model", s.Model))}
	settings["permissions"] = object{"allow": slices.Concat(allow, []string{"mcp__" + agentcli.ServerName})}
	if s.BaseURL != "" {
		root, err := s.ServerRoot()
		if err != nil {
			return agentcli.Launch{}, err
		}
		// These go into the settings because the user's settings outrank the environment.
		env := object{
			"ANTHROPIC_BASE_URL": root, "ANTHROPIC_AUTH_TOKEN": s.BaseURLKey(), "ANTHROPIC_API_KEY": "", "ANTHROPIC_CUSTOM_HEADERS": "",
			"CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": "",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		}
		if s.Model != "" {
			env["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = s.Model // for side calls
		}
		settings["env"], settings["apiKeyHelper"] = env, ""
		launch.Env = []string{"ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="}
		if environ.Get(s.Env, agentcli.BaseURLKeyVariable) != "" {
			launch.Remove = []string{file}
		}
	}
	if s.MCPURL != "" {
		config := filepath.Join(s.Dir, "claude-mcp.json")
		server := object{
			"type": "http", "url": s.MCPURL, "headers": object{"Authorization": agentcli.Bearer},
			"alwaysLoad": true, "timeout": agentcli.CallTimeout.Milliseconds(),
		}
		if err := agentcli.WriteJSON(config, object{"mcpServers": object{agentcli.ServerName: server}}); err != nil {
			return agentcli.Launch{}, err
		}
		launch.Args = append(launch.Args, agentcli.Flag("--mcp-config", config)...)
	}
	return launch, agentcli.WriteJSON(file, settings)
}
