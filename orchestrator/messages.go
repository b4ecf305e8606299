package orchestrator

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/orchestrator/internal/prompt"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	// latestMessages is how far back a reader without a cursor, or a new task, looks.
	latestMessages = 30
	pageOfMessages = 500
	pageOfHistory  = 50
	// unseenSize is how much a worker is given beside the answer to another call.
	unseenSize = 9000
)

// Post puts a message on the board. A worker gets back what is new for it.
func (o *Orchestrator) Post(caller api.Caller, p api.Post) (posted api.Posted, err error) {
	m := api.Message{Kind: strings.ToLower(cmp.Or(p.Kind, api.KindNote)), To: p.To, Text: p.Text}
	if err := policy.MayPost(caller, m.Kind); err != nil {
		return posted, o.auditRefusal(caller, 0, "", err)
	}
	if !slices.Contains(api.PostableKinds, m.Kind) {
		return posted, api.Errorf(api.Invalid, "unknown kind %s", text.Choose(p.Kind, api.PostableKinds))
	}
	err = o.commit(func(tx *transaction) error {
		var about *bulletin.Task
		if id := cmp.Or(caller.TaskID, max(int64(m.To), 0)); id != 0 {
			if about, err = tx.Task(id); err != nil {
				return err
			}
		}
		if err := tx.checkRecipient(caller, m); err != nil {
			return err
		}
		if err := tx.post(caller, &m, about); err != nil || caller.Role != api.Worker {
			return err
		}
		if m.Kind == api.KindProgress {
			about.Step = phrase.Text(text.Line(m.Text, workers.StepLength))
		}
		page, err := tx.takeUnseen(about, unseenSize)
		posted.Messages = page.Messages
		return err
	})
	posted.ID = m.ID
	o.withholdMessages(caller, posted.Messages)
	return posted, o.auditRefusal(caller, max(int64(m.To), 0), "", err)
}

func (tx *transaction) checkRecipient(caller api.Caller, m api.Message) error {
	if m.To <= 0 {
		return nil
	}
	t, err := tx.Task(int64(m.To))
	if err == nil && t.State.Ended() && (m.Kind == api.KindInstruction || m.Kind == api.KindCaution) {
		return api.Errorf(api.Conflict, "task %d is %s, so it would never read that: use reply, which runs it again", t.ID, t.State)
	}
	if err == nil && caller.Role != api.Worker { // the task will read it, as it would a reply
		return tx.checkAddsNoClass(t, m.Text)
	}
	return err
}

// sanitize returns words without escape sequences or secrets.
func (s *Settings) sanitize(words string) string { return text.Plain(workers.Redact(words, s.Env)) }

// noteToMaster returns a note of oyakata's, which is withheld for these classes, if any.
func (s *Settings) noteToMaster(words phrase.Phrase, withheldFor string) *api.Message {
	words = words.Cleaned(func(english string) string { return text.Clip(s.sanitize(english), api.MaxMessage) })
	return &api.Message{Kind: api.KindNote, From: "oyakata", To: api.TheMaster, Text: words.String(), Words: words, WithheldFor: withheldFor}
}

// post checks and sanitizes m, and puts it on the board as the caller's. about may be nil.
func (tx *transaction) post(caller api.Caller, m *api.Message, about *bulletin.Task) error {
	if err := api.CheckText("message", m.Text, api.MaxMessage); err != nil {
		return err
	}
	m.From, m.FromTask, m.Text = string(caller.Role), caller.TaskID, tx.sanitize(m.Text)
	if len(strconv.Quote(m.Text)) > api.MaxMessage*5/4 { // it could not be read whole
		return api.Errorf(api.Invalid, "the message is too long once its quotes and line breaks are escaped: put the material in a file")
	}
	// What a withheld task says is withheld, and so is what is said to one in private.
	if about != nil && (caller.Role == api.Worker || caller.Locality != api.Cloud) {
		m.WithheldFor = tx.withheldFor(about)
	}
	notice := m.To == api.TheMaster && m.Kind != api.KindQuestion && caller.Role != api.Master &&
		(m.WithheldFor == "" || tx.masterIsLocal())
	if notice {
		tx.afterCommit(func() { tx.o.master.logNotice(phrase.Sprintf("a %s from %s", api.KindName(m.Kind), m.Sender())) })
	}
	return tx.Post(m, about, notice)
}

