// Package terminal runs the master in a PTY, and relays the operator's terminal to it.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// The masters that are not a vendor's CLI.
const (
	shellMaster   = "shell"
	commandMaster = "command"
	autoMaster    = "auto"
)

// Choice is the master that the operator asked for.
type Choice struct {
	Name    string // any spelling of a vendor's CLI, shell, auto, or command
	Command []string
	BaseURL string
	Model   string
}

// Master is a master whose program has been found.
type Master struct {
	Choice
	Title   string
	Program string
	// Fallback says that this is the shell because auto found no agent.
	Fallback bool
	// LoginWarning says what to do if auto found no CLI with a login, or if the master's way of
	// signing in has ended.
	LoginWarning string
	cli          agentcli.CLI // nil for shell and command
}

// Installed returns the kinds of the vendors' CLIs that are on PATH.
func Installed() []string {
	var kinds []string
	for _, cli := range agentcli.All() {
		if _, err := exec.LookPath(cli.Info().Program); err == nil {
			kinds = append(kinds, cli.Info().Kind)
		}
	}
	return kinds
}

// MasterNames lists what may be given as a master's name.
func MasterNames() []string {
	var names []string
	for _, cli := range agentcli.All() {
		names = append(names, cli.Info().MasterName)
	}
	return append(names, shellMaster, autoMaster)
}

func localMasters() (names []string) {
	for _, cli := range agentcli.All() {
		if cli.Info().LocalModel {
			names = append(names, cli.Info().MasterName)
		}
	}
	return names
}

// CanonicalName returns the one spelling of a master's name.
func CanonicalName(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(agentcli.Names()[name], name)
}

// Find resolves a choice, for the project at root. A master that is not installed is an
// api.MissingTool.
func Find(c Choice, root string) (Master, error) {
	m := Master{Choice: c}
	m.Name = CanonicalName(c.Name)
	if m.Name == autoMaster {
		m.Name, m.LoginWarning = autoChoice(root)
		m.Fallback = m.Name == shellMaster
	}
	remedy := ""
	switch cli, vendor := agentcli.Lookup(m.Name); {
	case vendor:
		m.cli = cli
		info := m.cli.Info()
		m.Title, m.Program, remedy = info.Title, info.Program, "install it with `"+info.Install+"`, or choose another with --master"
		if c.BaseURL != "" && !info.LocalModel {
			return m, api.Errorf(api.Invalid, "%s cannot be pointed at a local model: with base_url, use one of %s", info.Title, strings.Join(localMasters(), ", "))
		}
	case m.Name == shellMaster:
		m.Title, m.Program = "your shell", "/bin/sh"
		if _, err := exec.LookPath(os.Getenv("SHELL")); err == nil {
			m.Program = os.Getenv("SHELL")
		}
	case m.Name == commandMaster && len(c.Command) > 0:
		m.Title, m.Program, remedy = filepath.Base(c.Command[0]), c.Command[0], "check master_agent.command in AGENT.yaml"
		if strings.Contains(m.Program, "/") && !filepath.IsAbs(m.Program) {
			m.Program = filepath.Join(root, m.Program)
		}
	default:
		return m, api.Errorf(api.Invalid, "unknown master %s", text.Choose(c.Name, MasterNames()))
	}
	path, err := exec.LookPath(m.Program)
	if err != nil {
		return m, api.Errorf(api.MissingTool, "the master, %s, is not installed (%s was not found): %s", m.Title, m.Program, remedy)
	}
	m.Program = path
	if m.cli != nil && m.LoginWarning == "" {
		// A login that merely was not found is left to the CLI, which asks for one.
		err := agentcli.CheckLogin(m.cli, m.session(root))
		if errors.Is(err, agentcli.ErrSignInEnded) {
			m.LoginWarning = err.Error()
		}
	}
	return m, nil
}

// autoChoice returns the name of the master that auto stands for. If no installed CLI has a login,
// the warning says how to give each of them one.
func autoChoice(root string) (name, warning string) {
	var installed []agentcli.CLI
	for _, kind := range Installed() {
		cli, _ := agentcli.Lookup(kind)
		installed = append(installed, cli)
	}
	if len(installed) == 0 {
		return shellMaster, ""
	}
	session := agentcli.Session{WorkDir: root, Env: os.Environ()}
	chosen := agentcli.Preferred(installed, session)
	if agentcli.CheckLogin(chosen, session) == nil {
		return chosen.Info().Kind, ""
	}
	warning = "no installed agent CLI is signed in, so auto takes " + chosen.Info().Title + "."
	for _, cli := range installed {
		warning += "\n  " + cli.Info().Title + ": " + agentcli.CheckLogin(cli, session).Error()
	}
	return chosen.Info().Kind, warning
}

