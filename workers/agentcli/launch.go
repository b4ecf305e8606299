package agentcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
)

// BaseURLKeyVariable names the variable that holds the key for Session.BaseURL, if that server
// wants one. No other key is ever sent there.
const BaseURLKeyVariable = "BASE_URL_API_KEY"

const (
	// ServerName is the name of the hub among a CLI's MCP servers.
	ServerName = "oyakata"
	// Bearer is the Authorization header for the hub. It is expanded by the CLI, so that the token is in no file.
	Bearer = "Bearer ${" + api.EnvToken + "}"
	// CallTimeout is far above the hub's own limit on a blocking call.
	CallTimeout = time.Hour
)

type object = map[string]any

// BaseURLKey is the key for BaseURL. The CLIs insist on one even for a server that has none.
func (s Session) BaseURLKey() string {
	return cmp.Or(environ.Get(s.Env, BaseURLKeyVariable), "none")
}

// ServerRoot is BaseURL without /v1 or an endpoint. It accepts host:port too.
func (s Session) ServerRoot() (string, error) {
	root, _, err := splitBaseURL(s.BaseURL)
	return root, err
}

// OpenAIBase is BaseURL as an OpenAI client wants it. A bare host gets /v1; another path is kept.
func (s Session) OpenAIBase() (string, error) {
	root, version, err := splitBaseURL(s.BaseURL)
	return root + version, err
}

func splitBaseURL(raw string) (root, version string, err error) {
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", phrase.Errorf("base_url is not an HTTP address; write it like http://127.0.0.1:11434")
	}
	if u.User != nil || u.RawQuery != "" {
		return "", "", phrase.Errorf("base_url cannot carry a password or a query; put its key in %s", BaseURLKeyVariable)
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	for _, endpoint := range []string{"/chat/completions", "/responses", "/messages"} {
		path = strings.TrimSuffix(path, endpoint)
	}
	if path == "/api" { // Ollama's own API, beside which it serves /v1
		path = ""
	}
	if path == "" || strings.HasSuffix(path, "/v1") {
		path, version = strings.TrimSuffix(path, "/v1"), "/v1"
	}
	return u.Scheme + "://" + u.Host + path, version, nil
}

// WithoutBrief asks the hub to leave the brief out of its MCP instructions.
func WithoutBrief(mcpURL string) string {
	if mcpURL == "" {
		return ""
	}
	return mcpURL + "?brief=off"
}

// Flag returns name=value, or nothing for an empty value. Joined, a value cannot pass for a flag,
// nor a list flag swallow what follows it.
func Flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name + "=" + value}
}

// QuoteTOML writes a TOML string.
func QuoteTOML(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}

// WriteJSON is WriteFile for the JSON of v.
func WriteJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return phrase.Errorf("encode %s: %w", path, err)
	}
	return WriteFile(path, string(data))
}

// WriteFile replaces a private file in one step, since another launch may be reading it. It makes the
// folder if need be.
func WriteFile(path, content string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = atomicfile.Write(path, []byte(content), atomicfile.Unsynced)
	}
	if err != nil {
		return phrase.Errorf("write a launch file; check that the state folder is writable: %w", err)
	}
	return nil
}

// Folder returns the value of a variable, or else the folder inHome of the user's home.
func Folder(env []string, name, inHome string) string {
	if dir := environ.Get(env, name); dir != "" {
		return dir
	}
	home := environ.Get(env, "HOME")
	if home == "" {
		home, _ = os.UserHomeDir()
	}
	return filepath.Join(home, inHome)
}
