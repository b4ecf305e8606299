package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
)

// tools checks git and bubblewrap. cfg may be nil.
func (c *checkup) tools(ctx context.Context, p project, cfg *config.Config) {
	switch err := hub.CanUseCopies(ctx, os.Environ(), p.root, p.state); {
	case err == nil:
		c.add("git", "ok", "tasks can have private copies")
	case cfg != nil && (cfg.Workspace == api.Worktree || cfg.Workspace == api.Auto):
		c.failWith("git", err)
	default:
		c.add("git", "warn", "%v", err)
	}
	if !isAgent() { // it may be in a sandbox already
		c.sandbox(p, cfg)
	}
}

// sandbox says which of the three modes this machine allows, and how to get a better one. cfg may be nil.
func (c *checkup) sandbox(p project, cfg *config.Config) {
	support := sandbox.Probe(os.Environ(), string(p.state))
	switch {
	case !support.Sandbox():
		status := phrase.Fixed("warn")
		if runtime.GOOS != "linux" { // there is nothing to mend
			status = "note"
		}
		c.add("sandbox", status, "none: agents keep to their own narrow tools, and work in place with a snapshot\n%v", support.NoSandbox)
		return
	case !support.Overlay():
		c.add("sandbox", "warn", "sandbox with full copies: each task copies the project's files, and caches are read-only\n%v", support.NoOverlay)
	default:
		c.add("sandbox", "ok", "overlay: agents run in a sandbox, on copy-on-write copies of the project")
	}
	if cfg == nil {
		return
	}
	grants := cfg.Sandbox.Grants(p.root, os.Getenv("HOME"))
	for _, path := range slices.Concat(grants.Read, grants.Write) {
		if _, err := os.Stat(path); err != nil {
			c.add("sandbox", "warn", "AGENT.yaml lists %s under sandbox, and no task gets it, since it cannot be found: make it, or correct the path", path)
		}
	}
}

// installation checks this build, and that it is the one that the operator's shell finds.
func (c *checkup) installation(ctx context.Context) {
	if err := hub.CheckBuild(); err != nil {
		c.fail("program", exitFailure, err)
		return
	}
	self, err := os.Executable()
	if err != nil {
		c.fail("program", exitFailure, err)
		return
	}
	var caveats []phrase.Phrase
	for _, name := range []string{"oyakata", "start_master"} {
		if path, err := exec.LookPath(name); err != nil && name == "oyakata" {
			caveats = append(caveats, phrase.Sprintf("oyakata is not on PATH: add %s to it", filepath.Dir(self)))
		} else if err == nil && !isThisVersion(ctx, path) {
			caveats = append(caveats, phrase.Sprintf("the %s on PATH, %s, is another version: remove it, or put %s before it", name, path, filepath.Dir(self)))
		}
	}
	c.working("program", phrase.Sprintf("version %s (%s)", api.Version(), self), caveats)
}

func isThisVersion(ctx context.Context, program string) bool {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	out, _ := cmd.Output() // a program that fails is not this version
	return strings.TrimSpace(string(out)) == "oyakata version "+api.Version()
}

// environment looks for variables that send commands, or an outside client's, the wrong way.
func (c *checkup) environment(running hubReport) {
	switch set := agentVariables(); {
	case set == "":
	case running.misdirected():
		c.fail("environment", exitUsage, phrase.Sprintf("no hub accepts the %s set here. %s", set, onlyForAgents))
	case isAgent():
		c.add("environment", "note", "commands here have the role of %s, and not the operator's. %s", api.EnvToken, onlyForAgents)
	default:
		c.add("environment", "warn", "with %s set, commands start no hub, and start, serve and node join are refused. %s", set, onlyForAgents)
	}
	direct := strings.Split(strings.ReplaceAll(cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY")), " ", ""), ",")
	if slices.Contains(direct, "127.0.0.1") || slices.Contains(direct, "*") {
		return
	}
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"} {
		if os.Getenv(name) != "" {
			c.add("environment", "warn", "%s also catches calls to the hub, with their token, from curl or an MCP client of your own: add 127.0.0.1,localhost to no_proxy and NO_PROXY. oyakata and its agents go direct", name)
			return
		}
	}
}

func (c *checkup) state(p project) {
	if isAgent() {
		c.add("state", "note", "not checked: an agent reaches it through the hub")
		return
	}
	if err := tryStateFolder(p); err != nil {
		c.fail("state", exitFailure, err)
		return
	}
	var caveats []phrase.Phrase
	if sandbox.Within(string(p.state), p.root) {
		caveats = append(caveats, phrase.Sprintf("it is inside the project, where agents can change it and `git clean` would remove it: set OYAKATA_STATE_DIR to a folder outside"))
	}
	if owner := p.otherOwner(); owner != "" {
		caveats = append(caveats, phrase.Sprintf("it holds the tasks of %s: %s", owner, hub.OwnStateFolder))
	}
	c.working("state", phrase.Text(string(p.state)), caveats)
}

// tryStateFolder makes a file, a named pipe and a link in the state folder, as hubs and shims do.
func tryStateFolder(p project) error {
	if err := p.state.Create(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(string(p.state), ".doctor-*")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = os.WriteFile(filepath.Join(dir, "file"), []byte("test"), 0o600)
	}
	if err != nil {
		return phrase.Errorf("%w: free some space, or set OYAKATA_STATE_DIR to a writable folder", err)
	}
	if err := errors.Join(syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), os.Symlink("file", filepath.Join(dir, "link"))); err != nil {
		return phrase.Errorf("%s cannot hold named pipes and links, as on a Windows or shared drive: set OYAKATA_STATE_DIR to a folder on a local disk (%w)", p.state, err)
	}
	return nil
}