// ReadBoard returns messages. What it gives the master or a worker counts as read.
func (o *Orchestrator) ReadBoard(caller api.Caller, q api.BoardQuery) (page api.BoardPage, err error) {
	if err := o.authorize(caller, policy.ListTasks, "read the board"); err != nil {
		return page, err
	}
	f := bulletin.MessageFilter{Concerning: q.TaskID, Kind: q.Kind, NotFiles: q.NoFiles, Limit: pageOfMessages}
	if f.After, err = strconv.ParseInt(cmp.Or(q.Cursor, "0"), 10, 64); err != nil {
		return page, api.Errorf(api.Invalid, "%.40q is not a cursor of the board: pass the one from the last result, 0 for the beginning, or none", q.Cursor)
	}
	q.Size = cmp.Or(min(q.Size, maxPage), defaultPage)
	err = o.commit(func(tx *transaction) (err error) {
		if q.TaskID != 0 {
			if _, err := tx.Task(q.TaskID); err != nil {
				return err
			}
		}
		if caller.Role == api.Worker {
			page, err = tx.readAsWorker(caller, q, f)
		} else {
			page, err = tx.readAsMasterOrOperator(caller, q, f)
		}
		return err
	})
	o.withholdMessages(caller, page.Messages)
	return page, err
}

func (tx *transaction) readAsWorker(caller api.Caller, q api.BoardQuery, f bulletin.MessageFilter) (page api.BoardPage, err error) {
	if f.For, err = tx.Task(caller.TaskID); err != nil {
		return page, err
	}
	if q.TaskID == caller.TaskID {
		f.Concerning = 0 // all that it can see concerns it
	}
	if f.Concerning == 0 && (q.Cursor == "" || f.After >= f.For.BoardSeen) {
		return tx.takeUnseen(f.For, q.Size)
	}
	found, err := tx.messagesFor(readerOf(tx.View, caller), f)
	page = paginate(found, f.After, q.Size)
	if err != nil || f.Concerning != 0 {
		return page, err
	}
	return page, tx.markSeen(f.For, page.Messages)
}

func (tx *transaction) readAsMasterOrOperator(caller api.Caller, q api.BoardQuery, f bulletin.MessageFilter) (page api.BoardPage, err error) {
	var found []api.Message
	if q.Before != 0 {
		f.Through, f.Latest, f.Limit = q.Before-1, true, pageOfHistory+1
		found, err = tx.Messages(f)
		if q.Before == 1 { // a Through of 0 selects everything
			found = found[:0]
		}
		return api.BoardPage{Messages: found[max(0, len(found)-pageOfHistory):], More: len(found) > pageOfHistory}, err
	}
	if q.Cursor == "" && tx.o.master.is(caller) {
		unread := f
		unread.Unread = true
		if found, err = tx.messagesFor(readerOf(tx.View, caller), unread); err != nil {
			return page, err
		}
	}
	if q.Cursor == "" {
		f.Latest, f.Limit = true, latestMessages
	}
	others, err := tx.messagesFor(readerOf(tx.View, caller), f)
	if err != nil {
		return page, err
	}
	if q.Cursor != "" {
		page = paginate(others, f.After, q.Size)
	} else {
		// The unread come first, and then the newest.
		slices.Reverse(others)
		others = slices.DeleteFunc(others, func(m api.Message) bool {
			return slices.ContainsFunc(found, func(unread api.Message) bool { return unread.ID == m.ID })
		})
		page = paginate(slices.Concat(found, others), 0, q.Size)
		slices.SortFunc(page.Messages, func(a, b api.Message) int { return cmp.Compare(a.ID, b.ID) })
		page.More = len(page.Messages) < len(found)
		if n := len(page.Messages); n > 0 {
			page.Cursor = strconv.FormatInt(page.Messages[n-1].ID, 10)
		}
	}
	if !tx.o.master.is(caller) {
		return page, nil
	}
	var ids []int64
	for _, m := range page.Messages {
		ids = append(ids, m.ID)
	}
	ids, err = tx.MarkMessagesRead(ids)
	tx.o.master.readings.add(nil, ids)
	tx.afterCommit(tx.o.master.changed)
	return page, err
}

