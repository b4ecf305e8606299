package fetch

import (
	"encoding/base64"
	"strings"
)

// credentials are the values of a host's Authorization and Cookie headers.
type credentials struct{ authorization, cookie string }

func (c credentials) any() bool { return c != credentials{} }

func (e environment) credentials(host string) credentials {
	name := variableSuffix(host)
	if name == "" {
		return credentials{}
	}
	auth := strings.TrimSpace(e.get("HERMES_AUTH_" + name))
	// A header's value starts with a scheme and a space; a password may hold spaces of its own.
	if user, _, ok := strings.Cut(auth, ":"); ok && !strings.Contains(user, " ") {
		auth = basic(auth)
	}
	return credentials{auth, strings.TrimSpace(e.get("HERMES_COOKIE_" + name))}
}

func basic(userAndPassword string) string {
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
