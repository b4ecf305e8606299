package orchestrator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/workspace/outbox"
)

// A reply, an accept and a release may name what their sender saw: a question, a state, an attempt
// or the hash of some changes. This file refuses those for which that is no longer so.

// hashLength is how many hexadecimal digits of a SHA-256 identify changes: 128 bits.
const hashLength = 32

// changes identifies what accepting or releasing a task would bring.
type changes struct {
	hash    string // all of it; what callers are given
	outputs string // the output folder alone, as outbox.Copy takes it
}

// readChanges writes a task's whole patch to w. The hash covers the bytes of that patch, in which
// git spells out binary files too, and for a withheld task also its result and all that its output
// files hold. With live it reads a worktree's folder, and otherwise the work that was saved from it.
func (o *Orchestrator) readChanges(ctx context.Context, t *bulletin.Task, live bool, w io.Writer) (changes, error) {
	sealed := o.settings.Load().sealed(t) != ""
	if t.Workspace != api.Worktree && !sealed {
		return changes{}, api.Errorf(api.Conflict, "task %d works in the shared workspace, where its changes cannot be told from others': use git diff, or delegate with workspace worktree", t.ID)
	}
	var found changes
	sum := sha256.New()
	if t.Tree > 0 {
		if err := o.git.Diff(ctx, o.tree(t, t.Tree), live, io.MultiWriter(w, sum)); err != nil {
			return changes{}, err
		}
	}
	if sealed {
		results, err := o.board.Results(wholeResultSize, t.ID)
		if err != nil {
			return changes{}, err
		}
		found.outputs, err = outbox.Diff(ctx, o.opts.State.Output(t.ID), o.opts.Root, w)
		if err != nil {
			return changes{}, err
		}
		fmt.Fprintf(sum, "\x00%d %s %s %s", t.Attempts, hash(results[t.ID].Text), hash(t.Error), found.outputs)
	}
	found.hash = fmt.Sprintf("%x", sum.Sum(nil))[:hashLength]
	return found, nil
}

// checkChanges refuses if seen is a hash other than the one that readChanges gives. Without a hash
// it reads nothing. verb is what the caller is to do again.
func (o *Orchestrator) checkChanges(t *bulletin.Task, live bool, seen, verb string) (changes, error) {
	if seen == "" {
		return changes{}, nil
	}
	now, err := o.readChanges(o.ctx, t, live, io.Discard)
	if err == nil && now.hash != seen {
		err = api.Stalef("task %d's changes are not the ones that you saw, so nothing was done: read its diff again, then %s it", t.ID, verb)
	}
	return now, err
}

// checkReply refuses a reply that would now do something other than what it was written for.
func checkReply(t *bulletin.Task, r api.Reply) error {
	if err := checkState(r.State); err != nil {
		return err
	}
	const unsent = "so your reply was not sent"
	otherQuestion := r.QuestionID != 0 && r.QuestionID != t.QuestionID
	switch {
	case t.State == api.Waiting && otherQuestion:
		return api.Stalef("task %d now asks question %d, not %d, %s: read the new question, then answer that", t.ID, t.QuestionID, r.QuestionID, unsent)
	case t.State != api.Waiting && r.QuestionID != 0:
		return api.Stalef("task %d is %s and no longer asks question %d, %s: look at the task, then reply again if that is still needed", t.ID, t.State, r.QuestionID, unsent)
	case t.State == api.Waiting && r.State != "" && r.State != api.Waiting:
		return api.Stalef("task %d has asked a question since you saw it, %s: read the question, then answer it", t.ID, unsent)
	case r.State != "" && replyKind(r.State) != replyKind(t.State):
		return api.Stalef("task %d was %s and is now %s, %s: look at the task, then reply again if that is still needed", t.ID, r.State, t.State, unsent)
	case r.Attempt != 0 && r.Attempt != t.Attempts:
		return api.Stalef("task %d has run again since you saw it, %s: read its new result, then reply again", t.ID, unsent)
	}
	return nil
}

// replyKind says what a reply is to a task in this state.
func replyKind(s api.State) string {
	switch {
	case s == api.Waiting:
		return api.KindAnswer
	case s.Ended():
		return api.KindFollowUp
	}
	return api.KindInstruction
}
