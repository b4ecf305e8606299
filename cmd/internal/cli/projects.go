package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

func (a *app) projectsCommand() *cobra.Command {
	return a.withJSON(a.command("projects", "List your projects, and what needs you in each, without starting a hub", usage.NoArgs, func(context.Context, []string) error {
		here, err := a.operatorProject("list projects")
		if err != nil {
			return err
		}
		all := hub.Projects(os.Environ(), here.state, a.language())
		if a.json || len(all) == 0 {
			return a.report(all, "No project has run yet.")
		}
		rows := [][]string{phrase.Headings(a.language(), "", "PROJECT", "HUB", "WORK", "NEEDS YOU")}
		for _, p := range all {
			mark, state := "", phrase.Fixed("stopped")
			if p.Current {
				mark = "*"
			}
			if p.HubRunning {
				state = "up"
			}
			if p.Gone {
				state = "folder gone"
			}
			work := nonZero(counted{p.Running, phrase.Sprintf("%d running", p.Running)}, counted{p.Queued, phrase.Sprintf("%d queued", p.Queued)})
			rows = append(rows, []string{mark, text.Line(p.Path, 300), state.In(a.language()), work.In(a.language()), describeNeeds(p).In(a.language())})
		}
		for _, p := range all {
			if p.Problem != "" {
				a.note("%s: %s", p.Path, p.Problem)
			}
		}
		return a.report(all, "%sNext: oyakata -C PROJECT report, or oyakata -C PROJECT dashboard.", a.table(rows))
	}))
}

func describeNeeds(p api.Project) phrase.Phrase {
	if p.Problem != "" {
		return phrase.Sprintf("unknown")
	}
	return nonZero(
		counted{p.Questions, phrase.Count(p.Questions, "question")}, counted{p.Failed, phrase.Sprintf("%d failed", p.Failed)},
		counted{p.ToDecide, phrase.Sprintf("%d to accept or release", p.ToDecide)}, counted{p.Accounts, phrase.Count(p.Accounts, "held account")})
}

// counted is a number, and the words that say it.
type counted struct {
	n     int
	words phrase.Phrase
}

// nonZero lists the counts that are above zero, or gives a dash.
func nonZero(counts ...counted) phrase.Phrase {
	var kept []phrase.Phrase
	for _, c := range counts {
		if c.n > 0 {
			kept = append(kept, c.words)
		}
	}
	return phrase.Or(phrase.List(kept), phrase.Text("-"))
}
