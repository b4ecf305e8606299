package agentcli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// maxSettingsSize bounds a settings file that is read. Claude Code's can reach tens of megabytes.
const maxSettingsSize = 64 << 20

// Settings are the contents of a CLI's settings file, or of one section of it.
type Settings map[string]any

// stringOrComment captures a JSON string, so that a "//" inside one is not taken for a comment.
var stringOrComment = text.Regexp(`("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/`)

// ReadSettings reads a file of TOML, if it is so named, or else of JSON with comments. A file that is
// missing or empty has no settings. The result is never nil.
func ReadSettings(file string) (Settings, error) {
	settings := Settings{}
	data, err := readRegularFile(file)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return settings, nil
	case err != nil, len(data) == 0:
	case filepath.Ext(file) == ".toml":
		err = toml.Unmarshal(data, &settings)
	case json.Valid(data):
		err = json.Unmarshal(data, &settings)
	default:
		err = json.Unmarshal(stringOrComment().ReplaceAll(data, []byte("$1")), &settings)
	}
	if err != nil {
		return Settings{}, phrase.Errorf("cannot read the settings in %s: %w; mend or remove that file", file, err)
	}
	if settings == nil { // the file says null
		return Settings{}, nil
	}
	return settings, nil
}

// readRegularFile refuses a named pipe, as secret managers make, since reading one could wait for ever.
func readRegularFile(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return nil, phrase.Errorf("it is not an ordinary file of up to %s", text.Size(maxSettingsSize))
	}
	return os.ReadFile(file)
}

// Section returns the section under these nested keys, or nil if there is none.
func (s Settings) Section(keys ...string) Settings {
	for _, key := range keys {
		s, _ = s[key].(map[string]any)
	}
	return s
}

// Text returns the value of a key, or "" if that is not a string.
func (s Settings) Text(key string) string {
	value, _ := s[key].(string)
	return value
}

// Set sets the value under these nested keys, and makes the sections on the way.
func (s Settings) Set(value any, keys ...string) {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		if s.Section(key) == nil {
			s[key] = map[string]any{}
		}
		s = s.Section(key)
	}
	s[keys[last]] = value
}

// Only returns the settings that have one of these keys.
func (s Settings) Only(keys ...string) Settings {
	kept := Settings{}
	for _, key := range keys {
		if value, ok := s[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

// Environ returns the variables that the section env sets, as NAME=value.
func (s Settings) Environ() []string {
	var env []string
	for name, value := range s.Section("env") {
		env = append(env, fmt.Sprint(name, "=", value))
	}
	return env
}

// Find returns the strings that lie, at any depth, under one of these keys.
func (s Settings) Find(keys ...string) []string {
	return s.collect(func(path []string) bool { return containsAny(path, keys...) })
}

// collect returns the strings for which wanted holds, given the keys that lead to them.
func (s Settings) collect(wanted func(path []string) bool) []string {
	var found []string
	var walk func(value any, path []string)
	walk = func(value any, path []string) {
		switch value := value.(type) {
		case string:
			if wanted(path) {
				found = append(found, value)
			}
		case []any:
			for _, item := range value {
				walk(item, path)
			}
		case []map[string]any: // TOML's array of tables
			for _, item := range value {
				walk(item, path)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(value[key], append(path, key))
			}
		}
	}
	walk(map[string]any(s), nil)
	return found
}

func containsAny(path []string, keys ...string) bool {
	return slices.ContainsFunc(path, func(key string) bool { return slices.Contains(keys, key) })
}

// serverURLs returns the addresses of the MCP servers that the settings name.
func (s Settings) serverURLs() []string {
	return s.collect(func(path []string) bool {
		// The path ends in the section, the server's name, and the key.
		n := len(path)
		return n >= 3 && containsAny(path[n-3:n-2], "mcpServers", "mcp_servers", "mcp") && containsAny(path[n-1:], "url", "httpUrl")
	})
}

// reference matches $NAME, ${NAME} and ${NAME:-default}.
var reference = text.Regexp(`\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-([^}]*))?\})`)

// variableName matches what can be the name of a variable. It keeps out what would count as a pattern.
var variableName = text.Regexp(`^[A-Za-z_]\w*$`)

// variables returns the names of the variables that the settings use.
func (s Settings) variables() []string {
	names := s.Find("env_key", "envKey", "bearer_token_env_var", "env_vars", "env_http_headers", "allowedEnvVars")
	// Rules of permission quote commands that the user once approved, which the CLI does not expand.
	outsideRules := func(path []string) bool { return !containsAny(path, "permissions", "allowedTools", "allowed") }
	for _, value := range s.collect(outsideRules) {
		for _, match := range reference().FindAllStringSubmatch(value, -1) {
			names = append(names, cmp.Or(match[1], match[2]))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !variableName().MatchString(name) })
}

// expand replaces the references to variables in a setting.
func expand(setting string, env []string) string {
	return reference().ReplaceAllStringFunc(setting, func(ref string) string {
		match := reference().FindStringSubmatch(ref)
		return cmp.Or(environ.Get(env, cmp.Or(match[1], match[2])), match[3])
	})
}

// Origins returns the scheme, host and port of each address, whose variables it expands. It leaves out what
// is not the URL of one web server.
func Origins(env []string, addresses ...string) []string {
	var origins []string
	for _, address := range addresses {
		u, err := url.Parse(strings.TrimSpace(expand(address, env)))
		if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") {
			continue
		}
		if scheme := strings.Replace(u.Scheme, "ws", "http", 1); scheme == "http" || scheme == "https" {
			origins = append(origins, scheme+"://"+u.Host)
		}
	}
	return origins
}

// SelectedAuthType returns the sign-in method named by the first settings file that names one, or
// "". Gemini CLI and Qwen Code share the format.
func SelectedAuthType(files ...string) string {
	for _, file := range files {
		settings, _ := ReadSettings(file) // a malformed file names no method
		if method := settings.Section("security", "auth").Text("selectedType"); method != "" {
			return method
		}
	}
	return ""
}
