package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/permission"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/policy"
)

// defaultReport is how far back a report looks unless it is told.
const defaultReport = 24 * time.Hour

// Report says what has happened since a time, or in the last day if that is zero.
func (o *Orchestrator) Report(caller api.Caller, since time.Time) (r api.Report, err error) {
	if err := o.authorize(caller, policy.Monitor, "read the report"); err != nil {
		return r, err
	}
	now, say := clock.Now(), reportWriter{caller.Language}
	r = api.Report{
		Since:    cmp.Or(since, now.Add(-defaultReport)).UTC().Truncate(time.Millisecond),
		NeedsYou: []api.ReportItem{}, Landed: []api.ReportItem{}, Failed: []api.ReportItem{}, Holds: []api.Hold{}, Counts: map[api.State]int{},
	}
	if err := o.reportHolds(&r, say, now); err != nil {
		return r, err
	}
	waiting, err := o.allTasks(caller, api.TaskQuery{Group: api.GroupAttention})
	if err != nil {
		return r, err
	}
	recent, err := o.allTasks(caller, api.TaskQuery{Since: r.Since})
	if err != nil {
		return r, err
	}
	r.NeedsYou = append(r.NeedsYou, say.needsOperatorNow(waiting, recent)...)
	if err := errors.Join(o.reportBudget(&r, say, recent, now), o.reportUnanswered(&r, say, recent)); err != nil {
		return r, err
	}
	for _, t := range recent {
		r.Counts[t.State]++
		switch {
		case t.Changes != nil && t.Changes.State == "landed" && t.State.Ended():
			r.Landed = append(r.Landed, say.item(t, describeLanded(t.Changes), ""))
		case t.State == api.NeedsReview:
			r.Failed = append(r.Failed, say.item(t, describeFailure(t), ""))
		}
	}
	r.Workers, err = o.board.UsageByWorker(r.Since)
	r.Usage.CostKnown = true
	for _, w := range r.Workers {
		r.Usage = r.Usage.Plus(w.Usage)
	}
	return r, err
}

// allTasks returns every task that q selects, oldest first and without results.
func (o *Orchestrator) allTasks(caller api.Caller, q api.TaskQuery) (all []api.Task, err error) {
	for q.Limit = api.MaxList; ; q.Before = all[len(all)-1].ID {
		tasks, err := o.board.Tasks(q)
		if err != nil {
			return nil, err
		}
		views, err := o.viewsOf(caller, tasks, 0)
		all = append(all, views...)
		if err != nil || len(tasks) < q.Limit {
			slices.Reverse(all)
			return all, err
		}
	}
}

// reportHolds adds the holds, and the time that they cover. Time in which two overlap counts once.
func (o *Orchestrator) reportHolds(r *api.Report, say reportWriter, now time.Time) error {
	holds, err := o.board.HoldsSince(r.Since)
	counted := r.Since
	for _, h := range holds {
		view := o.settings.Load().holdView(h, now, say.language)
		from, until := h.Since, *cmp.Or(view.Until, &now)
		if until.Before(r.Since) {
			continue
		}
		r.Holds = append(r.Holds, view)
		if h.Probe.Task == 0 && h.ResumeAt.Before(until) { // no task has needed it since
			until = h.ResumeAt
		}
		if from.Before(counted) {
			from = counted
		}
		if until.After(from) {
			r.LostSec, counted = r.LostSec+until.Sub(from).Round(time.Second).Seconds(), until
		}
		if view.Until == nil && h.Cause.NeedsOperator() {
			title := map[api.Obstacle]phrase.Fixed{api.NoCredits: "out of credits", api.ExpiredLogin: "its login has expired"}[h.Cause]
			r.NeedsYou = append(r.NeedsYou, api.ReportItem{Title: title.In(say.language), Worker: strings.Join(view.Workers, ", "), Detail: view.Error, Command: "oyakata reload"})
		}
	}
	return err
}

// reportBudget adds a daily budget that is used up, if tasks wait for it.
func (o *Orchestrator) reportBudget(r *api.Report, say reportWriter, recent []api.Task, now time.Time) error {
	capacity, err := o.settings.Load().capacityAt(o.board.View, now)
	if err != nil || capacity.spentBudget.IsZero() {
		return err
	}
	why := capacity.spentBudget
	if i := slices.IndexFunc(recent, func(t api.Task) bool { return t.Held == why.In(say.language) }); i >= 0 {
		r.NeedsYou = append(r.NeedsYou, say.item(recent[i], why, "oyakata reload"))
	}
	return nil
}

