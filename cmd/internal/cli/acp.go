package cli

import (
	"context"

	"github.com/spf13/cobra"

	"oyakata/internal/usage"
	"oyakata/workers/acp"
	"oyakata/workers/opencode"
)

// acpClientCommand is the process of a worker that speaks the Agent Client Protocol.
func (a *app) acpClientCommand() *cobra.Command {
	cmd := a.command(acp.ClientCommand+" JOB PROGRAM [ARGUMENT…]", "", usage.MinimumArgs(2), func(ctx context.Context, args []string) error {
		if !acp.Run(ctx, args[0], args[1:], a.in, a.out, a.err) {
			return exit(exitFailure) // its last event has said why
		}
		return nil
	})
	cmd.Hidden, cmd.DisableFlagParsing = true, true
	return cmd
}

// openCodeTerminalCommand is the process of an OpenCode task that the operator has taken over.
func (a *app) openCodeTerminalCommand() *cobra.Command {
	cmd := a.command(opencode.TerminalCommand+" PROGRAM [ARGUMENT…]", "", usage.MinimumArgs(1), func(_ context.Context, args []string) error {
		code, err := opencode.RunInTerminal(args, a.in, a.out, a.err)
		if err == nil && code != 0 {
			return exit(code)
		}
		return err
	})
	cmd.Hidden, cmd.DisableFlagParsing = true, true
	return cmd
}
