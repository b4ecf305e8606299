package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
	"golang.org/x/text/unicode/norm"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// A worker can edit AGENT.yaml, and so can a change of branch. Commands therefore run on the copy
// that the operator last approved. Three things replace that copy: the first command in a project
// that has never run, `reload`, and a confirmation at the terminal in `start` or `serve`.

// hasRun reports whether the project has an approved configuration, readable or not.
func (p project) hasRun() bool {
	_, err := os.Stat(p.state.Approved())
	return err == nil
}

// inForce returns the approved configuration or, in a project that has never run, AGENT.yaml.
func (p project) inForce() (*config.Config, error) {
	if p.hasRun() && p.otherOwner() == "" {
		return hub.Approved(p.state)
	}
	cfg, _, err := p.loadFirst()
	return cfg, err
}

// firstApproval returns AGENT.yaml if the project has never run, and otherwise nil.
func (p project) firstApproval() (*api.ConfigFile, error) {
	if p.hasRun() {
		return nil, nil
	}
	_, file, err := p.loadFirst()
	return file, err
}

// loadFirst is load for a project that has never run. It refuses a file that lies among the files of
// another project which has run, since one of that project's agents may have written it.
func (p project) loadFirst() (*config.Config, *api.ConfigFile, error) {
	if outer := p.enclosing(); outer != "" && p.config != "" {
		return nil, nil, api.Errorf(api.Refused, "%s has not been approved, and an agent of the project in %s may have written it: read it, then run `oyakata reload`", p.config, outer)
	}
	return p.load()
}

// enclosing returns the project that p's folder would belong to without its file, if that has run.
func (p project) enclosing() string {
	outer, file, err := config.Find(filepath.Dir(p.root), p.hadFile)
	if err != nil || outer == p.root {
		return ""
	}
	// A plain folder in which a command was once run, such as the home, does not own the repositories in it.
	_, outerIsRepo := gitrepo.At(outer)
	_, innerIsRepo := gitrepo.At(p.root)
	if file == "" && !p.hadFile(outer) && !outerIsRepo && innerIsRepo {
		return ""
	}
	if _, hasRun := p.finder.Existing(outer); !hasRun {
		return ""
	}
	return outer
}

// approveFirst keeps AGENT.yaml as approved if the project has never run, for a command that runs an
// agent without a hub.
func (p project) approveFirst() error {
	file, err := p.firstApproval()
	if file == nil || err != nil {
		return err
	}
	if err := p.state.Create(); err != nil {
		return err
	}
	if err := p.state.RecordProject(p.root); err != nil {
		return err
	}
	return hub.Approve(p.state, file)
}

// pending lists the changes in cfg that the operator has yet to approve.
func (p project) pending(cfg *config.Config) []phrase.Phrase {
	if approved, _ := hub.Approved(p.state); approved != nil && p.otherOwner() == "" {
		return config.Changes(approved, cfg)
	}
	return nil
}

// noteWaitingChanges says, once and in one line, that AGENT.yaml differs from the approved copy.
func (a *app) noteWaitingChanges(p project) {
	if a.changesHandled || !p.hasRun() || p.state.Owner(p.root) != p.root {
		return
	}
	a.changesHandled = true
	cfg, _, err := p.load()
	switch {
	case err != nil:
		a.note("AGENT.yaml has a mistake, so the copy last approved stays in force; `oyakata doctor` names the mistake")
	case len(p.pending(cfg)) == 0:
	case p.config == "":
		a.note("AGENT.yaml is gone, and that change waits for `oyakata reload`; until then the copy last approved is in force")
	default:
		a.note("AGENT.yaml has changes that wait for `oyakata reload`; until then the copy last approved is in force")
	}
}

// confirmConfig returns the configuration that `start` or `serve` is to run on. If that is AGENT.yaml
// as it now is, file holds it for the hub to approve. If it is the approved copy, file is nil.
func (a *app) confirmConfig(ctx context.Context, p project) (cfg *config.Config, file *api.ConfigFile, err error) {
	if !p.hasRun() || p.otherOwner() != "" { // the hub refuses another project's file
		return p.loadFirst()
	}
	if cfg, file, err = p.load(); err != nil {
		return nil, nil, err
	}
	approved, err := hub.Approved(p.state)
	if err != nil {
		return nil, nil, err
	}
	if !config.Grants(approved, cfg) || a.canAsk() && a.askToApprove(ctx, config.Changes(approved, cfg)) {
		a.changesHandled = true
		return cfg, file, nil
	}
	if ctx.Err() == nil {
		a.noteWaitingChanges(p)
	}
	return approved, nil, ctx.Err()
}

// canAsk reports whether a person is at the terminal. A job in the background would be stopped if it
// read from there.
func (a *app) canAsk() bool {
	foreground, err := unix.IoctlGetInt(int(a.in.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp() && term.IsTerminal(int(a.err.Fd()))
}

// askToApprove shows changes, and reports whether the operator answers yes.
func (a *app) askToApprove(ctx context.Context, changes []phrase.Phrase) bool {
	a.note("AGENT.yaml has changed since you approved it. An agent or a change of branch may have done that.")
	for _, change := range changes {
		fmt.Fprintln(a.err, "  "+text.Plain(change.In(a.language())))
	}
	fmt.Fprint(a.err, a.say("Approve these changes? [y/N] "))
	a.changesShown = a.readYes(ctx)
	return a.changesShown
}

// readYes reads a line from the terminal, and reports whether it says yes. The end of ctx is a no.
func (a *app) readYes(ctx context.Context) bool {
	answer := make(chan string, 1)
	go func() { // a read of the terminal cannot be interrupted, so this may last as long as the process
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		answer <- strings.ToLower(norm.NFKC.String(strings.TrimSpace(line)))
	}()
	select {
	case word := <-answer:
		return slices.Contains([]string{"y", "yes", "はい"}, word)
	case <-ctx.Done():
		return false
	}
}
