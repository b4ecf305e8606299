package agentcli_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/workers/agentcli"
)

const (
	geminiSettings = ".gemini/settings.json"
	googleSignIn   = `{"security": {"auth": {"selectedType": "oauth-personal"}}}`
	keySignIn      = `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`
	qwenOAuth      = `{"security": {"auth": {"selectedType": "qwen-oauth"}}}`
)

func vendor(kind string) agentcli.CLI {
	cli, _ := agentcli.Lookup(kind)
	return cli
}

// files maps paths under a home folder to their contents. The project is the folder "project".
type files map[string]string

func userWith(t *testing.T, env string, written files) agentcli.Session {
	home := t.TempDir()
	for name, content := range written {
		if err := agentcli.WriteFile(filepath.Join(home, name), content); err != nil {
			t.Fatal(err)
		}
	}
	return agentcli.Session{
		WorkDir: filepath.Join(home, "project"),
		Env:     append(strings.Fields(env), "HOME="+home, "GEMINI_CLI_SYSTEM_SETTINGS_PATH="+filepath.Join(home, "system.json")),
	}
}

func TestCheckLogin(t *testing.T) {
	for _, tt := range []struct {
		cli   agentcli.CLI
		env   string
		files files
		want  error
	}{
		{vendor("gemini"), "GEMINI_API_KEY=k", nil, nil},
		{vendor("gemini"), "GEMINI_API_KEY=k GEMINI_API_KEY=", nil, agentcli.ErrNoLogin},
		{vendor("gemini"), "GOOGLE_GENAI_USE_VERTEXAI=true", nil, nil},
		{vendor("gemini"), "GOOGLE_GENAI_USE_VERTEXAI=false", nil, agentcli.ErrNoLogin},
		{vendor("gemini"), "", files{geminiSettings: `{"ui": {}}`}, agentcli.ErrNoLogin},
		{vendor("gemini"), "", files{geminiSettings: keySignIn}, nil},
		{vendor("gemini"), "", files{"project/.env": "GEMINI_API_KEY=k"}, nil},
		{vendor("gemini"), "", files{geminiSettings: googleSignIn}, agentcli.ErrSignInEnded},
		{vendor("gemini"), "GEMINI_API_KEY=k", files{geminiSettings: googleSignIn}, agentcli.ErrSignInEnded},
		{vendor("gemini"), "GOOGLE_GENAI_USE_GCA=true", nil, agentcli.ErrSignInEnded},
		{vendor("gemini"), "", files{geminiSettings: "// \"a note\n/* two\nlines */" + `{"$schema": "https://x/y", ` + googleSignIn[1:]}, agentcli.ErrSignInEnded},
		{vendor("gemini"), "", files{geminiSettings: googleSignIn, "project/" + geminiSettings: keySignIn}, nil},
		{vendor("gemini"), "", files{geminiSettings: keySignIn, "system.json": googleSignIn}, agentcli.ErrSignInEnded},
		{vendor("gemini"), "GOOGLE_CLOUD_PROJECT=p", files{geminiSettings: googleSignIn}, nil},
		{vendor("gemini"), "GOOGLE_CLOUD_PROJECT_ID=p GOOGLE_GENAI_USE_GCA=true", nil, nil},
		{vendor("gemini"), "", files{geminiSettings: googleSignIn, ".gemini/.env": "export GOOGLE_CLOUD_PROJECT=\"p\"\r\n"}, nil},
		{vendor("gemini"), "", files{geminiSettings: googleSignIn, ".env": "# GOOGLE_CLOUD_PROJECT=p\nGOOGLE_CLOUD_PROJECT_ID=''"}, agentcli.ErrSignInEnded},
		{vendor("gemini"), "", files{geminiSettings: googleSignIn, ".env": "GOOGLE_CLOUD_PROJECT=p", "project/.env": "NEARER=1"}, agentcli.ErrSignInEnded},
		{vendor("claude"), "", files{".claude/.credentials.json": ""}, nil},
		{vendor("claude"), "", files{".claude.json": `{"oauthAccount": {}}`}, nil},
		{vendor("claude"), "CLAUDE_CODE_USE_BEDROCK=1", nil, nil},
		{vendor("codex"), "", files{".codex/auth.json": ""}, nil},
		{vendor("codex"), "CODEX_API_KEY=k", nil, nil},
		{vendor("codex"), "OPENAI_API_KEY=k", nil, agentcli.ErrNoLogin},
		{vendor("qwen"), "OPENAI_API_KEY=k", nil, agentcli.ErrNoLogin},
		{vendor("qwen"), "OPENAI_API_KEY=k OPENAI_BASE_URL=u OPENAI_MODEL=m", nil, nil},
		{vendor("qwen"), "QWEN_OAUTH=1", nil, agentcli.ErrSignInEnded},
		{vendor("qwen"), "", files{".qwen/settings.json": qwenOAuth}, agentcli.ErrSignInEnded},
	} {
		err := agentcli.CheckLogin(tt.cli, userWith(t, tt.env, tt.files))
		if !errors.Is(err, tt.want) || err != nil && !strings.HasSuffix(err.Error(), tt.cli.Info().SignIn.String()+".") {
			t.Errorf("%s with %q and %q: got %v, want %v", tt.cli.Info().Kind, tt.env, tt.files, err, tt.want)
		}
	}
}

func TestPreferredIsTheCLIThatCanSignIn(t *testing.T) {
	personal := files{geminiSettings: googleSignIn}
	for _, tt := range []struct {
		installed []agentcli.CLI
		env       string
		files     files
		want      agentcli.CLI
	}{
		{agentcli.All(), "GEMINI_API_KEY=k ANTHROPIC_API_KEY=k", nil, vendor("gemini")},
		{agentcli.All(), "CODEX_API_KEY=k", personal, vendor("codex")},
		{agentcli.All(), "CODEX_API_KEY=k GOOGLE_CLOUD_PROJECT=p", personal, vendor("gemini")},
		{agentcli.All(), "", nil, vendor("claude")},
		{[]agentcli.CLI{vendor("gemini"), vendor("qwen")}, "", personal, vendor("qwen")},
		{[]agentcli.CLI{vendor("gemini")}, "", personal, vendor("gemini")},
	} {
		if got := agentcli.Preferred(tt.installed, userWith(t, tt.env, tt.files)); got != tt.want {
			t.Errorf("with %q and %q: got %T, want %T", tt.env, tt.files, got, tt.want)
		}
	}
}
