package orchestrator

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/orchestrator/internal/prompt"
	"oyakata/workers"
)

// The actions of the recovery policy, other than notify_master.
const (
	actionRetry    = "retry"
	actionEscalate = "escalate_to_human"
)

const (
	maxBackoff = 10 * time.Minute
	// quotedSize bounds a question or an instruction that a failure quotes.
	quotedSize = 2000
)

// ending is all that came of an attempt.
type ending struct {
	workers.Outcome
	saved *workspace.Saved // nil if the workspace keeps nothing

	workDone    bool   // the worker itself has succeeded
	checkResult string // api.CheckPassed or api.CheckFailed, if the check has run to its end
	failedCheck string // the name of the folder of the run that failed

	offered  bool          // the changes have had their chance to land by themselves
	landed   bool          // and they did
	conflict phrase.Phrase // or this is why they could not
}

// fail makes e a failure, if it is not one already, and adds a cause.
func (e *ending) fail(cause error) {
	e.Reason = cmp.Or(e.Reason, api.ReasonError)
	e.Failure = phrase.Paragraphs(phrase.Of(cause), e.Failure)
}

// stop makes e the ending of an attempt that was stopped between two runs.
func (e *ending) stop() {
	e.Reason, e.Stopped, e.Failure = api.ReasonError, true, phrase.RunStopped.With()
}

// failCheck makes e a failure of the check, whose run has a folder of this name.
func (e *ending) failCheck(run string) {
	e.Reason, e.checkResult, e.failedCheck = api.ReasonValidation, api.CheckFailed, run
}

// recordChanges tells t what its workspace has saved, and what its check has said of that.
func (e ending) recordChanges(t *bulletin.Task) {
	t.CheckResult = e.checkResult
	if e.checkResult != "" || e.Reason == "" {
		t.FailedCheck = e.failedCheck
	}
	if e.saved != nil {
		t.Summary = workspace.Summary{} // it was the last attempt's
		recordSaved(t, *e.saved)
	}
	if len(e.LeftOut) > 0 {
		t.Summary.LeftOut = e.LeftOut
	}
	if !e.conflict.IsZero() {
		t.Conflict = e.conflict
	}
}

// runningTask returns a task and its open attempt. It is an api.Conflict if it has none.
func (tx *transaction) runningTask(id int64) (*bulletin.Task, *bulletin.Attempt, error) {
	t, err := tx.Task(id)
	if err != nil {
		return nil, nil, err
	}
	a, err := tx.OpenAttempt(id)
	if a == nil && err == nil {
		err = api.Errorf(api.Conflict, "task %d is not running", id)
	}
	return t, a, err
}

// endAttempt records how a task's open attempt ended, and moves the task on.
func (tx *transaction) endAttempt(id int64, e ending) error {
	t, a, err := tx.runningTask(id)
	if err != nil {
		return err
	}
	unread := ""
	if e.Reason == "" && a.Stop != stopInterrupt && !a.Attached {
		unread, err = tx.checkAllWasRead(t, a, &e.Outcome)
		if err != nil {
			return err
		}
	}
	if err := tx.updateHold(t, a, e.Outcome); err != nil {
		return err
	}
	if err := tx.closeAttempt(t, a, e); err != nil {
		return err
	}
	if e.landed {
		if err := tx.audit(api.Caller{}, t, api.AuditRow{Action: api.AuditMerge, DetailWords: phrase.Text(t.Ref)}); err != nil {
			return err
		}
	}
	switch {
	case isLook(t, a, e):
		return tx.endLook(t)
	case a.Stop == stopInterrupt && e.Reason != api.ReasonLost:
		if !e.workDone && (a.Resume == "" || e.Session == "") { // it may not have heard its own follow-up
			t.FollowUp = prompt.JoinFollowUps(a.FollowUp, t.FollowUp)
		}
		if t.Attachment != nil {
			t.Attachment.WorkWasDone = e.workDone
		}
		if err := tx.requeueAtFront(t); err != nil || t.Attachment == nil {
			return err
		}
		return tx.beginAttached(t)
	case isCancelled(a) && (t.Race != 0 || e.Reason != ""), e.Stopped: // a race has been decided without it
		t.Failure = phrase.Phrase{}
		return tx.markCancelled(t, a.Stop != stopCancelByMaster)
	case e.Reason == "" && (unread == "" || a.Stop != ""): // finished work stands, even if a cancel crossed it
		if t.Workspace == api.Auto && t.Unmerged() && !e.offered {
			return errLandFirst
		}
		t.Escalated, t.FollowUp = false, ""
		if err := tx.markDone(t); err != nil {
			return err
		}
		return tx.announceEnding(t, true)
	case t.Attachment != nil: // what comes next is for the operator to say
		return tx.sendToReview(t)
	case e.Reason == "":
		t.FollowUp = "You finished without reading these messages. Act on them now, then report on the whole task again.\n" + unread
		return tx.requeueAtFront(t)
	case e.NoSession && a.Resume != "": // nothing was run, so this costs no retry
		t.Session, t.FollowUp = "", a.FollowUp
		return tx.requeueAtFront(t)
	case e.Obstacle != "" && tx.Recovery[string(api.ReasonExhausted)] == actionRetry: // it waits for the hold, which costs none either
		t.FollowUp = a.FollowUp
		if err := tx.requeueAtFront(t); err != nil || t.Race == 0 {
			return err
		}
		return tx.reportRace(t.Race)
	}
	return tx.recoverFromFailure(t, a)
}

