package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/plan"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
	"oyakata/workers"
)

// stepInterval keeps a chatty step from flooding the progress lines.
const stepInterval = 2 * time.Second

func (a *app) runCommand() *cobra.Command {
	var pairs []string
	cmd := a.onHub("run PLAN.yaml|- [--var K=V]", "Run a graph of tasks to its end; exit 0 if all are done", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, args []string) error {
		path, p, err := a.readPlan(ctx, c, args[0], pairs)
		if err != nil {
			return err
		}
		if err := a.checkOwnHub(); err != nil {
			return err
		}
		tasks, err := c.Submit(ctx, p.Plan)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Step != "" {
			return api.Errorf(refusal.Code, "%s:%d: step %s: %s\nNo task was created.", path, p.Lines[refusal.Step], refusal.Step, refusal.Message)
		}
		if err != nil {
			return err
		}
		run := &planRun{app: a, hub: c, names: map[int64]string{}, shown: map[int64]shownState{}}
		step := -1
		for i, t := range tasks {
			if i == 0 || t.Race == nil || tasks[i-1].Race == nil || t.Race.ID != tasks[i-1].Race.ID {
				step++
			}
			run.ids = append(run.ids, t.ID)
			run.names[t.ID] = p.Steps[min(step, len(p.Steps)-1)].Name
		}
		if tasks, err = run.follow(ctx); err != nil {
			a.note("the plan goes on; `oyakata cancel %s` stops it", strings.Trim(fmt.Sprint(run.ids), "[]"))
			return err
		}
		return run.summarise(tasks)
	})
	cmd.Flags().StringArrayVar(&pairs, "var", nil, "`K=V` fills {{K}} in the plan; may be repeated")
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	return cmd
}

// readPlan reads a plan from a file, or for "-" from stdin, and returns it with its name for messages.
func (a *app) readPlan(ctx context.Context, c *client.Client, file string, pairs []string) (name string, p plan.Plan, err error) {
	if err := checkUTF8(pairs...); err != nil {
		return "", p, err
	}
	var options plan.Options
	if options.Variables, err = parsePairs("--var", pairs); err != nil {
		return "", p, err
	}
	known, err := c.Workers(ctx)
	if err != nil {
		return "", p, err
	}
	options.IsScript = func(worker string) bool {
		worker, _, _ = strings.Cut(worker, "@")
		return slices.ContainsFunc(known, func(w api.WorkerInfo) bool {
			return w.Name == strings.TrimSpace(worker) && workers.TraitsOf(w.Kind).Script
		})
	}
	if name = a.filePath(file); name == "-" {
		var source string
		if source, err = a.readText("plan", []string{"-"}, plan.MaxSize); err != nil {
			return "", p, err
		}
		name = "stdin"
		p, err = plan.Parse(name, []byte(source), options)
	} else {
		p, err = plan.Load(name, options)
	}
	if err != nil {
		return "", p, api.Errorf(api.Invalid, "%v", err)
	}
	return name, p, nil
}

// planRun follows a plan's tasks.
type planRun struct {
	*app
	hub   *client.Client
	ids   []int64
	names map[int64]string
	shown map[int64]shownState
}

type shownState struct {
	state, detail string
	at            time.Time
}

// follow prints progress until every task has ended or is held for good.
func (r *planRun) follow(ctx context.Context) ([]api.Task, error) {
	status, err := r.hub.Status(ctx)
	if err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	listening, stop := context.WithCancel(ctx)
	var listener sync.WaitGroup
	defer listener.Wait()
	defer stop()
	listener.Go(func() {
		r.hub.Follow(listening, status.Seq, nil, func(api.Event) {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	})
	for {
		list, err := r.hub.Wait(ctx, r.ids, 0)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(list.Tasks, func(a, b api.Task) int { return cmp.Compare(a.ID, b.ID) })
		r.show(list.Tasks)
		// A question or a ticket is part of the plan, and someone can attend to it meanwhile.
		if !list.TimedOut && !slices.ContainsFunc(list.Tasks, func(t api.Task) bool { return t.State == api.Waiting || t.State == api.Running }) {
			return list.Tasks, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *planRun) show(tasks []api.Task) {
	done := 0
	for _, t := range tasks {
		if t.State == api.Done && r.shown[t.ID].state == stateOf(t).In(r.language()) {
			done++
		}
	}
	for _, t := range tasks {
		now, last := shownState{stateOf(t).In(r.language()), r.progressOf(t), time.Now()}, r.shown[t.ID]
		if now.state == last.state && (now.detail == last.detail || t.State != api.Running || time.Since(last.at) < stepInterval) {
			continue
		}
		r.shown[t.ID] = now
		if t.State == api.Done {
			done++
		}
		line := r.say("[%d/%d] %s (task %d): %s", done, len(tasks), r.names[t.ID], t.ID, now.state)
		if now.detail != "" {
			line += " · " + now.detail
		}
		out := r.out
		if r.json {
			out = r.err
		}
		fmt.Fprintln(out, text.Line(line, 400))
	}
}

func (r *planRun) progressOf(t api.Task) string {
	switch {
	case t.AsksQuestion():
		return r.say("answer with `oyakata reply %d TEXT --question %d`: %s", t.ID, t.QuestionID, t.Question)
	case t.State == api.Done:
		return text.Line(t.Result, 100)
	}
	return cmp.Or(t.Held, t.Step)
}

func (r *planRun) summarise(tasks []api.Task) error {
	steps, done := withoutLosers(tasks), 0
	var toAccept []string
	for _, t := range steps {
		if t.State != api.Done {
			continue
		}
		done++
		bringsIt := func(later api.Task) bool {
			return later.State == api.Done && later.Unmerged && later.Changes != nil && slices.Contains(later.Changes.Includes, t.ID)
		}
		switch {
		case t.Race != nil && t.Unmerged:
			toAccept = append(toAccept, r.say("\n%s was a race: accept one of its tasks.\n%s", r.names[t.ID], strings.TrimSuffix(r.table(t.Race.Table(r.language())), "\n")))
		case t.Unmerged && !slices.ContainsFunc(tasks, bringsIt):
			toAccept = append(toAccept, r.say("\nTo merge %s: oyakata diff %d, then oyakata accept %[2]d", r.names[t.ID], t.ID))
		}
	}
	if err := r.report(tasks, "%d of %s done.%s", done, phrase.Count(len(steps), "step"), strings.Join(toAccept, "")); err != nil {
		return err
	}
	return r.requireDone(steps...)
}
