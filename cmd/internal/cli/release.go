package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/usage"
)

func (a *app) releaseCommand() *cobra.Command {
	var yes bool
	var attempt positiveFlag
	var changes hashFlag
	cmd := a.onTasks("release ID", "Let a withheld result out to cloud agents, and copy its files into the project", usage.ExactArgs(1),
		func(ctx context.Context, c *client.Client, ids []int64) error {
			t, err := c.Task(ctx, ids[0])
			if err != nil {
				return err
			}
			seen := api.Release{Attempt: cmp.Or(int(attempt), t.Attempts), ChangesHash: string(changes)}
			if t.Withheld && !t.Screened && t.State.Ended() && !yes && !a.json && term.IsTerminal(int(a.in.Fd())) && term.IsTerminal(int(a.out.Fd())) {
				var page api.DiffPage
				if t, page, err = c.ToRelease(ctx, t.ID); err != nil {
					return err
				}
				seen.ChangesHash = cmp.Or(seen.ChangesHash, page.ChangesHash)
				if err := a.confirmRelease(ctx, t); err != nil {
					return err
				}
			}
			released, err := c.Release(ctx, t.ID, seen)
			if err != nil {
				return err
			}
			return a.report(released, "task %d is released%s", t.ID, indentedList(a.say("; copied into the project:"), t.Outputs))
		})
	cmd.Long = "Let a withheld task's result and error out to cloud agents, copy its output files into the project, and wake the master. Its log and posts stay withheld. On a terminal it shows what would go out, and asks."
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	addSeenFlags(cmd, &changes, &attempt)
	return cmd
}

// indentedList returns the heading with the names below it, or "" if there are none.
func indentedList(heading string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return heading + "\n  " + strings.Join(names, "\n  ")
}

func (a *app) confirmRelease(ctx context.Context, t api.Task) error {
	files := indentedList(a.say("\n\nFiles (oyakata diff %d shows them):", t.ID), t.Outputs)
	if err := a.print(strings.TrimSpace(t.Result+"\n"+t.Error) + files); err != nil {
		return err
	}
	fmt.Fprint(a.out, a.say("\nLet cloud models read this %s result? That cannot be undone. [y/N] ", t.DataClass))
	if a.readYes(ctx) {
		return nil
	}
	a.note("task %d stays withheld", t.ID)
	return exit(exitFailure)
}