// recoverFromFailure has a task mend its work or try again, or else sends it to review.
func (tx *transaction) recoverFromFailure(t *bulletin.Task, a *bulletin.Attempt) error {
	if sent, err := tx.sendBackToMend(t); sent || err != nil {
		return err
	}
	if resumed, err := tx.resumeAfterStall(t, a); resumed || err != nil {
		return err
	}
	if tx.Recovery[string(t.Reason)] == actionRetry && t.Retries < tx.retriesAfter(t.Reason) {
		t.RetriedFor = t.Reason
		t.NotBefore, t.FollowUp = tx.Now.Add(backoff(tx.Backoff, t.Retries)), a.FollowUp
		t.Retries++
		return tx.Move(t, api.Queued)
	}
	if t.Fixes > 0 && t.Reason == api.ReasonValidation {
		t.Failure = phrase.AfterFixes.With(t.Fixes, t.Failure)
	}
	if t.Retries > 0 {
		t.Failure = phrase.AfterTries.With(t.Retries+1, t.Failure)
	}
	return tx.sendToReview(t)
}

// endAbandonedAttempt is endAttempt with as few reads and writes as possible, since any of the others
// may be what failed. It never retries the task.
func (tx *transaction) endAbandonedAttempt(id int64, e ending) error {
	t, a, err := tx.runningTask(id)
	if err != nil {
		return err
	}
	t.Reason, t.Failure, t.Step = api.ReasonError, e.Failure, phrase.Phrase{}
	t.QuestionID, t.Overdue, t.NotBefore = 0, false, time.Time{}
	e.recordChanges(t)
	row := api.AuditRow{Action: api.AuditFinish, DetailWords: phrase.Sprintf("attempt %d: %s", a.N, t.Reason)}
	if err := errors.Join(tx.End(id, string(t.Reason), "", e.Failure), tx.audit(api.Caller{}, t, row)); err != nil {
		return err
	}
	if isCancelled(a) {
		return tx.markCancelled(t, a.Stop != stopCancelByMaster)
	}
	return tx.sendToReview(t)
}

// checkAllWasRead keeps a run that succeeded from being done while its question is open, or while it has
// not read all that it was told. It returns the messages that a follow-up must repeat. Where there can be
// no follow-up, it makes out a failure.
func (tx *transaction) checkAllWasRead(t *bulletin.Task, a *bulletin.Attempt, out *workers.Outcome) (string, error) {
	if t.AsksQuestion() {
		question, err := tx.Message(bulletin.MessageFilter{ID: t.QuestionID})
		if question != nil {
			out.Reason, out.Failure = api.ReasonError, phrase.Unanswered.With(text.Clip(question.Text, quotedSize))
		}
		return "", err
	}
	unread, err := tx.takeUnread(t, a)
	if unread != "" && isScript(t.Kind) { // a script is never run twice unasked
		out.Reason, out.Failure = api.ReasonError, phrase.ScriptDidNotRead.With(text.Clip(unread, quotedSize))
		return "", err
	}
	return unread, err
}

