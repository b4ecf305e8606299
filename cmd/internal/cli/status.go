package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

// statusTimeout is how long a hub may take to describe itself before it counts as hung.
const statusTimeout = 3 * time.Second

// probe describes the hub without starting one. A hub that holds its lock but does not answer is
// described as far as its record goes, with an error.
func (a *app) probe(ctx context.Context) (api.Status, error) {
	c, err := a.connect(noStart)
	if err != nil {
		return api.Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := c.Status(ctx)
	p, projectErr := a.project()
	if err == nil || projectErr != nil {
		return status, err
	}
	status = api.Status{StateDir: string(p.state), Project: p.root, Counts: map[api.State]int{}}
	if errors.Is(err, client.ErrNoHub) {
		return status, nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		info := p.state.ReadHubInfo()
		status.Running, status.PID, status.URL, status.MCPURL = true, info.PID, "http://"+info.Addr, "http://"+info.Addr+"/mcp"
		err = phrase.Errorf("the hub (pid %d) does not answer: it is safe to kill, and workers carry on", info.PID)
	}
	return status, err
}

func (a *app) statusCommand() *cobra.Command {
	return a.withJSON(a.command("status", "Describe the hub, without starting one", usage.NoArgs, func(ctx context.Context, _ []string) error {
		s, err := a.probe(ctx)
		switch {
		case err != nil && !s.Running:
			return advise(err)
		case !s.Running && os.Getenv(api.EnvURL) != "":
			return a.report(s, "No hub answers at %s, and while that is set no command starts one.\nProject: %s\nState:   %s", api.EnvURL, s.Project, s.StateDir)
		case !s.Running:
			return a.report(s, "No hub is running; any command that needs one starts it.\nProject: %s\nState:   %s", s.Project, s.StateDir)
		}
		var counts []phrase.Phrase
		for _, state := range api.States {
			counts = append(counts, countOf(s.Counts[state], state))
		}
		more := ""
		if s.ClusterProblem != "" {
			more = a.say("\nNodes:   %s", s.ClusterProblem)
		}
		for _, n := range s.Nodes {
			more += a.say("\nNode:    %s: %s", n.Name, describeNode(n))
		}
		for _, h := range s.Holds {
			more += a.say("\nHeld:    %s", describeHold(h))
		}
		for _, b := range s.HookBacklog {
			more += a.say("\nHook:    hooks[%d] has %s to finish, the oldest from %s ago", b.Hook, phrase.Count(b.Events, "event"), text.Span(time.Since(b.Since)))
		}
		return errors.Join(err, a.report(s, "Hub:     pid %d at %s, version %s\nProject: %s\nState:   %s\nTasks:   %s\nToday:   %s%s",
			s.PID, s.URL, s.Version, s.Project, s.StateDir, phrase.List(counts), describeSpend(s.Spend), more))
	}))
}

func countOf(tasks int, state api.State) phrase.Phrase { return phrase.Sprintf("%d %s", tasks, state) }

func describeSpend(s api.Spend) phrase.Phrase {
	tokens, usd := phrase.Sprintf("%d", s.Tokens), api.Usage{InputTokens: s.Tokens, CostUSD: s.USD, CostKnown: s.CostKnown}.Cost()
	if s.BudgetTokens > 0 {
		tokens = phrase.Sprintf("%s of %d", tokens, s.BudgetTokens)
	}
	if s.BudgetUSD > 0 {
		usd = phrase.Sprintf("%s of $%.2f", usd, s.BudgetUSD)
	}
	return phrase.Sprintf("%s tokens, %s", tokens, usd)
}
