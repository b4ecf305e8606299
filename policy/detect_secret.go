package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"oyakata/internal/text"
)

// maxSecret is how far past its first word a secret is read.
const maxSecret = 256

// tokenFormats maps each well-known prefix to what must follow it.
var tokenFormats = sync.OnceValue(func() map[string]*regexp.Regexp {
	formats := map[string]*regexp.Regexp{}
	for prefixes, rest := range map[string]string{
		"AKIA ASIA":                 `[A-Z0-9]{16}\b`,
		"ghp_ gho_ ghu_ ghs_ ghr_":  `[A-Za-z0-9]{36}`,
		"github_pat_":               `\w{40}`,
		"glpat- GOCSPX- ya29.":      `[\w-]{20,}`,
		"xox":                       `[abeprs]-\d[A-Za-z0-9-]{15,}`,
		"xapp-":                     `\d-[A-Za-z0-9-]{20,}`,
		"hooks.slack.com/services/": `T\w+/B\w+/\w{20}`,
		"sk-":                       `(?:(?:ant|proj|svcacct|admin|or)-[\w-]{30,}|[A-Za-z0-9]{32})`,
		"sk_live_ rk_live_ whsec_":  `[A-Za-z0-9]{20}`,
		"sk_test_":                  `[A-Za-z0-9]{24}`,
		"AIza":                      `[\w-]{35}`,
		"npm_ hf_ gsk_ xai-":        `[A-Za-z0-9]{34}`,
		"pypi-AgE":                  `[\w-]{40}`,
		"SG.":                       `[\w-]{22}\.[\w-]{43}`,
		"shpat_ dop_v1_":            `[a-f0-9]{32}`,
		"AGE-SECRET-KEY-1":          `[A-Z0-9]{58}`,
	} {
		format := regexp.MustCompile("^" + rest)
		for prefix := range strings.FieldsSeq(prefixes) {
			formats[prefix] = format
		}
	}
	return formats
})

var (
	keyHeader   = text.Regexp(`^-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)
	keyBody     = text.Regexp(`[A-Za-z0-9+/]{20}`)
	urlPassword = text.Regexp(`^://[^\s/:@"']*:([^\s/@"']+)@[\w\[]`)
	assignment  = text.Regexp(`^["'\x60]?[ \t]*(?::=|=>|[:=]|は)[ \t]*(?:["'\x60「]([!#-&(-_a-~]+)|([!#-&(-+\--:<-_a-~]+))`)
	credential  = text.Regexp(`^ +([\w.~+/=-]{20,})`)
	reference   = text.Regexp(`^[*&]?[A-Za-z_][\w.]*[(\[]|^[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)+[)}\]]*$`)
	variable    = text.Regexp(`^(?:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+\d?|\$\d|%\w+%|%[sv]|[<{\[].*[>}\]])$`)
)

func hasSecret(s string) bool {
	after := func(i int) string { return s[i:min(i+maxSecret, len(s))] }
	for prefix, format := range tokenFormats() {
		if anyIndex(s, prefix, func(i int) bool {
			if !startsWord(s, i) {
				return false
			}
			token := format.FindString(after(i + len(prefix)))
			return token != "" && !isMasked(token)
		}) {
			return true
		}
	}
	return hasAssignedSecret(s) ||
		anyIndex(s, "-----BEGIN ", func(i int) bool { return keyHeader().MatchString(after(i)) && keyBody().MatchString(after(i)) }) ||
		anyIndex(s, "eyJ", func(i int) bool { return startsWord(s, i) && isJWT(s[i:]) }) ||
		anyIndex(s, "://", func(i int) bool {
			match := urlPassword().FindStringSubmatch(after(i))
			return match != nil && !isPlaceholder(match[1])
		})
}

// startsWord reports whether a word starts at s[i]. An escape such as \n may stand right before it.
func startsWord(s string, i int) bool { return !isAlnum(byteAt(s, i-1)) || byteAt(s, i-2) == '\\' }

func isJWT(s string) bool {
	part := func(i int) string {
		return runAfter(s, i, 1<<14, func(c byte) bool { return isAlnum(c) || c == '_' || c == '-' })
	}
	header := runAfter(s, 0, maxSecret, func(c byte) bool { return c > ' ' && c != '.' })
	if !strings.HasPrefix(s[len(header):], ".eyJ") {
		return false
	}
	end := len(header) + 1 + len(part(len(header)+1))
	return byteAt(s, end) == '.' && len(part(end+1)) >= 20
}

func hasAssignedSecret(s string) bool {
	lower := []byte(s) // strings.ToLower may change the offsets
	for i, c := range lower {
		if isLetter(c) {
			lower[i] |= 0x20
		}
	}
	folded := string(lower)
	follows := func(form *regexp.Regexp, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return anyIndex(folded, word, func(i int) bool {
				i += len(word)
				match := form.FindStringSubmatch(s[i:min(i+maxSecret/4, len(s))])
				if match == nil {
					return false
				}
				if value := match[1]; value != "" {
					return looksRandom(value) && !isPlaceholder(value)
				}
				return looksRandom(match[2]) && !isPlaceholder(match[2]) && !reference().MatchString(match[2])
			})
		})
	}
	return follows(credential(), "bearer", "authorization: basic") || follows(assignment(),
		"password", "passwd", "passphrase", "pwd", "_pass", "secret", "token", "apikey", "api_key", "api-key", "api key", "secret_key",
		"secretkey", "access_key", "accesskey", "private_key", "accountkey", "secret_key_base", "パスワード", "トークン", "apiキー")
}

func containsAny(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s, word) })
}

// isMasked reports whether a value is a sample, or has been blanked out.
func isMasked(value string) bool {
	return containsAny(strings.ToLower(value), "xxxxx", "***", "...", "00000000", "example", "placeholder", "redacted", "changeme", "dummy", "your_", "your-")
}

func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	return isMasked(value) || containsAny(value, "${", "{{", "$(", "#{", "%(") || variable().MatchString(value) || strings.Trim(lower, "x*") == "" ||
		slices.Contains([]string{"pass", "pw", "pwd", "passwd", "secret", "token"}, lower) || strings.HasSuffix(lower, "password") || strings.HasSuffix(lower, "_token")
}

// looksRandom tells a generated value from words and names: it breaks into short pieces where the
// kind of character changes, has few vowels, or mixes letters, digits and symbols.
func looksRandom(value string) bool {
	if value = strings.TrimRight(value, ".)}]"); len(value) < 8 {
		return false
	}
	var pieces, letters, vowels, digits int
	var last byte
	for _, c := range []byte(value) {
		kind := byte(0)
		switch {
		case isDigit(c):
			kind = '0'
			digits++
		case isLetter(c):
			kind = 'A' | c&0x20 // 'A' for upper case, 'a' for lower
			letters++
			vowels += strings.Count("aeiouy", string(c|0x20))
		}
		if kind != 0 && kind != last && (kind != 'a' || last != 'A') && (last != 0 || pieces == 0) {
			pieces++
		}
		last = kind
	}
	if pieces >= 4 && 4*vowels <= letters {
		return true
	}
	if letters == 0 || digits == 0 {
		return pieces >= 5 && 2*letters < 5*pieces
	}
	return strings.ContainsAny(value, "!#$%&*?@^") || pieces >= 4 && 2*(letters+digits) < 7*pieces ||
		len(value) >= 32 && digits >= 4 && letters+digits == len(value)
}
