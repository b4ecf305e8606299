package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// report prints v as JSON if that was asked for, and otherwise the text.
func (a *app) report(v any, english string, args ...any) error {
	if a.json {
		return a.printJSON(v)
	}
	return a.print(a.say(english, args...))
}

// print writes lines that may hold a worker's text.
func (a *app) print(s string) error {
	if s == "" {
		return nil
	}
	_, err := fmt.Fprintln(a.out, strings.TrimSuffix(text.Plain(s), "\n"))
	return err
}

// table lines up all columns but the last, which is cut to the terminal's width.
func (a *app) table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	screen, _, _ := term.GetSize(int(a.out.Fd()))
	var out strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row[:len(row)-1] {
			line += cell + strings.Repeat(" ", widths[i]-width(cell)+2)
		}
		line += row[len(row)-1]
		if screen > 0 && width(line) > screen {
			line = ansi.Truncate(line, screen, "…")
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

// width is ansi.StringWidth, but quick for plain ASCII.
func width(s string) int {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ansi.StringWidth(s)
	}
	return len(s)
}

func (a *app) printTasks(tasks []api.Task) error {
	if a.json || len(tasks) == 0 {
		return a.report(tasks, "No tasks.")
	}
	rows := [][]string{phrase.Headings(a.language(), "ID", "STATE", "WORKER", "TIME", "TITLE")}
	for _, t := range tasks {
		title := t.Title
		if at := t.LastActivityAt; at != nil && time.Since(*at) > time.Minute {
			t.Step = strings.TrimSuffix(a.say("quiet for %s", text.Span(time.Since(*at)))+" · "+t.Step, " · ")
		}
		if news := cmp.Or(text.Line(t.Question, 200), text.Line(strings.ReplaceAll(t.Held, "\n", " · "), 500), t.Step); news != "" {
			title = text.Line(title, 30) + " · " + news
		}
		rows = append(rows, []string{fmt.Sprint(t.ID), stateOf(t).In(a.language()), t.Place(), text.Span(t.Elapsed(time.Now())), title})
	}
	tables, shown := a.table(rows), map[int64]bool{}
	for _, t := range tasks {
		if t.AwaitsChoice() && !shown[t.Race.ID] {
			tables += "\n" + a.say("A race, of which one is to be accepted:") + "\n" + a.table(t.Race.Table(a.language()))
			shown[t.Race.ID] = true
		}
	}
	return a.print(tables)
}

// withoutLosers returns tasks with one for each race among them: the first that is done with changes to accept,
// or else the first that is done, or else the first.
func withoutLosers(tasks []api.Task) (kept []api.Task) {
	for _, t := range tasks {
		i := slices.IndexFunc(kept, func(other api.Task) bool { return t.Race != nil && other.Race != nil && other.Race.ID == t.Race.ID })
		switch {
		case i < 0:
			kept = append(kept, t)
		case kept[i].State != api.Done && t.State == api.Done, !kept[i].Unmerged && t.Unmerged && t.State == api.Done:
			kept[i] = t
		}
	}
	return kept
}

func stateOf(t api.Task) phrase.Phrase {
	state := phrase.Join("/", t.State.Words(), t.Reason.Words())
	switch changes := cmp.Or(t.Changes, &api.TaskChanges{}); {
	case t.Escalated:
		return phrase.Sprintf("%s (for you)", state)
	case t.Unmerged && t.State.Ended() && t.State != api.Cancelled:
		return phrase.Sprintf("%s (to accept)", state)
	case changes.State == "undone":
		return phrase.Sprintf("%s (undone)", state)
	case changes.State == "rejected" && !t.Withheld:
		return phrase.Sprintf("%s (rejected)", state)
	case changes.OnlyOnBranch:
		return phrase.Sprintf("%s (on %s)", state, text.Line(changes.Branch, 30))
	case t.ToRelease && !t.Screened:
		return phrase.Sprintf("%s (to release)", state)
	case t.Withheld:
		return phrase.Sprintf("%s (withheld)", state)
	}
	return state
}

// explain says on stderr why a task is not done, and what can be done about it.
func (a *app) explain(t api.Task) {
	if t.Screened && t.Withheld {
		a.note("task %d is %s: %s", t.ID, t.State, cmp.Or(t.Held, a.say("what it says is withheld")))
		return
	}
	switch t.State {
	case api.Done:
	case api.NeedsReview:
		a.note("task %d needs review (%s): %s\nNext: oyakata log %[1]d, then reply, retry, accept or reject.", t.ID, t.Reason, t.Error)
	case api.Waiting:
		a.noteRequest(t)
		if t.AsksQuestion() {
			a.note("task %d asks: %s\nNext: oyakata reply %[1]d ANSWER --question %[3]d", t.ID, t.Question, t.QuestionID)
		}
	default:
		a.note("%s", phrase.Join(": ", phrase.Sprintf("task %d is %s", t.ID, t.State), phrase.Text(cmp.Or(t.Held, t.Error))))
	}
}

// requireDone explains each task that is not done, and fails if there is one.
func (a *app) requireDone(tasks ...api.Task) (err error) {
	for _, t := range tasks {
		if t.State != api.Done {
			err = exit(exitFailure)
			if !a.json {
				a.explain(t)
			}
		}
	}
	return err
}
