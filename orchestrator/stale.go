package orchestrator

import (
	"fmt"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
)

// A reply, an accept and a release may name what their sender saw: a question, a state, an attempt
// or the hash of some changes. This file refuses those for which that is no longer so.

// hashLength is how many hexadecimal digits of a SHA-256 identify changes: 128 bits.
const hashLength = 32

// changesHash identifies what accepting or releasing t would bring, given its workspace's fingerprint.
// For a withheld task that includes its result.
func (o *Orchestrator) changesHash(t *bulletin.Task, fingerprint string) (string, error) {
	if o.settings.Load().withheldFor(t) == "" {
		return hash(fingerprint)[:hashLength], nil
	}
	results, err := o.board.Results(wholeResultSize, t.ID)
	return hash(fmt.Sprintf("%d %s %s %s", t.Attempts, hash(results[t.ID].Text), hash(t.Failure.String()), fingerprint))[:hashLength], err
}

// approvalOf returns an approval of the changes with the hash seen, or of any if that is empty. verb is
// what the caller is to do again after a refusal.
func (o *Orchestrator) approvalOf(t *bulletin.Task, seen, verb string) workspace.Approval {
	if seen == "" {
		return workspace.Approval{}
	}
	return workspace.Approval{Check: func(fingerprint string) error {
		now, err := o.changesHash(t, fingerprint)
		if err == nil && now != seen {
			return api.Stalef("task %d's changes are not the ones that you saw, so nothing was done: read its diff again, then %s it", t.ID, verb)
		}
		return err
	}}
}

// checkReply refuses a reply that would now do something other than what it was written for.
func checkReply(t *bulletin.Task, r api.Reply) error {
	if err := checkState(r.State); err != nil {
		return err
	}
	const unsent phrase.Fixed = "so your reply was not sent"
	otherQuestion := r.QuestionID != 0 && r.QuestionID != t.QuestionID
	state := t.State
	if state == api.Waiting && !t.AsksQuestion() { // to a reply, one that waits for a permission is running
		state = api.Running
	}
	switch {
	case state == api.Waiting && otherQuestion:
		return api.Stalef("task %d now asks question %d, not %d, %s: read the new question, then answer that", t.ID, t.QuestionID, r.QuestionID, unsent)
	case state != api.Waiting && r.QuestionID != 0:
		return api.Stalef("task %d is %s and no longer asks question %d, %s: look at the task, then reply again if that is still needed", t.ID, t.State, r.QuestionID, unsent)
	case state == api.Waiting && r.State != "" && r.State != api.Waiting:
		return api.Stalef("task %d has asked a question since you saw it, %s: read the question, then answer it", t.ID, unsent)
	case r.State != "" && r.State != t.State && replyKind(r.State) != replyKind(state):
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
