package copilot

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// tokenKeys are those under which config.json holds a login, where there is no keyring.
var tokenKeys = []string{"authTokens", "copilotTokens"}

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	folder := userFolder(o.Env)
	settingsFile, stateFile := filepath.Join(folder, "settings.json"), filepath.Join(folder, "config.json")
	settings, err := o.SettingsToRewrite(settingsFile)
	if err != nil {
		return agentcli.Setup{}, err
	}
	// The state also says which folders are trusted, so no change to it is kept. Its tokens are not refreshed.
	state, err := o.SettingsToRewrite(stateFile)
	if err != nil {
		return agentcli.Setup{}, err
	}
	service := serviceOf(o.Env, state)
	if o.BaseURL != "" {
		for _, key := range tokenKeys {
			delete(state, key)
		}
	}
	delete(settings, "sandbox")
	delete(state, "sandbox")
	settings["autoUpdate"] = false // its flag for that would also pass over an update that the user has
	// Copilot unpacks itself into its cache, which takes seconds.
	shown := []string{filepath.Join(agentcli.Folder(o.Env, "XDG_CACHE_HOME", ".cache"), "copilot", "pkg"), filepath.Join(folder, "pkg")}
	for _, cache := range agentcli.Values(o.Env, "COPILOT_*CACHE_HOME") {
		shown = append(shown, filepath.Join(cache, "pkg"))
	}
	setup := agentcli.Setup{
		Folder: folder,
		Entries: []string{
			"*.md", "mcp-config.json", "lsp-config.json", "permissions-config.json",
			"agents", "hooks", "instructions", "skills", "extensions", "installed-plugins",
		},
		Shown:     slices.Concat(shown, agentcli.SharedAgentFolders(environ.Get(o.Env, "HOME"))),
		Rewritten: map[string]agentcli.Settings{settingsFile: settings, stateFile: state},
		User:      append(o.ReadAllSettings(folder, "mcp-config.json", "hooks/*.json", "installed-plugins/*/*/.mcp.json"), settings),
		Project:   o.ReadAllSettings(o.WorkDir, ".mcp.json", ".github/mcp.json"),
		Variables: []string{"COPILOT_MODEL", "COPILOT_AUTO_*", "COPILOT_OFFLINE", "COPILOT_PROVIDER_MAX_*"},
		Quiet:     []string{"api.github.com", "cafe.github.com", "cafe.*.ghe.com", "*.githubcopilot.com"},
		Services:  []agentcli.Service{service},
	}
	if !o.Withheld {
		setup.Variables = append(setup.Variables, "XDG_CACHE_HOME", "COPILOT_*CACHE_HOME")
	}
	return setup, nil
}

// serviceOf returns the user's own provider if there is one, and otherwise GitHub.
func serviceOf(env []string, state agentcli.Settings) agentcli.Service {
	if provider := environ.Get(env, providerVariable); provider != "" {
		return agentcli.Service{Hosts: agentcli.Origins(env, provider), Variables: []string{"COPILOT_PROVIDER_*"}}
	}
	s := agentcli.Service{Hosts: []string{"api.github.com", "api.githubcopilot.com", "api.*.githubcopilot.com"}, Variables: []string{"COPILOT_GH_HOST", "GH_HOST"}}
	host := cmp.Or(environ.Get(env, "COPILOT_GH_HOST"), environ.Get(env, "GH_HOST"), state.Section("lastLoggedInUser").Text("host"))
	if host = strings.TrimPrefix(host, "https://"); strings.HasSuffix(host, ".ghe.com") {
		s.Hosts = append(s.Hosts, agentcli.Origins(env, "https://api."+host, "https://copilot-api."+host)...)
	}
	if environ.Get(env, tokenVariable) == "" && len(state.Find(tokenKeys...)) == 0 {
		s.KeyringRemedy = "set " + tokenVariable + " to a fine-grained token that has only the permission Copilot Requests. GH_TOKEN and the login of gh are not passed on"
	}
	return s
}
