package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"oyakata/internal/api"
	"oyakata/workers/hermes"
)

// hermesArgs are the arguments with which this program reaches hermes.Main.
var hermesArgs = []string{api.HermesCommand}

// hermesCommand is the hermes program, for those who have only this one, or another by that name.
func (a *app) hermesCommand() *cobra.Command {
	cmd := a.command(api.HermesCommand+" COMMAND", "Run the research agent here, without a hub; the same as the hermes program", cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if len(args) == 1 && args[0] == api.HermesWork {
			return asWorker(a, func(job api.ResearchJob, board workerBoard, report func(api.AgentEvent)) error {
				return hermes.Work(ctx, job, hermesArgs, os.Environ(), board, report)
			})
		}
		return exit(hermes.Main("oyakata hermes", hermesArgs, args))
	})
	cmd.DisableFlagParsing = true
	return cmd
}
