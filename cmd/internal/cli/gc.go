package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

const defaultGCAge = 30 * 24 * time.Hour

func (a *app) gcCommand() *cobra.Command {
	age := duration{Duration: defaultGCAge}
	var r api.Collect
	cmd := a.onHub("gc", "Remove old done and cancelled tasks, with their logs", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		if age.bare && age.Duration > 0 { // whoever means days must not lose all but the last seconds
			return api.Errorf(api.Invalid, "--older-than needs a unit, such as 30d or 12h")
		}
		r.OlderThanSec = age.Seconds()
		removed, err := c.Collect(ctx, r)
		if err != nil {
			return err
		}
		kept := ""
		for _, ref := range removed.Refs {
			kept += "\n" + a.say("Work that was never accepted stays at %s, in the state folder's merge/store.git", ref)
		}
		tasks, size := phrase.Count(len(removed.Tasks), "task"), text.SizeWords(removed.Bytes)
		if r.DryRun {
			return a.report(removed, "Would remove %s, %s.%s", tasks, size, kept)
		}
		return a.report(removed, "Removed %s, %s.%s", tasks, size, kept)
	})
	cmd.Flags().Var(&age, "older-than", "how long ago a task must have finished, such as 7d")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only say what would be removed")
	return cmd
}
