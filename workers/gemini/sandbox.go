package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// launchInSandbox prepares a worker that our sandbox keeps to its access. It needs no overlay home, since there
// Gemini's folder is the task's own, and Setup adds the hub to the settings in it.
func launchInSandbox(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	limits := denyRule("enter_plan_mode") + denyRule("exit_plan_mode")
	if !o.Edit() {
		limits += denyRule("write_file") + denyRule("replace")
	}
	// A list of hosts does not open web_fetch, which refuses a host that it cannot look up, and the sandbox has no DNS.
	if !o.UsesNetwork() {
		limits += denyRule("web_fetch") + denyRule("google_web_search")
	}
	launch, err := baseLaunch(o.Session, limits)
	launch.Args = append(launch.Args, "--approval-mode=yolo")
	launch.Env = append(launch.Env, "GEMINI_SANDBOX=false")
	return launch, err
}

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	folder := userFolder(o.Env)
	home, file := filepath.Dir(folder), filepath.Join(folder, "settings.json")
	settings, err := workerSettings(o, file)
	if err != nil {
		return agentcli.Setup{}, err
	}
	sharedDotEnv := filepath.Join(home, ".env")
	env := slices.Concat(agentcli.DotEnv(sharedDotEnv, filepath.Join(folder, ".env")), o.Env)
	user := []agentcli.Settings{o.ReadSettings(systemSettingsFile(o.Env)), o.ReadSettings(file)}
	return agentcli.Setup{
		Folder: folder,
		Entries: []string{
			"*.md", "installation_id", "mcp-server-enablement.json", "trusted_hooks.json", "extension_integrity.json", "integrity.key",
			"acknowledgments", "agents", "commands", "extensions", "hooks", "policies", "skills",
		},
		Shown:        append(agentcli.Values(o.Env, "GEMINI_SYSTEM_MD", "GEMINI_CLI_SYSTEM_*_PATH"), agentcli.SharedAgentFolders(home)...),
		Rewritten:    map[string]agentcli.Settings{file: settings},
		SharedDotEnv: sharedDotEnv,
		User:         append(user, o.ReadAllSettings(folder, "extensions/*/gemini-extension.json")...),
		Project:      o.ReadAllSettings(o.WorkDir, ".gemini/settings.json"),
		Variables: []string{
			"GEMINI_*", "GOOGLE_GENAI_*", "GOOGLE_*_BASE_URL", "GOOGLE_CLOUD_PROJECT*", "GOOGLE_CLOUD_LOCATION", "CODE_ASSIST_*",
		},
		Quiet:    []string{"play.googleapis.com"},
		Services: services(agentcli.SelectedAuthType(systemSettingsFile(o.Env), file), env),
	}, nil
}

// workerSettings returns the user's settings with the hub added, and without what would stand in a sandboxed worker's way.
func workerSettings(o agentcli.SetupOptions, file string) (agentcli.Settings, error) {
	settings, err := o.SettingsToRewrite(file)
	if err != nil {
		return nil, err
	}
	settings.Set(hubServer(o.Session), "mcpServers", agentcli.ServerName)
	if allowed, limited := settings.Section("mcp")["allowed"].([]any); limited {
		settings.Set(append(allowed, agentcli.ServerName), "mcp", "allowed")
	}
	settings.Set(false, "security", "toolSandboxing")
	settings.Set(false, "security", "disableYoloMode")
	if o.BaseURL != "" { // any other kind of login ignores the address and goes to Google
		settings.Set(keySignIn, "security", "auth", "selectedType")
	}
	return settings, nil
}

// services returns the Gemini API, and whatever else the sign-in method needs. With no method, env chooses.
func services(method string, env []string) []agentcli.Service {
	google := agentcli.Service{
		Hosts:  append(agentcli.Origins(env, agentcli.Values(env, "GOOGLE_*_BASE_URL", "CODE_ASSIST_ENDPOINT")...), "generativelanguage.googleapis.com"),
		Logins: loginFiles,
	}
	switch {
	case environ.Get(env, "GOOGLE_GENAI_USE_GCA") == "true":
		method = cmp.Or(method, googleSignIn)
	case environ.Get(env, "GOOGLE_GENAI_USE_VERTEXAI") == "true":
		method = cmp.Or(method, "vertex-ai")
	}
	switch method {
	case "vertex-ai":
		return []agentcli.Service{google, agentcli.Vertex(env)}
	case googleSignIn:
		google.Hosts = append(google.Hosts, "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
	case keySignIn:
		_, err := os.Stat(filepath.Join(userFolder(env), "gemini-credentials.json"))
		if err != nil && environ.Get(env, "GEMINI_API_KEY") == "" {
			google.KeyringRemedy = "set GEMINI_API_KEY, in the environment or in ~/.gemini/.env"
		}
	}
	return []agentcli.Service{google}
}
