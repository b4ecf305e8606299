package menu

import (
	"cmp"
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"golang.org/x/text/width"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// Fold returns a key in lower case and half-width, so that it also works through a Japanese input method.
func Fold(key string) string { return width.Fold.String(strings.ToLower(key)) }

// replyPrompts say what a reply does to a task that has not ended.
var replyPrompts = map[api.State]phrase.Code{
	api.Waiting: phrase.MenuAnswerPrompt, api.Running: phrase.MenuCorrectPrompt, api.Queued: phrase.MenuInstructPrompt,
}

func (m *model) key(k uv.Key) tea.Cmd {
	name := Fold(k.String())
	if name == "ctrl+c" { // it arrives here only when another key opens the menu
		name = "esc"
	}
	m.status = ""
	switch q := m.asking; {
	case q != nil:
		m.asking = nil
		if answer := q.answers[name]; answer != nil {
			return answer()
		}
	case m.editing != nil:
		return m.edit(name, k)
	case m.reading != nil && m.reading.release != nil && m.reading.arrived && name == "y":
		id, seen := m.reading.id, *m.reading.release
		m.reading = nil
		return m.perform(doneMsg{words: m.say(phrase.MenuReleased, id)}, func(ctx context.Context) error { return errorOf(m.Hub.Release(ctx, id, seen)) })
	case m.reading != nil && m.reading.request != 0 && (name == "y" || name == "n"):
		return m.decide(name == "y")
	case m.reading != nil:
		m.scroll(name)
	default:
		return m.command(name)
	}
	return nil
}

// step returns how many rows a key moves down, in a list or text of this length.
func (m *model) step(name string, length int) int {
	page := max(m.Rows-6, 1)
	return map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "b": -page, "pgdown": page, "space": page, "home": -length, "end": length,
	}[name]
}

func (m *model) scroll(name string) {
	if name == "esc" || name == "q" || name == "enter" {
		m.reading = nil
		return
	}
	r := m.reading
	lines := len(r.wrapped(m.Cols))
	r.back = max(0, min(r.back-m.step(name, lines), lines-m.readerRows()))
}

