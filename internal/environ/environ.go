// Package environ reads and changes an environment other than this process's own: a list of
// NAME=value, in which the later of two settings wins.
package environ

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"oyakata/internal/phrase"
)

// Lookup returns a variable's value, and whether it is set.
func Lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if sets(pair, name) {
			return pair[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "" if it is not set.
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Set returns a copy of env with these NAME=value pairs. Earlier settings of their names are removed,
// because programs disagree on which of two to read.
func Set(env []string, pairs ...string) []string {
	env = slices.Clone(env)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return sets(old, name) })
		env = append(env, pair)
	}
	return env
}

// LookPath finds a program on the PATH of env. The error wraps exec.ErrNotFound. Relative entries are
// skipped, since they would run whatever a worker has left in the current folder.
func LookPath(env []string, program string) (string, error) { return LookPathFrom("", env, program) }

// LookPathFrom is LookPath as a shell in dir would search: relative entries start there. If dir is "", they are skipped.
func LookPathFrom(dir string, env []string, program string) (string, error) {
	for _, folder := range filepath.SplitList(Get(env, "PATH")) {
		if !filepath.IsAbs(folder) {
			if dir == "" {
				continue
			}
			folder = filepath.Join(dir, folder)
		}
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, nil
		}
	}
	return "", phrase.Errorf("%s: %w", program, exec.ErrNotFound)
}

// sets reports whether pair sets the variable name. On Windows the name's case does not count.
func sets(pair, name string) bool {
	key, _, found := strings.Cut(pair, "=")
	return found && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}

// ExpandHome replaces a leading ~/ in a path by the HOME of env.
func ExpandHome(env []string, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(Get(env, "HOME"), rest)
	}
	return path
}
