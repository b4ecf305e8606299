package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

const auditShown = 50

func (a *app) auditCommand() *cobra.Command {
	var q api.AuditQuery
	var all, asCSV, verify bool
	cmd := a.onHub("audit", "Show, export or verify the record of which model was given what", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		switch {
		case verify:
			return a.verifyAudit(ctx, c)
		case asCSV:
			return exportAuditCSV(ctx, c, q, a.out)
		case a.json:
			return exportAuditJSON(ctx, c, q, a.out)
		case q.Limit == 0 && !all:
			q.Limit = auditShown
		}
		return a.printAudit(ctx, c, q)
	})
	cmd.Long = `Show, export or verify the record of which model was given what.

The table shows the latest 50 rows, oldest first. --json and --csv export every matching row, newest first.
A TIME is a date (2026-04-01), a local time (2026-04-01 09:30, or 09:30 today), RFC 3339, or an age (7d, 2h).`
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		a.exports = asCSV
		conflict := cmp.Or(usage.CheckExclusive(cmd, "limit", "all"), usage.CheckExclusive(cmd, "json", "csv"),
			usage.CheckExclusive(cmd, "verify", "task", "action", "class", "worker", "who", "since", "until", "limit", "all", "csv"))
		switch {
		case conflict != nil:
			return conflict
		case q.Action != "" && !slices.Contains(api.AuditActions, q.Action):
			return phrase.Errorf("unknown action %s", text.Choose(q.Action, api.AuditActions))
		case cmd.Flags().Changed("limit") && q.Limit < 1:
			return phrase.Errorf("--limit must be at least 1; --all gives every row")
		case cmd.Flags().Changed("task") && q.TaskID < 1:
			return phrase.Errorf("--task takes a task's id, which `oyakata tasks` lists")
		case !q.Until.IsZero() && !q.Since.Before(q.Until):
			return phrase.Errorf("--since must be earlier than --until")
		}
		return checkUTF8(q.Class, q.Worker, q.Who)
	}
	flags := cmd.Flags()
	flags.Int64Var(&q.TaskID, "task", 0, "only rows about the task with this `ID`")
	flags.StringVar(&q.Action, "action", "", "only this `ACTION`, such as delegate, run, merge, refusal or release")
	flags.StringVar(&q.Class, "class", "", "only rows about this `CLASS` of data")
	flags.StringVar(&q.Worker, "worker", "", "only rows about this `WORKER`")
	flags.StringVar(&q.Who, "who", "", "only what this `ROLE` did, such as operator, master, task or oyakata")
	flags.Func("since", "only rows from this `TIME` on", setTime(&q.Since, false))
	flags.Func("until", "only rows before this `TIME`; a date includes that day", setTime(&q.Until, true))
	flags.IntVar(&q.Limit, "limit", 0, "only the latest `N` rows")
	flags.BoolVar(&all, "all", false, "every row")
	flags.BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	flags.BoolVar(&verify, "verify", false, "check that no row was edited, removed or inserted, and print the head hash")
	completeFlag(cmd, "action", api.AuditActions...)
	completeFlag(cmd, "who", "operator", "master", "task", "oyakata")
	return cmd
}

func (a *app) printAudit(ctx context.Context, c *client.Client, q api.AuditQuery) error {
	var rows [][]string
	more, err := c.Audit(ctx, q, func(page []api.AuditRow) error {
		for _, r := range page {
			rows = append(rows, auditLine(r, a.language()))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return a.print(a.say("No audit rows."))
	}
	if more {
		a.note("older rows are left out; --all shows them")
	}
	rows = append(rows, phrase.Headings(a.language(), "SEQ", "TIME", "ACTION", "WHO", "TASK", "CLASS", "WORKER", "DETAIL"))
	slices.Reverse(rows)
	return a.print(a.table(rows))
}

func auditLine(r api.AuditRow, language string) []string {
	task, worker := "", r.Worker
	if r.TaskID != 0 {
		task = strconv.FormatInt(r.TaskID, 10)
	}
	if r.Locality != "" {
		worker += " (" + r.Locality.Words().In(language) + ")"
	}
	detail := slices.DeleteFunc([]string{r.Model, r.Rule, r.Detail}, func(s string) bool { return s == "" })
	return []string{
		strconv.FormatInt(r.Seq, 10), r.Time.Local().Format(time.DateTime), text.Line(r.Action, 40), text.Line(r.Who, 40), task,
		text.Line(r.Class, 40), text.Line(worker, 40), text.Line(strings.Join(detail, " · "), 500),
	}
}

func (a *app) verifyAudit(ctx context.Context, c *client.Client) error {
	verdict, err := c.VerifyAudit(ctx)
	if err != nil {
		return err
	}
	rows := phrase.Count(int(verdict.Rows), "row")
	if verdict.Pruned > 0 {
		rows = phrase.Sprintf("%s, after %d pruned", rows, verdict.Pruned)
	}
	summary := a.say("The audit trail is intact: %s.", rows)
	if !verdict.OK {
		summary = a.say("The audit trail is BROKEN: %s.", rows)
	}
	summary = strings.Join(append([]string{summary}, verdict.Problems...), "\n  ")
	if verdict.Head != "" {
		summary += "\n" + a.say("Head: %s", verdict.Head)
	}
	if err := a.report(verdict, "%s", summary); err != nil || verdict.OK {
		return err
	}
	return exit(exitFailure)
}

// setTime returns the parser of a flag for a point in time. With endOfDay, a date means the midnight that ends it.
func setTime(at *time.Time, endOfDay bool) func(string) error {
	return func(s string) (err error) {
		*at, err = parseTime(s, time.Now(), endOfDay)
		return err
	}
}

// parseTime reads times without an offset in now's zone.
func parseTime(s string, now time.Time, endOfDay bool) (time.Time, error) {
	s = strings.TrimSpace(s)
	dashed := strings.NewReplacer("/", "-", " ", "T").Replace(s)
	if day, err := time.ParseInLocation("2006-1-2", dashed, now.Location()); err == nil {
		if endOfDay {
			day = day.AddDate(0, 0, 1)
		}
		return day, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-1-2T15:04:05", "2006-1-2T15:04"} {
		for _, day := range []string{"", now.Format("2006-01-02T")} {
			if t, err := time.ParseInLocation(layout, day+dashed, now.Location()); err == nil {
				return t, nil
			}
		}
	}
	// An age needs its unit: 2026 or 20260401 is more likely meant as a date than as seconds.
	var age duration
	if strings.ContainsAny(s, "smhd") && age.Set(s) == nil {
		return now.Add(-age.Duration), nil
	}
	return time.Time{}, phrase.Errorf("write a date (2026-04-01), a local time (2026-04-01 09:30), RFC 3339, or an age (7d, 2h)")
}
