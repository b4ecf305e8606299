package policy

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// baseDirs holds what paths are relative to: the project's absolute path, and the user's home.
type baseDirs struct{ root, home string }

// covers reports whether a doublestar pattern matches a path or a folder above it. Either may be
// absolute, or relative to the root or to ~. It compares names only, and follows no links.
func (p baseDirs) covers(pattern, name string) bool {
	if pattern == "" || name == "" {
		return false
	}
	p = baseDirs{norm.NFC.String(p.root), norm.NFC.String(p.home)}
	base, glob := p.split(norm.NFC.String(pattern))
	return matchesUnder(base, glob, p.absolute(norm.NFC.String(name)))
}

// matchesUnder reports whether name, or a folder above it, is in base and matches glob from there.
func matchesUnder(base, glob, name string) bool {
	rest, ok := under(base, name)
	if !ok || glob == "" {
		return ok
	}
	if _, literal := under(glob, rest); literal { // such as a folder that is called [id]
		return true
	}
	if rest == "" {
		return glob == "**"
	}
	if !hasGlob(glob) {
		return false
	}
	for glob = strings.TrimSuffix(glob, "/**"); !doublestar.MatchUnvalidated(glob, rest); {
		slash := strings.LastIndexByte(rest, '/')
		if slash < 0 {
			return false
		}
		rest = rest[:slash]
	}
	return true
}

// split resolves a pattern into a folder, whose name is never read as a glob, and the rest.
func (p baseDirs) split(pattern string) (base, glob string) {
	name := p.absolute(pattern)
	for _, start := range []string{p.root, p.home} {
		for dir := path.Clean(start); len(dir) > max(len(base), 1); dir = path.Dir(dir) {
			if rest, ok := under(dir, name); ok {
				base, glob = dir, rest
			}
		}
	}
	if base == "" {
		return "/", strings.TrimPrefix(name, "/")
	}
	return base, glob
}

func (p baseDirs) absolute(name string) string {
	switch {
	case path.IsAbs(name):
		return path.Clean(name)
	case p.home != "" && (name == "~" || strings.HasPrefix(name, "~/")):
		return path.Clean(p.home + name[1:])
	}
	return path.Clean(p.root + "/" + name)
}

// under returns name relative to dir, if it is dir or lies in it. Both are clean.
func under(dir, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	if !ok || rest == "" {
		return "", ok
	}
	return strings.CutPrefix(rest, "/")
}

func hasGlob(s string) bool { return strings.ContainsAny(s, `*?[{\`) }

// expandBraces returns the alternatives of a glob. Braces that would give more than maxBraces are left as they are.
func expandBraces(glob string) []string {
	all := []string{glob}
	for i := 0; i < len(all); {
		s := all[i]
		end := strings.IndexByte(s, '}')
		start := strings.LastIndexByte(s[:max(end, 0)], '{')
		if start < 0 || byteAt(s, start-1) == '\\' || len(all)+strings.Count(s[start:end], ",") > maxBraces {
			i++
			continue
		}
		choices := strings.Split(s[start+1:end], ",")
		all[i] = s[:start] + choices[0] + s[end+1:]
		for _, choice := range choices[1:] {
			all = append(all, s[:start]+choice+s[end+1:])
		}
	}
	return all
}