// closeAttempt ends a on the board, and copies its ending to t. The caller saves t.
func (tx *transaction) closeAttempt(t *bulletin.Task, a *bulletin.Attempt, e ending) error {
	if e.Usage.Tokens() > 0 {
		if err := tx.recordUsage(a, e.Usage); err != nil {
			return err
		}
	}
	if err := tx.auditPendingRequests(t); err != nil {
		return err
	}
	t.Reason, t.Failure, t.ExitCode = e.Reason, e.Failure, e.ExitCode
	t.Step, t.Session = phrase.Phrase{}, cmp.Or(e.Session, t.Session)
	t.QuestionID, t.Overdue, t.NotBefore = 0, false, time.Time{}
	if !e.Finished.IsZero() {
		t.FinishedAt = new(e.Finished.UTC())
	}
	e.recordChanges(t)
	// A follow-up that failed with no result leaves the earlier one, and so does the operator's attempt.
	if !a.Attached && (e.Result != "" || e.Reason == "" || a.FollowUp == "") {
		if err := tx.SetResult(t.ID, e.Result); err != nil {
			return err
		}
	}
	how := cmp.Or(string(e.Reason), "done")
	row := api.AuditRow{Action: api.AuditFinish, Model: text.Line(e.Model, api.MaxTitle), DetailWords: phrase.Sprintf("attempt %d: %s", a.N, phrase.Fixed(how))}
	return errors.Join(tx.End(t.ID, how, e.Session, e.Failure), tx.audit(api.Caller{}, t, row))
}

// recordUsage sets what an attempt has used so far.
func (tx *transaction) recordUsage(a *bulletin.Attempt, total api.Usage) error {
	return tx.RecordUsage(a, total, tx.workerAt(a.Worker, a.Node).Free())
}

// markDone makes t done. A withheld task then waits for the operator if it has written files, or if a
// cloud master needs its result.
func (tx *transaction) markDone(t *bulletin.Task) error {
	if t.WithheldFor != "" && !t.Released && !isTicket(t.Kind) {
		t.Changes = workspace.None
		if !tx.o.outputOf(t).IsEmpty() || t.Author == api.Master && !tx.masterIsLocal() {
			t.Changes = workspace.Pending
		}
	}
	return tx.Move(t, api.Done)
}

// requeueAtFront queues the next attempt of work that is under way, ahead of work that is not.
func (tx *transaction) requeueAtFront(t *bulletin.Task) error {
	t.Failure, t.ExitCode = phrase.Phrase{}, nil
	if err := tx.Move(t, api.Queued); err != nil {
		return err
	}
	return tx.MoveToFront(t.ID)
}

// sendToReview ends t as needs_review, for t.Reason. It tells the master, and also the operator if the
// recovery policy says so. A reviewer's task is cancelled instead, since its author's carries the failure.
func (tx *transaction) sendToReview(t *bulletin.Task) error {
	if tx.authorAwaiting(t) != nil {
		return tx.markCancelled(t, false)
	}
	escalate := tx.Recovery[string(t.Reason)] == actionEscalate && t.Race == 0 // reportRace decides for a candidate
	t.Escalated, t.NotBefore = t.Escalated || escalate, time.Time{}
	if err := tx.Move(t, api.NeedsReview); err != nil {
		return err
	}
	if escalate {
		if err := tx.Emit(api.EventEscalated, t); err != nil {
			return err
		}
	}
	return tx.announceEnding(t, true)
}

// announceEnding tells whoever waits for a task that has just ended: the author whose work it reviews, its
// race, or else the master.
func (tx *transaction) announceEnding(t *bulletin.Task, notifyMaster bool) error {
	switch author := tx.authorAwaiting(t); {
	case author != nil:
		return tx.recordVerdict(author, t)
	case t.Race != 0:
		return tx.candidateEnded(t, notifyMaster)
	case notifyMaster:
		return tx.notifyMaster(t)
	}
	return nil
}

// retriesAfter returns how many automatic retries a task may have had, and still have one for this reason.
func (s *Settings) retriesAfter(reason api.Reason) int {
	if reason == api.ReasonExhausted {
		return max(s.Retries, s.OutageRetries)
	}
	return s.Retries
}

// backoff returns the wait before a retry. It doubles each time, give or take a quarter, so that tasks
// which were refused together do not come back together.
func backoff(first time.Duration, retries int) time.Duration {
	d := min(min(first, maxBackoff)<<min(retries, 16), maxBackoff)
	return d*3/4 + rand.N(d/2+1)
}
