package menu

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	latestListed = 30
	logLines     = 2000
	maxShownDiff = 1 << 20
)

// model is the menu's state. At most one of asking, editing and reading has the keys, in that order.
type model struct {
	Options
	ctx     context.Context
	started chan struct{}

	tasks    []api.Task
	loaded   bool
	loading  bool
	stale    bool // something changed while it was loading
	selected int64
	// seen is, by task, the diff that was last opened. An accept takes no other.
	seen map[int64]api.Acceptance
	// unsent is, by task, a reply that was refused as stale. The next reply begins with it.
	unsent map[int64]string

	asking  *question
	editing *editor
	reading *reader
	status  string
	failed  bool
	working int // operations under way

	closing, quit bool
}

// question is a choice between single keys. Any other key dismisses it.
type question struct {
	words   string
	answers map[string]func() tea.Cmd
}

// reader shows a log or a diff.
type reader struct {
	id    int64
	title string
	diff  bool
	// release is set when the text is what a release would let out, and names that once it has arrived.
	release *api.Release
	// request is set when the text is a permission request, and is its id.
	request int64
	text    string
	back    int  // lines scrolled up from the end
	arrived bool // its text has arrived

	lines []string // the text, wrapped
	width int
}

type (
	changedMsg struct{}
	tickMsg    struct{}
	loadedMsg  struct {
		tasks  []api.Task
		reader *reader // the reader that asked for text
		text   string
		page   api.DiffPage // the changes that the text shows
		err    error
	}
	// doneMsg is the end of an operation.
	doneMsg struct {
		words string
		err   error
		draft *editor // restored if the operation failed
		quit  bool
	}
)

func newModel(ctx context.Context, opts Options) *model {
	return &model{
		Options: opts, ctx: ctx, started: make(chan struct{}),
		seen: map[int64]api.Acceptance{}, unsent: map[int64]string{},
	}
}

// say returns an entry of the catalogue in the menu's language.
func (m *model) say(code phrase.Code, args ...any) string { return code.In(m.Language, args...) }

func (m *model) Init() tea.Cmd {
	close(m.started)
	return tea.Batch(m.load(), tick())
}

// tick redraws the menu each second, so that the elapsed times advance.
func tick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tickMsg{} }) }

// load fetches what is on show, with at most one request at a time.
func (m *model) load() tea.Cmd {
	if m.loading {
		m.stale = true
		return nil
	}
	m.loading, m.stale = true, false
	hub, ctx, r := m.Hub, m.ctx, m.reading
	var want reader // a copy, because the command runs on another goroutine
	if r != nil {
		want = *r
	}
	return func() tea.Msg {
		var msg loadedMsg
		msg.tasks, msg.err = hub.Tasks(ctx, api.TaskQuery{Latest: latestListed, Limit: api.MaxList})
		switch {
		case msg.err != nil || r == nil || want.request != 0:
		case want.release != nil:
			if !want.arrived {
				var t api.Task
				t, msg.page, msg.err = hub.ToRelease(ctx, want.id)
				msg.reader, msg.text = r, text.Plain(strings.TrimSpace(t.Result+"\n"+t.Error)+"\n\n"+string(msg.page.Raw))
			}
		case !want.diff:
			page, err := hub.Log(ctx, want.id, api.LogQuery{Tail: logLines})
			msg.reader, msg.text, msg.err = r, page.Log, err
		case !want.arrived:
			msg.page, msg.err = hub.Diff(ctx, want.id)
			msg.reader, msg.text = r, text.Plain(text.Clip(string(msg.page.Raw), maxShownDiff))
		}
		return msg
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.Cols, m.Rows = msg.Width, msg.Height
	case tickMsg:
		cmd = tick()
	case changedMsg:
		cmd = m.load()
	case loadedMsg:
		cmd = m.show(msg)
	case tea.PasteMsg:
		if m.editing != nil {
			m.editing.insert(msg.Content)
		}
	case keyMsg:
		cmd = m.key(msg.Key)
		msg.closed <- m.closing
	case doneMsg:
		m.working--
		m.report(msg.words, msg.err)
		if msg.err != nil {
			m.restoreDraft(msg.draft, msg.err)
		} else if msg.quit {
			m.quit = true
			cmd = tea.Quit
		}
	}
	return m, cmd
}

// restoreDraft keeps the text, if there is any, of an operation that failed. A stale reply is not put
// back under the cursor, where a second Enter would send it to something that has not been read.
func (m *model) restoreDraft(draft *editor, err error) {
	if draft == nil || !api.IsStale(err) {
		m.editing = cmp.Or(m.editing, draft)
		return
	}
	m.unsent[draft.task] = string(draft.text)
	m.status = m.say(phrase.MenuTextKept) + "\n" + m.status
}

func (m *model) report(words string, err error) {
	m.status, m.failed = words, err != nil
	if m.failed {
		m.status = phrase.Of(err).In(m.Language)
	}
}

func (m *model) show(msg loadedMsg) tea.Cmd {
	m.loading = false
	if msg.err != nil {
		m.report("", msg.err)
	}
	if msg.tasks != nil && (msg.err == nil || msg.reader != nil) {
		m.tasks, m.loaded = msg.tasks, true
		slices.SortStableFunc(m.tasks, func(a, b api.Task) int { return cmp.Compare(urgency(a), urgency(b)) })
	}
	// The selection stays on its task for as long as that is listed, however the rows move.
	if len(m.tasks) > 0 && m.row() < 0 {
		m.selected = m.tasks[0].ID
	}
	if r := msg.reader; r != nil && r == m.reading {
		if msg.err != nil {
			m.reading = nil
		} else {
			m.setText(r, msg.text)
			m.noteSeen(r, msg.page)
		}
	}
	if m.stale {
		return m.load()
	}
	return nil
}

// noteSeen records the changes that a reader has been given, for the accept or release that follows.
func (m *model) noteSeen(r *reader, page api.DiffPage) {
	switch {
	case r.release != nil:
		r.release = &api.Release{Attempt: page.Attempt, ChangesHash: page.ChangesHash}
	case r.diff:
		m.seen[r.id] = api.Acceptance{Attempt: &page.Attempt, ChangesHash: page.ChangesHash}
	}
}

// urgency is the order of the list, in which tasks that need someone come first.
func urgency(t api.Task) int {
	if t.State == api.Done && t.Unmerged || t.ToRelease {
		return 2
	}
	return map[api.State]int{api.Waiting: 0, api.NeedsReview: 1, api.Running: 3, api.Queued: 4, api.Done: 5, api.Cancelled: 5}[t.State]
}

// row returns the index of the selected task, or -1 if it is not listed.
func (m *model) row() int {
	return slices.IndexFunc(m.tasks, func(t api.Task) bool { return t.ID == m.selected })
}

func (m *model) unfinished() (n int) {
	for _, t := range m.tasks {
		if !t.State.Ended() {
			n++
		}
	}
	return n
}
