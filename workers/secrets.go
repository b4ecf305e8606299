package workers

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"oyakata/internal/secretfile"
	"oyakata/internal/shim"
	"oyakata/internal/text"
)

// shortestSecret is the length below which a value would be found all over ordinary output.
const shortestSecret = 8

// urlLogin matches the user and the password in a URL.
var urlLogin = text.Regexp(`://([^:/\s]*):([^/\s]+)@`)

// plainValue matches paths and numbers, which settings such as KEY_FILE and TOKEN_LIMIT hold.
var plainValue = text.Regexp(`^(/[^+=]*/[^+=]*|[0-9]+)$`)

// secretWords mark a variable as a secret, if one stands between the underscores of its name.
var secretWords = []string{"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PAT"}

// isSecretName takes more names than a masked file does, since a value that is redacted in a log breaks nothing.
func isSecretName(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	return name != "PWD" && secretfile.IsSecretName(name) || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

// maxKnownNames bounds knownNames, since a task's options become variables too.
const maxKnownNames = 4096

// knownNames keeps the answers of isSecretName. They take a regular expression, and every start of a task
// asks about the operator's whole environment several times.
var knownNames = struct {
	sync.Mutex
	isSecret map[string]bool
}{isSecret: map[string]bool{}}

// isSecretNameCached is isSecretName, through knownNames.
func isSecretNameCached(name string) bool {
	knownNames.Lock()
	defer knownNames.Unlock()
	isSecret, known := knownNames.isSecret[name]
	if !known {
		isSecret = isSecretName(name)
		if len(knownNames.isSecret) < maxKnownNames {
			knownNames.isSecret[strings.Clone(name)] = isSecret // a clone, so that the variable's value is not kept
		}
	}
	return isSecret
}

// Secrets returns the values in env that must not be recorded, longest first.
func Secrets(env []string) []string {
	var found []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= shortestSecret && isSecretNameCached(name) && !plainValue().MatchString(value) {
			found = append(found, value)
		}
		if strings.Contains(value, "@") {
			found = append(found, passwordsIn(value)...)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(found)
}

// passwordsIn returns the passwords of the URLs in value. One that may also be an everyday word, as in
// postgres:postgres, is returned with the characters that surround it in a URL.
func passwordsIn(value string) (found []string) {
	for _, match := range urlLogin().FindAllStringSubmatch(value, -1) {
		user, password := match[1], match[2]
		if len(password) < shortestSecret || password == user || password == "password" {
			found = append(found, ":"+password+"@")
			continue
		}
		found = append(found, password)
		if decoded, err := url.PathUnescape(password); err == nil && len(decoded) >= shortestSecret {
			found = append(found, decoded)
		}
	}
	return found
}

// Redact returns s without the secrets that env holds.
func Redact(s string, env []string) string {
	for _, secret := range Secrets(env) {
		s = strings.ReplaceAll(s, secret, shim.Redacted)
	}
	return s
}
