package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// Ask puts a worker's question to the master, and waits a while for the answer. Until that comes,
// the task is waiting: it holds no slot, and its clock is stopped. Asking again resumes the open question.
func (o *Orchestrator) Ask(ctx context.Context, caller api.Caller, q api.Question) (api.Answer, error) {
	if err := o.authorize(caller, policy.Ask, "ask the master"); err != nil {
		return api.Answer{}, err
	}
	var question *api.Message
	err := o.commit(func(tx *transaction) (err error) {
		question, err = tx.findOrPostQuestion(caller, q)
		return err
	})
	if err != nil {
		return api.Answer{}, err
	}
	result := api.Answer{ID: question.ID}
	if question.Text != o.settings.Load().sanitize(q.Text) {
		result.Question = question.Text
	}
	var answer *api.Message
	timeout := time.Duration(min(q.TimeoutSec, maxWait.Seconds()) * float64(time.Second))
	_, err = o.waitFor(ctx, timeout, eventsOf([]int64{caller.TaskID}), func() (_ bool, err error) {
		answer, err = o.board.Message(bulletin.MessageFilter{Answers: question.ID})
		return answer != nil, err
	})
	if err != nil || answer == nil {
		return result, err
	}
	result.Answered, result.Answer = true, answer.Text
	err = o.commit(func(tx *transaction) error {
		t, err := tx.Task(caller.TaskID)
		if err != nil || ctx.Err() != nil { // then it has not been delivered
			return err
		}
		if t.QuestionID == question.ID {
			t.QuestionID = 0
		}
		// A long answer leaves no room for other messages, which then stay unseen.
		if len(answer.Text)+len(result.Question) > api.MaxMessage/8 {
			return tx.Save(t)
		}
		page, err := tx.takeUnseen(t, unseenSize)
		result.Messages = slices.DeleteFunc(page.Messages, func(m api.Message) bool { return m.ID == answer.ID })
		return err
	})
	o.withholdMessages(caller, result.Messages)
	return result, err
}

// findOrPostQuestion returns the question that q stands for. It posts a new one only if the task has none open.
func (tx *transaction) findOrPostQuestion(caller api.Caller, q api.Question) (*api.Message, error) {
	t, a, err := tx.runningTask(caller.TaskID)
	if err != nil {
		return nil, err
	}
	if id := cmp.Or(q.ID, t.QuestionID); id != 0 {
		m, err := tx.Message(bulletin.MessageFilter{ID: id, Kind: api.KindQuestion, Concerning: t.ID})
		if m == nil && err == nil {
			err = api.Errorf(api.NotFound, "this task asked no question %d", id)
		}
		return m, err
	}
	m := &api.Message{Kind: api.KindQuestion, To: api.TheMaster, Text: q.Text}
	if err := tx.post(caller, m, t); err != nil {
		return nil, err
	}
	t.QuestionID, t.NotBefore = m.ID, tx.Now.Add(tx.QuestionTimeout)
	if m.WithheldFor != "" { // due at once, so that this commit sends it to the operator
		t.NotBefore = tx.Now
	}
	if err := tx.suspend(t, a); err != nil {
		return nil, err
	}
	if m.WithheldFor != "" {
		return m, nil
	}
	return m, tx.notifyMaster(t)
}

// answer answers t's open question, and makes t running again unless it also waits for a permission.
func (tx *transaction) answer(caller api.Caller, t *bulletin.Task, a *bulletin.Attempt, words string) error {
	if err := tx.post(caller, &api.Message{Kind: api.KindAnswer, To: api.Recipient(t.ID), Answers: t.QuestionID, Text: words}, t); err != nil {
		return err
	}
	t.NotBefore, t.Overdue = time.Time{}, false
	if t.PermissionID != 0 {
		return tx.Save(t)
	}
	return tx.resume(t, a)
}

// suspend makes t waiting, also if it is so already, and stops its clock.
func (tx *transaction) suspend(t *bulletin.Task, a *bulletin.Attempt) error {
	tx.afterCommit(func() { tx.o.executionOf(*a).pause(true) })
	return tx.Move(t, api.Waiting)
}

func (tx *transaction) resume(t *bulletin.Task, a *bulletin.Attempt) error {
	tx.afterCommit(func() { tx.o.executionOf(*a).pause(false) })
	return tx.Move(t, api.Running)
}

// escalateQuestions sends the operator the questions that the master has left too long.
func (tx *transaction) escalateQuestions() error {
	for {
		t, err := tx.NextOverdue()
		if t == nil || err != nil {
			return err
		}
		t.NotBefore, t.Overdue = time.Time{}, true
		if err := tx.Save(t); err != nil {
			return err
		}
		if err := tx.Emit(api.EventEscalated, t); err != nil {
			return err
		}
	}
}
