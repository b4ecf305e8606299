// Package userrepo reads the operator's git repositories, and makes the repositories of private copies
// from them. It never writes in the operator's.
package userrepo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/listing"
)

// Repo is one of the operator's repositories. The embedded Git runs at its top, with their settings.
type Repo struct {
	gitcmd.Git
	gitrepo.Repo
}

// At returns the repository whose work tree begins at dir. program is git, and env is the operator's.
func At(program string, env []string, dir string) (Repo, bool) {
	found, ok := gitrepo.At(dir)
	git := gitcmd.Git{
		Program: program, Dir: dir, Env: gitcmd.WithoutRepository(env),
		Config: []string{"core.fsmonitor=false", "core.hooksPath=" + os.DevNull},
	}
	return Repo{git.WithEnv("GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1"), found}, ok
}

// Around returns the repository that the project in root belongs to. One that ignores the project does
// not count. Nor does one above it that holds the whole home folder, as a repository of settings does.
func Around(ctx context.Context, program string, env []string, root string) (_ Repo, ok bool, err error) {
	found, ok := gitrepo.Around(root)
	if !ok {
		return Repo{}, false, nil
	}
	r, _ := At(program, env, found.Top)
	if found.Top == root {
		return r, true, nil
	}
	if home, _ := filepath.EvalSymlinks(environ.Get(env, "HOME")); listing.Within(home, strings.TrimSuffix(found.Top, "/")) {
		return Repo{}, false, nil
	}
	ignored, err := r.Ask(ctx, "check-ignore", "--quiet", "--", root)
	return r, !ignored, err
}

// setting is one line of git's configuration. Its name is as git prints it.
type setting struct{ name, value string }

// Settings is all of a repository's configuration, with the user's and the system's.
type Settings []setting

// Settings reads the configuration.
func (r Repo) Settings(ctx context.Context) (all Settings, err error) {
	r.Config = nil // or ours would be listed too
	records, err := r.List(ctx, "config", "--list", "-z")
	for _, record := range records {
		name, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, setting{name, value})
	}
	return all, err
}

// Get returns the value that is in force for a name in lower case, or "".
func (s Settings) Get(name string) string {
	for _, one := range slices.Backward(s) {
		if one.name == name {
			return one.value
		}
	}
	return ""
}

// Excludes returns the ignore patterns that hold in the whole repository, under every .gitignore.
func (r Repo) Excludes(s Settings) string {
	home := environ.Get(r.Env, "HOME")
	config := cmp.Or(environ.Get(r.Env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	global := cmp.Or(s.Get("core.excludesfile"), filepath.Join(config, "git", "ignore"))
	if rest, ok := strings.CutPrefix(global, "~/"); ok {
		global = filepath.Join(home, rest)
	} else if !filepath.IsAbs(global) {
		global = filepath.Join(r.Top, global)
	}
	own, _ := os.ReadFile(global) // either file may be missing
	local, _ := os.ReadFile(filepath.Join(r.Common, "info", "exclude"))
	return string(own) + "\n" + string(local)
}

// Tracked returns a test of whether the index has a file, or any file under a folder.
func (r Repo) Tracked(ctx context.Context) (func(name string) bool, error) {
	files, err := r.List(ctx, "ls-files", "-z") // sorted, as the index is
	return listing.Among(files), err
}

// Head returns the commit that is checked out, or "" if there is none.
func (r Repo) Head(ctx context.Context) (string, error) {
	id, err := r.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if gitcmd.ExitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// ConvertsEndings returns those of the text files that git stores with LF, whatever is on the disk.
func (r Repo) ConvertsEndings(ctx context.Context, names []string) (converted []string, err error) {
	s, err := r.Settings(ctx)
	if err != nil {
		return nil, err
	}
	auto := slices.Contains([]string{"true", "yes", "on", "1", "input"}, strings.ToLower(s.Get("core.autocrlf")))
	records, err := r.WithStdin(gitcmd.Join(names)).List(ctx, "check-attr", "-z", "--stdin", "text", "eol")
	for f := range slices.Chunk(records, 6) { // NAME text VALUE NAME eol VALUE
		if len(f) == 6 && f[2] != "unset" && (auto || f[2] != "unspecified" || f[5] != "unspecified") {
			converted = append(converted, f[0])
		}
	}
	return converted, err
}

// filterTimeout is how long one of the operator's filters may take on one file.
const filterTimeout = 5 * time.Second

// CheckedOut returns a committed file as a checkout would write it, through the operator's filters.
func (r Repo) CheckedOut(ctx context.Context, commit, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	r.WaitDelay = time.Second
	var content strings.Builder
	err := r.WithEnv("GIT_LFS_SKIP_SMUDGE=1").Stream(ctx, &content, "cat-file", "--filters", commit+":"+name)
	return content.String(), err
}
