package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/cmd/internal/terminal"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
)

func (a *app) startCommand() *cobra.Command {
	var name string
	var cmd *cobra.Command
	cmd = a.command("start [--master NAME] [-- ARGS]", "Run the master in this terminal", cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return api.Errorf(api.Invalid, "unexpected argument %.40q: name the master with --master, and put its own arguments after --", args[0])
		}
		return a.start(ctx, name, args)
	})
	cmd.Flags().StringVar(&name, "master", "", "run this master instead of AGENT.yaml's")
	completeFlag(cmd, "master", terminal.MasterNames()...)
	return cmd
}

// chosenMaster keeps AGENT.yaml's settings only for the master that they were written for.
func chosenMaster(cfg *config.Config, name string) config.Master {
	if name == "" || terminal.CanonicalName(name) == cfg.Master.Name {
		return cfg.Master
	}
	return config.Master{Name: name}
}

func (a *app) start(ctx context.Context, name string, args []string) error {
	p, err := a.operatorProject("start a master")
	if err != nil {
		return err
	}
	cfg, file, err := a.confirmConfig(ctx, p)
	if err != nil {
		return err
	}
	chosen := chosenMaster(cfg, name)
	master, err := terminal.Find(chosen, p.root)
	if err != nil {
		return err
	}
	isolation, err := hub.Isolate(ctx, cfg, os.Environ(), p.root, p.state)
	if err != nil {
		return err
	}
	locality := hub.MasterLocality(chosen)
	if master.IsShell() {
		locality = api.Local
	}
	var confinement *sandbox.Profile
	if locality == api.Cloud {
		if confinement, err = isolation.MasterSandbox(); err != nil {
			return err
		}
	}
	if !term.IsTerminal(int(a.in.Fd())) || !term.IsTerminal(int(a.out.Fd())) {
		return api.Errorf(api.Invalid, "start needs a terminal, and there is none here. Without one, run the hub with `oyakata serve`, and give work with `oyakata delegate`")
	}
	lock, err := terminal.LockMaster(p.state)
	if err != nil {
		return err
	}
	defer lock.Close()
	c, changes, err := a.approve(ctx, file)
	if err != nil {
		return err
	}
	// The hub cannot tell the last master's terminal from this one.
	changes.Warnings = slices.DeleteFunc(changes.Warnings, func(w string) bool { return w == hub.StaleMaster.In(a.language()) })
	a.showChanges(changes)
	workers, err := c.Workers(ctx)
	if err != nil {
		return err
	}
	for _, note := range isolation.Notes(workers) {
		a.note("warning: %s", note)
	}
	if !master.LoginWarning.IsZero() {
		a.note("warning: %s", master.LoginWarning)
	}
	for _, w := range workers {
		if w.ForMaster && w.Problem != "" {
			a.note("warning: %s", w.Problem)
		}
	}
	session := terminal.Session{
		Master: master, Args: args, Locality: locality, MenuKey: cfg.MenuKey, Language: a.language(),
		Root: p.root, State: p.state, Hub: c, Sandbox: confinement, In: a.in, Out: a.out,
		StopAll: func(ctx context.Context) error { _, err := stopEverything(ctx, p.state, c); return err },
	}
	if master.IsShell() {
		session.Greeting = phrase.TerminalShellGreeting.In(session.Language, "Ctrl+"+strings.ToUpper(strings.TrimPrefix(cfg.MenuKey, "ctrl+")))
	}
	code, err := session.Run(ctx)
	if err == nil && (code == 126 || code == 127) && !master.IsShell() { // as sh and env say "cannot run"
		a.note("if %s did not start, `oyakata doctor` says why", master.Title)
	}
	if err == nil && code != 0 {
		return exit(code)
	}
	return err
}
