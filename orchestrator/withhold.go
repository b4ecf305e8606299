package orchestrator

import (
	"errors"
	"fmt"
	"os"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/policy"
)

// outsider stands for a reader whose words may go anywhere, such as a hook that pages someone.
var outsider = api.Caller{Locality: api.Cloud}

// readerOf returns the caller as a reader. A local worker may see what its own task is withheld for.
func readerOf(v bulletin.View, caller api.Caller) policy.Reader {
	r := policy.Reader{Caller: caller}
	if caller.Role == api.Worker && caller.Locality == api.Local {
		if t, err := v.Task(caller.TaskID); err == nil {
			r.WithheldFor = t.WithheldFor
		}
	}
	return r
}

// withheldFor returns the classes for which t's text is withheld. They include any that have come to be
// withheld since it ran.
func (s *Settings) withheldFor(t *bulletin.Task) string {
	return policy.Union(t.WithheldFor, s.Policy.Withheld(t.DataClass))
}

// read is an agent's look at something withheld.
type read struct {
	task     int64
	what     phrase.Phrase
	withheld string
	allowed  bool
}

// auditReads records reads in the audit trail. That cannot fail a read: the text is withheld either way.
func (o *Orchestrator) auditReads(caller api.Caller, reads ...read) {
	if caller.Role == api.Operator || caller == outsider {
		return
	}
	var rows []api.AuditRow
	for _, r := range reads {
		row := api.AuditRow{Action: api.AuditWithheld, TaskID: r.task, Class: r.withheld, Rule: "withhold", DetailWords: r.what}
		if r.allowed {
			row.Action = api.AuditRead
		}
		if o.settings.Load().Audit.wants(row.Action) && o.recentReads.isFirst(fmt.Sprint(callerName(caller), r.task, r.what, r.withheld, r.allowed)) {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return
	}
	_ = o.commit(func(tx *transaction) (err error) {
		for _, row := range rows {
			t, _ := tx.Task(row.TaskID)
			err = errors.Join(err, tx.audit(caller, t, row))
		}
		return err
	})
}

// withholdMessages is the one way in which messages leave this package. It changes them in place, and
// puts those of oyakata into the caller's language.
func (o *Orchestrator) withholdMessages(caller api.Caller, messages []api.Message) {
	var reads []read
	for i := range messages {
		m := &messages[i]
		if !m.Words.IsZero() {
			m.Text = m.Words.In(caller.Language)
		}
		if m.WithheldFor != "" {
			allowed := readerOf(o.board.View, caller).Sees(m.WithheldFor)
			reads = append(reads, read{max(m.FromTask, int64(m.To), 0), phrase.Sprintf("messages"), m.WithheldFor, allowed})
			if !allowed {
				m.Text, m.Words, m.Files = api.WithheldText, phrase.Phrase{}, nil
			}
		}
	}
	o.auditReads(caller, reads...)
}

// messagesFor is Messages with the texts taken out that r may not see, so that where a page ends
// does not tell their lengths. They still leave by withholdMessages, which records the read.
func (tx *transaction) messagesFor(r policy.Reader, f bulletin.MessageFilter) ([]api.Message, error) {
	found, err := tx.Messages(f)
	for i, m := range found {
		if !r.Sees(m.WithheldFor) {
			found[i].Text = api.WithheldText
		}
	}
	return found, err
}

// masterLogIsPrivate reports whether the master's log may hold the screen of the operator's shell, or that of a
// local master which has seen withheld work.
func (o *Orchestrator) masterLogIsPrivate() bool {
	_, noShell := os.Stat(o.opts.State.ShellMark())
	some, err := o.board.AnyWithheld()
	return noShell == nil || some || err != nil || o.settings.Load().Policy.Withholds()
}

// checkReadable refuses a withheld task's log or changes. A release does not let those out: the operator has
// read the result, not all that the worker saw.
func (o *Orchestrator) checkReadable(caller api.Caller, id int64, what phrase.Fixed) error {
	s, withheld := o.settings.Load(), "any"
	if id != api.MasterLog {
		t, err := o.board.Task(id)
		if err != nil {
			return err
		}
		withheld = s.withheldFor(t)
	} else if !o.masterLogIsPrivate() {
		withheld = ""
	}
	if withheld == "" {
		return nil
	}
	allowed := readerOf(o.board.View, caller).Sees(withheld)
	o.auditReads(caller, read{id, what.Words(), withheld, allowed})
	switch {
	case allowed:
		return nil
	case id == api.MasterLog:
		return api.Errorf(api.Refused, "the master's log is withheld from cloud callers, since it may hold local-only data or the operator's shell: ask the operator")
	}
	return api.Errorf(api.Refused, "task %d handled %s data, so its %s is withheld from cloud callers: ask the operator", id, withheld, what)
}
