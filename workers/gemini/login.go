package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/workers/agentcli"
)

// googleSignIn is Gemini's name for "Sign in with Google". It covers both personal accounts,
// which Google no longer serves, and Code Assist licences. Only a licence needs a Cloud project, so
// that is how the two are told apart.
const googleSignIn = "oauth-personal"

// keySignIn is Gemini's name for signing in by API key.
const keySignIn = "gemini-api-key"

// systemSettingsFile holds the administrator's settings, which outrank all others.
func systemSettingsFile(env []string) string {
	return cmp.Or(environ.Get(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH"), "/etc/gemini-cli/settings.json")
}

// Login follows Gemini's own choice of a method: its settings decide, and only if they name none does
// the environment. So a key does not help while the settings say to sign in with Google.
func (cli) Login(env []string, workDir string) agentcli.Login {
	env = slices.Concat(dotEnv(env, workDir), env)
	method := agentcli.SelectedAuthType(
		systemSettingsFile(env),
		filepath.Join(workDir, ".gemini", "settings.json"),
		filepath.Join(userFolder(env), "settings.json"),
	)
	isOn := func(name string) bool { return environ.Get(env, name) == "true" }
	if method == "" && isOn("GOOGLE_GENAI_USE_GCA") {
		method = googleSignIn
	}
	// In Cloud Shell, Gemini supplies a project itself.
	hasProject := environ.Get(env, "GOOGLE_CLOUD_PROJECT") != "" || environ.Get(env, "GOOGLE_CLOUD_PROJECT_ID") != "" || isOn("CLOUD_SHELL")
	if method == googleSignIn && !hasProject {
		return agentcli.Login{Ended: "is set to sign in with a personal Google account (free, Pro or Ultra), which Google stopped serving on 18 June 2026"}
	}
	hasKeyOrGateway := environ.Get(env, "GEMINI_API_KEY") != "" || environ.Get(env, "GOOGLE_GEMINI_BASE_URL") != ""
	usesCloud := slices.ContainsFunc([]string{"GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_USE_COMPUTE_ADC", "CLOUD_SHELL"}, isOn)
	// A selected method is taken on trust, since its credentials may be in a keychain.
	return agentcli.Login{Chosen: method != "" || hasKeyOrGateway || usesCloud}
}

// dotEnv returns the variables of the one .env file that Gemini loads: the nearest at or above
// workDir, or else the one in its home.
func dotEnv(env []string, workDir string) []string {
	var folders []string
	for dir := workDir; !slices.Contains(folders, dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	for _, dir := range append(folders, filepath.Dir(userFolder(env))) {
		for _, file := range []string{filepath.Join(dir, ".gemini", ".env"), filepath.Join(dir, ".env")} {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				return agentcli.DotEnv(file)
			}
		}
	}
	return nil
}
