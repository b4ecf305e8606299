package hooks

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/git-pkgs/gitignore"

	"oyakata/internal/gitrepo"
)

const (
	maxIgnoreBytes = 1 << 20     // the most that is read of one ignore file
	staleIndexLock = time.Minute // an older lock is assumed to be left by a git that crashed
)

// ignoreRules is one ignore file on top of those that it overrides. Its meaning never changes, so
// an old reading of a folder still knows what was ignored then. nil ignores nothing.
type ignoreRules struct {
	under   *ignoreRules
	dir     string // absolute; where the patterns apply
	text    string
	negates bool
	matcher *gitignore.Matcher // compiled on first use
}

func (r *ignoreRules) with(dir, text string) *ignoreRules {
	if text == "" {
		return r
	}
	return &ignoreRules{under: r, dir: dir, text: text, negates: strings.Contains(text, "!")}
}

// withGitignore adds dir's own file. Like git, it does not follow a link of that name.
func (r *ignoreRules) withGitignore(dir string) *ignoreRules {
	return r.with(dir, readGitFile(filepath.Join(dir, ".gitignore"), syscall.O_NOFOLLOW))
}

// ignores reports whether the rules ignore an absolute path. A file without negations can only add to
// those under it, so it is compiled alone and their matchers are shared. One with
// negations is compiled together with them.
func (r *ignoreRules) ignores(path string, isDir bool) bool {
	if r == nil {
		return false
	}
	if r.matcher == nil {
		r.matcher = gitignore.New("")
		r.compile(r.matcher, r.negates)
	}
	return r.matcher.MatchPath(path[1:], isDir) || !r.negates && r.under.ignores(path, isDir)
}

func (r *ignoreRules) compile(into *gitignore.Matcher, all bool) {
	if all && r.under != nil {
		r.under.compile(into, all)
	}
	into.AddPatterns([]byte(r.text), r.dir[1:])
}

func (r *ignoreRules) equal(other *ignoreRules) bool {
	if r == other || r == nil || other == nil {
		return r == other
	}
	return r.dir == other.dir && r.text == other.text && r.under.equal(other.under)
}

// gitRepo is a repository as a source of ignore rules. The zero value is no repository.
type gitRepo gitrepo.Repo

func (g gitRepo) excludeFile() string { return filepath.Join(g.Common, "info", "exclude") }

// rules returns the rules that hold in the whole repository, under every .gitignore.
func (g gitRepo) rules() *ignoreRules {
	return globalIgnoreRules(g.Top).with(g.Top, readGitFile(g.excludeFile(), 0))
}

// inherited returns the rules that reach root from outside it, and the files that they come from.
// A project that its repository ignores altogether is watched as if it were outside git.
func (g gitRepo) inherited(root string) (*ignoreRules, []string) {
	files := []string{globalIgnoreFile()}
	if g.Top == "" {
		return globalIgnoreRules(root), files
	}
	rules := g.rules()
	files = append(files, g.excludeFile())
	dir := g.Top
	for name := range strings.FieldsFuncSeq(root[len(g.Top):], func(r rune) bool { return r == '/' }) {
		rules = rules.withGitignore(dir)
		files = append(files, filepath.Join(dir, ".gitignore"))
		dir = filepath.Join(dir, name)
	}
	if root != g.Top && rules.ignores(root, true) {
		return globalIgnoreRules(root), files
	}
	return rules, files
}

// busy reports whether git holds the index, as it does throughout a branch switch.
func (g gitRepo) busy() bool {
	if g.GitDir == "" {
		return false
	}
	info, err := os.Lstat(filepath.Join(g.GitDir, "index.lock"))
	return err == nil && time.Since(info.ModTime()) < staleIndexLock
}

func globalIgnoreRules(dir string) *ignoreRules {
	return (*ignoreRules)(nil).with(dir, readGitFile(globalIgnoreFile(), 0))
}

// globalIgnoreFile is the default of git's core.excludesFile.
func globalIgnoreFile() string {
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	return filepath.Join(config, "git", "ignore")
}

// readGitFile returns "" for anything but a readable, regular file, and never waits on a pipe.
func readGitFile(path string, flags int) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, err := io.ReadAll(io.LimitReader(file, maxIgnoreBytes))
	if err != nil {
		return ""
	}
	return string(data)
}
