package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/usage"
)

// takeoverTries allows for a client restarting the hub in the instant that there is none.
const takeoverTries = 5

func (a *app) serveCommand() *cobra.Command {
	var opts hub.Options
	var approved bool
	cmd := a.command("serve", "Run the hub in the foreground, without a master", usage.NoArgs, func(ctx context.Context, _ []string) error {
		p, err := a.operatorProject("run a hub")
		if err != nil {
			return err
		}
		opts.Root, opts.State, opts.Log, opts.Start.Env = p.root, p.state, a.err, api.Environ(os.Environ())
		opts.Language = a.language()
		if approved {
			a.noteWaitingChanges(p)
			opts.Start.Config, err = p.firstApproval()
		} else {
			_, opts.Start.Config, err = a.confirmConfig(ctx, p)
		}
		if err != nil {
			return err
		}
		opts.Ready = func(root, url string, changes api.Changes) {
			a.showChanges(changes)
			a.note("serving %s at %s (MCP at %[2]s/mcp)", root, url)
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed log pipe must not end the hub
		for try := 1; ; try++ {
			err := hub.Run(ctx, opts)
			if api.CodeOf(err) != api.Conflict || try == takeoverTries || !a.stopOnDemandHub(ctx) {
				return err
			}
		}
	})
	cmd.Flags().StringVar(&opts.Listen, "listen", "", "a loopback `ADDR` (default: the project's remembered port)")
	cmd.Flags().BoolVar(&opts.UntilIdle, "until-idle", false, "exit when there is no client and no work")
	cmd.Flags().BoolVar(&approved, "approved", false, "use the AGENT.yaml last approved, without asking about changes")
	return cmd
}

// stopOnDemandHub makes way for a hub that the operator runs, and reports whether it has.
func (a *app) stopOnDemandHub(ctx context.Context) bool {
	c, err := a.connect(noStart)
	if err != nil {
		return false
	}
	status, err := c.Status(ctx)
	if err == nil && status.OnDemand {
		return c.Stop(ctx) == nil
	}
	return errors.Is(err, client.ErrNoHub)
}

func (a *app) stopCommand() *cobra.Command {
	return a.command("stop", "Stop the hub; workers carry on", usage.NoArgs, func(ctx context.Context, _ []string) error {
		if isAgent() {
			return operatorOnly("stop the hub")
		}
		s, err := a.probe(ctx)
		if err != nil {
			return err
		}
		if !s.Running {
			return a.print(a.say("No hub is running."))
		}
		c, err := a.connect(noStart)
		if err != nil {
			return err
		}
		if err := c.Stop(ctx); err != nil && !errors.Is(err, client.ErrNoHub) {
			return err
		}
		if n := s.Counts[api.Running] + s.Counts[api.Waiting]; n > 0 {
			return a.print(a.say("Stopped the hub. Still running: %s, for the next hub to record; `oyakata cancel --all` stops work.", phrase.Count(n, "task")))
		}
		return a.print(a.say("Stopped the hub."))
	})
}

// hubCommand is what a client runs when it finds no hub.
func (a *app) hubCommand() *cobra.Command {
	cmd := a.command(api.HubCommand+" ROOT STATE LANGUAGE", "", usage.ExactArgs(3), func(ctx context.Context, args []string) error {
		opts := hub.Options{Root: args[0], State: statedir.Dir(args[1]), UntilIdle: true, OnDemand: true, Language: args[2]}
		if err := json.NewDecoder(a.in).Decode(&opts.Start); err != nil {
			return err
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP) // the client may have gone
		opts.Ready = func(_, _ string, changes api.Changes) {
			if f, err := os.OpenFile(filepath.Join(args[1], "crash.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
				_ = debug.SetCrashOutput(f, debug.CrashOptions{}) // which duplicates the descriptor
				_ = f.Close()
			}
			_ = json.NewEncoder(a.out).Encode(api.Started{Changes: changes})
		}
		err := hub.Run(ctx, opts)
		if err != nil {
			_ = json.NewEncoder(a.out).Encode(api.Started{Error: api.ErrorIn(opts.Language, err)})
		}
		return err
	})
	cmd.Hidden = true
	return cmd
}
