package orchestrator

import (
	"cmp"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/policy"
)

// checkAcceptance refuses an accept that the caller may not make, or that was meant for other work than t's.
func (o *Orchestrator) checkAcceptance(caller api.Caller, t *bulletin.Task, seen api.Acceptance) error {
	hasWorsened := seen.State != t.State && t.State != api.Done || seen.Reason != "" && t.Reason != "" && seen.Reason != t.Reason
	if hasWorsened && t.State.Ended() {
		return api.Stalef("task %d was %s and is now %s, so nothing was done: read its error, then decide again", t.ID, seen.State, t.State)
	}
	if err := o.settings.Load().checkAcceptable(o.board.View, caller, t); err != nil {
		return o.auditRefusal(caller, t.ID, "", err)
	}
	if seen.Attempt != nil && *seen.Attempt != t.Attempts {
		return api.Stalef("task %d has run again since you saw it, so nothing was done: read its new result and diff, then accept it", t.ID)
	}
	if seen.ChangesHash != "" || seen.Commits() { // or guessing at hashes would tell a caller what is withheld from it
		return o.checkReadable(caller, t.ID, "diff")
	}
	return nil
}

func (s *Settings) checkAcceptable(board bulletin.View, caller api.Caller, t *bulletin.Task) error {
	switch {
	case t.Attachment != nil:
		return checkNotAttached(t)
	case t.State == api.Done, t.State == api.NeedsReview, t.State == api.Running && isTicket(t.Kind):
	case t.State == api.Cancelled && (t.KeptOut() || t.Changes == workspace.Undone || t.Merged()):
	case t.State == api.Queued && isTicket(t.Kind):
		return api.Errorf(api.Conflict, "task %d still waits for the tasks that it depends on: finish those first, or cancel it", t.ID)
	default:
		return api.Errorf(api.Conflict, "task %d is %s, and has no work to accept", t.ID, t.State)
	}
	if err := policy.Accept(caller, summaryOf(t, phrase.English), s.Recovery[string(api.ReasonValidation)] == actionEscalate); err != nil {
		return err
	}
	if err := checkNotOverruled(caller, t); err != nil {
		return err
	}
	if err := cmp.Or(checkStaysConfined(board, caller, t), checkNoRivalAttached(board, t)); err != nil {
		return err
	}
	winner, err := winnerOver(board, t)
	if winner != nil && !hasWon(*t) {
		takeBack := "undo"
		if !winner.Merged() {
			takeBack = "reject"
		}
		return api.Errorf(api.Conflict, "task %d raced with task %d, which has been accepted: %s that first, or delegate the work again", t.ID, winner.ID, takeBack)
	}
	if err != nil {
		return err
	}
	if err := checkHasOwnChanges(board, t); err != nil {
		return err
	}
	return checkBuiltOn(board, t)
}

// checkStaysConfined leaves it to the operator to land, with t, any change that would later run outside the sandbox.
func checkStaysConfined(board bulletin.View, caller api.Caller, t *bulletin.Task) error {
	if caller.Role == api.Operator {
		return nil
	}
	brought, err := broughtBy(board, t)
	for _, landing := range append(brought, *t) {
		if needsOperator(&landing) {
			return api.Errorf(api.Refused, "task %d changes %s, which would later run outside the sandbox, so only the operator can accept it: tell them", landing.ID, text.Files(landing.Summary.Unconfined))
		}
	}
	return err
}

// checkNoRivalAttached keeps a race open while the operator works in one of its candidates.
func checkNoRivalAttached(board bulletin.View, t *bulletin.Task) error {
	rivals, err := rivalsOf(board, t)
	for _, rival := range rivals {
		err = cmp.Or(err, checkNotAttached(&rival))
	}
	return err
}

// checkHasOwnChanges refuses a task that is done and has changed nothing, if the caller may be expecting
// it to land the changes of the tasks before it.
func checkHasOwnChanges(board bulletin.View, t *bulletin.Task) error {
	if t.State != api.Done || t.Changes != workspace.None || !t.HasCopy() || t.AcceptedBy != "" || t.Race != 0 {
		return nil
	}
	ancestors, err := board.UnmergedAncestors(t.ID)
	var waiting []phrase.Phrase
	for _, needed := range ancestors {
		if needed.Unmerged() {
			waiting = append(waiting, phrase.Sprintf("task %d", needed.ID))
		}
	}
	if t.ReviewOf != 0 {
		waiting = []phrase.Phrase{phrase.Sprintf("task %d", t.ReviewOf)}
	}
	if waiting == nil {
		return err
	}
	return api.Errorf(api.Conflict, "task %d changed nothing, so nothing was landed. The changes that it saw are those of %s: read its result, then accept or reject those", t.ID, phrase.List(waiting))
}

// checkBuiltOn refuses work that carries changes which have been turned down, or which a dependency has since
// taken back or redone. Once that dependency's later work has landed, git can tell the two apart, and t may
// be accepted.
func checkBuiltOn(board bulletin.View, t *bulletin.Task) error {
	if !t.KeptOut() {
		return nil
	}
	for _, used := range slices.Backward(t.BuiltOn) {
		now, err := board.Task(used.Task)
		if api.CodeOf(err) == api.NotFound {
			continue
		}
		if err != nil {
			return err
		}
		sameTree := now.Tree == used.Tree
		if sameTree && now.KeptOut() && now.State == api.Cancelled {
			return api.Errorf(api.Conflict, "task %d was built on task %d, which was turned down, and would bring its changes: accept task %[2]d first, or delegate this work again without it", t.ID, now.ID)
		}
		hasWorked, err := board.HasWorkedSince(now.ID, used.Attempt)
		if err != nil {
			return err
		}
		if sameTree && (!hasWorked || now.Merged() || now.Changes == workspace.Undone) {
			continue
		}
		remedy := phrase.Sprintf("retry task %d", t.ID)
		if sameTree && now.KeptOut() {
			remedy = phrase.Sprintf("accept task %d first, or %s", now.ID, remedy)
		}
		return api.Errorf(api.Conflict, "task %d was built on an earlier run of task %d, and would bring that back: %s", t.ID, now.ID, remedy)
	}
	return nil
}
