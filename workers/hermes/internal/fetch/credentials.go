package fetch

import (
	"encoding/base64"
	"strings"

	"oyakata/internal/environ"
)

// credentials are the values of a host's Authorization and Cookie headers.
type credentials struct{ authorization, cookie string }

func (c credentials) isSet() bool { return c != credentials{} }

// credentialsFor returns what HERMES_AUTH_HOST and HERMES_COOKIE_HOST in env hold for a host.
func credentialsFor(env []string, host string) credentials {
	name := variableSuffix(host)
	if name == "" {
		return credentials{}
	}
	auth := strings.TrimSpace(environ.Get(env, "HERMES_AUTH_"+name))
	// A header's value starts with a scheme and a space; a password may hold spaces of its own.
	if user, _, ok := strings.Cut(auth, ":"); ok && !strings.Contains(user, " ") {
		auth = basicAuth(auth)
	}
	return credentials{auth, strings.TrimSpace(environ.Get(env, "HERMES_COOKIE_"+name))}
}

func basicAuth(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

// variableSuffix spells a lower-case host for a variable's name. It returns "" for a host whose
// spelling could be another's: one with an underscore, an empty label, or a hyphen beside a dot.
func variableSuffix(host string) string {
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || strings.Trim(label, "-") != label || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return ""
		}
	}
	return strings.NewReplacer(".", "_", "-", "__").Replace(strings.ToUpper(host))
}