// reportUnanswered adds the tasks that are done, but went without something that they had asked for in their last attempt.
func (o *Orchestrator) reportUnanswered(r *api.Report, say reportWriter, tasks []api.Task) error {
	for _, t := range tasks {
		if t.State != api.Done || t.Screened {
			continue
		}
		all, err := o.board.Permissions(t.ID)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(all, func(p bulletin.Permission) bool { return p.State == permission.Unanswered && p.Attempt == t.Attempts }); i >= 0 {
			detail := phrase.Sprintf("went without the %s %s", all[i].Kind.Noun(), all[i].Subject)
			r.NeedsYou = append(r.NeedsYou, say.item(t, detail, commandToAllow(all[i].Request, all[i].ID)+"; oyakata reply ID 'try again'"))
		}
	}
	return nil
}

// commandToAllow grants a host. Of anything else a line of the report may not show all, so the log comes first.
func commandToAllow(r permission.Request, id int64) string {
	if r.Kind != permission.Host || len(r.Subject) > 40 {
		return "oyakata log ID"
	}
	return fmt.Sprintf("oyakata allow ID --request %d", id)
}

// reportWriter makes a report's items, in its reader's language.
type reportWriter struct{ language string }

// item puts t's id in place of ID in the command.
func (say reportWriter) item(t api.Task, detail phrase.Phrase, command string) api.ReportItem {
	return api.ReportItem{TaskID: t.ID, Title: t.Title, Worker: t.Worker, Detail: detail.In(say.language), Command: strings.ReplaceAll(command, "ID", fmt.Sprint(t.ID))}
}

// needsOperatorNow returns what waits, with the command for each: questions first, and work to accept last.
// Open tickets are found in recent.
func (say reportWriter) needsOperatorNow(waiting, recent []api.Task) []api.ReportItem {
	var questions, failures, decisions []api.ReportItem
	races := map[int64]bool{}
	for _, t := range waiting {
		hasRivalDone := t.Race != nil && slices.ContainsFunc(t.Race.Candidates, func(c api.Candidate) bool { return c.State == api.Done })
		switch {
		case t.Permission != nil:
			asked := phrase.Sprintf("asks for the %s %s", t.Permission.Kind.Noun(), t.Permission.Subject)
			command := commandToAllow(permission.Request{Kind: t.Permission.Kind, Subject: t.Permission.Subject}, t.Permission.ID)
			questions = append(questions, say.item(t, asked, command))
		case t.State == api.Waiting:
			questions = append(questions, say.item(t, phrase.Sprintf("asks: %s", cmp.Or(t.Question, t.Held)), fmt.Sprintf("oyakata reply ID ANSWER --question %d", t.QuestionID)))
		case hasRivalDone && !races[t.Race.ID]:
			races[t.Race.ID] = true
			ids := ""
			for _, c := range t.Race.Candidates {
				ids += fmt.Sprint(" ", c.Task)
			}
			decisions = append(decisions, say.item(t, phrase.Sprintf("a race: accept one of its tasks"), "oyakata tasks"+ids))
		case hasRivalDone:
		case t.State == api.NeedsReview:
			failures = append(failures, say.item(t, describeFailure(t), commandAfterFailure(t)))
		case t.ToRelease:
			decisions = append(decisions, say.item(t, phrase.Sprintf("withheld"), "oyakata release ID"))
		default:
			decisions = append(decisions, say.item(t, phrase.Or(phrase.Text(t.Held), phrase.Sprintf("done: %s", describeFiles(t.Changes))), "oyakata diff ID; oyakata accept ID"))
		}
	}
	for _, t := range recent {
		if t.State == api.Running && isTicket(t.Kind) {
			decisions = append(decisions, say.item(t, phrase.Sprintf("the master's own step"), "oyakata accept ID"))
		}
	}
	return slices.Concat(questions, failures, decisions)
}

func commandAfterFailure(t api.Task) string {
	switch {
	case isScript(t.Kind), t.Reason == api.ReasonPolicy, t.Attempts == 0:
		return "oyakata log ID; oyakata retry ID"
	case t.Reason == api.ReasonValidation:
		return "oyakata reply ID 'mend it'"
	case t.Reason == api.ReasonConflict:
		return "oyakata reply ID 'resolve the conflicts'"
	}
	return "oyakata log ID; oyakata reply ID 'go on'"
}

func describeFailure(t api.Task) phrase.Phrase {
	return phrase.Join(": ", t.Reason.Words(), phrase.Text(text.Line(t.Error, 300)))
}

func describeFiles(c *api.TaskChanges) phrase.Phrase {
	if c == nil { // they are withheld
		return phrase.Sprintf("changes")
	}
	return phrase.Sprintf("%s (%s)", phrase.Count(len(c.Files)+c.MoreFiles, "file"), text.Files(c.Files))
}

func describeLanded(c *api.TaskChanges) phrase.Phrase {
	if c.Commit == "" {
		return describeFiles(c)
	}
	return phrase.Sprintf("commit %.12s on %s: %s", c.Commit, cmp.Or(c.Branch, "HEAD"), describeFiles(c))
}
