package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/usage"
)

// approve hands AGENT.yaml and this environment to the hub, starting one if need be. With a nil file,
// the hub keeps the approved copy.
func (a *app) approve(ctx context.Context, file *api.ConfigFile) (*client.Client, api.Changes, error) {
	a.changesHandled = true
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
	return a.withJSON(a.command("reload", "Put AGENT.yaml and this environment into effect", usage.NoArgs, func(ctx context.Context, _ []string) error {
		if isAgent() {
			return operatorOnly("reload the configuration")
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
