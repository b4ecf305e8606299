package orchestrator

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

// stopRestored is why an attempt is stopped that a restored board has no record of.
const stopRestored = "restored"

// VerifyBoard reads the whole board without changing it, and says what to do if it cannot be used. It
// needs no Orchestrator, and disturbs none in another process.
func VerifyBoard(state statedir.Dir) error { return bulletin.Verify(state.Board()) }

// ReadBacklog counts what is open in a project, whether or not its hub is running.
func ReadBacklog(state statedir.Dir) (api.Backlog, error) { return bulletin.ReadBacklog(state.Board()) }

// reconcile brings the board in line with the task folders, which know more than it does if it was
// deleted, emptied or restored from a backup. Folders, copies, tokens and a node's records are all
// named by a task's id and an attempt's number, so it is enough that neither is given out again.
// It must run before anything is scheduled.
func (o *Orchestrator) reconcile() error {
	folders, err := numberedEntries(o.opts.State.Tasks(), "")
	if err != nil {
		return err
	}
	attempts, err := o.board.AttemptCounts()
	if err != nil {
		return err
	}
	lastID, err := o.board.LastTaskID()
	if err != nil {
		return err
	}
	var unknown, outdated []int64
	for _, id := range folders {
		n, known := attempts[id]
		switch {
		case known && workers.Used(o.opts.State.Attempt(id, n+1)):
			outdated = append(outdated, id)
		case id <= lastID:
		case holdsWork(o.opts.State.Task(id)):
			unknown = append(unknown, id)
		default: // made for a task whose commit failed
			_ = os.RemoveAll(o.opts.State.Task(id))
		}
	}
	if len(unknown)+len(outdated) == 0 {
		return nil
	}
	o.opts.Log.Warn().Int("unknown_tasks", len(unknown)).Int("outdated_tasks", len(outdated)).Str("folder", o.opts.State.Tasks()).
		Msg("the board was replaced: the earlier board's task folders are kept, and their numbers are not used again")
	return o.board.Update(func(boardTx *bulletin.Tx) error { // not commit, which would start tasks
		tx := &transaction{Tx: boardTx, Settings: o.settings.Load(), o: o}
		for _, id := range outdated {
			if err := tx.loseLaterAttempts(id); err != nil {
				return err
			}
		}
		if len(unknown) == 0 {
			return nil
		}
		return tx.SkipTaskIDs(slices.Max(unknown))
	})
}

// holdsWork reports whether a task's folder has more in it than runs that never began.
func holdsWork(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !entry.IsDir() || workers.Used(filepath.Join(dir, entry.Name()))
	})
}

// loseLaterAttempts hands a task over for review that has run since the board's backup was made. What
// those attempts were asked is not known, so they are neither taken for its result nor run again unasked.
func (tx *transaction) loseLaterAttempts(id int64) error {
	state := tx.o.opts.State
	t, err := tx.Task(id)
	if err != nil {
		return err
	}
	runs, err := numberedEntries(state.Task(id), "")
	if err != nil {
		return err
	}
	for _, n := range runs {
		t.Attempts = max(t.Attempts, int(n))
	}
	for _, dir := range state.RunsOf(id, t.Attempts) {
		if workers.Live(dir) {
			workers.Kill(dir, stopRestored)
		}
	}
	if t.HasCopy() {
		if err := findLatestTree(state, t); err != nil {
			return err
		}
	}
	if t.State.Ended() { // it can come to review only by way of the queue
		if err := tx.requeue(api.Caller{}, t); err != nil {
			return err
		}
	}
	t.Step, t.FollowUp, t.QuestionID, t.Overdue = phrase.Phrase{}, "", 0, false
	t.Reason = api.ReasonLost
	t.Failure = phrase.BoardRestored.With(t.Attempts, state.Attempt(id, t.Attempts))
	return errors.Join(tx.End(id, string(api.ReasonLost), "", t.Failure), tx.sendToReview(t))
}

// findLatestTree points t at the copy that its later attempts left. If they left none, their work
// was accepted, and t gets a number that they have not used.
func findLatestTree(state statedir.Dir, t *bulletin.Task) error {
	trees, err := numberedEntries(state.Task(t.ID), "tree-")
	if err != nil {
		return err
	}
	t.Changes, t.Conflict = workspace.None, phrase.Phrase{}
	if len(trees) > 0 {
		t.Changes, t.Tree = workspace.Pending, int(slices.Max(trees))
	} else {
		t.Tree, t.BuiltOn = t.Tree+t.Attempts+1, nil
	}
	return nil
}
