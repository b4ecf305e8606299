package orchestrator

import (
	"errors"
	"slices"
	"sync"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// taskLocks keep an ended task from running again, or being removed, while its files are merged,
// released or deleted. The zero value is ready to use.
type taskLocks struct {
	mu   sync.Mutex
	held map[int64]chan struct{} // closed when the task is unlocked
}

// lock takes all of the tasks at once. It holds none of them while it waits, so it can neither
// deadlock nor make one task wait for another.
func (l *taskLocks) lock(ids ...int64) (unlock func()) {
	for {
		unlock, freed := l.tryLock(ids...)
		if unlock != nil {
			return unlock
		}
		<-freed
	}
}

// tryLock is lock without the wait. If a task is taken, unlock is nil, and freed is closed when that
// task is unlocked.
func (l *taskLocks) tryLock(ids ...int64) (unlock func(), freed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		if taken := l.held[id]; taken != nil {
			return nil, taken
		}
	}
	if l.held == nil {
		l.held = map[int64]chan struct{}{}
	}
	unlocked := make(chan struct{})
	for _, id := range ids {
		l.held[id] = unlocked
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, id := range ids {
			delete(l.held, id)
		}
		close(unlocked)
	}, nil
}

// relativesOf returns the unmerged tasks that a task depends on, since accepting it merges their changes too,
// and its rivals and theirs, since it rejects those.
func relativesOf(board bulletin.View, id int64) ([]bulletin.Task, error) {
	t, err := board.Task(id)
	if err != nil {
		return nil, err
	}
	relatives, err := board.UnmergedAncestors(id)
	for _, candidate := range append(slices.Clone(relatives), *t) {
		rivals, rivalsErr := rivalsOf(board, &candidate)
		relatives, err = append(relatives, rivals...), errors.Join(err, rivalsErr)
	}
	return relatives, err
}

// lockWithRelatives locks a task and relativesOf it.
func (l *taskLocks) lockWithRelatives(board bulletin.View, id int64) (unlock func(), err error) {
	ids := []int64{id}
	for {
		unlock = l.lock(ids...)
		relatives, err := relativesOf(board, id)
		if err != nil {
			unlock()
			return nil, err
		}
		locked := len(ids)
		for _, relative := range relatives {
			if !slices.Contains(ids[:locked], relative.ID) {
				ids = append(ids, relative.ID)
			}
		}
		if len(ids) == locked {
			return unlock, nil
		}
		unlock()
	}
}

var errNeedsLock = phrase.Errorf("the task has ended, so this change needs its lock")

// editTaskToRequeue is editTask for an edit that may queue an ended task again. It takes the task's lock
// only if the task has ended, so that an answer or a correction never waits for git.
func (o *Orchestrator) editTaskToRequeue(caller api.Caller, verb phrase.Fixed, id int64, edit func(*transaction, *bulletin.Task) error) (api.Task, error) {
	task, err := o.editTask(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
		if t.State.Ended() {
			return errNeedsLock
		}
		return edit(tx, t)
	})
	if !errors.Is(err, errNeedsLock) {
		return task, err
	}
	unlock := o.lockEnded(id)
	defer unlock()
	return o.editTask(caller, verb, id, edit)
}

// lockEnded locks tasks for a decision that replaces an accept. So it interrupts one that is waiting for its
// turn, its check or its hooks.
func (o *Orchestrator) lockEnded(ids ...int64) (unlock func()) {
	for _, id := range ids {
		if t, err := o.board.Task(id); err == nil && t.State.Ended() { // the caller reports an error
			o.interrupt(id)
		}
	}
	return o.locks.lock(ids...)
}
