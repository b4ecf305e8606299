package agentcli

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// savedPrefix starts a variable that holds the user's own value, or "", of one that a launch
// replaced. It is outside OYAKATA_*, which callers remove.
const savedPrefix = "AGENTCLI_SAVED_"

// variables sorts the environment from one vendor's side. Names are path.Match patterns.
type variables struct {
	keys     []string // its credentials
	withheld []string // those of keys that in this environment were meant for another vendor
	marks    []string // what it sets for its children, to say that they run inside it
	settings []string // its settings files: a key that one of them names is the user's choice
	home     string   // the variable that moves its own folder
}

// Environ returns the operator's environment as a worker of a kind gets it: without the keys of
// other vendors, the settings of an enclosing launch, or the marks of an enclosing CLI. A CLI keeps
// a key that its own settings name. A kind that is no vendor keeps no vendor's key.
func Environ(env []string, kind string) []string {
	own := environment(env).restored()
	var keys, marks []string
	var mine variables
	for _, v := range vendors {
		vars := v.variables(own)
		keys, marks = append(keys, vars.keys...), append(marks, vars.marks...)
		if v.Info().Kind == kind {
			mine = vars
		}
	}
	var settings []byte
	for _, file := range mine.settings {
		data, _ := os.ReadFile(file) // an unreadable file names no key
		settings = append(settings, data...)
	}
	return slices.DeleteFunc(own, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch {
		case matches(marks, name):
			return true
		case !matches(keys, name), matches(mine.keys, name) && !matches(mine.withheld, name):
			return false
		}
		named, _ := regexp.Match(`\b`+regexp.QuoteMeta(name)+`\b`, settings)
		return !named
	})
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// environment is a list of NAME=value in which the last of a name counts.
type environment []string

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// folder is the value of a variable, or else a folder in the user's home.
func (e environment) folder(name, inHome string) string {
	if dir := e.get(name); dir != "" {
		return dir
	}
	home := e.get("HOME")
	if home == "" {
		home, _ = os.UserHomeDir()
	}
	return filepath.Join(home, inHome)
}

// lookPath finds a program on this environment's PATH, or returns "".
func (e environment) lookPath(program string) string {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// override returns the entries that set a variable so that restored can undo it. It is not for
// keys, whose old value must not be handed on.
func (e environment) override(name, value string) []string {
	return []string{name + "=" + value, savedPrefix + name + "=" + e.restored().get(name)}
}

// restored returns a copy with every override undone.
func (e environment) restored() environment {
	saved := map[string]bool{}
	var originals environment
	for _, entry := range e {
		if original, ok := strings.CutPrefix(entry, savedPrefix); ok {
			name, value, _ := strings.Cut(original, "=")
			saved[name], saved[savedPrefix+name] = true, true
			if value != "" && !slices.Contains(originals, original) {
				originals = append(originals, original)
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return saved[name]
	})
	return append(kept, originals...)
}

// BypassProxy returns the variables that keep a CLI from sending its calls to the hub, and so its
// token, through the proxy that env names. It returns none if there is no proxy.
func BypassProxy(env []string) []string {
	proxied, direct := false, []string{"127.0.0.1", "localhost"}
	for _, pair := range env {
		switch name, value, _ := strings.Cut(pair, "="); strings.ToLower(name) {
		case "http_proxy", "https_proxy", "all_proxy":
			proxied = proxied || value != ""
		case "no_proxy":
			if value == "*" {
				return nil
			}
			for host := range strings.SplitSeq(value, ",") {
				if host = strings.TrimSpace(host); host != "" && !slices.Contains(direct, host) {
					direct = append(direct, host)
				}
			}
		}
	}
	if !proxied {
		return nil
	}
	return []string{"NO_PROXY=" + strings.Join(direct, ","), "no_proxy=" + strings.Join(direct, ",")}
}

// Rehome makes a new home folder for a worker of a kind, with a model at a BaseURL, and returns env
// with nothing that would lead a CLI to keep its files elsewhere.
func Rehome(env []string, kind, home string) ([]string, error) {
	moved := []string{"HOME"}
	for _, v := range vendors {
		moved = append(moved, v.variables(env).home)
	}
	env = append(slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, "XDG_") || slices.Contains(moved, name)
	}), "HOME="+home)
	if kind != (gemini{}).Info().Kind {
		return env, os.MkdirAll(home, 0o700)
	}
	// Only with this kind of login does it use a BaseURL.
	return env, writeJSON(filepath.Join(home, ".gemini", "settings.json"), object{"security": object{"auth": object{"selectedType": "gemini-api-key"}}})
}
