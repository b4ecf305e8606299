package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/sandbox"
)

// trySandbox returns an error that wraps sandbox.ErrUnavailable if this machine cannot confine the shell.
// It leaves out the task's paths, so that a fault in those is never taken for a missing sandbox.
func trySandbox(o Options) error {
	profile := sandbox.Profile{Base: sandbox.ReadOnly, Dir: "/", Network: o.Network, Sockets: true, HostEnv: o.Env}
	return profile.Try("/bin/sh", "-c", ":")
}

// sandboxed returns argv in the shell's sandbox. It can write the cache and the workspace, or for a
// withheld task the cache, Output and Writable. It can never write the .git of one of those.
func sandboxed(o Options, argv ...string) (*exec.Cmd, error) {
	root, err := realPath(o.Root)
	if err != nil {
		return nil, fmt.Errorf("find the workspace: %w", err)
	}
	profile := sandbox.Profile{
		Base: sandbox.ReadOnly, Dir: root, Network: o.Network, Sockets: true,
		// Where gemma is itself in a sandbox, a path that is hidden already cannot be looked at.
		Hide: realPaths(o.Hide...),
		Env:  environ.Set(o.Env, cacheVariables(cmp.Or(o.Cache, "/tmp/cache"))...),
	}
	writable := []string{root}
	if o.Output != "" {
		writable = realPaths(append([]string{o.Output}, o.Writable...)...)
		profile.Env = environ.Set(profile.Env, outputVariable+"="+o.Output)
	}
	readOnly := worktreeFolders(root)
	for _, dir := range append([]string{root}, writable...) {
		if git, err := realPath(filepath.Join(dir, ".git")); err == nil && strings.HasPrefix(git, dir+"/") {
			readOnly = append(readOnly, git)
		}
	}
	rootIsWritable := slices.ContainsFunc(writable, func(dir string) bool { return strings.HasPrefix(root+"/", dir+"/") })
	profile.Show = []sandbox.Bind{{From: root, Writable: rootIsWritable}}
	if o.Cache != "" {
		if err := os.MkdirAll(o.Cache, 0o700); err != nil {
			return nil, fmt.Errorf("make the sandbox's cache: %w", err)
		}
		writable = append(writable, o.Cache)
	}
	for _, path := range readOnly {
		profile.Show = append(profile.Show, sandbox.Bind{From: path})
	}
	for _, path := range writable {
		profile.Show = append(profile.Show, sandbox.Bind{From: path, Writable: true})
	}
	return profile.Command(context.Background(), argv...) // runTree ends it
}

// cacheVariables steers build tools away from the read-only home.
func cacheVariables(cache string) []string {
	env := []string{"GIT_OPTIONAL_LOCKS=0", "XDG_CACHE_HOME=" + cache}
	for _, name := range []string{"GOCACHE", "npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CCACHE_DIR"} {
		env = append(env, name+"="+filepath.Join(cache, strings.ToLower(name)))
	}
	return env
}

// worktreeFolders returns the top of the linked worktree that holds root, and its repository. The
// repository must point back, because a command could have written a .git file to uncover any folder.
func worktreeFolders(root string) []string {
	repo, found := gitrepo.Around(root)
	if !found {
		return nil
	}
	dotGit := filepath.Join(repo.Top, ".git")
	gitDir := gitPointer(dotGit)
	if filepath.Base(filepath.Dir(gitDir)) != "worktrees" || gitPointer(filepath.Join(gitDir, "gitdir")) != dotGit {
		return nil
	}
	return []string{repo.Top, filepath.Dir(filepath.Dir(gitDir))}
}

// gitPointer returns the real path that one of git's one-line files names, or "".
func gitPointer(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	path := strings.TrimSpace(strings.TrimPrefix(string(data), "gitdir:"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _ = realPath(path)
	return path
}

// realPaths returns where each path leads, and leaves out those that cannot be followed.
func realPaths(paths ...string) (found []string) {
	for _, path := range paths {
		if resolved, err := realPath(path); err == nil && path != "" {
			found = append(found, resolved)
		}
	}
	return found
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
