package opencode

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers/agentcli"
)

func (cli) Setup(o agentcli.SetupOptions) (agentcli.Setup, error) {
	user, home := readUser(o.Env, o.WorkDir), environ.Get(o.Env, "HOME")
	folders := userFolders(o.Env)
	setup := agentcli.Setup{
		Folder: dataFolder(o.Env),
		// OpenCode also reads Claude Code's instructions and skills.
		Shown: slices.Concat(folders, agentcli.SharedAgentFolders(home), agentcli.Values(o.Env, "OPENCODE_CONFIG", "OPENCODE_TUI_CONFIG"), []string{
			cacheFolder(o.Env), recentModelsFile(o.Env), filepath.Join(home, ".claude", "CLAUDE.md"), filepath.Join(home, ".claude", "skills"),
			filepath.Join(configFolder(o.Env), "skills"),
		}),
		// OPENCODE_DB is left out, since it would move the conversation out of the task's folder.
		Variables: []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"},
		Quiet:     []string{"models.opencode.ai", "models.dev"},
		Services:  services(o.Session, user),
	}
	if o.Withheld || wouldInstallLibrary(o.Env, o.WorkDir) {
		setup.Quiet = slices.Concat(setup.Quiet, []string{"registry.npmjs.org"}, agentcli.Origins(o.Env, agentcli.Values(o.Env, "npm_config_registry", "NPM_CONFIG_REGISTRY")...))
	}
	if o.Withheld {
		return setup, nil
	}
	setup.Variables = append(setup.Variables, "OPENCODE_CONFIG*", "OPENCODE_TUI_CONFIG", "OPENCODE_DISABLE_*", "OPENCODE_ENABLE_*", "OPENCODE_EXPERIMENTAL*", "OPENCODE_PERMISSION", "OPENCODE_PURE")
	for _, file := range user.files {
		setup.User = append(setup.User, file.Settings)
		setup.Variables = append(setup.Variables, file.references("env")...)
		for _, path := range append(file.references("file"), file.Find("instructions")...) {
			if path = environ.ExpandHome(o.Env, path); !filepath.IsAbs(path) {
				path = filepath.Join(file.folder, path)
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				setup.Shown = append(setup.Shown, path)
			}
		}
	}
	for _, file := range user.project {
		setup.Project = append(setup.Project, file.Settings)
	}
	return setup, nil
}

// wouldInstallLibrary reports whether OpenCode would fetch the library for plugins from npm. It does so as it starts, for
// each folder of settings that lacks it, and no setting prevents that. Once the user has run OpenCode, all have it.
func wouldInstallLibrary(env []string, workDir string) bool {
	lacksIt := func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "node_modules"))
		return err != nil || !bytes.Contains(readFile(filepath.Join(folder, "package-lock.json")), []byte(`"@opencode-ai/plugin"`))
	}
	return lacksIt(configFolder(env)) || slices.ContainsFunc(settingsFolders(env, workDir), lacksIt) // it makes the first
}

// settingsFolders returns those of OpenCode's own folders of settings that exist.
func settingsFolders(env []string, workDir string) []string {
	inProject := slices.DeleteFunc(projectFolders(workDir), func(folder string) bool { return filepath.Base(folder) != ".opencode" })
	return slices.DeleteFunc(append(userFolders(env), inProject...), func(folder string) bool {
		_, err := os.Stat(folder)
		return err != nil
	})
}

// checkFolders fails if OpenCode would crash as it starts, because a sandbox keeps a folder of settings read-only.
func checkFolders(env []string, workDir string) error {
	for _, folder := range settingsFolders(env, workDir) {
		file := filepath.Join(folder, ".gitignore")
		if _, err := os.Stat(file); err != nil && errors.Is(unix.Access(folder, unix.W_OK), unix.EROFS) {
			return phrase.Errorf("OpenCode must write %s, which is read-only for this task: run `opencode` once in the project, then retry", file)
		}
	}
	return nil
}
