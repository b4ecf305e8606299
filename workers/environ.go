package workers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"oyakata/internal/agentcli"
	"oyakata/internal/shim"
	"oyakata/internal/text"
)

var (
	reference = text.Regexp(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)
	// Settings such as KEY_FILE and TOKEN_LIMIT hold paths and numbers.
	plainValue = text.Regexp(`^(/[^+=]*/[^+=]*|[0-9]+)$`)
)

// Environ is the operator's environment as w gets it. ${NAME} in w's own variables is the
// operator's NAME, so that a secret can be passed on without being written down.
func (w Worker) Environ(operator []string) []string {
	env := slices.DeleteFunc(slices.Clone(agentcli.Environ(operator, w.Kind)), func(pair string) bool {
		return strings.HasPrefix(pair, "OYAKATA_")
	})
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		env = set(env, name+"="+reference().ReplaceAllStringFunc(w.Env[name], func(ref string) string {
			return lookup(operator, ref[2:len(ref)-1])
		}))
	}
	return env
}

// set replaces variables, because programs disagree on which of two to read.
func set(env []string, pairs ...string) []string {
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), pair)
	}
	return env
}

func lookup(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// OperatorEnviron is the environment for a command of the operator's own: all of theirs, with bin
// first on the PATH, and these variables.
func OperatorEnviron(operator []string, bin string, vars ...string) []string {
	return set(withBin(slices.Clone(operator), bin), vars...)
}

func withBin(env []string, bin string) []string {
	return set(env, "PATH="+bin+":"+cmp.Or(lookup(env, "PATH"), "/usr/local/bin:/usr/bin:/bin"))
}

func secretName(name string) bool {
	for word := range strings.SplitSeq(strings.ToUpper(name), "_") {
		switch word {
		case "KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PAT":
			return true
		}
	}
	return false
}

// Secrets returns the values in env that must not be recorded, longest first.
func Secrets(env []string) []string {
	var found []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= 8 && secretName(name) && !plainValue().MatchString(value) && !slices.Contains(found, value) {
			found = append(found, value)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// Redact returns s without the secrets that env holds.
func Redact(s string, env []string) string {
	for _, secret := range Secrets(env) {
		s = strings.ReplaceAll(s, secret, shim.Redacted)
	}
	return s
}
