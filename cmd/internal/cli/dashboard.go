package cli

import (
	"context"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/usage"
)

func (a *app) dashboardCommand() *cobra.Command {
	var open bool
	cmd := a.onHub("dashboard", "Print a link that signs a browser in to the dashboard", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		link, err := c.SignIn(ctx)
		if err == nil {
			err = a.report(link, "%s", link.URL)
		}
		if err != nil || !open {
			return err
		}
		opener := "xdg-open"
		if runtime.GOOS == "darwin" {
			opener = "open"
		}
		browser := exec.Command(opener, link.URL)
		if err := browser.Start(); err != nil {
			return api.Errorf(api.MissingTool, "cannot start a browser, so open the link yourself: %v", err)
		}
		return browser.Process.Release()
	})
	cmd.Long = "Print a link to the dashboard. It works once, within five minutes, and signs that browser in for 30 days. From another machine, forward its port with ssh -L."
	cmd.Flags().BoolVar(&open, "open", false, "also open it in your browser")
	return cmd
}
