package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/workers/agentcli"
)

// unattendedTools are withheld in the sandbox. They wait for a person, move the work out of the task's folder or
// past its end, or act in the user's account, where no sandbox holds them.
var unattendedTools = []string{
	"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree", "CronCreate", "ScheduleWakeup",
	"RemoteTrigger", "PushNotification", "Artifact", "DesignSync",
}

// sandboxEnv keeps Claude from updating itself, and from the connectors of the user's account, whose every tool
// would be approved.
var sandboxEnv = []string{"DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false"}

// accessInSandbox returns the flags, the allow rules and the settings that leave it to our sandbox to confine Claude.
func accessInSandbox(o agentcli.WorkerOptions) (flags, allow []string, settings object) {
	withheld := slices.Clone(unattendedTools)
	if !o.Edit() {
		withheld = append(withheld, "Edit", "Write", "NotebookEdit")
	}
	if !o.Fetches() {
		withheld = append(withheld, "WebFetch")
	}
	if !o.UsesNetwork() {
		withheld = append(withheld, "WebSearch")
	}
	settings = object{"sandbox": object{"enabled": false}}
	if o.BaseURL != "" { // before a fetch Claude asks Anthropic about the host, which it then cannot reach
		settings["skipWebFetchPreflight"] = true
	}
	// The allow rules are for a user whose settings forbid the bypass.
	return []string{"--permission-mode=bypassPermissions", "--disallowedTools=" + strings.Join(withheld, ",")}, mainTools, settings
}

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	folder, state := userFolder(o.Env), projectState(o)
	user := slices.Concat(
		[]agentcli.Settings{state, o.ReadSettings(filepath.Join(folder, "settings.json"))},
		o.ReadAllSettings("/etc/claude-code", "managed-settings.json", "managed-settings.d/*.json", "managed-mcp.json"),
	)
	env := o.Env
	for _, settings := range user { // the variables in its settings outrank the environment
		env = environ.Set(env, settings.Environ()...)
	}
	return agentcli.Setup{
		Folder: folder,
		Entries: []string{
			"settings.json", "remote-settings.json", "policy-limits.json", "*.md",
			"agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills",
		},
		Shown:     agentcli.Values(env, "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
		Rewritten: map[string]agentcli.Settings{stateFile(o.Env): state},
		User:      append(user, pluginServers(o, folder)...),
		Project:   o.ReadAllSettings(o.WorkDir, ".mcp.json"),
		Variables: []string{
			"ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "ENABLE_TOOL_SEARCH", "ENABLE_PROMPT_CACHING_*", "API_TIMEOUT_MS",
			"BASH_*_TIMEOUT_MS", "BASH_MAX_OUTPUT_LENGTH", "MAX_*_TOKENS", "MCP_*TIMEOUT", "USE_BUILTIN_RIPGREP",
		},
		Quiet:    []string{"*.datadoghq.com", "browser-intake-*-datadoghq.com", "downloads.claude.ai", "mcp-proxy.anthropic.com"},
		Services: services(env), QuietInterface: []string{"raw.githubusercontent.com"},
	}, nil
}

// projectState returns what a worker may know of the state file: the account, and the MCP servers of the user and
// of this project.
func projectState(o agentcli.SetupOptions) agentcli.Settings {
	all := o.ReadSettings(stateFile(o.Env))
	keys := []string{"hasCompletedOnboarding", "userID", "env", "mcpServers"}
	if o.BaseURL == "" {
		keys = append(keys, "oauthAccount", "primaryApiKey", "customApiKeyResponses")
	}
	state := all.Only(keys...)
	repo, _ := gitrepo.Around(o.WorkDir) // Claude files a project under the top of its repository, if it has one
	for _, dir := range []string{o.WorkDir, repo.Top} {
		if project := all.Section("projects", dir); project != nil {
			kept := project.Only("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved",
				"mcpServers", "enabledMcpServers", "disabledMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers")
			state.Set(object(kept), "projects", dir)
		}
	}
	return state
}

// pluginServers returns the MCP servers of the installed plugins, whose files may leave out the key mcpServers.
func pluginServers(o agentcli.SetupOptions, folder string) []agentcli.Settings {
	plugins := o.ReadAllSettings(folder, "plugins/cache/*/*/*/.mcp.json")
	for i, servers := range plugins {
		if servers.Section("mcpServers") == nil {
			plugins[i] = agentcli.Settings{"mcpServers": object(servers)}
		}
	}
	return plugins
}

// services returns Anthropic's own service, and each cloud that env chooses.
func services(env []string) []agentcli.Service {
	all := []agentcli.Service{{
		Hosts:  append(agentcli.Origins(env, agentcli.Values(env, "ANTHROPIC_*BASE_URL")...), "api.anthropic.com", "platform.claude.com", "claude.ai"),
		Logins: []string{".credentials.json"},
	}}
	uses := func(cloud string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(environ.Get(env, "CLAUDE_CODE_USE_"+cloud)))
	}
	if uses("BEDROCK") || uses("MANTLE") || uses("ANTHROPIC_AWS") {
		all = append(all, agentcli.Bedrock(env))
	}
	if uses("VERTEX") {
		all = append(all, agentcli.Vertex(env))
	}
	if uses("FOUNDRY") {
		all = append(all, agentcli.Foundry(env, environ.Get(env, "ANTHROPIC_FOUNDRY_RESOURCE")))
	}
	return all
}
