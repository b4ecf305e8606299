package menu

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// These are SGR parameters. The menu uses only the terminal's own sixteen colours, which suit its theme.
const (
	bold    = "1"
	faint   = "2"
	reverse = "7"
	red     = "31"
	green   = "32"
	yellow  = "33"
	cyan    = "36"
)

// detailRows is the room for the selected task's question, error or result.
const detailRows = 5

var stateColours = map[api.State]string{api.Waiting: yellow, api.NeedsReview: red, api.Running: cyan, api.Done: green, api.Queued: faint, api.Cancelled: faint}

var stateNames = map[api.State]phrase.Code{
	api.Waiting: phrase.MenuWaiting, api.NeedsReview: phrase.MenuNeedsReview, api.Running: phrase.MenuRunning,
	api.Queued: phrase.MenuQueued, api.Done: phrase.MenuDone, api.Cancelled: phrase.MenuCancelled,
}

// countedStates are those that the header counts, in its order.
var countedStates = []phrase.Code{phrase.MenuPermission, phrase.MenuWaiting, phrase.MenuNeedsReview, phrase.MenuToAccept, phrase.MenuToRelease, phrase.MenuRunning, phrase.MenuQueued}

// stateName names a task's state, or what it awaits from the operator.
func stateName(t api.Task) phrase.Code {
	switch {
	case t.State == api.Done && t.Unmerged:
		return phrase.MenuToAccept
	case t.Permission != nil:
		return phrase.MenuPermission
	case t.ToRelease:
		return phrase.MenuToRelease
	}
	return stateNames[t.State]
}

func styled(style, s string) string { return "\x1b[" + style + "m" + s + "\x1b[m" }

// cell cuts or pads s to a width.
func cell(s string, width int) string {
	s = ansi.Truncate(s, width, "…")
	return s + strings.Repeat(" ", max(0, width-ansi.StringWidth(s)))
}

func wrap(s string, width int) []string {
	return strings.Split(ansi.Wrap(strings.ReplaceAll(strings.TrimSpace(text.Plain(s)), "\t", "    "), max(width, 2), ""), "\n")
}

// fill cuts or pads lines to a number of rows.
func fill(lines []string, rows int) []string {
	rows = max(rows, 0)
	return append(lines, make([]string, max(0, rows-len(lines)))...)[:rows]
}

func (m *model) View() tea.View {
	footer, cursor := m.footer()
	var body []string
	if m.reading != nil {
		body = m.readerView()
	} else {
		body = m.listView(m.Rows - len(footer))
	}
	lines := append(fill(body, m.Rows-len(footer)), footer...)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.Cols, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	if cursor >= 0 {
		view.Cursor = tea.NewCursor(cursor, len(lines)-2)
		view.Cursor.Shape, view.Cursor.Blink = tea.CursorBlock, true // the default, which needs no undoing
	}
	return view
}

// footer returns the last rows, and the cursor's column if there is an editor.
func (m *model) footer() (lines []string, cursor int) {
	status, style := m.status, green
	switch {
	case m.failed && status != "":
		style = red
	case m.working > 0:
		status, style = m.say(phrase.MenuWorking), faint
	}
	if status != "" {
		all := wrap(status, m.Cols)
		for _, line := range all[:min(len(all), 4)] {
			lines = append(lines, styled(style, line))
		}
	}
	switch {
	case m.editing != nil:
		line, column := m.editing.view(m.Cols)
		return append(lines, styled(bold, m.editing.prompt), line, hints(m.say(phrase.MenuEditorKeys))), column
	case m.reading != nil:
		if m.reading.request != 0 {
			return append(lines, hints(m.say(phrase.MenuPermissionKeys))), -1
		}
		if m.reading.release != nil {
			return append(lines, hints(m.say(phrase.MenuReleaseKeys))), -1
		}
		return append(lines, hints(m.say(phrase.MenuReaderKeys))), -1
	case m.asking != nil:
		for _, line := range fill(wrap(m.asking.words, m.Cols), 3) {
			lines = append(lines, styled(bold+";"+yellow, line))
		}
		return lines, -1
	}
	again := m.say(phrase.MenuInterruptKey)
	if m.Key != 'c' {
		again = m.say(phrase.MenuPassKey, "Ctrl+"+strings.ToUpper(string(m.Key)))
	}
	return append(fill(lines, max(len(lines), 1)), hints(m.say(phrase.MenuTaskKeys)), hints(m.say(phrase.MenuDecisionKeys)),
		hints(m.say(phrase.MenuGeneralKeys)), hints(again)), -1
}

// hints lays out "key words|key words".
func hints(keys string) string {
	var parts []string
	for hint := range strings.SplitSeq(keys, "|") {
		key, words, _ := strings.Cut(hint, " ")
		parts = append(parts, styled(bold, key)+" "+words)
	}
	return strings.Join(parts, "  ")
}

