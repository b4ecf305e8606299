package cli

import (
	"context"
	"encoding/json"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
)

// asWorker runs a built-in agent under a shim: its job comes on stdin, and its events go to stdout.
func asWorker[Job any](a *app, work func(Job, workerBoard, func(api.AgentEvent)) error) error {
	var job Job
	if err := json.NewDecoder(a.in).Decode(&job); err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	events := json.NewEncoder(a.out)
	if work(job, workerBoard{c}, func(e api.AgentEvent) { _ = events.Encode(e) }) != nil {
		return exit(exitFailure) // its last event has said why
	}
	return nil
}

// workerBoard is the board as a built-in worker reaches it, with its task's token.
type workerBoard struct{ hub *client.Client }

func (b workerBoard) News(ctx context.Context) ([]api.Message, error) {
	page, err := b.hub.Board(ctx, api.BoardQuery{})
	return page.Messages, err
}

func (b workerBoard) Post(ctx context.Context, words string) ([]api.Message, error) {
	posted, err := b.hub.Post(ctx, api.Post{Text: words})
	return posted.Messages, err
}

func (b workerBoard) Ask(ctx context.Context, question string) (string, []api.Message, error) {
	answer, err := b.hub.Ask(ctx, question)
	return answer.Answer, answer.Messages, err
}

func (b workerBoard) Progress(ctx context.Context, words string) ([]api.Message, error) {
	posted, err := b.hub.Post(ctx, api.Post{Text: words, Kind: api.KindProgress})
	return posted.Messages, err
}
