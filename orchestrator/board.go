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
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	// latestMessages is how far back a reader without a cursor, or a new task, looks.
	latestMessages = 30
	pageOfMessages = 500
	pageOfHistory  = 50
	// newsSize is how much a worker is given beside the answer to another call.
	newsSize = 9000
)

// Post puts a message on the board. A worker gets back what is new for it.
func (o *Orchestrator) Post(caller api.Caller, p api.Post) (posted api.Posted, err error) {
	m := api.Message{Kind: strings.ToLower(cmp.Or(p.Kind, api.KindNote)), To: p.To, Text: p.Text}
	if err := policy.MayPost(caller, m.Kind); err != nil {
		return posted, o.noteRefusal(caller, 0, "", err)
	}
	if !slices.Contains(api.PostableKinds, m.Kind) {
		return posted, api.Errorf(api.Invalid, "unknown kind %s", text.Choose(p.Kind, api.PostableKinds))
	}
	err = o.commit(func(c *change) error {
		var about *bulletin.Task
		if id := cmp.Or(caller.TaskID, max(int64(m.To), 0)); id != 0 {
			if about, err = c.Task(id); err != nil {
				return err
			}
		}
		if err := c.checkRecipient(caller, m); err != nil {
			return err
		}
		if err := c.post(caller, &m, about); err != nil || caller.Role != api.Worker {
			return err
		}
		if m.Kind == api.KindProgress {
			about.Step = text.Line(m.Text, workers.StepLength)
		}
		page, err := c.news(about, newsSize)
		posted.Messages = page.Messages
		return err
	})
	posted.ID = m.ID
	o.screen(caller, posted.Messages)
	return posted, o.noteRefusal(caller, max(int64(m.To), 0), "", err)
}

func (c *change) checkRecipient(caller api.Caller, m api.Message) error {
	if m.To <= 0 {
		return nil
	}
	t, err := c.Task(int64(m.To))
	if err == nil && t.State.Ended() && m.Kind == api.KindInstruction {
		return api.Errorf(api.Conflict, "task %d is %s, so it would never read that: use reply, which runs it again", t.ID, t.State)
	}
	if err == nil && caller.Role != api.Worker { // as good as a reply
		return c.checkWords(t, m.Text)
	}
	return err
}

// clean returns words without escape sequences or secrets.
func (s *Settings) clean(words string) string { return text.Plain(workers.Redact(words, s.Env)) }

// post checks, cleans and signs m.
func (c *change) post(caller api.Caller, m *api.Message, about *bulletin.Task) error {
	if err := api.CheckText("message", m.Text, api.MaxMessage); err != nil {
		return err
	}
	m.From, m.FromTask, m.Text = string(caller.Role), caller.TaskID, c.clean(m.Text)
	if len(strconv.Quote(m.Text)) > api.MaxMessage*5/4 { // it could not be read whole
		return api.Errorf(api.Invalid, "the message is too long once its quotes and line breaks are escaped: put the material in a file")
	}
	// What a sealed task says is sealed, and so is what is said to one in private.
	if about != nil && (caller.Role == api.Worker || caller.Locality != api.Cloud) {
		m.Sealed = c.sealed(about)
	}
	notice := m.To == api.TheMaster && m.Kind != api.KindQuestion && caller.Role != api.Master &&
		(m.Sealed == "" || c.Workers[api.Ticket].Locality == api.Local)
	if notice {
		c.now(func() { c.master.note("notice", "a "+m.Kind+" from "+m.Sender()) })
	}
	return c.Post(m, about, notice)
}

// ReadBoard returns messages. What it gives the master or a worker counts as read.
func (o *Orchestrator) ReadBoard(caller api.Caller, q api.BoardQuery) (page api.BoardPage, err error) {
	if err := o.allow(caller, policy.ListTasks, "read the board"); err != nil {
		return page, err
	}
	f := bulletin.MessageFilter{Concerning: q.TaskID, Limit: pageOfMessages}
	if f.After, err = strconv.ParseInt(cmp.Or(q.Cursor, "0"), 10, 64); err != nil {
		return page, api.Errorf(api.Invalid, "%.40q is not a cursor of the board: pass the one from the last result, 0 for the beginning, or none", q.Cursor)
	}
	q.Size = cmp.Or(min(q.Size, maxPage), defaultPage)
	err = o.commit(func(c *change) (err error) {
		if q.TaskID != 0 {
			if _, err := c.Task(q.TaskID); err != nil {
				return err
			}
		}
		if caller.Role == api.Worker {
			page, err = c.readAsWorker(caller, q, f)
		} else {
			page, err = c.readAsOverseer(caller, q, f)
		}
		return err
	})
	o.screen(caller, page.Messages)
	return page, err
}

