package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/usage"
)

func (a *app) tokenCommand() *cobra.Command {
	var r api.TokenRequest
	cmd := a.onHub("token --role master|observer", "Print a token for an outside MCP or REST client", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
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
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("role") {
			return phrase.Errorf("give --role master or --role observer")
		}
		return nil
	}
	completeFlag(cmd, "role", api.Master, api.Observer)
	return cmd
}

func (a *app) mcpCommand() *cobra.Command {
	return a.command("mcp", "Serve MCP on stdin and stdout, as a cloud master", usage.NoArgs, func(ctx context.Context, _ []string) error {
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
