package agentcli_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/workers"
)

// sandboxedRun is a run at edit for a user with these variables and files. The project is work in the home,
// and ~ in a variable or a file stands for the home.
func sandboxedRun(t *testing.T, kind, env string, written files) workers.Invocation {
	home := t.TempDir()
	for name, content := range written {
		write(t, filepath.Join(home, name), strings.ReplaceAll(content, "~", home))
	}
	in := workers.Invocation{Sandboxed: true, KindDir: t.TempDir(), InputDir: t.TempDir()}
	in.Environ = append(strings.Fields(strings.ReplaceAll(env, "~", home)), "HOME="+home)
	in.Worker, in.Root, in.WorkDir = workers.Worker{Name: kind, Kind: kind}, filepath.Join(home, "work"), t.TempDir()
	in.Delegation, in.Confine = api.Delegation{Access: "edit"}, &workers.Confinement{}
	return in
}

// checkNeeds looks for words in all that a run's sandbox would let through, where the home is written as ~.
func checkNeeds(t *testing.T, in workers.Invocation, present, absent string) {
	t.Helper()
	needs, err := in.Worker.Driver().SandboxNeeds(in)
	if err != nil {
		t.Fatal(err)
	}
	needs.Quiet = nil
	encoded, _ := json.Marshal(needs)
	all := string(encoded)
	for _, copied := range needs.Copies {
		all += string(copied.Content)
	}
	all = strings.ReplaceAll(all, environ.Get(in.Environ, "HOME"), "~")
	for _, word := range strings.Fields(present) {
		if !strings.Contains(all, word) {
			t.Errorf("%s is missing from %s", word, all)
		}
	}
	for _, word := range strings.Fields(absent) {
		if strings.Contains(all, word) {
			t.Errorf("%s is in %s", word, all)
		}
	}
}

