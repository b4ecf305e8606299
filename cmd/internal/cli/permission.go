package cli

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/usage"
	"oyakata/internal/wait"
)

const requestUsage = "answer only the request `N`, which is the id of the task's permission"

func (a *app) allowCommand() *cobra.Command {
	var request positiveFlag
	cmd := a.onTasks("allow ID", "Allow what a waiting task asks for, for that task", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		decided, err := c.Allow(ctx, ids[0], api.Decision{Request: int64(request)})
		if err != nil {
			return err
		}
		defer a.noteRequest(decided.Task)
		return a.report(decided, "task %d is allowed the %s %s\n%s", decided.ID, decided.Answered.Kind.Noun(), decided.Answered.Subject, phrase.GrantForGood.With(decided.Answered.Grant))
	})
	cmd.Flags().Var(&request, "request", requestUsage)
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	var request positiveFlag
	cmd := a.onHub("deny ID [WHY]", "Deny what a waiting task asks for; it goes on without", usage.MinimumArgs(1), func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs(args[:1])
		if err != nil {
			return err
		}
		if err := checkUTF8(args...); err != nil {
			return err
		}
		decided, err := c.Deny(ctx, ids[0], api.Decision{Request: int64(request), Why: strings.Join(args[1:], " ")})
		if err != nil {
			return err
		}
		defer a.noteRequest(decided.Task)
		return a.report(decided, "task %d is denied the %s %s", decided.ID, decided.Answered.Kind.Noun(), decided.Answered.Subject)
	})
	cmd.Flags().Var(&request, "request", requestUsage)
	cmd.ValidArgsFunction = a.completeTasks
	return cmd
}

// noteRequest says on stderr what a task asks to be allowed, if anything.
func (a *app) noteRequest(t api.Task) {
	if t.Permission != nil {
		a.note("task %d waits: %s.", t.ID, t.Held)
	}
}

// waitNotingRequests is Client.Wait. Meanwhile it tells the operator of each permission request in the project,
// since those do not end a wait.
func (a *app) waitNotingRequests(ctx context.Context, c *client.Client, ids []int64, timeout time.Duration) (api.TaskList, error) {
	waiting, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { _ = a.noteRequests(waiting, c) }) // the wait reports what is wrong with the hub
	return c.Wait(ctx, ids, timeout)
}

func (a *app) noteRequests(ctx context.Context, c *client.Client) error {
	if err := wait.Sleep(ctx, time.Second); err != nil { // a short wait is spared this
		return err
	}
	noted := map[int64]bool{}
	for version := ""; ; {
		notices, err := c.Notices(ctx, version)
		if err != nil {
			return err
		}
		version = notices.Version
		for _, n := range slices.DeleteFunc(notices.Escalated, func(n api.Notice) bool { return n.State != api.Waiting }) {
			if t, err := c.Task(ctx, n.TaskID); err == nil && t.Permission != nil && !noted[t.Permission.ID] {
				noted[t.Permission.ID] = true
				a.noteRequest(t)
			}
		}
	}
}

// addAccessFlag lets the operator change the access of a task that runs again.
func addAccessFlag(cmd *cobra.Command, access *string) {
	cmd.Flags().StringVar(access, "access", "", "go on at this access: read, edit or full")
	completeFlag(cmd, "access", api.AccessLevels...)
}