func (c *change) readAsWorker(caller api.Caller, q api.BoardQuery, f bulletin.MessageFilter) (page api.BoardPage, err error) {
	if f.For, err = c.Task(caller.TaskID); err != nil {
		return page, err
	}
	if q.TaskID == caller.TaskID {
		f.Concerning = 0 // all that it can see concerns it
	}
	if f.Concerning == 0 && (q.Cursor == "" || f.After >= f.For.BoardSeen) {
		return c.news(f.For, q.Size)
	}
	found, err := c.messagesFor(readerOf(c.View, caller), f)
	if page = paginate(found, f.After, q.Size); err != nil || f.Concerning != 0 {
		return page, err
	}
	return page, c.markSeen(f.For, page.Messages)
}

func (c *change) readAsOverseer(caller api.Caller, q api.BoardQuery, f bulletin.MessageFilter) (page api.BoardPage, err error) {
	var found []api.Message
	if q.Before != 0 {
		f.Through, f.Latest, f.Limit = q.Before-1, true, pageOfHistory+1
		if found, err = c.Messages(f); q.Before == 1 {
			found = found[:0]
		}
		return api.BoardPage{Messages: found[max(0, len(found)-pageOfHistory):], More: len(found) > pageOfHistory}, err
	}
	if q.Cursor == "" && c.isMaster(caller) {
		unread := f
		unread.Unread = true
		if found, err = c.messagesFor(readerOf(c.View, caller), unread); err != nil {
			return page, err
		}
	}
	if q.Cursor == "" {
		f.Latest, f.Limit = true, latestMessages
	}
	others, err := c.messagesFor(readerOf(c.View, caller), f)
	if err != nil {
		return page, err
	}
	if q.Cursor != "" {
		page = paginate(others, f.After, q.Size)
	} else {
		// The unread have first claim on the room, then the newest.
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
	if !c.isMaster(caller) {
		return page, nil
	}
	var ids []int64
	for _, m := range page.Messages {
		ids = append(ids, m.ID)
	}
	c.now(c.master.changed)
	return page, c.MarkMessagesRead(ids)
}

// paginate keeps the first messages that fit in size bytes of JSON, and at least one.
func paginate(found []api.Message, after int64, size int) api.BoardPage {
	page := api.BoardPage{Messages: []api.Message{}, More: len(found) == pageOfMessages}
	for _, m := range found {
		m.Files = nil // the text says the same
		encoded, _ := json.Marshal(m)
		if size -= len(encoded) + 1; size < 0 && len(page.Messages) > 0 {
			page.More = true
			break
		}
		page.Messages, after = append(page.Messages, m), m.ID
	}
	page.Cursor = strconv.FormatInt(after, 10)
	return page
}

// news gives a task what it has not yet seen, and saves it.
func (c *change) news(t *bulletin.Task, size int) (api.BoardPage, error) {
	found, err := c.messagesFor(readerFor(t), bulletin.MessageFilter{For: t, After: t.BoardSeen, Limit: pageOfMessages})
	if err != nil {
		return api.BoardPage{}, err
	}
	// However busy the tree has been, digests must not keep what matters off the page.
	digests := 0
	for i, m := range slices.Backward(found) {
		if m.Kind == api.KindFiles {
			if digests++; digests > 3 {
				found = slices.Delete(found, i, i+1)
			}
		}
	}
	page := paginate(found, t.BoardSeen, size)
	return page, c.markSeen(t, page.Messages)
}

func (c *change) markSeen(t *bulletin.Task, given []api.Message) error {
	for _, m := range given {
		if t.BoardSeen = max(t.BoardSeen, m.ID); m.Answers == t.QuestionID {
			t.QuestionID = 0
		}
	}
	return c.Save(t)
}

// recentPast returns the id after which a new task begins to read.
func (c *change) recentPast() (int64, error) {
	recent, err := c.Messages(bulletin.MessageFilter{NotFiles: true, Latest: true, Limit: latestMessages})
	if err != nil || len(recent) < latestMessages {
		return 0, err
	}
	return recent[0].ID - 1, nil
}

// Withdraw takes a message off the board, as when a caution no longer stands.
func (o *Orchestrator) Withdraw(caller api.Caller, id int64) error {
	if err := o.allow(caller, policy.Direct, "withdraw messages"); err != nil {
		return err
	}
	return o.noteRefusal(caller, 0, "", o.commit(func(c *change) error {
		m, err := c.Message(bulletin.MessageFilter{ID: cmp.Or(id, -1)})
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
		return errors.Join(c.Withdraw(id), c.Emit(api.EventWithdrawn, nil))
	}))
}
