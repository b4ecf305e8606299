package orchestrator

import (
	"context"
	"slices"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// Ask puts a worker's question to the master, and waits a while for the answer. The task is waiting
// until that comes, holding no slot and with its clock stopped. Asking again resumes the open
// question.
func (o *Orchestrator) Ask(ctx context.Context, caller api.Caller, q api.Question) (api.Answer, error) {
	if err := o.allow(caller, policy.Ask, "ask the master"); err != nil {
		return api.Answer{}, err
	}
	var question *api.Message
	if err := o.commit(func(c *change) (err error) { question, err = o.raise(c, caller, q); return err }); err != nil {
		return api.Answer{}, err
	}
	result := api.Answer{ID: question.ID}
	if question.Text != o.settings.Load().clean(q.Text) {
		result.Question = question.Text
	}
	var answer *api.Message
	timeout := time.Duration(min(q.TimeoutSec, maxWait.Seconds()) * float64(time.Second))
	_, err := o.until(ctx, timeout, about([]int64{caller.TaskID}), func() (_ bool, err error) {
		answer, err = o.board.Message(bulletin.MessageFilter{Answers: question.ID})
		return answer != nil, err
	})
	if err != nil || answer == nil {
		return result, err
	}
	result.Answered, result.Answer = true, answer.Text
	err = o.commit(func(c *change) error {
		t, err := c.Task(caller.TaskID)
		if err != nil || ctx.Err() != nil { // then it has not been delivered
			return err
		}
		if t.QuestionID == question.ID {
			t.QuestionID = 0
		}
		// Only what fits beside a long answer; the rest stays new.
		if len(answer.Text)+len(result.Question) > api.MaxMessage/8 {
			return c.Save(t)
		}
		page, err := c.news(t, newsSize)
		result.Messages = slices.DeleteFunc(page.Messages, func(m api.Message) bool { return m.ID == answer.ID })
		return err
	})
	o.screen(caller, result.Messages)
	return result, err
}

// raise returns the question that q stands for, which is new only if none is outstanding.
func (o *Orchestrator) raise(c *change, caller api.Caller, q api.Question) (*api.Message, error) {
	t, a, err := c.open(caller.TaskID)
	if err != nil {
		return nil, err
	}
	if q.ID == 0 {
		q.ID = t.QuestionID
	}
	if q.ID != 0 {
		m, err := c.Message(bulletin.MessageFilter{ID: q.ID, Kind: api.KindQuestion, Concerning: t.ID})
		if m == nil && err == nil {
			err = api.Errorf(api.NotFound, "this task asked no question %d", q.ID)
		}
		return m, err
	}
	m := &api.Message{Kind: api.KindQuestion, To: api.TheMaster, Text: q.Text}
	if err := c.post(caller, m, t); err != nil {
		return nil, err
	}
	t.QuestionID, t.NotBefore = m.ID, c.Now.Add(c.QuestionTimeout)
	if m.Sealed != "" { // due at once, so that this commit sends it to the operator
		t.NotBefore = c.Now
	}
	if err := c.Move(t, api.Waiting); err != nil {
		return nil, err
	}
	if c.now(func() { o.pause(*a, true) }); m.Sealed != "" {
		return m, nil
	}
	return m, c.notify(t)
}

func (o *Orchestrator) pause(a bulletin.Attempt, paused bool) {
	for _, dir := range o.runsOf(a) {
		o.runnerOf(a).Pause(dir, paused)
	}
}

func (o *Orchestrator) answer(c *change, caller api.Caller, t *bulletin.Task, a *bulletin.Attempt, words string) error {
	if err := c.post(caller, &api.Message{Kind: api.KindAnswer, To: api.Recipient(t.ID), Answers: t.QuestionID, Text: words}, t); err != nil {
		return err
	}
	c.now(func() { o.pause(*a, false) })
	t.NotBefore, t.Overdue = time.Time{}, false
	return c.Move(t, api.Running)
}

// escalateQuestions sends the operator those that the master has left too long.
func (c *change) escalateQuestions() error {
	for {
		t, err := c.NextOverdue()
		if t == nil || err != nil {
			return err
		}
		t.NotBefore, t.Overdue = time.Time{}, true
		if err := c.Save(t); err != nil {
			return err
		}
		if err := c.Emit(api.EventEscalated, t); err != nil {
			return err
		}
	}
}
