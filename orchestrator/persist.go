package orchestrator

import (
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
)

// persist tries step for as long as it fails in a way that can pass. It is for what has no caller to
// tell, and must not be dropped because the disk is full for a while. It returns a permanent error,
// which it has logged, or the context's error once the Orchestrator closes.
func (o *Orchestrator) persist(what string, taskID int64, step func() error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		switch {
		case err == nil:
			return nil
		case o.ctx.Err() != nil:
			return o.ctx.Err()
		case !temporary(err):
			o.opts.Log.Error().Err(err).Int64("task_id", taskID).Msg("cannot " + what)
			return err
		}
		o.opts.Log.Error().Err(err).Int64("task_id", taskID).Msg("cannot " + what + "; will try again")
		select {
		case <-time.After(pause):
		case <-o.ctx.Done():
			return o.ctx.Err()
		}
	}
}

// temporary reports whether the step that failed with err may succeed later.
func temporary(err error) bool {
	return statedir.Temporary(err) || bulletin.Temporary(err) || api.CodeOf(err) == api.Unavailable
}
