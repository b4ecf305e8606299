package webtext

import (
	"net/url"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// promptSeconds is the longest wait after which a refresh still counts as a redirect.
const promptSeconds = 5

// Refresh is a page's request that the browser go to another page.
type Refresh struct {
	Seconds int    // to wait first
	Target  string // an absolute address, or "" if the browser stays on the page
}

// IsPrompt reports whether the browser leaves before anyone could read the page.
func (r Refresh) IsPrompt() bool { return r.Target != "" && r.Seconds <= promptSeconds }

var refreshValue = text.Regexp(`(?is)^\s*(\d{0,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))`)

// ParseRefresh reads the value of a Refresh header or meta tag, such as "0; url=/new". A relative address
// starts from base. A value that is malformed, or that only reloads base, has no Target.
func ParseRefresh(value, base string) Refresh {
	m := refreshValue().FindStringSubmatch(value)
	from, err := url.Parse(base)
	if m == nil || err != nil {
		return Refresh{}
	}
	to, err := from.Parse(strings.TrimSpace(m[2] + m[3] + m[4]))
	if err != nil {
		return Refresh{}
	}
	from.Fragment, to.Fragment = "", ""
	if to.String() == from.String() {
		return Refresh{}
	}
	seconds, _ := strconv.Atoi(m[1]) // ".5" has no whole seconds
	return Refresh{Seconds: seconds, Target: to.String()}
}
