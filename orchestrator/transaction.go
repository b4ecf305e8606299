package orchestrator

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/wait"
	"oyakata/policy"
)

// transaction is one change of the board, with the settings that hold throughout it.
type transaction struct {
	*bulletin.Tx
	*Settings
	o        *Orchestrator
	capacity *capacity // set while queued tasks are being started

	signals []func()
	jobs    []func()
}

// afterCommit runs signal right after the commit, and before any other commit. It must not block.
func (tx *transaction) afterCommit(signal func()) { tx.signals = append(tx.signals, signal) }

// spawnAfterCommit runs job in the background, if and when the transaction has been committed.
func (tx *transaction) spawnAfterCommit(job func()) { tx.jobs = append(tx.jobs, job) }

// notifyMaster leaves the master a notice of t's present state.
func (tx *transaction) notifyMaster(t *bulletin.Task) error {
	notice := phrase.Join(" ", phrase.Sprintf("task %d is %s", t.ID, t.State), t.Reason.Words())
	tx.afterCommit(func() { tx.o.master.logNotice(notice) })
	return tx.Notify(t.ID)
}

// commit applies edit and starts whatever can then run, all in one transaction.
func (o *Orchestrator) commit(edit func(*transaction) error) error {
	// Yielding lets the attempts that were just spawned start before the caller is answered.
	defer runtime.Gosched()
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.checkOpen(); err != nil {
		return err
	}
	if err := o.recordEmergencyStopLocked(); err != nil {
		return err
	}
	return o.commitLocked(edit)
}

// checkOpen returns an api.Unavailable once the Orchestrator has halted or its project has moved.
func (o *Orchestrator) checkOpen() error {
	if o.ctx.Err() != nil || o.opts.Moved != nil && o.opts.Moved() {
		return api.Errorf(api.Unavailable, "the hub is stopping: try again")
	}
	return nil
}

func (o *Orchestrator) commitLocked(edit func(*transaction) error) error {
	tx := &transaction{Settings: o.settings.Load(), o: o}
	var due time.Time
	err := o.board.Update(func(boardTx *bulletin.Tx) (err error) {
		tx.Tx = boardTx
		if err := edit(tx); err != nil {
			return err
		}
		due, err = tx.startQueued()
		if err != nil {
			return err
		}
		return tx.pruneAudit()
	})
	if err != nil {
		return err
	}
	for _, signal := range tx.signals {
		signal()
	}
	for _, job := range tx.jobs {
		o.spawn(job)
	}
	o.scheduleAtLocked(due)
	return nil
}

// editTask applies edit to one task, for a caller who may direct work, and returns the task.
func (o *Orchestrator) editTask(caller api.Caller, verb phrase.Fixed, id int64, edit func(*transaction, *bulletin.Task) error) (api.Task, error) {
	if err := o.authorize(caller, policy.Direct, verb); err != nil {
		return api.Task{}, err
	}
	err := o.commit(func(tx *transaction) error {
		t, err := tx.Task(id)
		if err != nil {
			return err
		}
		return edit(tx, t)
	})
	if err != nil {
		return api.Task{}, o.auditRefusal(caller, id, "", err)
	}
	return o.viewOf(caller, id)
}

// recordEmergencyStopLocked cancels every unfinished task if an emergency stop was made without the
// hub. It comes before every transaction, so it takes exactly the tasks that were given before the stop.
func (o *Orchestrator) recordEmergencyStopLocked() error {
	mark := o.opts.State.EmergencyStop()
	if _, err := os.Stat(mark); err != nil {
		return nil //nolint:nilerr // no mark, no stop
	}
	var open []bulletin.Attempt
	err := o.commitLocked(func(tx *transaction) (err error) {
		if _, err := tx.cancelTasks(api.Caller{Role: api.Operator}, api.Cancellation{All: true}); err != nil {
			return err
		}
		open, err = tx.OpenAttempts()
		return err
	})
	if err != nil {
		return err
	}
	// The mark keeps runs from starting, so they must be stopped before it goes.
	for _, a := range open {
		e := o.executionOf(a)
		for _, dir := range e.runDirs() {
			_ = e.runner.Stop(dir, a.Stop) // the cancel keeps trying
		}
	}
	if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return phrase.Errorf("cannot clear the emergency stop: %w", err)
	}
	return nil
}

// retryTemporary calls step until it succeeds or fails for good. It is for work that has no caller to
// tell, and must not be dropped because the disk is full for a while. It returns a permanent error,
// which it has logged, or the context's error once the Orchestrator closes.
func (o *Orchestrator) retryTemporary(what string, taskID int64, step func() error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		switch {
		case err == nil:
			return nil
		case o.ctx.Err() != nil:
			return o.ctx.Err()
		case !isTemporary(err):
			o.opts.Log.Error().Err(err).Int64("task_id", taskID).Msg("cannot " + what)
			return err
		}
		o.opts.Log.Error().Err(err).Int64("task_id", taskID).Msg("cannot " + what + "; will try again")
		if err := wait.Sleep(o.ctx, pause); err != nil {
			return err
		}
	}
}

// commitWithRetry is commit under retryTemporary.
func (o *Orchestrator) commitWithRetry(what string, taskID int64, edit func(*transaction) error) error {
	return o.retryTemporary(what, taskID, func() error { return o.commit(edit) })
}

// isTemporary reports whether what failed with err may succeed later.
func isTemporary(err error) bool {
	return statedir.Temporary(err) || bulletin.Temporary(err) || api.CodeOf(err) == api.Unavailable
}
