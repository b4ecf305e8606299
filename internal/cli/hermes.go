package cli

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"oyakata/internal/api"
	"oyakata/workers/hermes"
)

// hermesArgs reach hermes.Main in this program.
var hermesArgs = []string{api.HermesCommand}

// hermesCommand is the hermes program, for those who have only this one, or another by that name.
func (a *app) hermesCommand() *cobra.Command {
	cmd := a.command(api.HermesCommand+" COMMAND", "Run the research agent here, without a hub; the same as the hermes program", cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if len(args) == 1 && args[0] == api.HermesWork {
			return a.hermesWorker(ctx)
		}
		return exit(hermes.Main("oyakata hermes", hermesArgs, args))
	})
	cmd.DisableFlagParsing = true
	return cmd
}

// hermesWorker is how a shim runs the agent.
func (a *app) hermesWorker(ctx context.Context) error {
	var job api.ResearchJob
	if err := json.NewDecoder(a.in).Decode(&job); err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	events := json.NewEncoder(a.out)
	if hermes.Work(ctx, job, hermesArgs, os.Environ(), workerBoard{c}, func(e api.AgentEvent) { _ = events.Encode(e) }) != nil {
		return exit(exitFailure) // its last event has said why
	}
	return nil
}

func (b workerBoard) Progress(ctx context.Context, words string) ([]api.Message, error) {
	posted, err := b.hub.Post(ctx, api.Post{Text: words, Kind: api.KindProgress})
	return posted.Messages, err
}