func (m *model) command(name string) tea.Cmd {
	switch name {
	case "esc":
		m.closing = true
		return nil
	case "m":
		return m.read(&reader{id: api.MasterLog, title: m.say(phrase.MenuMasterLog)})
	case "w":
		m.working++
		return func() tea.Msg {
			link, err := m.Hub.SignIn(m.ctx)
			return doneMsg{words: m.say(phrase.MenuDashboardLink) + "\n" + link.URL, err: err}
		}
	case "s":
		m.confirm(m.say(phrase.MenuAskStopAll), m.say(phrase.TerminalStopped), m.StopAll)
		return nil
	case "q":
		m.askToQuit()
		return nil
	}
	if m.row() < 0 {
		return nil
	}
	m.selected = m.tasks[max(0, min(m.row()+m.step(name, len(m.tasks)), len(m.tasks)-1))].ID
	t := m.tasks[m.row()]
	switch name {
	case "enter", "l":
		return m.read(&reader{id: t.ID, title: m.say(phrase.MenuLog, t.ID) + "  " + t.Title})
	case "d":
		return m.read(&reader{id: t.ID, title: m.say(phrase.MenuDiff, t.ID) + "  " + t.Title, diff: true})
	case "o":
		if !t.Withheld || !t.State.Ended() {
			m.report("", errors.New(m.say(phrase.MenuNotWithheld, t.ID)))
			return nil
		}
		return m.read(&reader{id: t.ID, title: m.say(phrase.MenuAskRelease, t.ID), release: &api.Release{}})
	case "p":
		m.openRequest(t)
	case "r":
		prompt := phrase.MenuContinuePrompt
		if !t.State.Ended() {
			prompt = replyPrompts[api.ReplyTo(t, "").State]
		}
		m.editing = &editor{task: t.ID, prompt: m.say(prompt, t.ID), send: func(ctx context.Context, words string) error {
			return errorOf(m.Hub.Reply(ctx, t.ID, api.ReplyTo(t, words))) // t is the task as it was at this key
		}}
		m.editing.insert(m.unsent[t.ID])
		delete(m.unsent, t.ID)
	case "i":
		m.editing = &editor{task: t.ID, prompt: m.say(phrase.MenuInstructPrompt, t.ID), send: func(ctx context.Context, words string) error {
			return errorOf(m.Hub.Post(ctx, api.Post{Text: words, To: api.Recipient(t.ID), Kind: api.KindInstruction}))
		}}
	// Each is confirmed, because someone who meant to interrupt the master may still be typing to it.
	case "t":
		m.confirm(m.say(phrase.MenuAskRetry, t.ID), m.say(phrase.MenuRetried, t.ID), func(ctx context.Context) error {
			return errorOf(m.Hub.Retry(ctx, t.ID, api.Retry{}))
		})
	case "a":
		seen := cmp.Or(m.seen[t.ID], api.Acceptance{Attempt: &t.Attempts})
		seen.State, seen.Reason = t.State, t.Reason
		m.confirm(m.say(phrase.MenuAskAccept, t.ID), m.say(phrase.MenuAccepted, t.ID), func(ctx context.Context) error {
			return errorOf(m.Hub.Accept(ctx, t.ID, seen))
		})
	case "x":
		m.confirm(m.say(phrase.MenuAskReject, t.ID), m.say(phrase.MenuRejected, t.ID), func(ctx context.Context) error {
			return errorOf(m.Hub.Reject(ctx, []int64{t.ID}))
		})
	case "u":
		m.confirm(m.say(phrase.MenuAskUndo, t.ID), m.say(phrase.MenuUndone, t.ID), func(ctx context.Context) error {
			return errorOf(m.Hub.Undo(ctx, t.ID))
		})
	case "c":
		m.confirm(m.say(phrase.MenuAskCancel, t.ID), m.say(phrase.MenuTaskStopped, t.ID), func(ctx context.Context) error {
			return errorOf(m.Hub.Cancel(ctx, api.Cancellation{IDs: []int64{t.ID}}))
		})
	}
	return nil
}

// errorOf drops the result of an operation. The menu shows its effect when it loads the tasks again.
func errorOf[T any](_ T, err error) error { return err }

func (m *model) read(r *reader) tea.Cmd {
	m.reading = r
	return m.load()
}

// perform runs an operation in the background. Closing the menu does not abandon it.
func (m *model) perform(outcome doneMsg, operation func(context.Context) error) tea.Cmd {
	m.working++
	ctx := context.WithoutCancel(m.ctx)
	return func() tea.Msg {
		outcome.err = operation(ctx)
		return outcome
	}
}

func (m *model) confirm(words, done string, operation func(context.Context) error) {
	m.asking = &question{words + " " + m.say(phrase.MenuYesOrNo), map[string]func() tea.Cmd{
		"y": func() tea.Cmd { return m.perform(doneMsg{words: done}, operation) },
	}}
}

func (m *model) askToQuit() {
	leave := func() tea.Cmd {
		m.closing, m.quit = true, true
		return nil
	}
	m.asking = &question{m.say(phrase.MenuAskQuit) + " " + m.say(phrase.MenuYesOrNo), map[string]func() tea.Cmd{"y": leave}}
	if n := m.unfinished(); n > 0 {
		m.asking = &question{m.say(phrase.TerminalUnfinished, n) + " " + m.say(phrase.MenuAskLeaveOrStop), map[string]func() tea.Cmd{
			"l": leave,
			"s": func() tea.Cmd { return m.perform(doneMsg{quit: true}, m.StopAll) },
		}}
	}
}

func (m *model) edit(name string, k uv.Key) tea.Cmd {
	switch e := m.editing; {
	case name == "esc":
		m.editing = nil
	case name != "enter":
		e.key(name, k.Text)
	case strings.TrimSpace(string(e.text)) != "":
		m.editing = nil
		words := string(e.text)
		return m.perform(doneMsg{words: m.say(phrase.MenuSent), draft: e}, func(ctx context.Context) error { return e.send(ctx, words) })
	}
	return nil
}
