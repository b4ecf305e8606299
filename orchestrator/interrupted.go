package orchestrator

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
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
	api.Committing
}

func (o *Orchestrator) noteFile(id int64) string {
	return filepath.Join(o.opts.State.Landings(), strconv.FormatInt(id, 10)+".json")
}

// noteLanding stores a note. The caller holds its task's lock, and calls done with the operation's error.
func (o *Orchestrator) noteLanding(note landingNote) (done func(error), err error) {
	if err := os.MkdirAll(o.opts.State.Landings(), 0o700); err != nil {
		return nil, err
	}
	done = func(outcome error) {
		if o.ctx.Err() == nil && !bulletin.Temporary(outcome) { // otherwise it may have stopped between the two
			_ = os.Remove(o.noteFile(note.Task)) // a note that stays is found to need nothing
		}
	}
	return done, atomicfile.WriteJSON(o.noteFile(note.Task), note, atomicfile.Synced)
}

// landingNotes returns the notes that the last hub left, and removes any other file that is among them.
func (o *Orchestrator) landingNotes() (notes []landingNote) {
	entries, _ := os.ReadDir(o.opts.State.Landings())
	for _, entry := range entries {
		var note landingNote
		file := filepath.Join(o.opts.State.Landings(), entry.Name())
		if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &note) == nil && file == o.noteFile(note.Task) {
			notes = append(notes, note)
		} else {
			_ = os.Remove(file)
		}
	}
	return notes
}

// finishLandings settles the notes that the last hub left. What may wait for a check or a hook goes on in
// the background, so that the hub can start.
func (o *Orchestrator) finishLandings() {
	for _, note := range o.landingNotes() {
		finish := func() {
			if err := o.finishLanding(note); err != nil && o.ctx.Err() == nil {
				o.opts.Log.Error().Err(err).Int64("task_id", note.Task).Msg("cannot finish an interrupted accept or undo")
			}
			if unlock, _ := o.locks.tryLock(note.Task); unlock != nil { // otherwise the note is that of a new accept
				defer unlock()
				if o.ctx.Err() == nil {
					_ = os.Remove(o.noteFile(note.Task))
				}
			}
		}
		rechecks := o.opts.State.Rechecks(note.Task, note.Attempts)
		if !note.Commits() && len(rechecks) == 0 && !o.anyCheckIsOpen() {
			finish()
			continue
		}
		unlock := o.locks.lock(note.Task) // nothing else may use its copy while a check runs there
		o.spawn(func() {
			o.awaitRechecks(note.Task)
			unlock()
			finish()
		})
	}
}

// anyCheckIsOpen reports whether an attempt may be holding up the landings with its check.
func (o *Orchestrator) anyCheckIsOpen() bool {
	open, _ := o.board.OpenAttempts() // Open has just read them
	return slices.ContainsFunc(open, func(a bulletin.Attempt) bool { return a.Check != "" })
}

// awaitRechecks waits for the checks that an interrupted accept has left running. The next accept finds their results.
func (o *Orchestrator) awaitRechecks(id int64) {
	t, err := o.board.Task(id)
	if err != nil || !t.State.Ended() || len(o.opts.State.Rechecks(id, t.Attempts)) == 0 {
		return
	}
	ctx, free := o.interruptible(id)
	defer free()
	defer o.landingSteps.Delete(id)
	l := &landing{o: o, t: t, ctx: ctx, report: func(step phrase.Phrase) { o.landingSteps.Store(id, step) }}
	if l.awaitEarlierRuns() == nil {
		l.tidy()
	}
}

// finishLanding repeats an undo, or an accept of undone changes. Any other accept is repeated only if it has
// taken effect in part, since a second one would also pass reverts that nobody has been told of.
func (o *Orchestrator) finishLanding(note landingNote) error {
	t, err := o.board.Task(note.Task)
	if err != nil || t.Attempts != note.Attempts {
		return err
	}
	if note.Undo {
		_, err = o.Undo(note.Caller, t.ID)
		return err
	}
	begun, err := o.hasTakenEffect(note, t)
	if err != nil {
		return err
	}
	if begun {
		_, err = o.Accept(note.Caller, t.ID, api.Acceptance{Committing: note.Committing})
	} else if t.KeptOut() && t.State == api.Done {
		o.tellMasterOfAccept(note.Caller, t.ID, phrase.Errorf("the hub restarted, and nothing was changed: accept it again"))
	}
	return err
}

// hasTakenEffect reports whether an accept has changed, or may have changed, the operator's files or branches.
func (o *Orchestrator) hasTakenEffect(note landingNote, t *bulletin.Task) (bool, error) {
	if note.Commits() {
		made, err := o.filesOf(t).CommittedOn(o.ctx, note.Branch)
		if isNew := made.Commit != "" && made.Commit != t.Commit; isNew || err != nil || note.Branch != "" {
			return isNew, err
		}
	}
	if !t.KeptOut() {
		return t.Changes == workspace.Undone, nil
	}
	unlock := o.locks.lock(t.ID)
	defer unlock()
	saved, err := o.copyOf(t).Refresh(o.ctx)
	return saved.State != workspace.Pending, err
}
