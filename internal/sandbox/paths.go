package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
)

const (
	// The bounds on one pattern that is not a whole folder.
	maxWalked  = 200_000
	maxMatches = 500

	maxLinks = 40
)

// Expand turns patterns into the real paths for a Profile. They have doublestar's syntax, and
// are relative to root, or absolute, or start with ~/ for the HOME of env.
//
// "a/**", "a/**/*", "a/" and the name of a folder mean a whole folder, which with create is made if
// it is missing, so that what is put there later is hidden too. Every other pattern is returned in
// inexact, and gives only what matches now; "a/*" gives all of a, which is more than it says.
func Expand(root string, patterns, env []string, create bool) (paths, inexact []string, err error) {
	for _, pattern := range patterns {
		found, exact, err := expand(root, pattern, environ.Get(env, "HOME"), create)
		if err != nil {
			return nil, nil, phrase.Errorf("the path %q: %w", pattern, err)
		}
		paths = append(paths, found...)
		if !exact {
			inexact = append(inexact, pattern)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), inexact, nil
}

func expand(root, pattern, home string, create bool) (paths []string, exact bool, err error) {
	if pattern == "" || !doublestar.ValidatePattern(pattern) {
		return nil, false, phrase.Errorf("it is not a valid pattern: write a folder as data/**")
	}
	if pattern == "~" || strings.HasPrefix(pattern, "~/") {
		if !filepath.IsAbs(home) {
			return nil, false, phrase.Errorf("HOME is not set: give the whole path")
		}
		root, pattern = home, "."+pattern[1:]
	}
	base, rest := doublestar.SplitPattern(pattern)
	if base, err = resolve(absolute(root, base)); err != nil {
		return nil, false, err
	}
	switch rest {
	case "", "**", "**/", "**/*", "*":
		if create {
			if err := os.MkdirAll(base, 0o700); err != nil {
				return nil, false, phrase.Errorf("cannot make its folder: %w", err)
			}
		}
		info, err := os.Stat(base)
		if missing(err) {
			return nil, rest != "*", nil
		}
		return []string{base}, err == nil && info.IsDir() && rest != "*", err
	}
	if !strings.ContainsAny(rest, `*?[{\`) {
		path, err := resolve(filepath.Join(base, rest))
		if err != nil {
			return nil, false, err
		}
		info, err := os.Stat(path)
		if missing(err) {
			return nil, false, nil
		}
		return []string{path}, err == nil && info.IsDir(), err
	}
	paths, err = matching(base, strings.TrimSuffix(rest, "/"))
	return paths, false, err
}

// matching returns what matches below base. A folder that matches stands for all that is in it.
func matching(base, pattern string) (paths []string, err error) {
	tree := &boundedFS{FS: os.DirFS(base), left: maxWalked}
	tooMany := phrase.Errorf("it matches over %d files: keep them in a folder, and name that, as in data/**", maxMatches)
	var last string
	err = doublestar.GlobWalk(tree, pattern, func(name string, _ fs.DirEntry) error {
		path, err := filepath.EvalSymlinks(filepath.Join(base, name))
		switch {
		case missing(err) || err == nil && last != "" && Within(path, last):
			return nil
		case err == nil && len(paths) == maxMatches:
			return tooMany
		}
		paths = append(paths, path)
		last = path
		return err
	}, doublestar.WithNoFollow())
	if tree.left < 0 {
		err = phrase.Errorf("it takes a search of over %d files: keep those it means in a folder, and name that, as in data/**", maxWalked)
	}
	return paths, err
}

// boundedFS lists nothing more once it has listed too much.
type boundedFS struct {
	fs.FS
	left int
}

func (b *boundedFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(b.FS, name) }

func (b *boundedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if b.left < 0 {
		return nil, fs.ErrInvalid
	}
	entries, err := fs.ReadDir(b.FS, name)
	b.left -= len(entries)
	return entries, err
}

// resolve returns where a path leads, or would once it was made.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for rest, links := "", 0; links < maxLinks; {
		found, err := filepath.EvalSymlinks(path)
		if !missing(err) || filepath.Dir(path) == path {
			return filepath.Join(found, rest), err
		}
		if target, err := os.Readlink(path); err == nil {
			if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			path = target
			links++
		} else {
			path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest)
		}
	}
	return "", phrase.Errorf("%s: too many links", path)
}

// Link is a symbolic link, with its target as it is written.
type Link struct{ At, Target string }

// Trace returns where an absolute path leads, and each link on the way. If a part of it is missing, the
// error says so, and found is where it would be.
func Trace(path string) (found string, links []Link, err error) {
	const separator = string(filepath.Separator)
	found = separator
	for rest := strings.Split(path, separator); len(rest) > 0; {
		next := filepath.Join(found, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return filepath.Join(next, filepath.Join(rest...)), links, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			found = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		if links = append(links, Link{At: next, Target: target}); len(links) > maxLinks {
			return "", nil, phrase.Errorf("%s: too many links", path)
		}
		if filepath.IsAbs(target) {
			found = separator
		}
		rest = append(strings.Split(target, separator), rest...)
	}
	return found, links, nil
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Within reports whether the clean path is folder or lies in it.
func Within(path, folder string) bool {
	const separator = string(filepath.Separator)
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

// absolute returns path, which is relative to dir unless it is absolute already.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// realPath returns where an existing path leads.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// WithinAny reports whether path is Within one of the folders.
func WithinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Within(path, folder) })
}
