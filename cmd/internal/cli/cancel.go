package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/shim"
	"oyakata/internal/statedir"
	"oyakata/workers/node"
)

// cancelTimeout is how long an emergency stop waits for a hub that may be hung.
const cancelTimeout = 3 * time.Second

func (a *app) cancelCommand() *cobra.Command {
	var all bool
	cmd := a.onTasks("cancel ID...|--all", "Stop tasks and all their processes", cobra.ArbitraryArgs, func(ctx context.Context, c *client.Client, ids []int64) error {
		if all == (len(ids) > 0) {
			return api.Errorf(api.Invalid, "name the tasks to cancel, or give --all")
		}
		if all && !isAgent() {
			return a.emergencyStop(ctx)
		}
		tasks, err := c.Cancel(ctx, api.Cancellation{IDs: ids, All: all})
		if err != nil {
			return err
		}
		return a.printTasks(tasks)
	})
	cmd.Flags().BoolVar(&all, "all", false, "stop everything, even if the hub is hung or dead")
	return cmd
}

func (a *app) emergencyStop(ctx context.Context) error {
	p, err := a.project()
	if err != nil {
		return err
	}
	if _, noBoard := os.Stat(p.state.Board()); noBoard != nil && len(p.state.Runs()) == 0 {
		return a.report(stopOutcome{}, "Nothing is running.")
	}
	// A hub that this starts uses the approved configuration, so that a mistake in AGENT.yaml cannot get in the way.
	c, err := a.connect(func(o *client.Options) { o.Config = nil })
	if err != nil {
		return err
	}
	runs := p.state.Runs() // listed first, so that no task given after the stop is among them
	outcome, err := stopEverything(ctx, p.state, c)
	if err != nil {
		return err
	}
	rest := a.say("Every unfinished task is cancelled.")
	if !outcome.Recorded {
		rest = a.say("The hub has not recorded this yet; it will cancel every unfinished task before it starts anything.")
	}
	hubCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	status, statusErr := c.Status(hubCtx)                            // outcome.Recorded already tells of a hung hub
	unreported, err := node.StopUnreported(runs, shim.StopEmergency) // also those of an earlier board
	if err != nil {
		return phrase.Errorf("tasks on nodes may still run, because the stop could not be recorded: %w", err)
	}
	if statusErr != nil {
		for _, name := range slices.Sorted(maps.Keys(unreported)) {
			status.Nodes = append(status.Nodes, api.Node{Name: name, State: a.say("out of reach without a hub")})
		}
	}
	away := ""
	for _, n := range status.Nodes {
		if running := max(n.Running, unreported[n.Name]); running > 0 {
			away += a.say(" Node %s (%s) has yet to confirm %s, and stops them as soon as it hears.", n.Name, nodeState(n), phrase.Count(running, "task"))
		}
	}
	if away != "" {
		rest = a.say("The rest are cancelled.") + away
	}
	stopped := phrase.Count(outcome.Stopped, "running task")
	if len(status.Nodes) > 0 {
		return a.report(outcome, "Stopped %s on this machine. %s", stopped, rest)
	}
	return a.report(outcome, "Stopped %s. %s", stopped, rest)
}

// stopOutcome is what an emergency stop did.
type stopOutcome struct {
	Stopped  int  `json:"stopped"`  // process trees
	Recorded bool `json:"recorded"` // by a hub
}

// stopEverything needs no hub: it leaves a mark that shims and hubs obey, and stops the shims itself.
func stopEverything(ctx context.Context, state statedir.Dir, c *client.Client) (outcome stopOutcome, err error) {
	markErr := os.WriteFile(state.EmergencyStop(), nil, 0o600)
	outcome.Stopped, err = stopShims(ctx, state)
	hubCtx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	outcome.Recorded = cancelUnfinished(hubCtx, c) == nil
	if !outcome.Recorded && markErr != nil {
		err = errors.Join(err, phrase.Errorf("running tasks were stopped, but queued ones may still start, because the stop could not be recorded: %w", markErr))
	}
	return outcome, err
}

// cancelUnfinished names the tasks, because a hung hub acts on a request when it wakes, and "all"
// would then take tasks that were given after the stop.
func cancelUnfinished(ctx context.Context, c *client.Client) error {
	for {
		list, err := c.Wait(ctx, nil, 0)
		var ids []int64
		for _, t := range list.Tasks {
			if !t.State.Ended() {
				ids = append(ids, t.ID)
			}
		}
		for batch := range slices.Chunk(ids, api.MaxList) {
			if err == nil {
				_, err = c.Cancel(ctx, api.Cancellation{IDs: batch})
			}
		}
		if api.CodeOf(err) != api.Conflict { // a conflict means that a task has just finished, so list them again
			return err
		}
	}
}

// stopShims returns once every live run's tree has gone.
func stopShims(ctx context.Context, state statedir.Dir) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*shim.Grace)
	defer cancel()
	var stopping sync.WaitGroup
	live := slices.DeleteFunc(state.Runs(), func(dir string) bool { return !shim.Live(dir) })
	failures := make([]error, len(live))
	for i, dir := range live {
		stopping.Go(func() {
			if err := shim.Stop(dir, shim.StopEmergency); err != nil {
				failures[i] = err
			} else if _, err := shim.Await(ctx, dir, func() {}); err != nil {
				failures[i] = phrase.Errorf("the run in %s was told to stop, but has not recorded its end: %w", dir, err)
			}
		})
	}
	stopping.Wait()
	return len(live), errors.Join(failures...)
}
