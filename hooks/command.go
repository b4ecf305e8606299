package hooks

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/shim"
	"oyakata/internal/text"
)

const (
	hookLogSize = 64 << 10
	// maxTries is how often a command is run in all, if its shim is killed each time.
	maxTries = 3
)

// Command is a command of the operator's that runs on events.
type Command struct {
	On      []string // event types; a last * matches any ending
	Run     string
	Timeout time.Duration
}

// WantsSteps reports whether c runs on task.step, which no wildcard matches.
func (c Command) WantsSteps() bool { return slices.Contains(c.On, api.EventStep) }

// Delivery is one event for one command.
type Delivery struct {
	Dir     string // the run's folder; the caller removes it once it has recorded the outcome
	WorkDir string
	Env     []string
	Secrets []string // kept out of the error
	Event   []byte   // the command's stdin
}

// Deliver runs c under a shim, so that its timeout holds and nothing of it is left, whatever happens
// to the hub. Called again with the same Dir, it takes over the same run.
func (c Command) Deliver(ctx context.Context, d Delivery) error {
	var launcher shim.Launcher
	launcher.Close() // a closed Launcher still runs commands, but starts no spare shim
	for try := 1; ; try++ {
		if err := shim.Permit(d.Dir); err != nil { // a hook runs at least once, not at most
			return err
		}
		exit, err := launcher.Run(ctx, d.Dir, func() (shim.Spec, error) {
			return shim.Spec{
				Path: "/bin/sh", Args: []string{"sh", "-c", c.Run}, Env: d.Env, WorkDir: d.WorkDir, Stdin: string(d.Event) + "\n",
				Limits: shim.Limits{Timeout: c.Timeout, LogSize: hookLogSize}, Secrets: d.Secrets,
			}, nil
		}, func() {})
		switch {
		case err != nil:
			return err
		case (exit.Stop == shim.StopLost || exit.Stop == shim.StopSignal) && try < maxTries:
			if err := os.RemoveAll(d.Dir); err != nil {
				return err
			}
		case exit.Stop != "":
			return phrase.Errorf("%s: %s%s", exit.Stop, exit.Detail, outputTail(d.Dir))
		case exit.Error != "" || exit.Code == nil:
			return errors.New(exit.Error)
		case *exit.Code != 0:
			return phrase.Errorf("exit status %d%s", *exit.Code, outputTail(d.Dir))
		default:
			return nil
		}
	}
}

// outputTail returns ": " and the end of what a command printed, or "" if it printed nothing.
func outputTail(dir string) string {
	var all []byte
	_ = runlog.Read(dir, runlog.Back(dir, 4<<10), func(r runlog.Record) bool {
		all = append(append(all, ' '), r.Data...)
		return true
	})
	if all == nil {
		return ""
	}
	return ": " + text.Line(text.Tail(string(all), 500), 500)
}
