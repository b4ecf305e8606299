package workers

import (
	"slices"
	"strings"

	"oyakata/internal/shim"
	"oyakata/internal/text"
)

// plainValue matches paths and numbers, which settings such as KEY_FILE and TOKEN_LIMIT hold.
var plainValue = text.Regexp(`^(/[^+=]*/[^+=]*|[0-9]+)$`)

// secretWords mark a variable as a secret, if one stands between the underscores of its name.
var secretWords = []string{"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PAT"}

func isSecretName(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

// Secrets returns the values in env that must not be recorded, longest first.
func Secrets(env []string) []string {
	var found []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= 8 && isSecretName(name) && !plainValue().MatchString(value) && !slices.Contains(found, value) {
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
