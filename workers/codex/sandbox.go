package codex

import (
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// sandboxConfig returns the settings that a worker has in our sandbox.
func sandboxConfig(env []string) []string {
	config := []string{
		// The environment is short already, and a command needs the proxy that it names.
		`shell_environment_policy.inherit="all"`,
		// The connectors of the user's account act where no sandbox holds them.
		"features.apps=false",
		"analytics.enabled=false", "check_for_update_on_startup=false",
	}
	if !hasPlugins(env) {
		config = append(config, "features.plugins=false")
	}
	return config
}

func hasPlugins(env []string) bool {
	return len(agentcli.FolderNames(filepath.Join(userFolder(env), "plugins", "cache"), nil)) > 0
}

// quietHosts has GitHub only for a user who has plugins, whose catalogue Codex fetches from there at every start. For
// other users the feature is off, so that the worker's own calls to GitHub can be reported.
func quietHosts(env []string) []string {
	if hasPlugins(env) {
		return []string{"github.com", "api.github.com"}
	}
	return nil
}

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	folder := userFolder(o.Env)
	config := o.ReadSettings(filepath.Join(folder, "config.toml"))
	configs := append(o.ReadAllSettings("/etc/codex", "config.toml", "managed_config.toml"), config)
	return agentcli.Setup{
		Folder:    folder,
		Entries:   []string{"config.toml", "*.config.toml", "hooks.json", "*.md", "agents", "hooks", "plugins", "prompts", "rules", "skills"},
		Shown:     slices.Concat(namedFiles(config, o.Env), agentcli.Values(o.Env, "CODEX_CA_CERTIFICATE"), agentcli.SharedAgentFolders(environ.Get(o.Env, "HOME"))),
		User:      slices.Concat(configs, o.ReadAllSettings(folder, "hooks.json", "plugins/cache/*/*/*/.mcp.json")),
		Project:   o.ReadAllSettings(o.WorkDir, ".codex/config.toml"),
		Variables: []string{"CODEX_CA_CERTIFICATE", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"},
		Quiet:     quietHosts(o.Env), QuietInterface: []string{"raw.githubusercontent.com"},
		Services: services(configs, slices.Concat(agentcli.DotEnv(filepath.Join(folder, ".env")), o.Env)),
	}, nil
}

// namedFiles returns the further files of settings that config names. Codex does not start without them.
func namedFiles(config agentcli.Settings, env []string) []string {
	files := config.Find("model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file", "config_file")
	for i, file := range files {
		if files[i] = environ.ExpandHome(env, file); !filepath.IsAbs(files[i]) {
			files[i] = filepath.Join(userFolder(env), file)
		}
	}
	return files
}

// services returns OpenAI's own service with the provider that the settings choose, and Bedrock if that is the one.
func services(configs []agentcli.Settings, env []string) []agentcli.Service {
	openAI := agentcli.Service{
		// A workspace that keeps its data in one region is sent to a host under one of these.
		Hosts:  []string{"api.openai.com", "*.api.openai.com", "chatgpt.com", "*.chatgpt.com", "auth.openai.com"},
		Logins: []string{"auth.json", ".credentials.json"},
	}
	openAI.Hosts = append(openAI.Hosts, agentcli.Origins(env, agentcli.Values(env, "OPENAI_BASE_URL")...)...)
	var providers []string
	for _, config := range configs {
		providers = append(providers, config.Find("model_provider")...)
		if store := config.Text("cli_auth_credentials_store"); store == "keyring" || store == "auto" {
			openAI.KeyringRemedy = "set cli_auth_credentials_store = \"file\" in Codex's config.toml, and run `codex login` again"
		}
	}
	var clouds []agentcli.Service
	for _, config := range configs {
		addresses := config.Find("openai_base_url", "chatgpt_base_url")
		for _, name := range providers {
			provider := config.Section("model_providers", name)
			addresses = append(addresses, provider.Text("base_url"), localProviders[name])
			if strings.HasPrefix(name, "amazon-bedrock") {
				clouds = append(clouds, agentcli.Bedrock(env, provider.Find("region")...))
			}
		}
		openAI.Hosts = append(openAI.Hosts, agentcli.Origins(env, addresses...)...)
	}
	return append(clouds, openAI)
}

// localProviders are the addresses of the providers that Codex knows without any settings.
var localProviders = map[string]string{"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}
