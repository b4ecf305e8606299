package orchestrator

import (
	"errors"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/orchestrator/internal/verdict"
	"oyakata/workers"
)

// A review is a task of its own, so that it is queued, confined, logged and paid for like any other. The
// author's attempt stays open meanwhile, and takes no slot. The reviewer's ending writes the verdict on the
// author's task, and the master hears only of that.

// maxReviewText bounds what is kept of a review on the author's task.
const maxReviewText = 12 << 10

// chooseReviewer refuses at once a review of t that could not be run.
func (tx *transaction) chooseReviewer(caller api.Caller, t *bulletin.Task, reviewer string) error {
	if reviewer == "" {
		return nil
	}
	if !t.HasCopy() {
		return needsCopy("a review", t)
	}
	trial := &bulletin.Task{DataClass: t.DataClass, ClassRule: t.ClassRule, Workspace: api.Worktree}
	w, err := tx.assign(caller, trial, reviewer, "")
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		refusal.Reword("for the review: %s", refusal.Words())
	}
	if err != nil {
		return err
	}
	if traits := workers.TraitsOf(w.Kind); traits.Script || traits.Ticket || traits.ChangesNoFiles {
		return api.Errorf(api.Invalid, "worker %s cannot review code: name a coding agent", w.Name)
	}
	t.Review = &bulletin.Review{Review: api.Review{Worker: addressOf(trial)}}
	return tx.checkRunnable(w, nil)
}

// needsCopy refuses something, such as a review, for a task that would work in place.
func needsCopy(what phrase.Fixed, t *bulletin.Task) error {
	if t.WithheldFor != "" {
		return api.Errorf(api.Invalid, "%s needs a private copy, and work on %s data has none: do without it", what, t.WithheldFor)
	}
	return api.Errorf(api.Invalid, "%s needs a private copy, and this task would work in your own folder: do without it, or ask for the workspace worktree", what)
}

// whyReviewWaits says what keeps the review of t from going on, if anything does.
func (c *capacity) whyReviewWaits(t *bulletin.Task) phrase.Phrase {
	reviewer := c.dependency(t.Review.Task).Task
	switch {
	case reviewer == nil:
	case reviewer.State == api.Waiting && c.withheldFor(reviewer) != "":
		return phrase.ReviewHeld.With(reviewer.ID, phrase.QuestionWithheld.With())
	case reviewer.State == api.Queued, reviewer.PermissionID != 0:
		return phrase.ReviewHeld.With(reviewer.ID, c.whyHeld(reviewer))
	case reviewer.State == api.Waiting:
		if question, _ := c.board.Message(bulletin.MessageFilter{ID: reviewer.QuestionID}); question != nil { // the reviewer's own view reports an error
			return phrase.ReviewerAsks.With(reviewer.ID, text.Clip(question.Text, quotedSize))
		}
	}
	return phrase.Phrase{}
}

// runReview has the attempt's changes reviewed, and makes end a failure unless they are approved.
func (e *execution) runReview(end *ending) error {
	o, id := e.o, e.task.ID
	if !e.task.HasCopy() { // its data has been classified since it was given
		end.Reason, end.Failure = api.ReasonValidation, phrase.ReviewNeedsCopy.With()
		return nil
	}
	if end.saved == nil || end.saved.State != workspace.Pending {
		return nil
	}
	if err := o.commit(func(tx *transaction) error { return tx.beginReview(id, *end) }); err != nil {
		return err
	}
	var t *bulletin.Task
	for over := false; !over; {
		var err error
		over, err = o.waitFor(o.ctx, time.Hour, eventsOf([]int64{id}), func() (_ bool, err error) {
			t, err = o.board.Task(id)
			return err == nil && t.Verdict() != api.VerdictPending, err
		})
		if err != nil {
			return err
		}
	}
	end.Finished = time.Time{}
	r := t.Review
	switch t.Verdict() {
	case api.VerdictApprove:
	case api.VerdictReject:
		end.Reason, end.Failure = api.ReasonValidation, phrase.ReviewRejects.With(r.Worker, r.Task, text.PhraseClip(r.Text, quotedSize))
	case api.VerdictUnreadable:
		end.Reason, end.Failure = api.ReasonValidation, phrase.ReviewUnreadable.With(r.Worker, r.Task, text.PhraseClip(r.Text, quotedSize))
	case api.VerdictFailed:
		end.Reason, end.Failure = api.ReasonValidation, phrase.ReviewFailed.With(r.Worker, text.PhraseClip(r.Text, quotedSize))
	default:
		end.stop()
	}
	return nil
}

