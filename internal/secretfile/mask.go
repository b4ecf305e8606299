package secretfile

import (
	"regexp"
	"strings"

	"oyakata/internal/text"
)

// maxSize is the size in bytes above which a file is not searched for secrets, but emptied.
const maxSize = 1 << 20

var (
	privateKey = text.Regexp(`(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)(.*?)(-----END |\z)`)
	// setting matches a name with its value, as .env, INI, JSON, YAML, TOML and .netrc write them.
	setting = text.Regexp(`([\w.-]+)(["']?[ \t]*[=:][ \t]*)("(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]{\r\n]*\]|[^\s{\[][^\r\n]*)|\b(password)([ \t]+)([^\s=:]\S*)`)

	secretName = text.Regexp(`(?i:key|token|secret|passw(or)?d|passphrase|credential)[sS]?($|[^a-zA-Z]|[A-Z][a-z])|(?i:(^|[_.-])(pass|pwd|pw|pat|salt|auth)($|[_.-]))`)
	// aboutSecret matches the names of settings that describe a secret, and do not hold it.
	aboutSecret = text.Regexp(`(?i)(file|path|dir|url|uri|host|domain|name|user|type|mode|method|provider|driver|prefix|header|algorithm|hasher|length|limit|ttl|expiry|expires_?in|timeout|max_?tokens|max_?age|seconds|minutes|hours|days|_port|size)$`)
	plainValue  = text.Regexp(`(?i)^["']?(true|false|yes|no|on|off|null|none|\d{0,3}|\$\{\w+\}|(?-i:\$[A-Z_]+))["']?,?(\s+#.*|\s*)$|^#\s`)

	urlPassword = text.Regexp(`(://[^:/\s]*:)([^\s/]+)(@)`)
	longWord    = text.Regexp(`[A-Za-z0-9]{16,}`)
	// maskable matches what is replaced. Escapes, quotes and separators stay, so that the file still parses.
	maskable = text.Regexp(`^["']?base64:|\\.|[^\s"',=\[\]-]`)
)

// Mask returns a file with an A for each character of its secrets, so that a key is still of the right length,
// and still hexadecimal or base64. A secret is a private key, the value of a name such as API_KEY, a password in a
// URL, or a word that looks random. Settings whose names keeps accepts are left as they are.
// A file that is too large, or not text, becomes empty.
func Mask(content string, keeps func(name string) bool) string {
	if len(content) > maxSize || strings.ContainsRune(content, 0) {
		return ""
	}
	content = privateKey().ReplaceAllStringFunc(content, func(key string) string {
		part := privateKey().FindStringSubmatch(key)
		return part[1] + maskAll(part[2]) + part[3]
	})
	if strings.HasPrefix(strings.TrimSpace(content), "-----BEGIN ") { // the rest is certificates, which are public
		return content
	}
	return maskSettings(content, keeps)
}

// IsSecretName reports whether a variable or a setting of this name holds a secret.
func IsSecretName(name string) bool {
	return secretName().MatchString(name) && !aboutSecret().MatchString(name)
}

func maskSettings(content string, keeps func(name string) bool) string {
	var masked strings.Builder
	done := 0
	for _, at := range setting().FindAllStringSubmatchIndex(content, -1) {
		nameAt, valueAt := at[2:4], at[6:8]
		if nameAt[0] < 0 {
			nameAt, valueAt = at[8:10], at[12:14]
		}
		name, value := content[nameAt[0]:nameAt[1]], content[valueAt[0]:valueAt[1]]
		masked.WriteString(maskRandomWords(content[done:nameAt[0]]) + content[nameAt[0]:valueAt[0]])
		switch {
		case keeps(name):
		case IsSecretName(name) && !plainValue().MatchString(value):
			value = maskAll(value)
		default:
			value = maskWithin(content[nameAt[1]:valueAt[0]], value)
		}
		masked.WriteString(value)
		done = valueAt[1]
	}
	return masked.String() + maskRandomWords(content[done:])
}

// innerSecret matches a secret inside a value, as in a query or a connection string.
var innerSecret = text.Regexp(`(?i)((?:password|pwd|secret|token|key)\\?["']?[=:] ?\\?["']?)([^\s&;,"'\\]+)()`)

// maskWithin masks the secret parts of a value. separator is what precedes it, which is the colon of a bare URL.
func maskWithin(separator, value string) string {
	whole := separator + value
	for _, pattern := range []func() *regexp.Regexp{urlPassword, innerSecret} {
		whole = pattern().ReplaceAllStringFunc(whole, func(match string) string {
			part := pattern().FindStringSubmatch(match)
			return part[1] + maskAll(part[2]) + part[3]
		})
	}
	return maskRandomWords(whole[len(separator):])
}

func maskRandomWords(s string) string {
	return longWord().ReplaceAllStringFunc(s, func(word string) string {
		if !strings.ContainsAny(word, "0123456789") {
			return word
		}
		return maskAll(word)
	})
}

func maskAll(secret string) string {
	return maskable().ReplaceAllStringFunc(secret, func(part string) string {
		if strings.HasPrefix(part, `\`) && len(part) > 1 || strings.HasSuffix(part, "base64:") {
			return part
		}
		return "A"
	})
}
