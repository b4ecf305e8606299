package mcpserver

import (
	"slices"
	"sort"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// A wake-up leads to a get_tasks with no arguments, so the master pays for its answer at every turn. That
// gives the news in some detail, and only a line for each other task.

const (
	// overviewSize is what the tasks of an overview may fill, unless there is much news.
	overviewSize = 1250
	// leastNews is the fewest bytes to which the result or the error of an unread task is cut.
	leastNews     = 400
	overviewTitle = 50 // characters
	overviewFiles = 150
)

// taskLine is a task in an overview. Its fields are those of api.Task.
type taskLine struct {
	ID          int64           `json:"id"`
	Title       string          `json:"title"`
	Worker      string          `json:"worker"`
	State       api.State       `json:"state"`
	Reason      api.Reason      `json:"reason,omitempty"`
	Result      string          `json:"result,omitempty"`
	ResultCut   bool            `json:"result_cut,omitempty"`
	Error       string          `json:"error,omitempty"`
	CheckResult string          `json:"check_result,omitempty"`
	Review      *api.Review     `json:"review,omitempty"`
	Changes     *changesLine    `json:"changes,omitempty"`
	Step        string          `json:"step,omitempty"`
	Held        string          `json:"held,omitempty"`
	Question    string          `json:"question,omitempty"`
	QuestionID  int64           `json:"question_id,omitempty"`
	Permission  *api.Permission `json:"permission,omitempty"`
	Unmerged    bool            `json:"unmerged,omitempty"`
	Escalated   bool            `json:"escalated,omitempty"`
	Withheld    bool            `json:"withheld,omitempty"`
	Released    bool            `json:"released,omitempty"`
}

type changesLine struct {
	State     string   `json:"state"`
	Files     []string `json:"files"`
	MoreFiles int      `json:"more_files,omitempty"`
	Includes  []int64  `json:"includes,omitempty"`
}

// lineOf returns t with at most n bytes each of its result and its error.
func lineOf(t api.Task, n int) taskLine {
	line := taskLine{
		ID: t.ID, Title: text.Line(t.Title, overviewTitle), Worker: t.Worker, State: t.State, Reason: t.Reason,
		Step: text.Line(t.Step, overviewTitle), Question: text.Clip(t.Question, max(n, minShown)), QuestionID: t.QuestionID,
		Unmerged: t.Unmerged && t.State != api.Cancelled, Escalated: t.Escalated, Withheld: t.Withheld, Released: t.Released,
	}
	if t.Permission != nil {
		line.Permission = &api.Permission{ID: t.Permission.ID, Kind: t.Permission.Kind, Subject: text.Clip(t.Permission.Subject, minShown), ExpiresAt: t.Permission.ExpiresAt}
	}
	if n > 0 || !t.State.Ended() {
		line.Held = text.Clip(t.Held, minShown)
	}
	if n > 0 {
		line.Result, line.ResultCut = text.Head(t.Result, n), t.ResultCut || len(t.Result) > n
		line.Error = text.Clip(t.Error, n)
	}
	if !t.Unread {
		return line
	}
	line.CheckResult = t.CheckResult
	if t.Review != nil {
		line.Review = &api.Review{Worker: t.Review.Worker, Task: t.Review.Task, Verdict: t.Review.Verdict}
	}
	if c := t.Changes; c != nil && len(c.Files) > 0 {
		files := firstNames(c.Files, overviewFiles)
		line.Changes = &changesLine{c.State, files, c.MoreFiles + len(c.Files) - len(files), c.Includes[:min(len(c.Includes), idsInCursor)]}
	}
	return line
}

// overview returns the answer to a get_tasks with no arguments, and the first of the tasks, which it covers.
func overview(tasks []api.Task) (result, []api.Task) {
	anyUnread := slices.ContainsFunc(tasks, func(t api.Task) bool { return t.Unread })
	build := func(tasks []api.Task, n int) result {
		lines, news, toAccept := []taskLine{}, []api.Task(nil), []int64(nil)
		for i, t := range tasks {
			switch {
			case t.Unread:
				lines, news = append(lines, lineOf(t, max(n, leastNews))), append(news, t)
			case t.State == api.Done && t.Unmerged && i >= latestListed:
				toAccept = append(toAccept, t.ID)
			case anyUnread:
				lines = append(lines, lineOf(t, 0))
			default:
				lines = append(lines, lineOf(t, n))
			}
		}
		r := result{"tasks": lines}
		if toAccept != nil {
			r["to_accept"] = toAccept
		}
		if !anyUnread {
			news = slices.DeleteFunc(slices.Clone(tasks), func(t api.Task) bool { return !t.AwaitsChoice() })
		}
		return withRaces(r, news)
	}
	count := largestFitting(len(tasks), func(n int) result { return build(tasks[:n], 0) })
	tasks = tasks[:min(max(count, 1), len(tasks))]
	room := sort.Search(overviewSize, func(n int) bool { return size(build(tasks, n)) > overviewSize }) - 1
	r := build(tasks, max(room, 0))
	if len(tasks) > 0 {
		r["note"] = "Give ids for whole results and every field."
	}
	return r, tasks
}

// withRaces adds to r one table for each race that the tasks are in.
func withRaces(r result, tasks []api.Task) result {
	var tables []string
	for _, t := range tasks {
		if t.Race == nil || t.Race.Candidates == nil {
			continue
		}
		var rows []string
		for _, row := range t.Race.Table(phrase.English) {
			rows = append(rows, strings.Join(row, " | "))
		}
		if table := strings.Join(rows, "\n"); !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	if tables != nil {
		r["races"] = tables
	}
	return r
}
