package workers

import (
	"cmp"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// savedPrefix starts the name of a variable in which Override keeps the user's own value of another,
// or "" if there was none. It is outside OYAKATA_*, which workers do not inherit.
const savedPrefix = "AGENTCLI_SAVED_"

// Variables says which environment variables belong to one kind. Names are path.Match patterns.
type Variables struct {
	// Keys are its credentials, which workers of other kinds do not get.
	Keys []string
	// Foreign are those of Keys that in this environment were meant for another vendor.
	Foreign []string
	// Markers are what it sets for its children to say that they run inside it. No worker gets them.
	Markers []string
	// SettingsFile holds its own settings, if it has any. It keeps any key that the file names.
	SettingsFile string
	// Home is the variable that moves its own folder.
	Home string
}

// reference matches ${NAME} in a worker's env.
var reference = text.Regexp(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// Environ is the operator's environment as w gets it. ${NAME} in w's own variables is the
// operator's NAME, so that a secret can be passed on without being written down.
func (w Worker) Environ(operator []string) []string {
	env := inheritedBy(w.Kind, operator)
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		value := reference().ReplaceAllStringFunc(w.Env[name], func(ref string) string {
			return environ.Get(operator, strings.Trim(ref, "${}"))
		})
		env = environ.Set(env, name+"="+value)
	}
	return env
}

// unsetReferences warns of each ${NAME} in w's own variables that the operator has not set.
func (w Worker) unsetReferences(operator []string) (warnings []phrase.Phrase) {
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		for _, match := range reference().FindAllStringSubmatch(w.Env[name], -1) {
			if environ.Get(operator, match[1]) == "" {
				warnings = append(warnings, phrase.Sprintf("env.%s uses %s, which is not set here: export it, then run `oyakata reload`", name, match[0]))
			}
		}
	}
	return warnings
}

// inheritedBy returns the operator's environment without the keys of other kinds, and without all that
// an enclosing master, worker or CLI has set.
func inheritedBy(kind string, operator []string) []string {
	env := UndoOverrides(operator)
	keys, markers := []string{}, []string{"OYAKATA_*"}
	own := DriverOf(kind).Variables(env)
	for _, d := range drivers {
		variables := d.Variables(env)
		keys = append(keys, variables.Keys...)
		markers = append(markers, variables.Markers...)
	}
	return withoutVariables(env, func(name string) bool {
		switch {
		case MatchesAny(markers, name):
			return true
		case !MatchesAny(keys, name), MatchesAny(own.Keys, name) && !MatchesAny(own.Foreign, name):
			return false
		}
		settings, _ := os.ReadFile(own.SettingsFile) // a missing or unreadable file names no key
		named, _ := regexp.Match(`\b`+regexp.QuoteMeta(name)+`\b`, settings)
		return !named
	})
}

// withoutVariables returns a copy of env without the variables whose names are unwanted.
func withoutVariables(env []string, unwanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return unwanted(name)
	})
}

// MatchesAny reports whether name matches one of these path.Match patterns.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// path.Match reads all of a pattern before it says no, and most differ in their first letter.
		if pattern != "" && 'A' <= pattern[0] && pattern[0] <= 'Z' && !strings.HasPrefix(name, pattern[:1]) {
			return false
		}
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// Override returns the pairs that set a variable in env so that UndoOverrides can restore it. It is
// not for keys, whose old value must not be handed on.
func Override(env []string, name, value string) []string {
	return []string{name + "=" + value, savedPrefix + name + "=" + environ.Get(UndoOverrides(env), name)}
}

// UndoOverrides returns a copy of env with the user's own values back in place.
func UndoOverrides(env []string) []string {
	overridden := map[string]bool{}
	var originals []string
	for _, pair := range env {
		if original, ok := strings.CutPrefix(pair, savedPrefix); ok {
			name, value, _ := strings.Cut(original, "=")
			overridden[name], overridden[savedPrefix+name] = true, true
			if value != "" && !slices.Contains(originals, original) {
				originals = append(originals, original)
			}
		}
	}
	return append(withoutVariables(env, func(name string) bool { return overridden[name] }), originals...)
}

// withHome returns env with another home, and with nothing that would lead a program to keep its
// files elsewhere.
func withHome(env []string, home string) []string {
	elsewhere := []string{"XDG_*"}
	for _, d := range drivers {
		elsewhere = append(elsewhere, d.Variables(env).Home)
	}
	env = withoutVariables(env, func(name string) bool { return MatchesAny(elsewhere, name) })
	return environ.Set(env, "HOME="+home)
}

// OperatorEnviron is the environment for a command of the operator's own: all of theirs, with bin
// first on the PATH, and these variables.
func OperatorEnviron(operator []string, bin string, vars ...string) []string {
	return environ.Set(withBin(operator, bin), vars...)
}

func withBin(env []string, bin string) []string {
	return environ.Set(env, "PATH="+bin+":"+cmp.Or(environ.Get(env, "PATH"), "/usr/local/bin:/usr/bin:/bin"))
}

// BypassProxy returns the variables that keep a CLI from sending its calls to the hub, and so its
// token, through the proxy that env names. It returns none if there is no proxy.
func BypassProxy(env []string) []string {
	proxied, direct := false, []string{"127.0.0.1", "localhost"}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		switch strings.ToLower(name) {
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
