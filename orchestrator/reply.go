package orchestrator

import (
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

// Reply says something to a task, in the way that fits its state: it answers a waiting one, corrects
// a running agent by interrupting and resuming it, adds to a queued one's brief, and continues an
// ended one as a new attempt. It refuses a reply that was written for another question or state.
func (o *Orchestrator) Reply(caller api.Caller, id int64, r api.Reply) (api.Task, error) {
	reply := func(c *change, t *bulletin.Task) error {
		if err := api.CheckText("reply", r.Text, api.MaxReply); err != nil {
			return err
		}
		if err := checkReply(t, r); err != nil {
			return err
		}
		a, err := c.OpenAttempt(id)
		if a != nil { // that attempt's confinement is fixed
			err = c.checkWords(t, r.Text)
		}
		switch {
		case err != nil:
			return err
		case t.Kind == api.Ticket:
			return api.Errorf(api.Conflict, "task %d is the master's own, with no worker to reply to: close it with accept", id)
		case a != nil && a.Stop != "" && a.Stop != stopInterrupt:
			return api.Errorf(api.Conflict, "task %d is being cancelled: reply once it has stopped", id)
		case t.State == api.Waiting && !readerOf(c.View, caller).Sees(c.sealed(t)):
			return policy.Refuse(labelOf(t), t.Worker, "task %d's question is withheld, so only the operator can answer it: they have been told", id)
		case t.State == api.Waiting:
			return o.answer(c, caller, t, a, r.Text)
		case a != nil && c.justAnswered(caller, t):
			return c.post(caller, &api.Message{Kind: api.KindInstruction, To: api.Recipient(id), Text: r.Text}, t)
		case !t.State.Ended() && t.Kind == workers.Shell:
			return api.Errorf(api.Conflict, "task %d is a script that is %s and has asked nothing: cancel it, post to it, or reply with another script once it has ended", id, t.State)
		}
		// From here the reply directs work, which takes the right to use that worker.
		access := t.Access
		if t.State.Ended() {
			t.FollowUp = r.Text // which binds it to the machine that it ran on
		}
		if _, err := c.reassign(caller, t, addressOf(t), c.ceiling(caller, t), r.Text); err != nil {
			return err
		}
		if t.Access != access && a != nil {
			return api.Errorf(api.Refused, "task %d runs at %s access, which only the operator can direct", id, access)
		}
		if t.State == api.Queued && t.FollowUp == "" {
			if err := c.Save(t); err != nil {
				return err
			}
			return c.post(caller, &api.Message{Kind: api.KindInstruction, To: api.Recipient(id), Text: r.Text}, t)
		}
		return o.followUp(c, caller, t, a, r.Text)
	}
	return o.directAndRequeue(caller, "reply to tasks", id, func(c *change, t *bulletin.Task) error {
		if err := reply(c, t); err != nil {
			return err
		}
		return c.audit(caller, t, api.AuditRow{Action: api.AuditReply, PromptHash: hash(r.Text)})
	})
}

// justAnswered reports whether someone else has just answered t's question. The caller's words are
// then a second answer, which must be read but is no reason to interrupt.
func (c *change) justAnswered(caller api.Caller, t *bulletin.Task) bool {
	answer, _ := c.Message(bulletin.MessageFilter{Kind: api.KindAnswer, Concerning: t.ID, Latest: true})
	return answer != nil && answer.From != string(caller.Role) && c.Now.Sub(answer.Time) < time.Minute
}

func (o *Orchestrator) followUp(c *change, caller api.Caller, t *bulletin.Task, a *bulletin.Attempt, words string) error {
	if t.State.Ended() {
		t.FollowUp = ""
	}
	if t.FollowUp = joinFollowUps(t.FollowUp, words); len(t.FollowUp) > 4*api.MaxReply {
		return api.Errorf(api.Conflict, "task %d has too many replies that it has not yet read: wait for it to run", t.ID)
	}
	if err := c.post(caller, &api.Message{Kind: api.KindFollowUp, To: api.Recipient(t.ID), Text: text.Clip(words, api.MaxMessage/2)}, t); err != nil {
		return err
	}
	if t.State.Ended() {
		return c.requeue(caller, t)
	}
	if err := c.Save(t); err != nil || a == nil {
		return err
	}
	return o.askToStop(c, a, stopInterrupt)
}

func joinFollowUps(earlier, later string) string {
	if earlier == "" || later == "" {
		return earlier + later
	}
	return earlier + "\n\n" + later
}

// unheard returns what a finished attempt was told and never read: an answer, and instructions. A
// script is held only to those addressed to it.
func (c *change) unheard(t *bulletin.Task, a *bulletin.Attempt) (string, error) {
	heard := t.BoardSeen
	if t.Kind != workers.Shell { // a script need not open its brief
		heard = max(heard, a.Briefed)
	}
	missed, err := c.Messages(bulletin.MessageFilter{For: t, Kind: api.KindInstruction, After: heard, Limit: briefedMessages})
	if err != nil {
		return "", err
	}
	if t.QuestionID != 0 {
		answers, err := c.Messages(bulletin.MessageFilter{Answers: t.QuestionID})
		if missed = append(answers, missed...); err != nil {
			return "", err
		}
	}
	var lines []string
	for _, m := range missed {
		if t.Kind != workers.Shell || m.To != api.Everyone {
			lines, t.BoardSeen = append(lines, m.Quote()), max(t.BoardSeen, m.ID) // each is raised once
		}
	}
	return strings.Join(lines, "\n"), nil
}
