package cli

import (
	"context"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// onHub makes a command that calls the hub, and has --json.
func (a *app) onHub(use, short string, args cobra.PositionalArgs, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	return a.withJSON(a.command(use, short, args, func(ctx context.Context, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		return advise(run(ctx, c, args))
	}))
}

// onTasks makes a command whose arguments are task ids.
func (a *app) onTasks(use, short string, args cobra.PositionalArgs, run func(context.Context, *client.Client, []int64) error) *cobra.Command {
	cmd := a.onHub(use, short, args, func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs(args)
		if err != nil {
			return err
		}
		return run(ctx, c, ids)
	})
	cmd.ValidArgsFunction = a.completeTasks
	return cmd
}

// filePath resolves a file name from the command line against -C. It leaves "" and "-" as they are.
func (a *app) filePath(name string) string {
	if name == "" || name == "-" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func parseIDs(args []string) ([]int64, error) {
	var ids []int64
	for _, arg := range args {
		id, err := strconv.ParseInt(strings.TrimPrefix(arg, "#"), 10, 64)
		if strings.EqualFold(arg, "master") {
			id, err = api.MasterLog, nil
		}
		if err != nil || id < 0 {
			return nil, api.Errorf(api.Invalid, "%.40q is not a task id: ids are small integers, which `oyakata tasks` lists", arg)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// completeTasks offers ids only if a hub is running.
func (a *app) completeTasks(cmd *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Second)
	defer cancel()
	if c, err := a.connect(noStart); err == nil {
		tasks, _ := c.Tasks(ctx, api.TaskQuery{Latest: latestShown})
		for _, t := range tasks {
			ids = append(ids, cobra.CompletionWithDesc(strconv.FormatInt(t.ID, 10), string(t.State)+": "+t.Title))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeFlag makes the shell complete a flag with these choices.
func completeFlag[T ~string](cmd *cobra.Command, flag string, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// readText returns the words given, or stdin for "-". It checks them here, because JSON would
// replace what is not UTF-8.
func (a *app) readText(name phrase.Fixed, args []string, limit int) (string, error) {
	if s := strings.Join(args, " "); s != "-" {
		return s, api.CheckText(name, s, limit)
	}
	most := 2*limit + 8 // bytes, for UTF-16 with its mark
	data, err := io.ReadAll(io.LimitReader(a.in, int64(most)))
	if err != nil {
		return "", phrase.Errorf("cannot read the %s: %w", name, err)
	}
	if len(data) == most { // too long in any encoding, and perhaps cut inside a character
		return "", api.CheckText(name, string(data), limit)
	}
	s, err := text.Decode(data, text.UTF8)
	if err != nil {
		return "", api.Errorf(api.Invalid, "cannot read the %s: %v: convert it to UTF-8", name, err)
	}
	return s, api.CheckText(name, s, limit)
}

func checkUTF8(values ...string) error {
	for _, value := range values {
		if !utf8.ValidString(value) {
			return api.Errorf(api.Invalid, "%.60q is not valid UTF-8: convert it, or set the terminal to UTF-8", value)
		}
	}
	return nil
}

// duration is a flag such as 90s, 30m, 7d, or 1800 for seconds.
type duration struct {
	time.Duration
	set  bool
	bare bool // it was written with no unit
}

func (d *duration) Set(s string) error {
	unit, number := time.Second, s
	if days, ok := strings.CutSuffix(s, "d"); ok {
		unit, number = 24*time.Hour, days
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && n*float64(unit) < 1<<62 {
		*d = duration{time.Duration(n * float64(unit)), true, number == s}
		return nil
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed < 0 {
		return phrase.Errorf("write a duration such as 90s, 30m, 2h or 7d")
	}
	*d = duration{parsed, true, false}
	return nil
}

func (d *duration) String() string {
	if d.Duration == 0 {
		return ""
	}
	return d.Duration.String()
}

func (*duration) Type() string { return "duration" }

// orForever is the duration, or -1 if none was given.
func (d *duration) orForever() time.Duration {
	if !d.set {
		return -1
	}
	return d.Duration
}
