package workers

import (
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
)

// surroundings returns the section of the brief that says what the worker can reach and which check will
// judge it, or "" if there is nothing to say. profile is its sandbox, if it has one.
func (in *Invocation) surroundings(profile sandbox.Profile) string {
	traits := in.Worker.Driver().Traits()
	if traits.Script || traits.RunsNoCommands || in.Resume != "" {
		return ""
	}
	if traits.InPlace && in.Context == "" && !in.Sandboxed { // the operator's program may expect the bare prompt
		return ""
	}
	var lines []string
	if in.hasCopy() {
		lines = append(lines, "You work in a private copy of the project, which nobody else changes.")
	}
	if len(in.View.Layers) > 0 {
		lines = append(lines, "To rename a folder that was there before you, use mv, not git mv.")
	}
	if in.Sandboxed {
		lines = append(lines, in.filesInReach(), hostsInReach(profile))
	}
	if masked := maskedFiles(in.RunDir); len(masked) > 0 {
		lines = append(lines, "The secrets in "+phrase.Names(masked).String()+" are masked with A's. The operator's own files have the real ones.")
	}
	for _, phase := range in.Phases {
		if phase.Name == PhaseCheck {
			lines = append(lines, "When you have finished, this check runs, and the task fails unless it passes:\n  "+strings.ReplaceAll(phase.Script, "\n", "\n  "))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "# Where you work\n\n- " + strings.Join(lines, "\n- ") + "\n\n"
}

func (in *Invocation) filesInReach() string {
	words := "You may run any command. A sandbox shows you the project, the system and the installed tools, and none of the operator's other files."
	switch {
	case in.Delegation.Access == accessRead:
		words += " Your access is read: nothing that you write in the project is kept."
	case !in.hasCopy() && in.Confine.Output == "":
		words += " You edit the operator's own files. Their git repository is read-only, so do not commit."
	}
	return words
}

func hostsInReach(profile sandbox.Profile) string {
	switch {
	case profile.Network:
		return "The network is open."
	case profile.Proxy.LocalOnly:
		return "You have no network."
	}
	ask := " If the task needs another host, say which in your result."
	if profile.Proxy.Operator.URL != "" {
		ask = " If the task needs another host, try it: the connection waits a while for the operator's permission."
	}
	hosts := hostNames(slices.Concat(profile.Proxy.Listed, profile.Proxy.Granted))
	if hosts == nil {
		return "Your commands have no network, so use the dependencies that are installed." + ask
	}
	return "Your commands can reach only these hosts: " + strings.Join(hosts, ", ") + "." + ask
}
