package agentcli

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/workers"
)

// Setup is the part of the user's set-up that a CLI needs in our sandbox, which shows it nothing else of the
// user's. Paths are absolute, and those that do not exist are left out.
type Setup struct {
	// Folder is the CLI's own folder. In the sandbox a folder of the task's stands in for it.
	Folder string
	// Entries are the files and folders of settings in Folder, as path.Match patterns.
	Entries []string
	// Shown lists further files and folders of settings. As in Entries, the links directly in a folder are followed.
	Shown []string
	// Rewritten holds, by path, the JSON files that the worker gets in place of the user's.
	Rewritten map[string]Settings
	// SharedDotEnv is a .env file that the CLI shares with other programs. The worker gets only those of its
	// variables that it would also get from the environment.
	SharedDotEnv string

	// User holds the settings of the user and of the administrator. The worker gets the MCP servers, the
	// scripts and the variables that they name.
	User []Settings
	// Project holds the project's settings. The worker gets only the MCP servers that they name, since an
	// earlier worker may have written them.
	Project []Settings

	// Variables configure the CLI. They are path.Match patterns.
	Variables []string
	// Quiet lists the hosts of its telemetry and updates, which are refused without a report.
	Quiet []string
	// QuietInterface lists more of those, which only its terminal interface tries.
	QuietInterface []string
	// Services are where its model is. A worker that has a BaseURL gets none of them.
	Services []Service
}

// Service is what a CLI needs to sign in to a model's provider, and to call it.
type Service struct {
	Hosts     []string // as in workers.SandboxNeeds
	Variables []string // path.Match patterns
	// Logins are the files in Setup.Folder that hold a login. One that the CLI refreshes is saved for the user.
	Logins []string
	// Shown lists other files and folders of credentials. Changes to them are not kept.
	Shown []string
	// KeyringRemedy is set if the login seems to be in the system's keyring, which a sandbox cannot reach.
	// It says what to do.
	KeyringRemedy phrase.Fixed
}

// SetupOptions describe the run that a Setup is for. WorkDir is the operator's project, never a task's copy.
type SetupOptions struct {
	Session
	Permission
	// Withheld says that the worker gets none of the user's settings.
	Withheld bool
}

// ReadSettings returns the settings in a file, which are empty for a withheld task. So are those of a file
// that is missing or malformed; the CLI reports the latter itself.
func (o SetupOptions) ReadSettings(file string) Settings {
	if o.Withheld {
		return Settings{}
	}
	settings, _ := ReadSettings(file)
	return settings
}

// ReadAllSettings is ReadSettings for each file in dir that matches one of these patterns.
func (o SetupOptions) ReadAllSettings(dir string, patterns ...string) []Settings {
	var all []Settings
	for _, file := range glob(dir, patterns) {
		all = append(all, o.ReadSettings(file))
	}
	return all
}

// SettingsToRewrite is ReadSettings for a file of Setup.Rewritten. Since the CLI will not see that file, one that is
// malformed is an error.
func (o SetupOptions) SettingsToRewrite(file string) (Settings, error) {
	if o.Withheld {
		return Settings{}, nil
	}
	return ReadSettings(file)
}

// SharedAgentFolders are for Setup.Shown: the folder in a home that several CLIs share, and the skills in it,
// which are named apart so that their links are followed.
func SharedAgentFolders(home string) []string {
	return []string{filepath.Join(home, ".agents"), filepath.Join(home, ".agents", "skills")}
}

// Values returns the values of the variables of env whose names match one of these patterns.
func Values(env []string, patterns ...string) []string {
	var values []string
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); value != "" && workers.MatchesAny(patterns, name) {
			values = append(values, value)
		}
	}
	return values
}

// glob returns the paths in dir that match one of the patterns. Unlike filepath.Glob, it takes dir literally.
func glob(dir string, patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a malformed pattern
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
