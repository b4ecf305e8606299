package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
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
	cmd := a.onHub("report [--since D]", "Say what happened, what it cost, and what needs you", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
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
	var counts []phrase.Phrase
	for _, state := range api.States {
		if r.Counts[state] > 0 {
			counts = append(counts, countOf(r.Counts[state], state))
		}
	}
	if counts == nil {
		counts = []phrase.Phrase{phrase.Sprintf("no tasks")}
	}
	section := func(title string, items []string, most int) string {
		if len(items) == 0 {
			return ""
		}
		if more := len(items) - most; more > 1 && !all {
			items = append(items[:most], a.say("and %d more, which --all lists", more))
		}
		return "\n" + title + "\n  " + strings.Join(items, "\n  ") + "\n"
	}
	var needs, landed, holds []string
	for _, item := range r.NeedsYou {
		needs = append(needs, a.describeItem(item)+"\n    "+item.Command)
	}
	for _, item := range r.Landed {
		landed = append(landed, a.describeItem(item))
	}
	for _, h := range r.Holds {
		holds = append(holds, describeHold(h).In(a.language()))
	}
	words := a.say("Since %s: %s.\n", phrase.Time(r.Since), phrase.List(counts))
	if len(needs) == 0 {
		words += a.say("\nNothing needs you.\n")
	}
	words += section(a.say("Needs you (%d)", len(needs)), needs, shownNeeds) +
		section(a.say("Landed (%d)", len(landed)), landed, shownLanded) +
		section(a.say("Lost to limits: %s", text.Span(time.Duration(r.LostSec)*time.Second)), holds, shownHolds)
	if len(r.Workers) == 0 {
		return words
	}
	rows := [][]string{phrase.Headings(a.language(), "WORKER", "ATTEMPTS", "TOKENS", "COST")}
	attempts := 0
	for _, w := range r.Workers {
		attempts += w.Attempts
		rows = append(rows, []string{w.Worker, fmt.Sprint(w.Attempts), fmt.Sprint(w.Usage.Tokens()), w.Usage.Cost().In(a.language())})
	}
	if len(r.Workers) > 1 {
		rows = append(rows, []string{a.say("all"), fmt.Sprint(attempts), fmt.Sprint(r.Usage.Tokens()), r.Usage.Cost().In(a.language())})
	}
	return words + "\n" + a.table(rows)
}

func (a *app) describeItem(item api.ReportItem) string {
	name := a.say("worker %s", item.Worker)
	if item.TaskID != 0 {
		name = a.say("task %d (%s)", item.TaskID, item.Worker)
	}
	return text.Line(name+" "+text.Line(item.Title, 30)+" · "+item.Detail, reportWidth)
}

func describeHold(h api.Hold) phrase.Phrase {
	words := phrase.Sprintf("%s: %s from %s", strings.Join(h.Workers, ", "), h.Cause, phrase.Time(h.Since))
	switch {
	case h.Until != nil:
		return phrase.Sprintf("%s to %s", words, phrase.Time(*h.Until))
	case h.Cause.NeedsOperator():
		return phrase.Sprintf("%s; mend that, then run `oyakata reload`", words)
	}
	return phrase.Sprintf("%s; resumes at %s", words, phrase.Time(*h.ResumeAt))
}
