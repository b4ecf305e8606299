// Package hookrun gives the board's events to the operator's hook commands. Each hook gets its events one
// at a time and in order, and waits for no other hook. Its cursor on the board passes an event only after
// the command has run, so that runs at least once, however the hub ends.
package hookrun

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/workers"
)

// Runner runs the commands of one project. It is safe for concurrent use.
type Runner struct {
	Board  *bulletin.Board
	Root   string
	State  statedir.Dir
	HubURL string
	Log    zerolog.Logger
	// Settings returns the commands as they now are, and the operator's environment.
	Settings func() ([]hooks.Command, []string)
	// Payload returns what a command reads on stdin for an event.
	Payload func(api.Event) ([]byte, error)

	mu      sync.Mutex
	claimed map[string]string // the folder of each claimed run, by its hook's id
	tidy    bool              // no run has been released since the folders were last tidied
}

// Run is one event for one hook.
type Run struct {
	hookID  string
	command hooks.Command
	env     []string
	event   api.Event
	dir     string
}

// ClaimRuns returns the next run of each hook that has an event waiting and no run claimed. The caller must
// Deliver and then Release each, even if there is also an error. It moves those hooks past the events that
// they have no use for, so that the board need not keep them.
func (r *Runner) ClaimRuns() ([]Run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs, passed, err := r.findRunsLocked()
	if err != nil {
		return nil, err
	}
	if r.claimed == nil {
		r.claimed = map[string]string{}
	}
	for _, run := range runs {
		r.claimed[run.hookID] = run.dir
	}
	if !r.tidy {
		r.removeFinishedRunsLocked()
		r.tidy = true
	}
	if len(passed) == 0 {
		return runs, nil
	}
	// If a power cut loses this change, the same events are only passed again.
	return runs, r.Board.UpdateNoSync(func(tx *bulletin.Tx) error { return advance(tx, passed) })
}

// findRunsLocked returns the runs that can be claimed and, by id, how far hooks can move without a run.
func (r *Runner) findRunsLocked() (runs []Run, passed map[string]int64, _ error) {
	// This is read before the settings, so that no event is passed under settings that were replaced before it came.
	last, err := r.Board.LastSeq()
	if err != nil {
		return nil, nil, err
	}
	commands, env := r.Settings()
	all, err := r.Board.Cursors()
	if err != nil {
		return nil, nil, err
	}
	passed = map[string]int64{}
	for i, c := range matchCursors(commands, all) {
		if c.id == "" || r.claimed[c.id] != "" {
			continue
		}
		event, err := r.Board.NextEvent(c.seq, commands[i].On)
		if err != nil {
			return nil, nil, err
		}
		seq := last
		if event != nil && event.Seq <= last {
			seq = event.Seq - 1
			// The time tells the event from an earlier board's with the same number.
			dir := filepath.Join(r.State.Hooks(), fmt.Sprintf("%d-%d-%s", event.Seq, event.Time.UnixMilli(), c.id))
			runs = append(runs, Run{hookID: c.id, command: commands[i], env: env, event: *event, dir: dir})
		}
		if seq > c.seq {
			passed[c.id] = seq
		}
	}
	return runs, passed, nil
}

// Release lets a run's hook be claimed again.
func (r *Runner) Release(run Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.claimed, run.hookID)
	r.tidy = false
}

// Deliver runs a command, or takes over its run, and then moves the hook past the event. It may be called
// again after an error. A command that fails is only logged, as is an event that can never be delivered. But
// if the hook was edited while the command that fails was running, the event is left for the new one.
func (r *Runner) Deliver(ctx context.Context, run Run) error {
	event := run.event
	payload, err := r.Payload(event)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if bulletin.Temporary(err) || statedir.Temporary(err) {
		return err
	}
	if err != nil {
		r.Log.Error().Err(err).Int64("seq", event.Seq).Msg("cannot give an event to a hook, so it is skipped")
		return r.finish(run)
	}
	failure := run.command.Deliver(ctx, hooks.Delivery{
		Dir:     run.dir,
		WorkDir: r.Root,
		// With the URL set, the command starts no hub. One that it started would end with its tree.
		Env:     workers.OperatorEnviron(run.env, r.State.Bin(), "OYAKATA_STATE_DIR="+string(r.State), api.EnvURL+"="+r.HubURL),
		Secrets: workers.Secrets(run.env),
		Event:   payload,
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure == nil {
		return r.finish(run)
	}
	r.Log.Error().Err(failure).Int64("seq", event.Seq).Int64("task_id", event.TaskID).Str("trace_id", event.TraceID).Str("run", run.command.Run).Msg("a hook failed")
	edited, err := r.editedSince(run)
	if err != nil {
		return err
	}
	if edited {
		return os.RemoveAll(run.dir)
	}
	return r.finish(run)
}

func (r *Runner) finish(run Run) error {
	return r.Board.Update(func(tx *bulletin.Tx) error { return advance(tx, map[string]int64{run.hookID: run.event.Seq}) })
}

// editedSince reports whether a hook's command or timeout has changed since its run was claimed.
func (r *Runner) editedSince(run Run) (bool, error) {
	commands, _ := r.Settings()
	all, err := r.Board.Cursors()
	if err != nil {
		return false, err
	}
	for i, c := range matchCursors(commands, all) {
		if c.id == run.hookID {
			return commands[i].Run != run.command.Run || commands[i].Timeout != run.command.Timeout, nil
		}
	}
	return false, nil
}

// removeFinishedRunsLocked removes the folders that no hook needs. It leaves a run that is still going, such
// as an earlier board's, since removing its folder would end it.
func (r *Runner) removeFinishedRunsLocked() {
	needed := map[string]bool{}
	for _, dir := range r.claimed {
		needed[dir] = true
	}
	entries, _ := os.ReadDir(r.State.Hooks())
	for _, entry := range entries {
		dir := filepath.Join(r.State.Hooks(), entry.Name())
		if !needed[dir] && !workers.Live(dir) {
			_ = os.RemoveAll(dir)
		}
	}
	if len(needed) == 0 {
		_ = os.Remove(r.State.Hooks())
	}
}
