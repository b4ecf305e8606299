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
	"oyakata/workers/hermes/internal/home"
)

const (
	pollEvery    = 200 * time.Millisecond
	defaultLines = 100
	maxLines     = 100_000
)

func (a *app) logCommand() *cobra.Command {
	var id string
	var noFollow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: a.say(phrase.HermesLogHelp),
		Args:  cobra.NoArgs,
		RunE: a.action(func(cmd *cobra.Command, _ []string) error {
			m, ok, err := a.runToShow(id)
			if !ok {
				return err
			}
			return a.showLog(cmd.Context(), m, !noFollow)
		}),
	}
	cmd.Flags().StringVar(&id, "task-id", "", a.say(phrase.HermesLogTaskIDFlag))
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, a.say(phrase.HermesNoFollowFlag))
	return cmd
}

// runToShow says why, when there is no run to show and that is no error.
func (a *app) runToShow(id string) (m home.Meta, ok bool, err error) {
	if id != "" {
		if m, err = a.home.Meta(id); errors.Is(err, fs.ErrNotExist) && a.known(id) {
			fmt.Fprintln(a.errOut, a.say(phrase.HermesTaskNotRun, id))
			return m, false, nil
		}
		return m, err == nil, err
	}
	runs := a.runs()
	if m, ok = latest(runs, func(m home.Meta) bool { return m.Status == home.Running }); ok {
		return m, true, nil
	}
	if m, ok = latest(runs, func(home.Meta) bool { return true }); !ok {
		fmt.Fprintln(a.errOut, a.say(phrase.HermesNoRuns))
	}
	return m, ok, nil
}

func (a *app) showLog(ctx context.Context, m home.Meta, follow bool) error {
	s, err := a.home.Saved(m.ID, a.settings)
	if err != nil {
		s = a.settings
	}
	dir, _ := a.home.LogDirs(s)
	tail, shown := home.NewTail(dir, m.CreatedAt), false
	for {
		// Asked before the read, so that the run's last lines are not missed.
		more := follow && a.home.Active(m.ID)
		var writeErr error
		err := tail.Read(func(line home.Line) {
			if line.TaskID == m.ID && writeErr == nil {
				shown, writeErr = true, a.result(line, line.Text)
			}
		})
		if err = errors.Join(err, writeErr); err != nil {
			return err
		}
		if !more {
			break
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	if !shown {
		fmt.Fprintln(a.errOut, a.say(phrase.HermesLogEmpty, m.ID, a.hint("debug --task-id "+m.ID)))
	}
	return nil
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Canceled
	case <-time.After(pollEvery):
		return nil
	}
}

func (a *app) debugCommand() *cobra.Command {
	var id string
	var lines uint
	var all, info, warning, failure, noFollow bool
	cmd := &cobra.Command{
		Use:   "debug",
		Short: a.say(phrase.HermesDebugHelp),
		Args:  cobra.NoArgs,
		RunE: a.action(func(cmd *cobra.Command, _ []string) error {
			if lines > maxLines {
				return home.Refuse(phrase.HermesTooManyLines, maxLines)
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
	flags.BoolVar(&all, "all", false, a.say(phrase.HermesDebugAllFlag))
	flags.BoolVar(&info, "info", false, a.say(phrase.HermesDebugInfoFlag))
	flags.BoolVar(&warning, "warning", false, a.say(phrase.HermesDebugWarningFlag))
	flags.BoolVar(&failure, "error", false, a.say(phrase.HermesDebugErrorFlag))
	flags.StringVar(&id, "task-id", "", a.say(phrase.HermesDebugTaskIDFlag))
	flags.UintVarP(&lines, "lines", "n", defaultLines, a.say(phrase.HermesDebugLinesFlag))
	flags.BoolVar(&noFollow, "no-follow", false, a.say(phrase.HermesNoFollowFlag))
	return cmd
}

// showAll merges the two logs. A line is written to the debug log first, and read from it last, so
// the copy of an ordinary line has always been seen by the time that line is.
func (a *app) showAll(ctx context.Context, n int, follow bool, keep func(home.Line) bool) error {
	dir, debugDir := a.home.LogDirs(a.settings)
	tail, debugTail := home.NewTail(dir, time.Now()), home.NewTail(debugDir, time.Now())
	ordinary, err := tail.Recent(n, keep)
	debug, debugErr := debugTail.Recent(n, keep)
	var copies twins
	for first := true; ; first = false {
		if err := errors.Join(err, debugErr); err != nil {
			return err
		}
		lines := copies.merge(ordinary, debug)
		if first {
			lines = lines[max(0, len(lines)-n):]
		}
		for _, line := range lines {
			if err := a.result(line, line.Text); err != nil {
				return err
			}
		}
		if !follow {
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
		ordinary, err = readNew(tail, keep)
		debug, debugErr = readNew(debugTail, keep)
	}
}

func readNew(tail *home.Tail, keep func(home.Line) bool) (lines []home.Line, err error) {
	err = tail.Read(func(line home.Line) {
		if keep(line) {
			lines = append(lines, line)
		}
	})
	return lines, err
}

// twins counts the debug lines of the last two reads whose ordinary copy has not come. Counting
// keeps a line that really was logged twice.
type twins struct{ before, now map[string]int }

// merge returns the lines in order of time, without the ordinary ones that are copies.
func (t *twins) merge(ordinary, debug []home.Line) []home.Line {
	t.before, t.now = t.now, map[string]int{}
	for _, line := range debug {
		t.now[line.Text]++
	}
	var lines []home.Line
	for _, line := range slices.Backward(ordinary) {
		switch {
		case t.before[line.Text] > 0:
			t.before[line.Text]--
		case t.now[line.Text] > 0:
			t.now[line.Text]--
		default:
			lines = append(lines, line)
		}
	}
	slices.Reverse(lines)
	lines = append(lines, debug...)
	slices.SortStableFunc(lines, func(a, b home.Line) int { return a.Time.Compare(b.Time) })
	return lines
}
