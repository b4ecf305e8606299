package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxFollowed = 200 // of the paths in one task's texts
	maxPath     = 1024
)

// FollowLinks returns rules that also know a class's files by where its paths now lead, and a task's
// by where theirs do. Unlike the rest of this package, they look at the file system.
func (r Rules) FollowLinks() Rules {
	r.Classes = slices.Clone(r.Classes)
	for i := range r.Classes {
		c := &r.Classes[i]
		for _, pattern := range c.Paths {
			base, rest := pattern, ""
			if hasGlob(pattern) {
				base, rest = doublestar.SplitPattern(pattern)
			}
			if target := r.target(base); target != "" && rest == "**" {
				c.linked = append(c.linked, target)
			} else if target != "" {
				c.linked = append(c.linked, filepath.Join(target, rest))
			}
			r.follows = true
		}
	}
	return r
}

// target returns where a path leads, or would once it was made; or "" if there is no link in it.
func (r Rules) target(name string) string {
	name = place{r.Root, r.Home}.absolute(name)
	for dir := name; dir != "/" && dir != r.Root; dir = filepath.Dir(dir) {
		if found, err := filepath.EvalSymlinks(dir); err == nil && found != dir {
			return filepath.Join(found, name[len(dir):])
		} else if err == nil {
			break
		}
	}
	return ""
}

// withTargets adds to files where the links lead that are in them, or in the paths in a text.
func (r Rules) withTargets(files []string, text string) []string {
	if !r.follows {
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
		if words = append(words, word, word[slash:]); len(words) >= 2*maxFollowed {
			break
		}
	}
	all := slices.Clone(files)
	for _, name := range slices.Concat(files, words) {
		if target := r.target(name); target != "" {
			all = append(all, target)
		}
	}
	return all
}