func (m *model) listView(rows int) []string {
	counts, idWidth, workerWidth, titleWidth := map[phrase.Code]int{}, 2, 6, 0
	for _, t := range m.tasks {
		counts[stateName(t)]++
		titleWidth = min(max(titleWidth, ansi.StringWidth(t.Title)), max(16, m.Cols/4))
		idWidth, workerWidth = max(idWidth, len(fmt.Sprint(t.ID))), min(max(workerWidth, ansi.StringWidth(t.Place())), 12)
	}
	header := " oyakata"
	for _, state := range countedStates {
		if counts[state] > 0 {
			header += fmt.Sprintf("   %s %d", m.say(state), counts[state])
		}
	}
	lines := []string{styled(reverse+";"+bold, cell(header, m.Cols))}
	if !m.loaded {
		return append(lines, "", " "+m.say(phrase.MenuConnecting))
	}
	if len(m.tasks) == 0 {
		return append(lines, "", " "+m.say(phrase.MenuNoTasks))
	}
	row := func(mark, id, worker, state, age, rest string) string {
		return mark + cell(id, idWidth) + "  " + cell(worker, workerWidth) + "  " + state + " " + cell(age, 7) + rest
	}
	lines = append(lines, styled(faint, row("  ", "ID", m.say(phrase.MenuWorkerColumn), cell(m.say(phrase.MenuStateColumn), 13), m.say(phrase.MenuTimeColumn), m.say(phrase.MenuTaskColumn))))
	detail := min(detailRows, max(0, rows/2-3))
	room := max(1, rows-len(lines)-detail-1)
	first := max(0, min(m.row()-room/2, len(m.tasks)-room))
	for _, t := range m.tasks[first:min(len(m.tasks), first+room)] {
		mark, state, rest := "  ", m.say(stateName(t)), t.Title
		cause, _, _ := strings.Cut(t.Error, "\n") // its last output follows
		held, _, _ := strings.Cut(t.Held, "\n")   // the commands that answer it follow
		if news := text.Line(cmp.Or(t.Question, held, t.Step, cause), 200); news != "" {
			rest = cell(rest, titleWidth) + "  " + styled(faint, news)
		}
		if t.ID == m.selected {
			mark = "> "
		}
		line := row(mark, fmt.Sprint(t.ID), t.Place(), styled(stateColours[t.State], cell(state, 13)), text.Span(t.Elapsed(time.Now())), rest)
		if t.ID == m.selected {
			line = styled(reverse, cell(ansi.Strip(line), m.Cols))
		}
		lines = append(lines, line)
	}
	return append(fill(lines, rows-detail-1), m.detailView()...)
}

func (m *model) detailView() []string {
	t := m.tasks[m.row()]
	heading := fmt.Sprintf("-- %d/%d  %s ", m.row()+1, len(m.tasks), t.Title)
	if t.Reason != "" {
		heading += "(" + t.Reason.Words().In(m.Language) + ") "
	}
	if t.Withheld {
		heading += m.say(phrase.MenuWithheld, t.DataClass) + " "
	}
	if t.Escalated {
		heading += m.say(phrase.MenuEscalated) + " "
	}
	rule := styled(faint, heading+strings.Repeat("-", max(0, m.Cols-ansi.StringWidth(heading))))
	if t.Permission != nil {
		return append([]string{rule}, wrap(m.say(phrase.MenuPermissionHint)+"\n"+m.askedFor(*t.Permission), m.Cols)...)
	}
	return append([]string{rule}, wrap(text.Head(cmp.Or(t.Question, t.Held, t.Error, t.Step, t.Result), 4000), m.Cols)...)
}

func (m *model) readerRows() int { return max(1, m.Rows-2) }

// setText keeps the reader on the lines that it shows. A diff begins at its top, a log at its end.
func (m *model) setText(r *reader, content string) {
	before := len(r.wrapped(m.Cols))
	r.text, r.lines = content, nil
	after := len(r.wrapped(m.Cols))
	if (r.diff || r.release != nil || r.request != 0) && !r.arrived {
		r.back = max(0, after-m.readerRows())
	} else if r.back > 0 {
		r.back = max(0, r.back+after-before)
	}
	r.arrived = true
}

func (r *reader) wrapped(width int) []string {
	if r.lines == nil || r.width != width {
		r.width, r.lines = width, []string{}
		for line := range strings.Lines(r.text) {
			style := ""
			if r.diff {
				style = map[byte]string{'+': green, '-': red, '@': cyan}[line[0]]
			}
			line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
			for part := range strings.SplitSeq(ansi.Hardwrap(line, max(width, 2), true), "\n") {
				r.lines = append(r.lines, styled(style, part))
			}
		}
	}
	return r.lines
}

func (m *model) readerView() []string {
	r := m.reading
	lines := r.wrapped(m.Cols)
	end := max(min(len(lines), m.readerRows()), len(lines)-r.back)
	view := []string{styled(reverse+";"+bold, cell(" "+r.title, m.Cols))}
	if len(lines) == 0 && r.arrived {
		return append(view, "", " "+m.say(phrase.MenuNothingToShow))
	}
	return append(view, lines[max(0, end-m.readerRows()):end]...)
}
