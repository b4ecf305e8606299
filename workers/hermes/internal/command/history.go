package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
	"oyakata/workers/hermes/internal/home"
)

func (a *app) historyCommand() *cobra.Command {
	var export, remove string
	var limit uint
	cmd := &cobra.Command{
		Use:     "history [ID]",
		Short:   a.translate(phrase.HermesHistoryHelp),
		Example: a.examples("history", "history 2025-0001", "history --export 2025-0001 report.md", "history --delete 2025-0001"),
		Args:    usage.MaximumArgs(1),
		RunE: a.withHome(func(cmd *cobra.Command, args []string) error {
			if err := exclusive(cmd, "export", "delete", "limit"); err != nil {
				return err
			}
			switch {
			case export != "" && len(args) == 0:
				return home.BadInput(phrase.HermesExportNeedsPath)
			case export != "":
				if err := a.checkExport(args[0]); err != nil {
					return err
				}
				return a.exportRun(export, args[0])
			case remove != "" && len(args) > 0:
				return home.BadInput(phrase.HermesDeleteTakesOneID)
			case remove != "":
				if err := a.home.DeleteRun(remove); err != nil {
					return err
				}
				return a.printResult(map[string]string{"deleted": remove}, a.translate(phrase.HermesRunDeleted, remove))
			case len(args) == 1:
				return a.showReport(args[0])
			}
			return a.listRuns(cmp.Or(int(min(limit, 1<<30)), a.settings.HistoryLimit))
		}),
	}
	cmd.Flags().StringVar(&export, "export", "", a.translate(phrase.HermesHistoryExportFlag))
	cmd.Flags().UintVar(&limit, "limit", 0, a.translate(phrase.HermesHistoryLimitFlag))
	deleteFlag(cmd, &remove, a.translate(phrase.HermesHistoryDeleteFlag))
	return cmd
}

// runs returns the history, after a warning for each record that cannot be read.
func (a *app) runs() []home.Meta {
	runs, problems := a.home.History()
	for _, err := range problems {
		a.warn(a.errorMessage(err))
	}
	return runs
}

// latest returns the most recent of the runs that keep accepts. A run counts from when it ended or, if it has
// not ended, from when it began.
func latest(runs []home.Meta, keep func(home.Meta) bool) (found home.Meta, ok bool) {
	var newest time.Time
	for _, m := range runs {
		if at := cmp.Or(m.FinishedAt, m.CreatedAt); keep(m) && !at.Before(newest) {
			found, ok = m, true
			newest = at
		}
	}
	return found, ok
}

func (a *app) listRuns(limit int) error {
	runs := a.runs()
	hidden := max(0, len(runs)-limit)
	results := []runResult{}
	rows := [][]string{{"TASK-ID", "CREATED_AT", "FINISHED_AT", "MODEL", "LOOPS", "SOURCES", "STATUS", "PROMPT"}}
	for _, m := range runs[hidden:] {
		results = append(results, a.runResult(m))
		rows = append(rows, []string{m.ID, formatTime(m.CreatedAt), formatTime(m.FinishedAt), m.Model, strconv.Itoa(m.Loops), strconv.Itoa(m.Sources), m.Status, m.Prompt})
	}
	if hidden > 0 {
		fmt.Fprintln(a.errOut, a.translate(phrase.HermesOlderRuns, hidden))
	}
	return a.printResult(results, table(rows))
}

func (a *app) showReport(id string) error {
	if a.json {
		m, err := a.home.Meta(id)
		if err != nil {
			return err
		}
		r := a.runResult(m)
		if m.Status == home.Done {
			if r.Report, err = a.home.Report(id); err != nil {
				return err
			}
		}
		return a.printJSON(r)
	}
	report, err := a.home.Report(id)
	if err != nil {
		return err
	}
	if isTerminal(a.out) {
		report = text.Plain(report)
	}
	_, err = io.WriteString(a.out, report)
	return err
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify ID",
		Short: a.translate(phrase.HermesVerifyHelp),
		Args:  usage.ExactArgs(1),
		RunE:  a.withHome(func(_ *cobra.Command, args []string) error { return a.verify(args[0]) }),
	}
}

func (a *app) verify(id string) error {
	report, err := a.home.Report(id)
	if err != nil {
		return err
	}
	v, err := a.engine.Verify(report, a.home.RunDir(id))
	if err != nil {
		return err
	}
	message := a.translate(phrase.HermesVerified, id, v.Found, v.Quotes)
	for _, problem := range v.Problems {
		message += "\n- " + text.Line(problem, 500)
	}
	if v.Problems == nil {
		v.Problems = []string{}
	}
	if err := a.printResult(v, message); err != nil || len(v.Problems) == 0 {
		return err
	}
	return errors.New(a.translate(phrase.HermesVerifyFailed, id))
}
