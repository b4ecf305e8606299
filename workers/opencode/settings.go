package opencode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

func ownFolder(env []string, variable, inHome string) string {
	return filepath.Join(agentcli.Folder(env, variable, inHome), "opencode")
}

func configFolder(env []string) string { return ownFolder(env, "XDG_CONFIG_HOME", ".config") }
func dataFolder(env []string) string   { return ownFolder(env, "XDG_DATA_HOME", ".local/share") }
func cacheFolder(env []string) string  { return ownFolder(env, "XDG_CACHE_HOME", ".cache") }

// recentModelsFile lists the models that the user has chosen, the latest first.
func recentModelsFile(env []string) string {
	return filepath.Join(ownFolder(env, "XDG_STATE_HOME", ".local/state"), "model.json")
}

// userFolders are those from which OpenCode takes the user's settings, agents, commands and plugins.
func userFolders(env []string) []string {
	inHome := filepath.Join(environ.Get(env, "HOME"), ".opencode")
	return append([]string{configFolder(env), inHome}, agentcli.Values(env, "OPENCODE_CONFIG_DIR")...)
}

// projectFolders are the same for a project: each folder from workDir up to the top of its repository, and its .opencode.
func projectFolders(workDir string) (folders []string) {
	repo, inRepo := gitrepo.Around(workDir)
	for dir := workDir; ; dir = filepath.Dir(dir) {
		folders = append(folders, dir, filepath.Join(dir, ".opencode"))
		if !inRepo || dir == repo.Top || dir == filepath.Dir(dir) {
			return folders
		}
	}
}

func settingsFilesIn(folders ...string) (files []string) {
	for _, folder := range folders {
		files = append(files, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
	}
	return files
}

func userFiles(env []string) []string {
	first := []string{filepath.Join(configFolder(env), "config.json")}
	return slices.Concat(first, settingsFilesIn(userFolders(env)...), agentcli.Values(env, "OPENCODE_CONFIG"))
}

// readFile returns nothing of what is missing, or is no ordinary file of a sensible size.
func readFile(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return nil
	}
	data, _ := os.ReadFile(file)
	return data
}

// Each of these captures a JSON string, so that nothing inside one is changed.
var (
	stringOrComment       = text.Regexp(`("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/`)
	stringOrTrailingComma = text.Regexp(`("(?:[^"\\]|\\.)*")|,(\s*[}\]])`)
)

// parseSettings reads JSON with comments and trailing commas. The result is never nil.
func parseSettings(data []byte) (settings object, err error) {
	data = stringOrComment().ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("$1"))
	if len(bytes.TrimSpace(data)) > 0 {
		err = json.Unmarshal(stringOrTrailingComma().ReplaceAll(data, []byte("$1$2")), &settings)
	}
	if settings == nil {
		settings = object{}
	}
	return settings, err
}

// settingsFile is a file's contents. Those of one that is malformed are empty, since OpenCode reports that itself.
type settingsFile struct {
	agentcli.Settings
	folder string // from which its relative paths lead
}

func readSettings(files ...string) (all []settingsFile) {
	for _, file := range files {
		settings, _ := parseSettings(readFile(file))
		all = append(all, settingsFile{settings, filepath.Dir(file)})
	}
	return all
}

// reference matches {env:NAME} and {file:PATH}.
var reference = text.Regexp(`\{(env|file):([^}]+)\}`)

// references returns what the settings take from the environment, or from files.
func (f settingsFile) references(source string) (names []string) {
	data, _ := json.Marshal(f.Settings) // they came from JSON
	for _, match := range reference().FindAllStringSubmatch(string(data), -1) {
		if match[1] == source && !strings.ContainsAny(match[2], `*?[\`) {
			names = append(names, match[2])
		}
	}
	return names
}

func expand(setting string, env []string) string {
	return reference().ReplaceAllStringFunc(setting, func(ref string) string {
		return environ.Get(env, reference().FindStringSubmatch(ref)[2])
	})
}

// userSetup is what the user has told OpenCode.
type userSetup struct {
	// files are the user's and the administrator's. Those of the project grant nothing, since a worker may have written them.
	files, project []settingsFile
	logins         agentcli.Settings // by provider
	recentProvider string
}

func readUser(env []string, workDir string) userSetup {
	u := userSetup{
		files:   readSettings(slices.Concat(userFiles(env), settingsFilesIn("/etc/opencode"))...),
		project: readSettings(settingsFilesIn(projectFolders(workDir)...)...),
	}
	inVariable, _ := parseSettings([]byte(environ.Get(workers.UndoOverrides(env), configVariable)))
	u.files = append(u.files, settingsFile{inVariable, workDir})
	logins := cmp.Or(environ.Get(env, "OPENCODE_AUTH_CONTENT"), string(readFile(filepath.Join(dataFolder(env), "auth.json"))))
	u.logins, _ = parseSettings([]byte(logins))
	var state struct{ Recent []struct{ ProviderID string } }
	if json.Unmarshal(readFile(recentModelsFile(env)), &state) == nil && len(state.Recent) > 0 {
		u.recentProvider = state.Recent[0].ProviderID
	}
	return u
}

// declaredProviders returns those that the user's settings describe.
func (u userSetup) declaredProviders() (ids []string) {
	for _, file := range u.files {
		ids = slices.AppendSeq(ids, maps.Keys(file.Section("provider")))
	}
	return ids
}

// denyRules returns, by tool, the rules of the user and the project that deny anything. Each is "deny", or the JSON
// of a rule that asks for all but the denied patterns.
func (u userSetup) denyRules() object {
	all := object{}
	for _, file := range slices.Concat(u.files, u.project) {
		merge(all, file.Section("permission"))
	}
	rules := object{}
	for tool, rule := range all {
		patterns, _ := rule.(object)
		denied := ""
		for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
			if patterns[pattern] == "deny" && pattern != "*" {
				quoted, _ := json.Marshal(pattern)
				denied += "," + string(quoted) + `:"deny"`
			}
		}
		switch {
		case tool == "*": // its exceptions could not be kept
		case rule == "deny":
			rules[tool] = rule
		case denied != "":
			rules[tool] = json.RawMessage(`{"*":"ask"` + denied + "}")
		}
	}
	return rules
}