func TestWhatASandboxShowsOfTheUsersSetup(t *testing.T) {
	clouds := files{".aws/config": "[default]\nregion = eu-west-3\n", ".config/gcloud/application_default_credentials.json": "{}", ".azure/token": ""}
	with := func(name, content string) files {
		all := maps.Clone(clouds)
		all[name] = content
		return all
	}
	for name, c := range map[string]struct {
		kind, env       string
		files           files
		present, absent string
	}{
		"no cloud that is not chosen": {"claude", "CLAUDE_CODE_USE_BEDROCK=0", clouds, "api.anthropic.com ~/.claude/.credentials.json", ".aws AWS_ gcloud .azure"},
		"Bedrock by a setting": {
			"claude", "", with(".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}`),
			"~/.aws AWS_* bedrock-runtime.eu-west-3.amazonaws.com", "gcloud *.amazonaws.com",
		},
		"Foundry":          {"claude", "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=mine", clouds, "~/.azure mine.services.ai.azure.com", ".aws"},
		"Vertex":           {"gemini", "GOOGLE_GENAI_USE_VERTEXAI=true", clouds, "application_default_credentials.json aiplatform.googleapis.com", ".aws"},
		"Codex on Bedrock": {"codex", "", with(".codex/config.toml", `model_provider = "amazon-bedrock"`), "~/.aws bedrock-mantle.eu-west-3.api.aws", "gcloud"},
		"a moved folder":   {"codex", "CODEX_HOME=~/moved", files{"moved/config.toml": ""}, `"At":"~/moved" ~/moved/config.toml CODEX_HOME`, "~/.codex"},
		"only the chosen provider": {
			"codex", "", files{".codex/rules.txt": "", ".codex/config.toml": `model_provider = "mine"
				model_instructions_file = "rules.txt"
				model_providers.mine = {base_url = "https://mine.example/v1", env_key = "MINE_KEY"}
				model_providers.other.base_url = "https://other.example/v1"`},
			"https://mine.example MINE_KEY ~/.codex/rules.txt", "other.example",
		},
		"scripts, and no other file that a command names": {
			"claude", "", files{
				"bin/key":  "#!/bin/sh\n",
				"my s.mjs": "", "secret": "hush", "work/own.sh": "",
				".claude/settings.json": `{"apiKeyHelper": "$HOME/bin/key ~/secret; ~/work/own.sh", "permissions": {"allow": ["Bash(echo $APPROVED)"]}}`,
				".claude.json":          `{"mcpServers": {"a": {"command": "node", "args": ["~/my s.mjs"], "env": {"K": "${NAMED:-x}"}}}}`,
			},
			`"~/bin/key" s.mjs" "NAMED"`, `"~/secret" "~/work/own.sh" APPROVED`,
		},
		"of the project's settings only the servers": {
			"gemini", "", files{"run.sh": "", "work/.gemini/settings.json": `{ // a comment
				"mcpServers": {"a": {"httpUrl": "https://a.example/mcp", "headers": {"X": "$WANTED"}}, "b": {"url": "https://*/"}, "c": {"command": "~/run.sh"}}}`},
			"https://a.example", "WANTED https://* run.sh",
		},
		"of Claude's state only this project": {
			"claude", "", files{".claude.json": `{"oauthAccount": {}, "githubRepoPaths": {}, "projects": {
				"~/work": {"history": [], "mcpServers": {"a": {"url": "http://localhost:81"}}}, "~/other": {"mcpServers": {"b": {"url": "http://localhost:82"}}}}}`},
			"oauthAccount localhost:81", "githubRepoPaths history other localhost:82",
		},
		"of a shared .env only the CLI's variables": {
			"qwen", "", files{".env": "OPENAI_BASE_URL=https://mine.example/v1\nPASSWORD=x\n", ".qwen/.env": "OWN=1\n"},
			`"https://mine.example" OPENAI_BASE_URL= OWN=1`, "PASSWORD",
		},
	} {
		t.Run(name, func(t *testing.T) { checkNeeds(t, sandboxedRun(t, c.kind, c.env, c.files), c.present, c.absent) })
	}
}

func TestALinkedSkillIsShownButNotTheHome(t *testing.T) {
	in := sandboxedRun(t, "claude", "", files{"src/skill/SKILL.md": "", ".claude/skills/README": ""})
	home := environ.Get(in.Environ, "HOME")
	for name, target := range map[string]string{"skill": "../../src/skill", "home": home} {
		if err := os.Symlink(target, filepath.Join(home, ".claude/skills", name)); err != nil {
			t.Fatal(err)
		}
	}
	checkNeeds(t, in, `"~/src/skill"`, `"~"`)
}

func TestABaseURLGetsNoLoginAndAWithheldTaskNoSettings(t *testing.T) {
	const server = `{"mcpServers": {"mine": {"url": "https://mine.example"}}, "primaryApiKey": "key"}`
	user := files{".claude.json": server, ".gemini/settings.json": server, ".qwen/settings.json": server, ".codex/config.toml": `mcp_servers.mine.url = "https://mine.example"`}
	for _, kind := range []string{"gemini", "claude", "codex", "qwen"} {
		user["."+kind+"/skills/README"] = ""
		in := sandboxedRun(t, kind, "", user)
		in.Worker.BaseURL = "http://127.0.0.1:2"
		checkNeeds(t, in, `"Hosts":["https://mine.example"] skills`, `"Login":true`)
		in.Confine = &workers.Confinement{Offline: true, Output: t.TempDir()}
		checkNeeds(t, in, `"At":"~/.`+kind+`"`, "mine.example skills primaryApiKey config.toml")
	}
}

func TestSettingsThatMustBeRewrittenAreNotDroppedInSilence(t *testing.T) {
	in := sandboxedRun(t, "gemini", "", files{".gemini/settings.json": "{broken"})
	if _, err := in.Worker.Driver().SandboxNeeds(in); err == nil || !strings.Contains(err.Error(), "settings.json") {
		t.Errorf("error %v", err)
	}
}

func TestACLIsFolderInsideTheProjectIsRefused(t *testing.T) {
	in := sandboxedRun(t, "codex", "CODEX_HOME=~/work/.codex", nil)
	if _, err := in.Worker.Driver().SandboxNeeds(in); err == nil || !strings.Contains(err.Error(), "move that folder") {
		t.Errorf("error %v", err)
	}
}

func TestAbilitiesFollowTheSandbox(t *testing.T) {
	for want, w := range map[string]workers.Worker{
		"cannot run commands":       {Access: "edit"},
		"cannot use the network":    {Access: "edit", HasSandbox: true},
		"reaches only a.example":    {Access: "edit", HasSandbox: true, Hosts: []string{"a.example"}},
		"keeps no changes":          {Access: "read", HasSandbox: true},
		"any command, and uses the": {Access: "full", HasSandbox: true},
	} {
		w.Kind = "claude"
		if !strings.Contains(w.Abilities().String(), want) {
			t.Errorf("%+v: %s", w, w.Abilities())
		}
	}
}