// paginate keeps the first messages that fit in size bytes of JSON, and at least one.
func paginate(found []api.Message, after int64, size int) api.BoardPage {
	page := api.BoardPage{Messages: []api.Message{}, More: len(found) == pageOfMessages}
	for _, m := range found {
		m.Files = nil // the text says the same
		encoded, _ := json.Marshal(m)
		size -= len(encoded) + 1
		if size < 0 && len(page.Messages) > 0 {
			page.More = true
			break
		}
		page.Messages = append(page.Messages, m)
		after = m.ID
	}
	page.Cursor = strconv.FormatInt(after, 10)
	return page
}

// takeUnseen returns the messages that t has not seen, up to size bytes, and saves t as having seen them.
func (tx *transaction) takeUnseen(t *bulletin.Task, size int) (api.BoardPage, error) {
	found, err := tx.messagesFor(prompt.ReaderOf(t), bulletin.MessageFilter{For: t, After: t.BoardSeen, Limit: pageOfMessages})
	if err != nil {
		return api.BoardPage{}, err
	}
	more := len(found) == pageOfMessages
	// Only the last three messages about changed files are given, so that they crowd out no others.
	digests := 0
	for i, m := range slices.Backward(found) {
		if m.Kind == api.KindFiles {
			digests++
			if digests > 3 {
				found = slices.Delete(found, i, i+1)
			}
		}
	}
	page := paginate(found, t.BoardSeen, size)
	page.More = page.More || more
	return page, tx.markSeen(t, page.Messages)
}

func (tx *transaction) markSeen(t *bulletin.Task, given []api.Message) error {
	for _, m := range given {
		t.BoardSeen = max(t.BoardSeen, m.ID)
		if m.Answers == t.QuestionID {
			t.QuestionID = 0
		}
	}
	return tx.Save(t)
}

// beforeRecentMessages returns the id of the message after which a new task begins to read.
func (tx *transaction) beforeRecentMessages() (int64, error) {
	recent, err := tx.Messages(bulletin.MessageFilter{NotFiles: true, Latest: true, Limit: latestMessages})
	if err != nil || len(recent) < latestMessages {
		return 0, err
	}
	return recent[0].ID - 1, nil
}

// Withdraw takes a message off the board, as when a caution no longer stands.
func (o *Orchestrator) Withdraw(caller api.Caller, id int64) error {
	if err := o.authorize(caller, policy.Direct, "withdraw messages"); err != nil {
		return err
	}
	return o.auditRefusal(caller, 0, "", o.commit(func(tx *transaction) error {
		m, err := tx.Message(bulletin.MessageFilter{ID: cmp.Or(id, -1)})
		switch {
		case err != nil:
			return err
		case m == nil || !slices.Contains(api.PostableKinds, m.Kind):
			return api.Errorf(api.NotFound, "there is no posted message %d: the board shows their ids", id)
		case m.From == string(api.Operator):
			if err := policy.Allow(caller, policy.Administer, "withdraw the operator's messages"); err != nil {
				return err
			}
		}
		return errors.Join(tx.Withdraw(id), tx.Emit(api.EventWithdrawn, nil))
	}))
}
