package qwen

import (
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// unattendedTools are denied in the sandbox. They wait for a person, move the work out of the task's folder or
// past its end, or publish it.
var unattendedTools = []string{"enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree", "cron_create", "loop_wakeup", "artifact"}

// sandboxEnv turns off the container in which Qwen can run itself.
var sandboxEnv = []string{"QWEN_SANDBOX=false"}

// deniedInSandbox returns the tools that a worker lacks in our sandbox, where all others are approved.
func deniedInSandbox(p agentcli.Permission) []string {
	denied := slices.Clone(unattendedTools)
	if !p.Fetches() {
		denied = append(denied, "web_fetch")
	}
	if !p.UsesNetwork() {
		denied = append(denied, "web_search")
	}
	// A rule against its file tools would also stop the commands that redirect their output, so at read they stay.
	return denied
}

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	folder := userFolder(o.Env)
	file := filepath.Join(folder, "settings.json")
	settings, err := o.SettingsToRewrite(file)
	if err != nil {
		return agentcli.Setup{}, err
	}
	// No other setting can turn this sandbox off, and in it Qwen has no MCP servers, hooks or skills.
	delete(settings.Section("tools"), "executionSandbox")
	user := []agentcli.Settings{settings, o.ReadSettings(systemSettingsFile(o.Env))}
	home := environ.Get(o.Env, "HOME")
	sharedDotEnv := filepath.Join(home, ".env")
	env := slices.Concat(settings.Environ(), agentcli.DotEnv(sharedDotEnv, filepath.Join(folder, ".env")), o.Env)
	return agentcli.Setup{
		Folder: folder,
		Entries: []string{
			"*.md", "installation_id", "trustedFolders.json", "mcpApprovals.json",
			"agents", "commands", "extensions", "hooks", "output-styles", "rules", "skills",
		},
		Shown:        append(agentcli.Values(o.Env, "QWEN_SYSTEM_MD", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"), agentcli.SharedAgentFolders(home)...),
		Rewritten:    map[string]agentcli.Settings{file: settings},
		SharedDotEnv: sharedDotEnv,
		User:         append(user, o.ReadAllSettings(folder, "extensions/*/qwen-extension.json")...),
		Project:      o.ReadAllSettings(o.WorkDir, ".qwen/settings.json", ".mcp.json"),
		// QWEN_RUNTIME_DIR is left out, since it would move the conversation out of the task's folder.
		Variables: []string{
			"QWEN_CODE_*", "QWEN_MODEL", "QWEN_OAUTH", "QWEN_SYSTEM_MD", "QWEN_STREAM_*", "QWEN_COMPACT_*", "QWEN_USAGE_STATISTICS_ENABLED",
			"OPENAI_BASE_URL", "OPENAI_MODEL", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "GEMINI_MODEL", "GOOGLE_MODEL",
		},
		Quiet:    []string{"*.rum.aliyuncs.com"},
		Services: services(user, env),
	}, nil
}

// defaultHosts are where each of Qwen's protocols goes if nothing names a server.
var defaultHosts = map[string][]string{
	"openai":           {"dashscope.aliyuncs.com", "api.openai.com"},
	"openai-responses": {"api.openai.com"},
	"anthropic":        {"api.anthropic.com"},
	"gemini":           {"generativelanguage.googleapis.com"},
}

// services returns the providers that the settings and env name. /auth saves the address of each that it sets up.
func services(user []agentcli.Settings, env []string) []agentcli.Service {
	providers := agentcli.Service{
		Hosts:  agentcli.Origins(env, agentcli.Values(env, "OPENAI_BASE_URL")...),
		Logins: []string{"mcp-oauth-tokens.json", "mcp-oauth-tokens-v2.json"},
	}
	var clouds []agentcli.Service
	for _, settings := range user {
		providers.Hosts = append(providers.Hosts, agentcli.Origins(env, settings.Find("baseUrl")...)...)
		method := settings.Section("security", "auth").Text("selectedType")
		switch method {
		case "vertex-ai":
			clouds = append(clouds, agentcli.Vertex(env))
		case "anthropic":
			providers.Hosts = append(providers.Hosts, agentcli.Origins(env, agentcli.Values(env, "ANTHROPIC_BASE_URL")...)...)
		}
		providers.Hosts = append(providers.Hosts, defaultHosts[method]...)
	}
	return append(clouds, providers)
}
