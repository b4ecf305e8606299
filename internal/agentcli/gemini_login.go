package agentcli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// geminiGoogleSignIn is Gemini's name for "Sign in with Google". It covers both personal accounts,
// which Google no longer serves, and Code Assist licences. Only a licence needs a Cloud project, so
// that is how the two are told apart.
const geminiGoogleSignIn = "oauth-personal"

// login follows Gemini's own choice of a method: its settings decide, and only if they name none does
// the environment. So a key does not help while the settings say to sign in with Google.
func (gemini) login(env environment, workDir string) login {
	env = slices.Concat(geminiDotEnv(env, workDir), env)
	method := selectedAuthType(
		cmp.Or(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), "/etc/gemini-cli/settings.json"),
		filepath.Join(workDir, ".gemini", "settings.json"),
		filepath.Join(geminiFolder(env), "settings.json"),
	)
	isOn := func(name string) bool { return env.get(name) == "true" }
	if method == "" && isOn("GOOGLE_GENAI_USE_GCA") {
		method = geminiGoogleSignIn
	}
	// In Cloud Shell, Gemini supplies a project itself.
	hasProject := env.get("GOOGLE_CLOUD_PROJECT") != "" || env.get("GOOGLE_CLOUD_PROJECT_ID") != "" || isOn("CLOUD_SHELL")
	if method == geminiGoogleSignIn && !hasProject {
		return login{ended: "is set to sign in with a personal Google account (free, Pro or Ultra), which Google stopped serving on 18 June 2026"}
	}
	hasKeyOrGateway := env.get("GEMINI_API_KEY") != "" || env.get("GOOGLE_GEMINI_BASE_URL") != ""
	usesCloud := slices.ContainsFunc([]string{"GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_USE_COMPUTE_ADC", "CLOUD_SHELL"}, isOn)
	// A selected method is taken on trust, since its credentials may be in a keychain.
	return login{chosen: method != "" || hasKeyOrGateway || usesCloud}
}

var dotEnvLine = text.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=([^#\n]*)`)

// geminiDotEnv returns the variables of the one .env file that Gemini loads: the nearest at or above
// workDir, or else the one in its home.
func geminiDotEnv(env environment, workDir string) environment {
	var folders []string
	for dir := workDir; !slices.Contains(folders, dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	for _, dir := range append(folders, filepath.Dir(geminiFolder(env))) {
		for _, file := range []string{filepath.Join(dir, ".gemini", ".env"), filepath.Join(dir, ".env")} {
			// Reading a named pipe, as secret managers put here, could wait for ever.
			if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
				continue
			}
			data, _ := os.ReadFile(file) // an unreadable file sets nothing
			var variables environment
			for _, match := range dotEnvLine().FindAllStringSubmatch(string(data), -1) {
				variables = append(variables, match[1]+"="+strings.Trim(match[2], " \t\r\"'"))
			}
			return variables
		}
	}
	return nil
}