// reviewHeading begins the title of a task's review. The title is stored in English, since models read it.
func reviewHeading(id int64) phrase.Phrase { return phrase.Sprintf("Review of task %d: ", id) }

// titleIn returns a task's title, with the part that oyakata wrote in a language.
func titleIn(language string, t *bulletin.Task) string {
	if t.ReviewOf == 0 {
		return t.Title
	}
	heading := reviewHeading(t.ReviewOf)
	return heading.In(language) + strings.TrimPrefix(t.Title, heading.String())
}

// beginReview queues the review of a task's open attempt, unless it has one or is being stopped.
func (tx *transaction) beginReview(id int64, end ending) error {
	t, a, err := tx.runningTask(id)
	if err != nil || t.Verdict() != "" || a.Stop != "" {
		return err
	}
	delegation, err := tx.Delegation(id)
	if err != nil {
		return err
	}
	request := api.Delegation{
		Worker: t.Review.Worker, Prompt: verdict.Request, Title: text.Line(reviewHeading(id).String()+t.Title, api.MaxTitle-1),
		DataClass: t.DataClass, Workspace: api.Worktree, Check: api.NoCheck, TimeoutSec: delegation.TimeoutSec,
	}
	last := t.Review
	t.Review = &bulletin.Review{Review: api.Review{Worker: last.Worker, Verdict: api.VerdictPending}, Attempt: a.N, Tree: end.saved.Tree, Usage: last.Usage}
	if last.Verdict == api.VerdictReject {
		t.Review.Earlier = last.Text.String()
	}
	reviewer, err := tx.addTask(api.Caller{Role: t.Author}, request)
	if _, refused := errors.AsType[*api.Error](err); refused {
		t.Review.Verdict, t.Review.Text = api.VerdictFailed, phrase.Of(err)
		return tx.Save(t)
	}
	if err != nil {
		return err
	}
	reviewer.ReviewOf, t.Review.Task = id, reviewer.ID
	t.Step = phrase.Sprintf("review by %s (task %d)", t.Review.Worker, reviewer.ID)
	end.recordChanges(t)
	if !a.Attached { // the reviewer is told the author's result, which the operator's attempt leaves as it is
		err = tx.SetResult(id, end.Result)
	}
	return errors.Join(err, tx.Save(reviewer), tx.Save(t), tx.EmitStep(t))
}

// authorAwaiting returns the task that waits for t's verdict, or nil.
func (tx *transaction) authorAwaiting(t *bulletin.Task) *bulletin.Task {
	if t.ReviewOf == 0 {
		return nil
	}
	author, err := tx.Task(t.ReviewOf)
	if err != nil || author.Verdict() != api.VerdictPending || author.Review.Task != t.ID { // gc may have removed it
		return nil
	}
	return author
}

// recordVerdict gives author what has come of its reviewer's task, which has ended.
func (tx *transaction) recordVerdict(author, reviewer *bulletin.Task) error {
	results, err := tx.Results(wholeResultSize, reviewer.ID)
	if err != nil {
		return err
	}
	stored, err := tx.Task(reviewer.ID) // which has its last usage
	if err != nil {
		return err
	}
	r, answer := author.Review, text.Plain(results[reviewer.ID].Text)
	switch {
	case tx.withheldFor(reviewer) != "":
		r.Verdict, r.Text = api.VerdictFailed, phrase.Sprintf("its words are withheld")
	case reviewer.State == api.Done:
		r.Verdict, r.Findings = verdict.Read(answer)
		r.Text = phrase.Text(text.Clip(answer, maxReviewText))
	default:
		r.Verdict, r.Text = api.VerdictFailed, phrase.Sprintf("task %d: %s", reviewer.ID, phrase.Or(reviewer.Failure, phrase.Sprintf("it was cancelled")))
	}
	r.Worker, r.Usage = addressOf(reviewer), r.Usage.Plus(stored.Usage) // it may have been handed over
	return errors.Join(tx.Save(author), tx.EmitStep(author))
}

// cancelReview stops the review that a task waits for, if there is one.
func (tx *transaction) cancelReview(id int64) error {
	t, err := tx.Task(id)
	if err != nil || t.Verdict() != api.VerdictPending {
		return err
	}
	return tx.cancel(api.Caller{}, t.Review.Task)
}

// reviewView returns the review of t's present work.
func reviewView(t *bulletin.Task) *api.Review {
	switch {
	case t.Review == nil:
		return nil
	case t.Verdict() == "":
		return &api.Review{Worker: t.Review.Worker}
	}
	return &t.Review.Review
}
