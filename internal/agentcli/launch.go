package agentcli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// baseURLKeyVariable names the variable that holds the key for Session.BaseURL, if that server
// wants one. No other key is ever sent there.
const baseURLKeyVariable = "BASE_URL_API_KEY"

const (
	serverName    = "oyakata"
	tokenVariable = "OYAKATA_TOKEN"
	// bearer is expanded by the CLI, so that the token is in no file.
	bearer = "Bearer ${" + tokenVariable + "}"
	// callTimeout is far above the hub's own limit on a blocking call.
	callTimeout = time.Hour
	// maxArgument is a little under Linux's limit on one argument.
	maxArgument = 120 << 10
)

type object = map[string]any

func (p Permission) full() bool { return p.Access == "full" }
func (p Permission) edit() bool { return p.Access == "edit" }

// network reports whether the worker may use the web.
func (p Permission) network() bool { return p.full() || p.edit() && p.Network }

// commands returns the command prefixes that are opened at edit.
func (p Permission) commands() []string {
	var commands []string
	for _, command := range p.AllowCommands {
		if command = strings.TrimSpace(command); command != "" && p.edit() {
			commands = append(commands, command)
		}
	}
	return commands
}

// shellRules writes the commands in the rule syntax of Claude Code and Qwen Code.
func (p Permission) shellRules(tool string) []string {
	var rules []string
	for _, command := range p.commands() {
		rules = append(rules, tool+"("+command+")", tool+"("+command+" *)")
	}
	return rules
}

// toolAbilities describes a CLI that is confined by its choice of tools rather than by a sandbox.
func toolAbilities(p Permission) string {
	switch {
	case p.full():
		return "reads and edits files, runs any command, and uses the network"
	case !p.edit():
		return "reads and searches files; cannot edit, run commands or use the web"
	}
	commands, web := "cannot run commands", "cannot use the web"
	if allowed := p.commands(); len(allowed) > 0 {
		commands = "runs only `" + strings.Join(allowed, "`, `") + "`"
	}
	if p.network() {
		web = "can search and fetch from the web"
	}
	return "reads and edits files; " + commands + "; " + web
}

func (s Session) env() environment { return s.Env }

// baseURLKey is the key for BaseURL. The CLIs insist on one even for a server that has none.
func (s Session) baseURLKey() string {
	if key := s.env().get(baseURLKeyVariable); key != "" {
		return key
	}
	return "none"
}

// serverRoot is BaseURL without /v1 or an endpoint. It accepts host:port too.
func (s Session) serverRoot() (string, error) {
	root, _, err := splitBaseURL(s.BaseURL)
	return root, err
}

// openAIBase is BaseURL as an OpenAI client wants it. A bare host gets /v1; another path is kept.
func (s Session) openAIBase() (string, error) {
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
		return "", "", errors.New("base_url is not an HTTP address; write it like http://127.0.0.1:11434")
	}
	if u.User != nil || u.RawQuery != "" {
		return "", "", fmt.Errorf("base_url cannot carry a password or a query; put its key in %s", baseURLKeyVariable)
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

// withoutBrief asks the hub to leave the brief out of its MCP instructions.
func withoutBrief(mcpURL string) string {
	switch {
	case mcpURL == "":
		return ""
	case strings.Contains(mcpURL, "?"):
		return mcpURL + "&brief=off"
	}
	return mcpURL + "?brief=off"
}

// briefArgument refuses an argument that the system would.
func briefArgument(argument string) (string, error) {
	if len(argument) > maxArgument {
		return "", fmt.Errorf("the brief is over %d KiB, too long for a command line; shorten the project's notes", maxArgument>>10)
	}
	return argument, nil
}

// flag returns name=value, or nothing for an empty value. Joined, a value cannot pass for a flag,
// nor a list flag swallow what follows it.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name + "=" + value}
}

// quote writes a TOML string.
func quote(s string) string {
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

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	return writeFile(path, string(data))
}

// writeFile replaces a private file in one step, since another launch may be reading it.
func writeFile(path, text string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("write a launch file; check that the state folder is writable: %w", err)
		}
	}()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
