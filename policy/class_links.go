package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxFollowed = 200 // the most paths in one task's texts whose links are followed
	maxPath     = 1024
)

// FollowLinks returns rules that see through symbolic links. A class also covers what the links in its
// paths now lead to, and a task's files are also judged by where their links lead. Unlike the rest of
// this package, these rules look at the file system.
func (r Rules) FollowLinks() Rules {
	r.Classes = slices.Clone(r.Classes)
	for i := range r.Classes {
		c := &r.Classes[i]
		for _, pattern := range c.Paths {
			base, rest := pattern, ""
			if hasGlob(pattern) {
				base, rest = doublestar.SplitPattern(pattern)
			}
			if rest == "**" { // a folder already stands for all that is in it
				rest = ""
			}
			if target := r.linkTarget(base); target != "" {
				c.linkTargets = append(c.linkTargets, filepath.Join(target, rest))
			}
			r.followsLinks = true
		}
	}
	return r
}

// linkTarget returns name with its symbolic links resolved, as far as it exists, or "" if it has none.
func (r Rules) linkTarget(name string) string {
	name = baseDirs{r.Root, r.Home}.absolute(name)
	for dir := name; dir != "/" && dir != r.Root; dir = filepath.Dir(dir) {
		if found, err := filepath.EvalSymlinks(dir); err == nil && found != dir {
			return filepath.Join(found, name[len(dir):])
		} else if err == nil {
			break
		}
	}
	return ""
}

// withTargets returns files, and the link targets of those files and of the paths that text mentions.
func (r Rules) withTargets(files []string, text string) []string {
	if !r.followsLinks {
		return files
	}
	var words []string
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool {
		return unicode.IsSpace(c) || strings.ContainsRune("\"'`()<>=,;:|「」『』（）、。：", c)
	}) {
		slash := strings.IndexByte(word, '/')
		if slash < 0 || len(word) > maxPath || slices.Contains(words, word) {
			continue
		}
		// Japanese puts no space before an absolute path.
		words = append(words, word, word[slash:])
		if len(words) >= 2*maxFollowed {
			break
		}
	}
	all := slices.Clone(files)
	for _, name := range slices.Concat(files, words) {
		if target := r.linkTarget(name); target != "" {
			all = append(all, target)
		}
	}
	return all
}
