package agentcli

import (
	"strings"

	"oyakata/internal/phrase"
	"oyakata/workers"
)

// Permission is what a worker may do.
type Permission struct {
	Access        string // read, edit or full; anything else is read
	AllowCommands []string
	Network       bool     // it may reach any host
	Hosts         []string // what else our sandbox lets it reach
	Asks          bool     // our sandbox asks the operator for any other
	// Sandboxed says that our sandbox holds the worker to its access, so that the CLI need not.
	Sandboxed bool
}

// ConfiguredPermission is what w may do in a task that asks for no other access.
func ConfiguredPermission(w workers.Worker) Permission {
	p := Permission{Access: w.Access, AllowCommands: w.AllowCommands, Network: w.Network, Hosts: w.Hosts}
	p.Sandboxed = w.HasSandbox && !p.Full()
	return p
}

// permissionOf is what a run may do.
func permissionOf(in workers.Invocation) Permission {
	p := ConfiguredPermission(in.Worker)
	p.Access, p.Sandboxed, p.Asks = in.Delegation.Access, in.Sandboxed, in.Asks
	if in.Confine.Offline {
		p.Network, p.Hosts = false, nil
	}
	return p
}

// Full reports whether the access is full.
func (p Permission) Full() bool { return p.Access == "full" }

// Edit reports whether the access is exactly edit.
func (p Permission) Edit() bool { return p.Access == "edit" }

// UsesNetwork reports whether the worker may use the whole web. Only then may it have the tools that run on
// the vendor's servers, such as web search, since no sandbox can limit those.
func (p Permission) UsesNetwork() bool { return p.Full() || p.Network && (p.Edit() || p.Sandboxed) }

// Fetches reports whether the worker may have a tool that fetches pages from this machine.
func (p Permission) Fetches() bool {
	return p.UsesNetwork() || p.Sandboxed && (p.Asks || len(p.Hosts) > 0)
}

// Commands returns the command prefixes that are opened at edit, where there is no sandbox.
func (p Permission) Commands() []string {
	var commands []string
	for _, command := range p.AllowCommands {
		if command = strings.TrimSpace(command); command != "" && p.Edit() {
			commands = append(commands, command)
		}
	}
	return commands
}

// ShellRules writes the commands in the rule syntax of Claude Code and Qwen Code.
func (p Permission) ShellRules(tool string) []string {
	var rules []string
	for _, command := range p.Commands() {
		rules = append(rules, tool+"("+command+")", tool+"("+command+" *)")
	}
	return rules
}

// ToolAbilities describes a CLI that is confined by its choice of tools rather than by a sandbox.
func ToolAbilities(p Permission) phrase.Phrase {
	switch {
	case p.Full():
		return phrase.Sprintf("reads and edits files, runs any command, and uses the network")
	case !p.Edit():
		return phrase.Sprintf("reads and searches files; cannot edit, run commands or use the web")
	}
	commands, web := phrase.Sprintf("cannot run commands"), phrase.Fixed("cannot use the web")
	if allowed := p.Commands(); len(allowed) > 0 {
		commands = phrase.Sprintf("runs only `%s`", strings.Join(allowed, "`, `"))
	}
	if p.UsesNetwork() {
		web = "can search and fetch from the web"
	}
	return phrase.Sprintf("reads and edits files; %s; %s", commands, web)
}
