package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/usage"
)

func (a *app) delegateCommand() *cobra.Command {
	var d api.Delegation
	var options, after []string
	var timeout duration
	var wait bool
	var fix int
	var cmd *cobra.Command
	cmd = a.onHub("delegate -w WORKER[,WORKER...] [flags] PROMPT|-", "Give a task to a worker, or to several in a race, and print each id", usage.MinimumArgs(1),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			if d.Prompt, err = a.readText("prompt", args, api.MaxPrompt); err != nil {
				return err
			}
			if err := checkUTF8(slices.Concat([]string{d.Worker, d.Title, d.Key, d.Review, d.Model}, d.Files, options)...); err != nil {
				return err
			}
			if d.Options, err = parsePairs("--option", options); err != nil {
				return err
			}
			if cmd.Flags().Changed("fix") {
				d.Fix = &fix
			}
			d.TimeoutSec = timeout.Seconds()
			if timeout.set && d.TimeoutSec == 0 {
				return api.Errorf(api.Invalid, "--timeout must be positive; leave it out for the default")
			}
			needs, err := parseIDs(after)
			if err != nil {
				return err
			}
			for _, id := range needs {
				d.DependsOn = append(d.DependsOn, api.ID(id))
			}
			d.Files = a.fromRoot(d.Files)
			if err := a.checkOwnHub(); err != nil {
				return err
			}
			t, err := c.Delegate(ctx, d)
			if err != nil {
				return err
			}
			if t.Repeated {
				a.note("task %d already has this key, so nothing new was started", t.ID)
			}
			if t.Race != nil {
				return a.followRace(ctx, c, *t.Race, wait)
			}
			if !wait {
				return a.report(t, "%d", t.ID)
			}
			if !a.json {
				fmt.Fprintln(a.out, t.ID)
			}
			if _, err := a.waitNotingRequests(ctx, c, []int64{t.ID}, -1); err != nil {
				a.note("task %d goes on; `oyakata cancel %[1]d` stops it", t.ID)
				return err
			}
			return a.printResult(ctx, c, t.ID)
		})
	cmd.Example = "  oyakata delegate -w gemini 'Add tests for parser.go'\n  oyakata delegate -w shell --wait 'go test ./...'\n  oyakata delegate -w claude - < prompt.md" +
		"\n  oyakata delegate -w claude --check test --fix 2 --review codex 'Add rate limiting'\n  oyakata delegate -w claude,codex,gemma --check test --wait 'Fix the flaky test'"
	flags := cmd.Flags()
	flags.StringVarP(&d.Worker, "worker", "w", "", "who does it; doctor lists the workers. Several, with commas, race")
	flags.StringVar(&d.Title, "title", "", "a few words for lists (default: the prompt's first line)")
	flags.StringVar(&d.DataClass, "class", "", "the class of the data, from security_policy")
	flags.StringArrayVar(&d.Files, "file", nil, "a `PATH` that the task concerns; may be repeated")
	flags.StringSliceVar(&after, "after", nil, "start when the task with this `ID` is done; may be repeated")
	flags.StringVar(&d.Workspace, "workspace", "", "auto: a private copy that lands when done; worktree: one that waits for accept; shared: in place")
	flags.StringVar(&d.Check, "check", "", "the `NAME` of a check in AGENT.yaml that must pass, or none")
	flags.StringVar(&d.Review, "review", "", "a second `WORKER`, who must approve the changes")
	flags.IntVar(&fix, "fix", 0, "send a failed check or review back to the worker up to `N` times (default: fix in AGENT.yaml, or 0)")
	flags.BoolVar(&d.First, "first", false, "in a race, cancel the rest as soon as one passes")
	flags.StringVar(&d.Model, "model", "", "the `NAME` of one of the worker's models in AGENT.yaml")
	flags.StringVar(&d.Access, "access", "", "read, edit or full (default: the worker's)")
	flags.Var(&timeout, "timeout", "the limit on its running time, such as 20m")
	flags.StringVar(&d.Key, "key", "", "a repeated key starts nothing, and prints the first task's id")
	flags.StringArrayVar(&options, "option", nil, "`K=V` for that kind of worker; may be repeated")
	flags.BoolVar(&wait, "wait", false, "then wait, print the result, and exit 0 only if it is done")
	completeFlag(cmd, "workspace", api.Workspaces...)
	completeFlag(cmd, "access", api.AccessLevels...)
	_ = cmd.RegisterFlagCompletionFunc("worker", a.completeWorkers)
	_ = cmd.RegisterFlagCompletionFunc("review", a.completeWorkers)
	return cmd
}

// followRace prints the ids of a race's tasks and, if it is to wait, how they compare in the end.
func (a *app) followRace(ctx context.Context, c *client.Client, race api.Race, wait bool) error {
	var ids []int64
	for _, candidate := range race.Candidates {
		ids = append(ids, candidate.Task)
		if !a.json {
			fmt.Fprintln(a.out, candidate.Task)
		}
	}
	if !wait && !a.json {
		return nil
	}
	var timeout time.Duration
	if wait {
		timeout = -1
	}
	list, err := a.waitNotingRequests(ctx, c, ids, timeout)
	if err != nil {
		a.note("the race goes on; `oyakata cancel %s` stops it", strings.Trim(fmt.Sprint(ids), "[]"))
		return err
	}
	slices.SortFunc(list.Tasks, func(a, b api.Task) int { return cmp.Compare(a.ID, b.ID) })
	table := a.table(cmp.Or(list.Tasks[0].Race, &race).Table(a.language()))
	if err := a.report(list.Tasks, "%sNext: oyakata diff ID, then oyakata accept ID, which rejects the others.", table); err != nil || !wait {
		return err
	}
	return a.requireDone(withoutLosers(list.Tasks)...)
}

// parsePairs reads the values of a flag that takes NAME=VALUE.
func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, api.Errorf(api.Invalid, "%s takes NAME=VALUE, not %.60q", flag, pair)
		}
		values[name] = value
	}
	return values, nil
}

// fromRoot rewrites paths given in a subfolder for a worker, which starts at the project's top.
func (a *app) fromRoot(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	p, err := a.project()
	here, absErr := filepath.Abs(a.dir)
	here, linkErr := filepath.EvalSymlinks(here)
	if err != nil || absErr != nil || linkErr != nil {
		return paths
	}
	for i, path := range paths {
		if rel, err := filepath.Rel(p.root, filepath.Join(here, path)); err == nil && path != "" && !filepath.IsAbs(path) {
			paths[i] = rel
		}
	}
	return paths
}

func (a *app) completeWorkers(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if p, err := a.project(); err == nil {
		if cfg, err := p.inForce(); err == nil {
			for _, w := range hub.Survey(cfg, os.Environ(), p.root, a.language()) {
				if w.Problem == "" {
					names = append(names, w.Name)
				}
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) retryCommand() *cobra.Command {
	var r api.Retry
	cmd := a.onTasks("retry ID", "Run an ended task again", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		return a.reportTask(c.Retry(ctx, ids[0], r))
	})
	cmd.Flags().StringVarP(&r.Worker, "worker", "w", "", "run it on another worker")
	addAccessFlag(cmd, &r.Access)
	_ = cmd.RegisterFlagCompletionFunc("worker", a.completeWorkers)
	return cmd
}