func (m Master) session(root string) agentcli.Session {
	return agentcli.Session{WorkDir: root, Env: os.Environ(), BaseURL: m.BaseURL}
}

// Examine is agentcli.Examine for this master. It returns nothing for one that is not a vendor's CLI.
func (m Master) Examine(ctx context.Context, root string) (version string, caveats []string, err error) {
	if m.cli == nil {
		return "", nil, nil
	}
	return agentcli.Examine(ctx, m.cli, m.Program, m.session(root))
}

// IsShell reports whether the operator is the master.
func (m Master) IsShell() bool { return m.Name == shellMaster }

// connection is what a master is told about its hub.
type connection struct{ url, token, brief string }

// command prepares the master's process. Whatever happens, the launch must be given to cleanUp.
func (s *Session) command(hub connection) (cmd *exec.Cmd, launch agentcli.Launch, err error) {
	m := s.Master
	launch.Companion = noCompanion{}
	cmd = exec.Command(m.Program)
	cmd.Dir = s.Root
	cmd.Env = append(os.Environ(), "PATH="+s.State.Bin()+":"+cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "PWD="+s.Root)
	if m.IsShell() {
		cmd.Args = append(cmd.Args, s.Args...)
		return cmd, launch, nil
	}
	dir := s.launchFolder()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, launch, err
	}
	cmd.Env = append(cmd.Env, workers.BypassProxy(cmd.Env)...)
	cmd.Env = append(cmd.Env, api.EnvURL+"="+hub.url, api.EnvToken+"="+hub.token)
	if m.cli == nil {
		brief := filepath.Join(dir, "brief.md")
		cmd.Args = slices.Concat(cmd.Args, m.Command[1:], s.Args)
		cmd.Env = append(cmd.Env, "OYAKATA_BRIEF_FILE="+brief)
		return cmd, launch, os.WriteFile(brief, []byte(hub.brief), 0o600)
	}
	launch, err = m.cli.Master(agentcli.MasterOptions{
		Session: agentcli.Session{Dir: dir, WorkDir: s.Root, Env: cmd.Environ(), MCPURL: hub.url + "/mcp", Model: m.Model, BaseURL: m.BaseURL},
		Brief:   hub.brief, Args: s.Args, Self: filepath.Join(s.State.Bin(), "oyakata"),
	})
	cmd.Args, cmd.Env = append(cmd.Args, launch.Args...), append(cmd.Env, launch.Env...)
	return cmd, launch, err
}

func (s *Session) launchFolder() string { return filepath.Join(s.State.Master(), s.Master.Name) }

// confine puts the master in its sandbox, if it has one. Its hooks' socket is in its launch folder.
func (s *Session) confine(cmd *exec.Cmd) error {
	if s.Sandbox == nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	profile := *s.Sandbox
	profile.Show = append(slices.Clone(profile.Show), sandbox.Bind{From: s.State.Bin()})
	if !s.Master.IsShell() {
		profile.Show = append(profile.Show, sandbox.Bind{From: s.launchFolder(), Writable: true})
	}
	profile.Supervisor, profile.Dir, profile.Env = self, cmd.Dir, cmd.Env
	confined, err := profile.Command(context.Background(), cmd.Args...)
	if err != nil {
		return err
	}
	cmd.Args = confined.Args
	return nil
}

// cleanUp removes and restores what a launch wrote.
func cleanUp(launch agentcli.Launch) error {
	for _, path := range launch.Remove {
		_ = os.Remove(path)
	}
	if launch.Finish == nil {
		return nil
	}
	return launch.Finish()
}

// noCompanion is the companion of a master about which nothing is known. Nothing is ever typed into it.
type noCompanion struct{}

func (noCompanion) Observe(string) string                       { return "" }
func (noCompanion) Activity() agentcli.Activity                 { return agentcli.Unknown }
func (noCompanion) Pending(string)                              {}
func (noCompanion) Wake(context.Context, agentcli.Wakeup) error { return agentcli.ErrNoChannel }
func (noCompanion) PromptIsEmpty([]string) bool                 { return false }

// RunHidden runs one of the commands that a master's terminal starts for its own use, if args name one.
func RunHidden(args []string) (code int, ok bool) {
	switch {
	case len(args) > 1 && args[0] == leaderCommand:
		return lead(args[1:]), true
	case len(args) > 0 && args[0] == agentcli.HelperCommand:
		return agentcli.RunHelper(context.Background(), args[1:], os.Stdin, os.Stdout, os.Stderr), true
	}
	return 0, false
}
