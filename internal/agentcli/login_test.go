package agentcli

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

const (
	geminiSettings = ".gemini/settings.json"
	googleSignIn   = `{"security": {"auth": {"selectedType": "oauth-personal"}}}`
	keySignIn      = `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`
	qwenOAuth      = `{"security": {"auth": {"selectedType": "qwen-oauth"}}}`
)

// files maps paths under a home folder to their contents. The project is the folder "project".
type files map[string]string

func userWith(t *testing.T, env string, contents files) Session {
	home := t.TempDir()
	for name, content := range contents {
		if err := writeFile(filepath.Join(home, name), content); err != nil {
			t.Fatal(err)
		}
	}
	return Session{
		WorkDir: filepath.Join(home, "project"),
		Env:     append(strings.Fields(env), "HOME="+home, "GEMINI_CLI_SYSTEM_SETTINGS_PATH="+filepath.Join(home, "system.json")),
	}
}

func TestCheckLogin(t *testing.T) {
	for _, tt := range []struct {
		cli   CLI
		env   string
		files files
		want  error
	}{
		{gemini{}, "GEMINI_API_KEY=k", nil, nil},
		{gemini{}, "GEMINI_API_KEY=k GEMINI_API_KEY=", nil, ErrNoLogin},
		{gemini{}, "GOOGLE_GENAI_USE_VERTEXAI=true", nil, nil},
		{gemini{}, "GOOGLE_GENAI_USE_VERTEXAI=false", nil, ErrNoLogin},
		{gemini{}, "", files{geminiSettings: `{"ui": {}}`}, ErrNoLogin},
		{gemini{}, "", files{geminiSettings: keySignIn}, nil},
		{gemini{}, "", files{"project/.env": "GEMINI_API_KEY=k"}, nil},
		{gemini{}, "", files{geminiSettings: googleSignIn}, ErrSignInEnded},
		{gemini{}, "GEMINI_API_KEY=k", files{geminiSettings: googleSignIn}, ErrSignInEnded},
		{gemini{}, "GOOGLE_GENAI_USE_GCA=true", nil, ErrSignInEnded},
		{gemini{}, "", files{geminiSettings: "// \"a note\n/* two\nlines */" + `{"$schema": "https://x/y", ` + googleSignIn[1:]}, ErrSignInEnded},
		{gemini{}, "", files{geminiSettings: googleSignIn, "project/" + geminiSettings: keySignIn}, nil},
		{gemini{}, "", files{geminiSettings: keySignIn, "system.json": googleSignIn}, ErrSignInEnded},
		{gemini{}, "GOOGLE_CLOUD_PROJECT=p", files{geminiSettings: googleSignIn}, nil},
		{gemini{}, "GOOGLE_CLOUD_PROJECT_ID=p GOOGLE_GENAI_USE_GCA=true", nil, nil},
		{gemini{}, "", files{geminiSettings: googleSignIn, ".gemini/.env": "export GOOGLE_CLOUD_PROJECT=\"p\"\r\n"}, nil},
		{gemini{}, "", files{geminiSettings: googleSignIn, ".env": "# GOOGLE_CLOUD_PROJECT=p\nGOOGLE_CLOUD_PROJECT_ID=''"}, ErrSignInEnded},
		{gemini{}, "", files{geminiSettings: googleSignIn, ".env": "GOOGLE_CLOUD_PROJECT=p", "project/.env": "NEARER=1"}, ErrSignInEnded},
		{claude{}, "", files{".claude/.credentials.json": ""}, nil},
		{claude{}, "", files{".claude.json": `{"oauthAccount": {}}`}, nil},
		{claude{}, "CLAUDE_CODE_USE_BEDROCK=1", nil, nil},
		{codex{}, "", files{".codex/auth.json": ""}, nil},
		{codex{}, "CODEX_API_KEY=k", nil, nil},
		{codex{}, "OPENAI_API_KEY=k", nil, ErrNoLogin},
		{qwen{}, "OPENAI_API_KEY=k", nil, ErrNoLogin},
		{qwen{}, "OPENAI_API_KEY=k OPENAI_BASE_URL=u OPENAI_MODEL=m", nil, nil},
		{qwen{}, "QWEN_OAUTH=1", nil, ErrSignInEnded},
		{qwen{}, "", files{".qwen/settings.json": qwenOAuth}, ErrSignInEnded},
	} {
		err := CheckLogin(tt.cli, userWith(t, tt.env, tt.files))
		if !errors.Is(err, tt.want) || err != nil && !strings.HasSuffix(err.Error(), tt.cli.Info().SignIn) {
			t.Errorf("%T with %q and %q: got %v, want %v", tt.cli, tt.env, tt.files, err, tt.want)
		}
	}
}

func TestPreferredIsTheCLIThatCanSignIn(t *testing.T) {
	personal := files{geminiSettings: googleSignIn}
	for _, tt := range []struct {
		installed []CLI
		env       string
		files     files
		want      CLI
	}{
		{All(), "GEMINI_API_KEY=k ANTHROPIC_API_KEY=k", nil, gemini{}},
		{All(), "CODEX_API_KEY=k", personal, codex{}},
		{All(), "CODEX_API_KEY=k GOOGLE_CLOUD_PROJECT=p", personal, gemini{}},
		{All(), "", nil, claude{}},
		{[]CLI{gemini{}, qwen{}}, "", personal, qwen{}},
		{[]CLI{gemini{}}, "", personal, gemini{}},
	} {
		if got := Preferred(tt.installed, userWith(t, tt.env, tt.files)); got != tt.want {
			t.Errorf("with %q and %q: got %T, want %T", tt.env, tt.files, got, tt.want)
		}
	}
}
