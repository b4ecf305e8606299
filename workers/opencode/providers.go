package opencode

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// provider is how one of OpenCode's providers is reached.
type provider struct {
	Env   []string // its keys
	Hosts []string
}

// knownProviders are those whose hosts are not all in OpenCode's catalogue, and the commonest of the rest, for a user
// who has not fetched that yet.
var knownProviders = map[string]provider{
	"anthropic":      {[]string{"ANTHROPIC_API_KEY"}, []string{"api.anthropic.com"}},
	"openai":         {[]string{"OPENAI_API_KEY"}, []string{"api.openai.com", "auth.openai.com", "chatgpt.com"}},
	"google":         {[]string{"GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"}, []string{"generativelanguage.googleapis.com"}},
	"github-copilot": {nil, []string{"api.githubcopilot.com"}}, // GITHUB_TOKEN opens much more than a model
	"opencode":       {[]string{"OPENCODE_API_KEY"}, []string{"opencode.ai"}},
	"opencode-go":    {[]string{"OPENCODE_API_KEY"}, []string{"opencode.ai"}},
	"openrouter":     {[]string{"OPENROUTER_API_KEY"}, []string{"openrouter.ai"}},
	"alibaba":        {[]string{"DASHSCOPE_API_KEY"}, []string{"dashscope-intl.aliyuncs.com"}},
	"deepseek":       {[]string{"DEEPSEEK_API_KEY"}, []string{"api.deepseek.com"}},
	"groq":           {[]string{"GROQ_API_KEY"}, []string{"api.groq.com"}},
	"mistral":        {[]string{"MISTRAL_API_KEY"}, []string{"api.mistral.ai"}},
	"xai":            {[]string{"XAI_API_KEY"}, []string{"api.x.ai"}},
	"cerebras":       {[]string{"CEREBRAS_API_KEY"}, []string{"api.cerebras.ai"}},
	"togetherai":     {[]string{"TOGETHER_API_KEY"}, []string{"api.together.xyz"}},
	"deepinfra":      {[]string{"DEEPINFRA_API_KEY"}, []string{"api.deepinfra.com"}},
	"vercel":         {[]string{"AI_GATEWAY_API_KEY"}, []string{"ai-gateway.vercel.sh"}},
}

// addressVariables move a provider's server.
var addressVariables = map[string]string{"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}

// chosenProviders returns those that a session may use: those that the user has signed in to or described, and those
// of the models that are named. With no model named, OpenCode takes any whose key is set, or else its own.
func chosenProviders(s agentcli.Session, user userSetup) []string {
	if s.BaseURL != "" {
		return nil
	}
	ids := slices.AppendSeq(user.declaredProviders(), maps.Keys(user.logins))
	hasModel := s.Model != "" || user.recentProvider != ""
	models := []string{s.Model, user.recentProvider + "/"}
	for _, file := range user.files {
		hasModel = hasModel || file.Text("model") != ""
		models = append(models, file.Find("model", "small_model")...)
	}
	for _, model := range models {
		if id, _, found := strings.Cut(expand(model, s.Env), "/"); found && id != "" {
			ids = append(ids, id)
		}
	}
	projectHasModel := slices.ContainsFunc(user.project, func(file settingsFile) bool { return file.Text("model") != "" })
	if !hasModel || projectHasModel && s.Model == "" {
		ids = append(ids, "opencode")
		for id, known := range knownProviders {
			if len(agentcli.Values(s.Env, known.Env...)) > 0 {
				ids = append(ids, id)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// unusedKeys empties the keys of other kinds that the session has no use for.
func unusedKeys(s agentcli.Session, user userSetup) (env []string) {
	chosen := chosenProviders(s, user)
	for _, key := range slices.Sorted(maps.Keys(sharedKeys)) {
		namesKey := func(file settingsFile) bool { return slices.Contains(file.references("env"), key) }
		if environ.Get(s.Env, key) != "" && !slices.Contains(chosen, sharedKeys[key]) && !slices.ContainsFunc(user.files, namesKey) {
			env = append(env, key+"=")
		}
	}
	return env
}

// services returns what the sandbox must let through for the chosen providers.
func services(s agentcli.Session, user userSetup) []agentcli.Service {
	var catalogue map[string]struct {
		API string
		Env []string
	}
	_ = json.Unmarshal(readFile(filepath.Join(cacheFolder(s.Env), "models.json")), &catalogue) // it may never have been fetched
	all := []agentcli.Service{{Logins: []string{"auth.json", "mcp-auth.json"}}}
	for _, id := range chosenProviders(s, user) {
		known, isKnown := knownProviders[id]
		addresses := append(agentcli.Values(s.Env, addressVariables[id]), catalogue[id].API, id) // a company's login is named by its URL
		for _, file := range user.files {
			for _, address := range file.Section("provider", id).Find("baseURL", "api", "endpoint") {
				addresses = append(addresses, expand(address, s.Env))
			}
		}
		service := agentcli.Service{Hosts: slices.Concat(known.Hosts, agentcli.Origins(s.Env, addresses...)), Variables: known.Env}
		if !isKnown {
			service.Variables = catalogue[id].Env
		}
		if variable := addressVariables[id]; variable != "" {
			service.Variables = append(slices.Clone(service.Variables), variable)
		}
		all = append(all, service)
		switch id {
		case "amazon-bedrock":
			all = append(all, agentcli.Bedrock(s.Env))
		case "google-vertex", "google-vertex-anthropic":
			all = append(all, agentcli.Vertex(s.Env))
		}
	}
	return all
}
