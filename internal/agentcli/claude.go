package agentcli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type claude struct{}

func (claude) Info() Info {
	return Info{
		Kind: "claude", MasterName: "claude-code", Aliases: []string{"claude-code-cli"}, Title: "Claude Code", Program: "claude",
		Install: "npm install -g @anthropic-ai/claude-code",
		SignIn:  "Run `claude` once and sign in, or set ANTHROPIC_API_KEY.",
		Tested:  "2.1.358", Node: 18,
		LocalModel: true, PersonalSignIn: true,
	}
}

func (claude) variables(env environment) variables {
	return variables{
		keys: []string{"ANTHROPIC_*KEY", "ANTHROPIC_*TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_*TOKEN", "AWS_BEARER_TOKEN_BEDROCK"},
		marks: []string{
			"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SSE_PORT",
			"CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_MESSAGING_*", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE",
		},
		settings: []string{filepath.Join(env.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")},
		home:     "CLAUDE_CONFIG_DIR",
	}
}

func (claude) login(env environment, _ string) login {
	dir := env.folder("CLAUDE_CONFIG_DIR", ".claude")
	return login{
		variables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"},
		files:     []string{filepath.Join(dir, ".credentials.json")},
		settings: map[string][]string{
			filepath.Join(dir, "settings.json"):                                {`"apiKeyHelper"`, `"ANTHROPIC_API_KEY"`, `"ANTHROPIC_AUTH_TOKEN"`, `"CLAUDE_CODE_USE_`},
			filepath.Join(env.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"): {`"oauthAccount"`, `"primaryApiKey"`},
		},
	}
}

func (claude) Abilities(p Permission) string { return toolAbilities(p) }

func (claude) NewParser() Parser { return &claudeParser{} }

func (c claude) Worker(o WorkerOptions) (Launch, error) {
	// Below full, tools are withheld and not merely left unapproved, which the user's own allow
	// rules would undo. Sub-agents and plan mode are among those withheld.
	mode, tools, allow := "dontAsk", []string{"Read", "Glob", "Grep"}, o.shellRules("Bash")
	switch {
	case o.full() && os.Geteuid() != 0:
		mode, tools = "bypassPermissions", nil
	case o.full(): // Claude refuses bypassPermissions to root
		mode, tools = "acceptEdits", nil
		allow = []string{"Bash", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"}
	case o.edit():
		mode, tools = "acceptEdits", append(tools, "Edit", "Write", "NotebookEdit")
		if len(allow) > 0 {
			tools = append(tools, "Bash")
		}
		if o.network() {
			tools, allow = append(tools, "WebFetch", "WebSearch"), append(allow, "WebFetch", "WebSearch")
		}
	}
	launch, err := c.launch(o.Session, allow, object{})
	if err != nil {
		return Launch{}, err
	}
	launch.Args = slices.Concat(launch.Args, flag("--tools", strings.Join(tools, ",")), flag("--resume", o.Resume),
		[]string{"--print", "--output-format=stream-json", "--verbose", "--permission-mode=" + mode}, flag("--add-dir", o.output()))
	return launch, nil
}

func (c claude) Master(o MasterOptions) (Launch, error) {
	// Claude cuts MCP instructions short, so the brief goes into the system prompt.
	o.MCPURL = withoutBrief(o.MCPURL)
	companion := claudeCompanion{newTracker(), newHookLine(o)}
	launch, err := c.launch(o.Session, nil, object{"hooks": companion.hooks()})
	if err != nil {
		return Launch{}, err
	}
	brief := filepath.Join(o.Dir, "claude-brief.md")
	if err := writeFile(brief, o.Brief); err != nil {
		return Launch{}, err
	}
	// Without the second flag, a resumed conversation keeps the brief of its first launch.
	launch.Args = slices.Concat(launch.Args, flag("--append-system-prompt-file", brief), flag("--system-prompt-snapshot", "off"), o.Args)
	launch.Companion = companion
	launch.Finish, err = companion.listen()
	return launch, err
}

func (claude) launch(s Session, allow []string, settings object) (Launch, error) {
	file := filepath.Join(s.Dir, "claude-settings.json")
	launch := Launch{Args: slices.Concat(flag("--settings", file), flag("--model", s.Model))}
	settings["permissions"] = object{"allow": append(allow, "mcp__"+serverName)}
	if s.BaseURL != "" {
		root, err := s.serverRoot()
		if err != nil {
			return Launch{}, err
		}
		// These go into the settings because the user's settings outrank the environment.
		env := object{
			"ANTHROPIC_BASE_URL": root, "ANTHROPIC_AUTH_TOKEN": s.baseURLKey(), "ANTHROPIC_API_KEY": "", "ANTHROPIC_CUSTOM_HEADERS": "",
			"CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": "",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		}
		if s.Model != "" {
			env["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = s.Model // for side calls
		}
		settings["env"], settings["apiKeyHelper"] = env, ""
		launch.Env = []string{"ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="}
		if s.env().get(baseURLKeyVariable) != "" {
			launch.Remove = []string{file}
		}
	}
	if s.MCPURL != "" {
		config := filepath.Join(s.Dir, "claude-mcp.json")
		server := object{
			"type": "http", "url": s.MCPURL, "headers": object{"Authorization": bearer},
			"alwaysLoad": true, "timeout": callTimeout.Milliseconds(),
		}
		if err := writeJSON(config, object{"mcpServers": object{serverName: server}}); err != nil {
			return Launch{}, err
		}
		launch.Args = append(launch.Args, flag("--mcp-config", config)...)
	}
	return launch, writeJSON(file, settings)
}
