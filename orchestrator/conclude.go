package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace/worktree"
	"oyakata/workers"
)

// The actions of the recovery policy, other than notify_master.
const (
	actionRetry    = "retry"
	actionEscalate = "escalate_to_human"
)

const maxBackoff = 10 * time.Minute

// ending is all that came of an attempt.
type ending struct {
	workers.Outcome
	saved *worktree.Saved // nil in the shared workspace
}

// noteSavedWork tells t whether its worktree has changes to accept.
func (e ending) noteSavedWork(t *bulletin.Task) {
	if e.saved != nil {
		t.Ref, t.Unmerged, t.Merged = cmp.Or(e.saved.Ref, t.Ref), e.saved.Changed, t.Merged && !e.saved.Changed
	}
}

// conclude records how a task's open attempt ended, and what follows from that.
func (c *change) conclude(id int64, e ending) error {
	t, a, err := c.open(id)
	if err != nil {
		return err
	}
	unheard := ""
	if e.Reason == "" && a.Stop != stopInterrupt {
		if unheard, err = c.looseEnds(t, a, &e.Outcome); err != nil {
			return err
		}
	}
	if err := c.record(t, a, e); err != nil {
		return err
	}
	switch {
	case a.Stop == stopInterrupt && e.Reason != api.ReasonLost:
		if e.Reason != "" && (a.Resume == "" || e.Session == "") {
			t.FollowUp = joinFollowUps(a.FollowUp, t.FollowUp) // which it may not have heard
		}
		return c.carryOn(t)
	case e.Reason == "" && (unheard == "" || a.Stop != ""): // finished work stands, even if a cancel crossed it
		t.Escalated, t.FollowUp = false, ""
		c.awaitRelease(t)
		if err := c.Move(t, api.Done); err != nil {
			return err
		}
		return c.notify(t)
	case e.Reason == "":
		t.FollowUp = "You finished without reading these messages. Act on them now, then report on the whole task again.\n" + unheard
		return c.carryOn(t)
	case a.Stop != "" && a.Stop != stopInterrupt || e.Stopped:
		t.Error = ""
		return c.cancelled(t, a.Stop != stopCancelByMaster)
	case e.NoSession && a.Resume != "": // nothing was run, so this is no retry
		t.Session, t.FollowUp = "", a.FollowUp
		return c.carryOn(t)
	case c.Recovery[string(e.Reason)] == actionRetry && t.Retries < c.Retries:
		t.NotBefore, t.FollowUp = c.Now.Add(backoff(c.Backoff, t.Retries)), a.FollowUp
		t.Retries++
		return c.Move(t, api.Queued)
	}
	if t.Retries > 0 {
		t.Error = fmt.Sprintf("after %d tries: %s", t.Retries+1, t.Error)
	}
	return c.review(t)
}

// looseEnds keeps a run that succeeded from being done while its question is open, or while it has
// not heard all that it was told. It returns what a follow-up must say, or else spoils the outcome.
func (c *change) looseEnds(t *bulletin.Task, a *bulletin.Attempt, out *workers.Outcome) (string, error) {
	if t.State == api.Waiting {
		question, err := c.Message(bulletin.MessageFilter{ID: t.QuestionID})
		if question != nil {
			out.Reason, out.Failure = api.ReasonError, phrase.Text("it ended before its question was answered; reply to go on. It asked: "+text.Clip(question.Text, 2000))
		}
		return "", err
	}
	unheard, err := c.unheard(t, a)
	if unheard != "" && t.Kind == workers.Shell { // a script is never run twice unasked
		out.Reason, out.Failure = api.ReasonError, phrase.Text("the script finished without reading an instruction or an answer:\n"+text.Clip(unheard, 2000))
		return "", err
	}
	return unheard, err
}

// record closes the attempt, and copies its ending to t.
func (c *change) record(t *bulletin.Task, a *bulletin.Attempt, e ending) error {
	if e.Usage.Tokens() > 0 {
		if err := c.RecordUsage(a, e.Usage, c.workerAt(a.Worker, a.Node).Free()); err != nil {
			return err
		}
	}
	t.Reason, t.Error, t.ExitCode, t.Step, t.Session = e.Reason, e.Failure.String(), e.ExitCode, "", cmp.Or(e.Session, t.Session)
	t.QuestionID, t.Overdue, t.NotBefore = 0, false, time.Time{}
	if !e.Finished.IsZero() {
		t.FinishedAt = new(e.Finished.UTC())
	}
	e.noteSavedWork(t)
	// A follow-up that came to nothing leaves the result that there was.
	if e.Result != "" || e.Reason == "" || a.FollowUp == "" {
		if err := c.SetResult(t.ID, e.Result); err != nil {
			return err
		}
	}
	ending := cmp.Or(string(e.Reason), "done")
	row := api.AuditRow{Action: api.AuditFinish, Model: text.Line(e.Model, api.MaxTitle), Detail: fmt.Sprintf("attempt %d: %s", a.N, ending)}
	return errors.Join(c.End(t.ID, ending, e.Session), c.audit(api.Caller{}, t, row))
}

// carryOn queues the next attempt of work that is under way, ahead of work that is not.
func (c *change) carryOn(t *bulletin.Task) error {
	t.Error, t.ExitCode = "", nil
	if err := c.Move(t, api.Queued); err != nil {
		return err
	}
	return c.Hurry(t.ID)
}

// review ends t badly, for t.Reason, and tells whom the recovery policy names.
func (c *change) review(t *bulletin.Task) error {
	escalate := c.Recovery[string(t.Reason)] == actionEscalate
	t.Escalated, t.NotBefore = t.Escalated || escalate, time.Time{}
	if err := c.Move(t, api.NeedsReview); err != nil {
		return err
	}
	if escalate {
		if err := c.Emit(api.EventEscalated, t); err != nil {
			return err
		}
	}
	return c.notify(t)
}

// backoff doubles with each retry, give or take a quarter, so that tasks refused together do not
// return together.
func backoff(first time.Duration, retries int) time.Duration {
	d := min(min(first, maxBackoff)<<min(retries, 16), maxBackoff)
	return d*3/4 + rand.N(d/2+1)
}
