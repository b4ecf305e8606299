// Package terminal runs the master in a PTY, and relays the operator's terminal to it.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// The masters that are not a vendor's CLI.
const (
	shellMaster   = "shell"
	commandMaster = "command"
	autoMaster    = "auto"
)

// Master is a master whose program has been found.
type Master struct {
	config.Master
	Title   string
	Program string
	// Fallback says that this is the shell because auto found no agent.
	Fallback bool
	// LoginWarning says what to do if auto found no CLI with a login, or if the master's way of
	// signing in has ended.
	LoginWarning phrase.Phrase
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

// Find resolves the master that the operator asked for, in any spelling, for the project at root. A
// master that is not installed is an api.MissingTool.
func Find(c config.Master, root string) (Master, error) {
	m := Master{Master: c}
	m.Name = CanonicalName(c.Name)
	if m.Name == autoMaster {
		m.Name, m.LoginWarning = autoChoice(root)
		m.Fallback = m.Name == shellMaster
	}
	var remedy phrase.Phrase
	switch cli, vendor := agentcli.Lookup(m.Name); {
	case vendor:
		m.cli = cli
		info := m.cli.Info()
		m.Title, m.Program, remedy = info.Title, info.Program, phrase.Sprintf("install it with `%s`, or choose another with --master", info.Install)
		if c.BaseURL != "" && !info.LocalModel {
			return m, api.Errorf(api.Invalid, "%s cannot be pointed at a local model: with base_url, use one of %s", info.Title, strings.Join(localMasters(), ", "))
		}
	case m.Name == shellMaster:
		m.Title, m.Program = string(yourShell), "/bin/sh"
		if _, err := exec.LookPath(os.Getenv("SHELL")); err == nil {
			m.Program = os.Getenv("SHELL")
		}
	case m.Name == commandMaster && len(c.Command) > 0:
		m.Title, m.Program, remedy = filepath.Base(c.Command[0]), c.Command[0], phrase.Sprintf("check master_agent.command in AGENT.yaml")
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
	if m.cli != nil && m.LoginWarning.IsZero() {
		// A login that merely was not found is left to the CLI, which asks for one.
		err := agentcli.CheckLogin(m.cli, m.session(root))
		if errors.Is(err, agentcli.ErrSignInEnded) {
			m.LoginWarning = phrase.Of(err)
		}
	}
	return m, nil
}

// autoChoice returns the name of the master that auto stands for. If no installed CLI has a login,
// the warning says how to give each of them one.
func autoChoice(root string) (name string, warning phrase.Phrase) {
	var installed []agentcli.CLI
	for _, kind := range Installed() {
		cli, _ := agentcli.Lookup(kind)
		installed = append(installed, cli)
	}
	if len(installed) == 0 {
		return shellMaster, warning
	}
	session := agentcli.Session{WorkDir: root, Env: os.Environ()}
	chosen := agentcli.Preferred(installed, session)
	if agentcli.CheckLogin(chosen, session) == nil {
		return chosen.Info().Kind, warning
	}
	warning = phrase.Sprintf("no installed agent CLI is signed in, so auto takes %s.", chosen.Info().Title)
	for _, cli := range installed {
		warning = phrase.Sprintf("%s\n  %s: %v", warning, cli.Info().Title, agentcli.CheckLogin(cli, session))
	}
	return chosen.Info().Kind, warning
}

func (m Master) session(root string) agentcli.Session {
	return agentcli.Session{WorkDir: root, Env: os.Environ(), BaseURL: m.BaseURL}
}

// Examine is agentcli.Examine for this master. It returns nothing for one that is not a vendor's CLI.
func (m Master) Examine(ctx context.Context, root string) (version string, caveats []phrase.Phrase, err error) {
	if m.cli == nil {
		return "", nil, nil
	}
	return agentcli.Examine(ctx, m.cli, m.Program, m.session(root))
}

// IsShell reports whether the operator is the master.
func (m Master) IsShell() bool { return m.Name == shellMaster }

const yourShell phrase.Fixed = "your shell"

// Words names the master.
func (m Master) Words() phrase.Phrase { return phrase.Fixed(m.Title).Words() }
