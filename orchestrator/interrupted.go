package orchestrator

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/workspace"
)

// Accept and Undo change the operator's files first, and the board second. Each leaves a note while it is under
// way, so that the next hub can make the two agree even if the caller never asks again.

// landingNote is an accept or an undo that is under way.
type landingNote struct {
	Task     int64
	Attempts int // the task's, so that a note never applies to later work
	Undo     bool
	Caller   api.Caller
}

// noteLanding stores a note for t. The caller holds t's lock, and calls done with the operation's error.
func (o *Orchestrator) noteLanding(caller api.Caller, t *bulletin.Task, undo bool) (done func(error), err error) {
	dir := o.opts.State.Landings()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, strconv.FormatInt(t.ID, 10)+".json")
	done = func(outcome error) {
		if o.ctx.Err() == nil && !bulletin.Temporary(outcome) { // otherwise it may have stopped between the two
			_ = os.Remove(file) // a note that stays is found to need nothing
		}
	}
	return done, atomicfile.WriteJSON(file, landingNote{t.ID, t.Attempts, undo, caller}, atomicfile.Synced)
}

// finishLandings settles the notes that the last hub left.
func (o *Orchestrator) finishLandings() {
	entries, _ := os.ReadDir(o.opts.State.Landings())
	for _, entry := range entries {
		file := filepath.Join(o.opts.State.Landings(), entry.Name())
		if filepath.Ext(file) == ".json" {
			if err := o.finishLanding(file); err != nil {
				o.opts.Log.Error().Err(err).Str("note", file).Msg("cannot finish an interrupted accept or undo")
			}
		}
		_ = os.Remove(file)
	}
}

// finishLanding repeats an undo, or an accept of undone changes. Pending changes are accepted only if they
// have landed already, since a second accept would also pass reverts that nobody has been told of.
func (o *Orchestrator) finishLanding(file string) error {
	var note landingNote
	data, err := os.ReadFile(file)
	if err := errors.Join(err, json.Unmarshal(data, &note)); err != nil {
		return err
	}
	t, err := o.board.Task(note.Task)
	if err != nil || t.Attempts != note.Attempts {
		return err
	}
	switch {
	case note.Undo:
		_, err = o.Undo(note.Caller, t.ID)
		return err
	case t.Unmerged():
		saved, err := o.copyOf(t).Refresh(o.ctx)
		if err != nil || saved.State == workspace.Pending {
			return err
		}
	case t.Changes != workspace.Undone:
		return nil
	}
	_, err = o.Accept(note.Caller, t.ID, api.Acceptance{})
	return err
}
