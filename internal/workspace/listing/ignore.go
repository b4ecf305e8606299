package listing

import (
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"
)

// MaxIgnoreFile is the most that is read of one ignore file, in bytes.
const MaxIgnoreFile = 1 << 20

// Patterns is the text of an ignore file, on top of those that it overrides. nil matches nothing.
type Patterns struct {
	under   *Patterns
	dir     string
	text    string
	matcher func() *gitignore.Matcher // most are never needed, since tracked files are not matched
}

// With returns p with the patterns of a file that applies in dir.
func (p *Patterns) With(dir, text string) *Patterns {
	if text == "" {
		return p
	}
	more := &Patterns{under: p, dir: dir, text: strings.TrimPrefix(text, "\uFEFF")}
	more.matcher = sync.OnceValue(func() *gitignore.Matcher {
		m := gitignore.New("")
		more.addTo(m)
		return m
	})
	return more
}

func (p *Patterns) addTo(m *gitignore.Matcher) {
	if p != nil {
		p.under.addTo(m)
		m.AddPatterns([]byte(p.text), p.dir)
	}
}

// Match reports whether the patterns select a path, or a folder above it.
func (p *Patterns) Match(name string, isFolder bool) bool {
	return p != nil && p.matcher().MatchPath(name, isFolder)
}

// Rules say what git would ignore in a repository, besides what its .gitignore files say.
type Rules struct {
	Excludes *Patterns
	// Tracked reports whether a file is tracked, or a folder holds one that is. It may be nil.
	Tracked func(name string) bool
	// MatchFirst says that Tracked is slower than matching the patterns.
	MatchFirst bool
}

func (r Rules) ignores(name string, isFolder, inIgnored bool) bool {
	untracked := func() bool { return r.Tracked == nil || !r.Tracked(name) }
	matches := func() bool { return inIgnored || r.Excludes.Match(name, isFolder) }
	if r.MatchFirst {
		return matches() && untracked()
	}
	return untracked() && matches()
}

// Among returns a Rules.Tracked for a sorted list of files.
func Among(files []string) func(name string) bool {
	return func(name string) bool {
		if _, found := slices.BinarySearch(files, name); found {
			return true
		}
		next, _ := slices.BinarySearch(files, name+"/")
		return next < len(files) && strings.HasPrefix(files[next], name+"/")
	}
}
