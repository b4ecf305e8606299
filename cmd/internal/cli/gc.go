package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
)

const defaultGCAge = 30 * 24 * time.Hour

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
			kept += "\nWork that was never accepted stays at " + ref + ", in the state folder's merge/store.git"
		}
		return a.report(removed, "%s %s, %s.%s", verb, text.Count(len(removed.Tasks), "task"), text.Size(removed.Bytes), kept)
	})
	cmd.Flags().Var(&age, "older-than", "how long ago a task must have finished, such as 7d")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only say what would be removed")
	return cmd
}
