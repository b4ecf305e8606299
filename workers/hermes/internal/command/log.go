package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
	"oyakata/internal/usage"
	"oyakata/internal/wait"
	"oyakata/workers/hermes/internal/home"
)

const (
	pollInterval = 200 * time.Millisecond
	defaultLines = 100
	maxLines     = 100_000
)

func (a *app) logCommand() *cobra.Command {
	var id string
	var noFollow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: a.translate(phrase.HermesLogHelp),
		Args:  usage.NoArgs,
		RunE: a.withHome(func(cmd *cobra.Command, _ []string) error {
			m, ok, err := a.runToShow(id)
			if !ok {
				return err
			}
			return a.showLog(cmd.Context(), m, !noFollow)
		}),
	}
	cmd.Flags().StringVar(&id, "task-id", "", a.translate(phrase.HermesLogTaskIDFlag))
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, a.translate(phrase.HermesNoFollowFlag))
	return cmd
}

// runToShow returns the run with this id or, if id is empty, the one that is running, or else the latest. If
// there is nothing to show and that is no error, it tells the user so and ok is false.
func (a *app) runToShow(id string) (m home.Meta, ok bool, err error) {
	if id != "" {
		if m, err = a.home.Meta(id); errors.Is(err, fs.ErrNotExist) && a.isKnownID(id) {
			fmt.Fprintln(a.errOut, a.translate(phrase.HermesTaskNotRun, id))
			return m, false, nil
		}
		return m, err == nil, err
	}
	runs := a.runs()
	if m, ok = latest(runs, func(m home.Meta) bool { return m.Status == home.Running }); ok {
		return m, true, nil
	}
	if m, ok = latest(runs, func(home.Meta) bool { return true }); !ok {
		fmt.Fprintln(a.errOut, a.translate(phrase.HermesNoRuns))
	}
	return m, ok, nil
}

func (a *app) showLog(ctx context.Context, m home.Meta, follow bool) error {
	s, err := a.home.SettingsToResume(m.ID, a.settings)
	if err != nil {
		s = a.settings
	}
	dir, _ := a.home.LogDirs(s)
	tail := home.NewTail(dir, m.CreatedAt, func(line home.Line) bool { return line.TaskID == m.ID })
	shown := false
	for {
		// Asked before the read, so that the run's last lines are not missed.
		more := follow && a.home.IsRunning(m.ID)
		lines, err := tail.Read()
		if err = errors.Join(err, a.printLines(lines)); err != nil {
			return err
		}
		shown = shown || len(lines) > 0
		if !more {
			break
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	if !shown {
		fmt.Fprintln(a.errOut, a.translate(phrase.HermesLogEmpty, m.ID, a.commandLine("debug --task-id "+m.ID)))
	}
	return nil
}

func (a *app) debugCommand() *cobra.Command {
	var id string
	var lines uint
	var all, info, warning, failure, noFollow bool
	cmd := &cobra.Command{
		Use:   "debug",
		Short: a.translate(phrase.HermesDebugHelp),
		Args:  usage.NoArgs,
		RunE: a.withHome(func(cmd *cobra.Command, _ []string) error {
			if lines > maxLines {
				return home.BadInput(phrase.HermesTooManyLines, maxLines)
			}
			least := slog.LevelDebug
			switch {
			case all:
			case info:
				least = slog.LevelInfo
			case warning:
				least = slog.LevelWarn
			case failure:
				least = slog.LevelError
			}
			return a.showAll(cmd.Context(), int(lines), !noFollow, func(line home.Line) bool {
				return line.Level >= least && (id == "" || line.TaskID == id)
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, a.translate(phrase.HermesDebugAllFlag))
	flags.BoolVar(&info, "info", false, a.translate(phrase.HermesDebugInfoFlag))
	flags.BoolVar(&warning, "warning", false, a.translate(phrase.HermesDebugWarningFlag))
	flags.BoolVar(&failure, "error", false, a.translate(phrase.HermesDebugErrorFlag))
	flags.StringVar(&id, "task-id", "", a.translate(phrase.HermesDebugTaskIDFlag))
	flags.UintVarP(&lines, "lines", "n", defaultLines, a.translate(phrase.HermesDebugLinesFlag))
	flags.BoolVar(&noFollow, "no-follow", false, a.translate(phrase.HermesNoFollowFlag))
	return cmd
}

// showAll prints the last n lines of both logs, merged, and can then follow them. A line is written to the
// debug log first and read from it last, so its debug copy is always known by the time that the ordinary copy
// is read.
func (a *app) showAll(ctx context.Context, n int, follow bool, keep func(home.Line) bool) error {
	dir, debugDir := a.home.LogDirs(a.settings)
	tail, debugTail := home.NewTail(dir, time.Now(), keep), home.NewTail(debugDir, time.Now(), keep)
	ordinary, err := tail.Recent(n)
	debug, debugErr := debugTail.Recent(n)
	var duplicates duplicateFilter
	for first := true; ; first = false {
		if err := errors.Join(err, debugErr); err != nil {
			return err
		}
		lines := duplicates.merge(ordinary, debug)
		if first {
			lines = lines[max(0, len(lines)-n):]
		}
		if err := a.printLines(lines); err != nil || !follow {
			return err
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		ordinary, err = tail.Read()
		debug, debugErr = debugTail.Read()
	}
}

func (a *app) printLines(lines []home.Line) error {
	for _, line := range lines {
		if err := a.printResult(line, line.Text); err != nil {
			return err
		}
	}
	return nil
}

// duplicateFilter drops the ordinary log's copies of debug lines. It counts, for the last two reads, the debug
// lines whose copy has not yet come, so a line that really was logged twice is shown twice.
type duplicateFilter struct{ before, now map[string]int }

// merge returns the lines in order of time, without the ordinary ones that are copies.
func (d *duplicateFilter) merge(ordinary, debug []home.Line) []home.Line {
	d.before, d.now = d.now, map[string]int{}
	for _, line := range debug {
		d.now[line.Text]++
	}
	var lines []home.Line
	for _, line := range slices.Backward(ordinary) {
		switch {
		case d.before[line.Text] > 0:
			d.before[line.Text]--
		case d.now[line.Text] > 0:
			d.now[line.Text]--
		default:
			lines = append(lines, line)
		}
	}
	slices.Reverse(lines)
	lines = append(lines, debug...)
	slices.SortStableFunc(lines, func(a, b home.Line) int { return a.Time.Compare(b.Time) })
	return lines
}
