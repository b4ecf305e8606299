package orchestrator

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/orchestrator/internal/prompt"
	"oyakata/policy"
)

// Reply says something to a task, in the way that fits its state: it answers a waiting one, corrects
// a running agent by interrupting and resuming it, adds to a queued one's brief, and continues an
// ended one as a new attempt, on another worker if it names one. It refuses a reply that was written for another question or state.
func (o *Orchestrator) Reply(caller api.Caller, id int64, r api.Reply) (api.Task, error) {
	return o.editTaskToRequeue(caller, "reply to tasks", id, func(tx *transaction, t *bulletin.Task) error {
		access := t.Access
		if err := tx.reply(caller, t, r); err != nil {
			return err
		}
		return errors.Join(tx.audit(caller, t, api.AuditRow{Action: api.AuditReply, PromptHash: hash(r.Text)}), tx.auditRaise(caller, t, access))
	})
}

func (tx *transaction) reply(caller api.Caller, t *bulletin.Task, r api.Reply) error {
	id := t.ID
	if err := api.CheckText("reply", r.Text, api.MaxReply); err != nil {
		return err
	}
	if err := cmp.Or(checkReply(t, r), checkNotOverruled(caller, t), checkMayChooseAccess(caller, r.Access)); err != nil {
		return err
	}
	if r.Worker != "" && strings.ToLower(r.Worker) != addressOf(t) {
		return tx.replyOnAnotherWorker(caller, t, r)
	}
	a, err := tx.OpenAttempt(id)
	if a != nil { // that attempt's confinement is fixed
		err = tx.checkAddsNoClass(t, r.Text)
	}
	switch {
	case err != nil:
		return err
	case isTicket(t.Kind):
		return api.Errorf(api.Conflict, "task %d is the master's own, with no worker to reply to: close it with accept", id)
	case a != nil && isCancelled(a):
		return api.Errorf(api.Conflict, "task %d is being cancelled: reply once it has stopped", id)
	case t.AsksQuestion() && r.Access != "":
		return api.Errorf(api.Conflict, "task %d waits for an answer, and its access cannot change under it: answer it, and then reply with the access", id)
	case t.AsksQuestion() && !readerOf(tx.View, caller).Sees(tx.withheldFor(t)):
		return policy.Refuse(labelOf(t), t.Worker, "task %d's question is withheld, so only the operator can answer it: they have been told", id)
	case t.AsksQuestion():
		return tx.answer(caller, t, a, r.Text)
	case t.Attachment != nil:
		return checkNotAttached(t)
	case a != nil && r.Access == "" && tx.justAnswered(caller, t):
		return tx.post(caller, &api.Message{Kind: api.KindInstruction, To: api.Recipient(id), Text: r.Text}, t)
	case !t.State.Ended() && isScript(t.Kind):
		return api.Errorf(api.Conflict, "task %d is a script that is %s and has asked nothing: cancel it, post to it, or reply with another script once it has ended", id, t.State)
	}
	// From here the reply directs work, which takes the right to use that worker.
	access := t.Access
	if t.State.Ended() {
		t.FollowUp = r.Text // which binds it to the machine that it ran on
	}
	if _, err := tx.reassign(caller, t, addressOf(t), cmp.Or(r.Access, tx.accessFor(caller, t)), r.Text); err != nil {
		return err
	}
	if t.Access != access && a != nil && r.Access == "" {
		return api.Errorf(api.Refused, "task %d runs at %s access, which only the operator can direct", id, access)
	}
	if t.State == api.Queued && t.FollowUp == "" {
		if err := tx.Save(t); err != nil {
			return err
		}
		return tx.post(caller, &api.Message{Kind: api.KindInstruction, To: api.Recipient(id), Text: r.Text}, t)
	}
	return tx.followUp(caller, t, a, r.Text)
}

// replyOnAnotherWorker hands over a task that is queued or has ended.
func (tx *transaction) replyOnAnotherWorker(caller api.Caller, t *bulletin.Task, r api.Reply) error {
	switch {
	case isTicket(t.Kind):
		return api.Errorf(api.Conflict, "task %d is the master's own: cancel it, then retry it on that worker", t.ID)
	case t.State == api.Running, t.State == api.Waiting:
		return api.Errorf(api.Conflict, "task %d is %s on %s: cancel it, which keeps its work, and then reply on the other worker", t.ID, t.State, t.Worker)
	}
	from := t.Worker
	if _, err := tx.handOver(caller, t, r.Worker, r.Access, r.Text); err != nil {
		return err
	}
	t.NotBefore = time.Time{}
	if err := tx.auditHandover(caller, t, from, phrase.Sprintf("by a reply")); err != nil {
		return err
	}
	return tx.followUp(caller, t, nil, r.Text)
}

// justAnswered reports whether someone else has just answered t's question. The caller's words are
// then a second answer, which must be read but is no reason to interrupt.
func (tx *transaction) justAnswered(caller api.Caller, t *bulletin.Task) bool {
	answer, _ := tx.Message(bulletin.MessageFilter{Kind: api.KindAnswer, Concerning: t.ID, Latest: true})
	return answer != nil && answer.From != string(caller.Role) && tx.Now.Sub(answer.Time) < time.Minute
}

// followUp adds words to what t's next attempt is told. It queues an ended task, and interrupts a running one.
func (tx *transaction) followUp(caller api.Caller, t *bulletin.Task, a *bulletin.Attempt, words string) error {
	if t.State.Ended() {
		t.FollowUp = ""
	}
	t.FollowUp = prompt.JoinFollowUps(t.FollowUp, words)
	if len(t.FollowUp) > 4*api.MaxReply {
		return api.Errorf(api.Conflict, "task %d has too many replies that it has not yet read: wait for it to run", t.ID)
	}
	if err := tx.post(caller, &api.Message{Kind: api.KindFollowUp, To: api.Recipient(t.ID), Text: text.Clip(words, api.MaxMessage/2)}, t); err != nil {
		return err
	}
	if t.State.Ended() {
		return tx.requeue(caller, t)
	}
	if err := tx.Save(t); err != nil || a == nil {
		return err
	}
	return tx.askToStop(a, stopInterrupt)
}

// takeUnread quotes the answer and the instructions that a finished attempt never read, and marks them as
// seen in t, so that each comes up once. A script is held only to those that were addressed to it.
func (tx *transaction) takeUnread(t *bulletin.Task, a *bulletin.Attempt) (string, error) {
	lastRead := t.BoardSeen
	if !isScript(t.Kind) { // a script need not open its brief
		lastRead = max(lastRead, a.Briefed)
	}
	missed, err := tx.Messages(bulletin.MessageFilter{For: t, Kind: api.KindInstruction, After: lastRead, Limit: prompt.MaxMessages})
	if err != nil {
		return "", err
	}
	if t.QuestionID != 0 {
		answers, err := tx.Messages(bulletin.MessageFilter{Answers: t.QuestionID})
		if err != nil {
			return "", err
		}
		missed = append(answers, missed...)
	}
	var lines []string
	for _, m := range missed {
		if !isScript(t.Kind) || m.To != api.Everyone {
			lines = append(lines, m.Quote())
			t.BoardSeen = max(t.BoardSeen, m.ID)
		}
	}
	return strings.Join(lines, "\n"), nil
}
