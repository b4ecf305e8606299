package policy

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"oyakata/internal/text"
)

var (
	versionAfterAt = text.Regexp(`^v?\d+\.\d`)
	remotePath     = text.Regexp(`^:(?:[\w.-]*[/~]|[\w.-]+\.git\b)`)
)

func hasEmail(s string) bool {
	return anyIndex(s, "@", func(at int) bool {
		local := runBefore(s, at, 64, func(c byte) bool { return isAlnum(c) || strings.IndexByte("._%+-", c) >= 0 })
		start := at - len(local)
		if byteAt(s, start-1) == '\\' && len(local) == 1 { // "\n@app.route" in a quoted string
			return false
		}
		if name := strings.Trim(local, "._%+-"); name == "" || name == "git" {
			return false
		}
		domain := strings.TrimRight(runAfter(s, at+1, 253, func(c byte) bool { return isAlnum(c) || c == '.' || c == '-' }), ".-")
		if !isMailDomain(strings.ToLower(domain)) || versionAfterAt().MatchString(domain) {
			return false
		}
		userinfo := runBefore(s, at, 256, func(c byte) bool { return isAlnum(c) || strings.IndexByte("._%+-:~!$*", c) >= 0 })
		rest := s[at+1+len(domain):]
		return !strings.HasSuffix(s[:at-len(userinfo)], "://") && !remotePath().MatchString(rest[:min(len(rest), 100)])
	})
}

// isMailDomain tells example.co.jp from the 2x.png of icon@2x.png by the top-level domain.
func isMailDomain(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	if dot < 1 || !isAlnum(domain[0]) {
		return false
	}
	_, delegated := publicsuffix.PublicSuffix("x.co" + domain[dot:]) // some, such as za, are listed only with a second level
	_, listed := publicsuffix.PublicSuffix("x" + domain[dot:])
	return delegated || listed || slices.Contains([]string{"local", "internal", "lan", "corp", "test", "example"}, domain[dot+1:])
}
