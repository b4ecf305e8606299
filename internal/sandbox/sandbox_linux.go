package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/text"

	"oyakata/internal/gitrepo"
)

const probeTimeout = 5 * time.Second

// New tries bubblewrap once, because many systems that have it forbid the
// namespaces it needs. The error then wraps ErrUnavailable.
func New(p Policy) (*Sandbox, error) {
	bwrap, err := LookPath("bwrap", p.Env)
	if err != nil {
		return nil, fmt.Errorf("%w: bubblewrap is not installed", ErrUnavailable)
	}
	if p.Root, err = realPath(p.Root); err != nil {
		return nil, fmt.Errorf("find the workspace: %w", err)
	}
	s := &Sandbox{bwrap: bwrap, policy: p}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	probe := exec.CommandContext(ctx, bwrap, append(s.isolation(), "--", "/bin/sh", "-c", ":")...)
	probe.Env = []string{}
	probe.WaitDelay = time.Second
	if out, err := probe.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: bubblewrap cannot run here (%s)", ErrUnavailable, cmp.Or(text.Line(string(out), 200), err.Error()))
	}
	return s, nil
}

// Command returns argv confined and ready to start in the workspace. Killing
// it, or the end of the thread that started it, ends all that it started.
func (s *Sandbox) Command(argv ...string) (*exec.Cmd, error) {
	args := s.isolation()
	cache := s.policy.Cache
	if cache != "" {
		err := os.MkdirAll(cache, 0o700)
		if err == nil {
			cache, err = realPath(cache)
		}
		if err != nil {
			return nil, fmt.Errorf("make the sandbox's cache: %w", err)
		}
	}
	for _, m := range s.mounts(cache) {
		args = append(append(args, m.how...), m.at)
	}
	cmd := exec.Command(s.bwrap, slices.Concat(args, []string{"--chdir", s.policy.Root, "--"}, argv)...)
	cmd.Env = slices.Concat(s.policy.Env, environment(cmp.Or(cache, "/tmp/cache")))
	return cmd, nil
}

func (s *Sandbox) isolation() []string {
	// Root keeps its capabilities unless they are dropped, and could remount.
	args := []string{"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if s.policy.Network {
		args = append(args, "--share-net")
	}
	return args
}

// environment steers build tools away from the read-only home.
func environment(cache string) []string {
	env := []string{"TMPDIR=/tmp", "GIT_OPTIONAL_LOCKS=0", "XDG_CACHE_HOME=" + cache}
	for _, name := range []string{"GOCACHE", "npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CCACHE_DIR"} {
		env = append(env, name+"="+filepath.Join(cache, strings.ToLower(name)))
	}
	return env
}

type mount struct {
	at  string
	how []string
}

// mounts lists outer folders first, so that the innermost rule for a path wins.
func (s *Sandbox) mounts(cache string) []mount {
	var all []mount
	for _, path := range slices.Concat([]string{"/tmp", "/var/tmp", "/run", "/var/run"}, s.policy.Hide) {
		at, err := realPath(path)
		if err != nil || path == "" {
			continue // nothing there to hide
		}
		if info, err := os.Stat(at); err == nil && !info.IsDir() {
			all = append(all, mount{at, []string{"--ro-bind", os.DevNull}})
		} else {
			all = append(all, mount{at, []string{"--tmpfs"}})
		}
	}
	root := s.policy.Root
	// NixOS keeps its programs under /run.
	shown := append(worktreeFolders(root), "/run/current-system")
	var writable []string
	for _, path := range s.policy.Writable {
		if at, err := realPath(path); err == nil && path != "" {
			writable = append(writable, at)
		}
	}
	for _, dir := range append([]string{root}, writable...) {
		if git, err := realPath(filepath.Join(dir, ".git")); err == nil && strings.HasPrefix(git, dir+"/") {
			shown = append(shown, git)
		}
	}
	if s.policy.ReadOnly && !slices.ContainsFunc(writable, func(dir string) bool { return strings.HasPrefix(root+"/", dir+"/") }) {
		shown = append(shown, root)
	} else {
		writable = append(writable, root)
	}
	if s.policy.Network {
		shown = append(shown, linksIntoRun("/etc/resolv.conf")...)
	}
	for _, at := range shown {
		all = append(all, mount{at, []string{"--ro-bind-try", at}})
	}
	for _, at := range append(writable, cache) {
		if at != "" {
			all = append(all, mount{at, []string{"--bind", at}})
		}
	}
	slices.SortStableFunc(all, func(a, b mount) int { return len(a.at) - len(b.at) })
	return all
}

// linksIntoRun returns the first place under /run that the link leads to.
func linksIntoRun(link string) []string {
	for range 8 {
		target, err := os.Readlink(link)
		if err != nil {
			return nil
		}
		link = from(filepath.Dir(link), target)
		if dir, err := realPath(filepath.Dir(link)); err == nil && strings.HasPrefix(dir+"/", "/run/") {
			return []string{filepath.Join(dir, filepath.Base(link))}
		}
	}
	return nil
}

// worktreeFolders returns the top of the linked worktree that holds root, and
// its repository. The repository must point back: a .git file alone could
// have been written by a command, to unmask any folder.
func worktreeFolders(root string) []string {
	repo, found := gitrepo.Around(root)
	if !found {
		return nil
	}
	top := repo.Top
	file := filepath.Join(top, ".git")
	own := pointer(file)
	if filepath.Base(filepath.Dir(own)) != "worktrees" || pointer(filepath.Join(own, "gitdir")) != file {
		return nil
	}
	return []string{top, filepath.Dir(filepath.Dir(own))}
}

// pointer returns the real path that one of git's one-line files names, or "".
func pointer(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	path, err := realPath(from(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(data), "gitdir:"))))
	if err != nil {
		return ""
	}
	return path
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
