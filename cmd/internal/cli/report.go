package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
)

// So that a report fits one screen, it has this many of each kind of item, on lines of this many characters.
const (
	shownNeeds  = 6
	shownLanded = 5
	shownHolds  = 3
	reportWidth = 110
)

func (a *app) reportCommand() *cobra.Command {
	var since time.Time
	var all bool
	cmd := a.onHub("report [--since D]", "Say what happened, what it cost, and what needs you", cobra.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Report(ctx, since)
		if err != nil {
			return err
		}
		return a.report(r, "%s", a.describeReport(r, all))
	})
	cmd.Flags().Func("since", "look back this far, such as 12h, or to this `TIME` (default 24h)", setTime(&since, false))
	cmd.Flags().BoolVar(&all, "all", false, "list everything, even beyond one screen")
	return cmd
}

func (a *app) describeReport(r api.Report, all bool) string {
	var counts []string
	for _, state := range api.States {
		if r.Counts[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", r.Counts[state], state))
		}
	}
	if counts == nil {
		counts = []string{"no tasks"}
	}
	section := func(title string, items []string, most int) string {
		if len(items) == 0 {
			return ""
		}
		if more := len(items) - most; more > 1 && !all {
			items = append(items[:most], fmt.Sprintf("and %d more, which --all lists", more))
		}
		return "\n" + title + "\n  " + strings.Join(items, "\n  ") + "\n"
	}
	var needs, landed, holds []string
	for _, item := range r.NeedsYou {
		needs = append(needs, describeItem(item)+"\n    "+item.Command)
	}
	for _, item := range r.Landed {
		landed = append(landed, describeItem(item))
	}
	for _, h := range r.Holds {
		holds = append(holds, describeHold(h))
	}
	words := fmt.Sprintf("Since %s: %s.\n", clockTime(r.Since), strings.Join(counts, ", "))
	if len(needs) == 0 {
		words += "\nNothing needs you.\n"
	}
	words += section(fmt.Sprintf("Needs you (%d)", len(needs)), needs, shownNeeds) +
		section(fmt.Sprintf("Landed (%d)", len(landed)), landed, shownLanded) +
		section("Lost to limits: "+text.Span(time.Duration(r.LostSec)*time.Second), holds, shownHolds)
	if len(r.Workers) == 0 {
		return words
	}
	rows := [][]string{{"WORKER", "ATTEMPTS", "TOKENS", "COST"}}
	attempts := 0
	for _, w := range r.Workers {
		attempts += w.Attempts
		rows = append(rows, []string{w.Worker, fmt.Sprint(w.Attempts), fmt.Sprint(w.Usage.Tokens()), w.Usage.Cost()})
	}
	if len(r.Workers) > 1 {
		rows = append(rows, []string{"all", fmt.Sprint(attempts), fmt.Sprint(r.Usage.Tokens()), r.Usage.Cost()})
	}
	return words + "\n" + a.table(rows)
}

func describeItem(item api.ReportItem) string {
	name := "worker " + item.Worker
	if item.TaskID != 0 {
		name = fmt.Sprintf("task %d (%s)", item.TaskID, item.Worker)
	}
	return text.Line(name+" "+text.Line(item.Title, 30)+" · "+item.Detail, reportWidth)
}

func describeHold(h api.Hold) string {
	words := fmt.Sprintf("%s: %s from %s", strings.Join(h.Workers, ", "), strings.ReplaceAll(string(h.Cause), "_", " "), clockTime(h.Since))
	switch {
	case h.Until != nil:
		return words + " to " + clockTime(*h.Until)
	case h.Cause.NeedsOperator():
		return words + "; mend that, then run `oyakata reload`"
	}
	return words + "; resumes at " + clockTime(*h.ResumeAt)
}

func clockTime(t time.Time) string { return t.Local().Format("Jan 2 15:04") }
