package fetch

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jimsmart/grobotstxt"
)

// robotsRules is what a site's robots.txt asks of Hermes.
type robotsRules struct {
	file       string
	crawlDelay time.Duration
}

func parseRobots(file []byte) robotsRules {
	var delays delayReader
	grobotstxt.Parse(string(file), &delays)
	if delays.named {
		return robotsRules{string(file), delays.own}
	}
	return robotsRules{string(file), delays.general}
}

// allow reports whether u may be read, by RFC 9309.
func (r robotsRules) allow(u *url.URL) bool {
	if u.Path == "/robots.txt" {
		return true
	}
	matcher := grobotstxt.NewRobotsMatcher()
	matcher.MatchStrategy = pathMatcher(strings.NewReplacer("*", "%2A", "$", "%24").Replace(robotsPath(u.RequestURI())))
	return matcher.AgentAllowed(r.file, agentName, u.String())
}

// pathMatcher compares rules with one path. The library leaves it to its caller to spell both in the same way.
type pathMatcher string

// MatchDisallow returns the length of a rule that matches, and otherwise a negative number.
func (path pathMatcher) MatchDisallow(_, rule string) int {
	rule, anchored := strings.CutSuffix(robotsPath(rule), "$")
	rule = strings.ReplaceAll(rule, "$", "%24")
	if anchored {
		rule += "$"
	}
	return grobotstxt.LongestMatchStrategy{}.MatchDisallow(string(path), rule)
}

// MatchAllow returns 0 for a rule that does not match. After a negative number, the library would let a rule
// for index.html allow its folder too, which the RFC does not.
func (path pathMatcher) MatchAllow(_, rule string) int {
	return max(path.MatchDisallow("", rule), 0)
}

// keepReserved protects the escapes whose characters would mean something else in a rule.
var keepReserved = strings.NewReplacer("%2F", "%252F", "%2f", "%252F", "%2A", "%252A", "%2a", "%252A", "%23", "%2523", "%24", "%2524")

// robotsPath gives a rule and an address one spelling: "/日", "/%E6%97%A5" and "/%e6%97%a5" are one path.
func robotsPath(path string) string {
	if plain, err := url.PathUnescape(keepReserved.Replace(path)); err == nil {
		path = plain
	}
	return escapeBytes(path)
}

// delayReader collects Crawl-delay, which is no part of the RFC, from the library's parser.
type delayReader struct {
	own, general      time.Duration // from the groups for Hermes, and from those for every agent
	named             bool          // some group is for Hermes
	forHermes, forAll bool          // whom the present group is for
	inRules           bool          // the next User-agent line starts a new group
}

func (d *delayReader) HandleUserAgent(_ int, agent string) {
	if d.inRules {
		d.forHermes, d.forAll, d.inRules = false, false, false
	}
	product, _, _ := strings.Cut(agent, "/")
	d.forHermes = d.forHermes || strings.EqualFold(product, agentName)
	d.forAll = d.forAll || agent == "*"
	d.named = d.named || d.forHermes
}

func (d *delayReader) HandleUnknownAction(_ int, key, value string) {
	if !strings.EqualFold(key, "crawl-delay") {
		return
	}
	d.inRules = true
	seconds, err := strconv.ParseFloat(value, 64)
	if valid := err == nil && seconds >= 0; !valid {
		return
	}
	delay := time.Duration(min(seconds, 3600) * float64(time.Second))
	if d.forHermes {
		d.own = delay
	}
	if d.forAll {
		d.general = delay
	}
}

func (d *delayReader) HandleAllow(int, string)    { d.inRules = true }
func (d *delayReader) HandleDisallow(int, string) { d.inRules = true }
func (d *delayReader) HandleSitemap(int, string)  {}
func (d *delayReader) HandleRobotsStart()         {}
func (d *delayReader) HandleRobotsEnd()           {}
