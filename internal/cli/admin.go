package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/internal/api"
	"oyakata/internal/client"
	"oyakata/internal/text"
)

const (
	statusPatience = 3 * time.Second
	defaultGCAge   = 30 * 24 * time.Hour
)

// probe describes the hub without starting one. A hub that holds its lock but does not answer is
// described as far as its record goes, with an error.
func (a *app) probe(ctx context.Context) (api.Status, error) {
	c, err := a.connect(noStart)
	if err != nil {
		return api.Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	status, err := c.Status(ctx)
	p, lost := a.project()
	if err == nil || lost != nil {
		return status, err
	}
	status = api.Status{StateDir: string(p.state), Project: p.root, Counts: map[api.State]int{}}
	if errors.Is(err, client.ErrNoHub) {
		return status, nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		info := p.state.ReadHubInfo()
		status.Running, status.PID, status.URL, status.MCPURL = true, info.PID, "http://"+info.Addr, "http://"+info.Addr+"/mcp"
		err = fmt.Errorf("the hub (pid %d) does not answer: it is safe to kill, and workers carry on", info.PID)
	}
	return status, err
}

func (a *app) statusCommand() *cobra.Command {
	return a.reporting(a.command("status", "Describe the hub, without starting one", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		s, err := a.probe(ctx)
		switch {
		case err != nil && !s.Running:
			return err
		case !s.Running:
			return a.report(s, "No hub is running; any command that needs one starts it.\nProject: %s\nState:   %s", s.Project, s.StateDir)
		}
		var counts []string
		for _, state := range api.States {
			counts = append(counts, fmt.Sprintf("%d %s", s.Counts[state], state))
		}
		nodes := ""
		if s.ClusterProblem != "" {
			nodes = "\nNodes:   " + s.ClusterProblem
		}
		for _, n := range s.Nodes {
			nodes += "\nNode:    " + n.Name + ": " + describeNode(n)
		}
		return errors.Join(err, a.report(s, "Hub:     pid %d at %s, version %s\nProject: %s\nState:   %s\nTasks:   %s\nToday:   %s%s",
			s.PID, s.URL, s.Version, s.Project, s.StateDir, strings.Join(counts, ", "), describeSpend(s.Spend), nodes))
	}))
}

func describeSpend(s api.Spend) string {
	tokens, usd := fmt.Sprint(s.Tokens), fmt.Sprintf("$%.2f", s.USD)
	if s.BudgetTokens > 0 {
		tokens += fmt.Sprintf(" of %d", s.BudgetTokens)
	}
	if s.BudgetUSD > 0 {
		usd += fmt.Sprintf(" of $%.2f", s.BudgetUSD)
	}
	return tokens + " tokens, " + usd
}

func (a *app) stopCommand() *cobra.Command {
	return a.command("stop", "Stop the hub; workers carry on", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if err := operatorOnly("stop the hub"); isAgent() {
			return err
		}
		s, err := a.probe(ctx)
		if err != nil {
			return err
		}
		if !s.Running {
			return a.print("No hub is running.")
		}
		c, err := a.connect(noStart)
		if err != nil {
			return err
		}
		if err := c.Stop(ctx); err != nil && !errors.Is(err, client.ErrNoHub) {
			return err
		}
		if n := s.Counts[api.Running] + s.Counts[api.Waiting]; n > 0 {
			return a.print(fmt.Sprintf("Stopped the hub. Still running: %s, for the next hub to record; `oyakata cancel --all` stops work.", text.Count(n, "task")))
		}
		return a.print("Stopped the hub.")
	})
}

// approve hands AGENT.yaml and this environment to the hub, starting one if need be.
func (a *app) approve(ctx context.Context, file *api.ConfigFile) (*client.Client, api.Changes, error) {
	var atStart api.Changes
	c, err := a.connect(func(o *client.Options) {
		o.Config = func() (*api.ConfigFile, error) { return file, nil }
		o.Approved = func(changes api.Changes) { atStart = changes }
	})
	if err != nil {
		return nil, atStart, err
	}
	changes, err := c.Reload(ctx, file)
	changes.Changes = append(changes.Changes, atStart.Changes...)
	return c, changes, err
}

func (a *app) reloadCommand() *cobra.Command {
	return a.reporting(a.command("reload", "Put AGENT.yaml and this environment into effect", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if err := operatorOnly("reload the configuration"); isAgent() {
			return err
		}
		p, err := a.project()
		if err != nil {
			return err
		}
		_, file, err := p.load()
		if err != nil {
			return err
		}
		_, changes, err := a.approve(ctx, file)
		if err != nil {
			return err
		}
		a.showChanges(api.Changes{Warnings: changes.Warnings})
		if len(changes.Changes) == 0 {
			return a.report(changes, "Reloaded; no setting has changed.")
		}
		return a.report(changes, "Reloaded:\n  %s", strings.Join(changes.Changes, "\n  "))
	}))
}

func (a *app) tokenCommand() *cobra.Command {
	var r api.TokenRequest
	cmd := a.onHub("token --role master|observer", "Print a token for an outside MCP or REST client", cobra.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		token, err := c.Token(ctx, r)
		if err != nil {
			return err
		}
		s, err := c.Status(ctx)
		if err != nil {
			return err
		}
		return a.report(map[string]any{"token": token, "role": r.Role, "url": s.URL, "mcp_url": s.MCPURL}, "%s", token)
	})
	cmd.Long = "Print a token for an outside MCP or REST client. Such a client cannot start a hub: keep one up with `oyakata serve`."
	cmd.Flags().StringVar((*string)(&r.Role), "role", "", "master or observer")
	_ = cmd.MarkFlagRequired("role")
	offer(cmd, "role", api.Master, api.Observer)
	return cmd
}

func (a *app) mcpCommand() *cobra.Command {
	return a.command("mcp", "Serve MCP on stdin and stdout, as a cloud master", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		token := os.Getenv(api.EnvToken)
		if token == "" {
			if token, err = c.Token(ctx, api.TokenRequest{Role: api.Master}); err != nil {
				return err
			}
		}
		return c.Bridge(ctx, token, a.in, a.out)
	})
}

func (a *app) gcCommand() *cobra.Command {
	age := duration{Duration: defaultGCAge}
	var r api.Collect
	cmd := a.onHub("gc", "Remove old done and cancelled tasks, with their logs", cobra.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		r.OlderThanSec = age.Seconds()
		removed, err := c.Collect(ctx, r)
		if err != nil {
			return err
		}
		verb := "Removed"
		if r.DryRun {
			verb = "Would remove"
		}
		kept := ""
		for _, ref := range removed.Refs {
			kept += "\nWork that was never accepted stays at " + ref
		}
		return a.report(removed, "%s %s, %s.%s", verb, text.Count(len(removed.Tasks), "task"), text.Size(removed.Bytes), kept)
	})
	cmd.Flags().Var(&age, "older-than", "how long ago a task must have finished, such as 7d")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only say what would be removed")
	return cmd
}
