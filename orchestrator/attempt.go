package orchestrator

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// The values of Attempt.Stop.
const (
	stopCancel         = "cancel"
	stopCancelByMaster = "cancel-by-master" // which is no news to the master
	stopInterrupt      = "interrupt"        // to be resumed with a correction
)

// order is a task and what it was asked to do.
type order struct {
	task    *bulletin.Task
	request bulletin.Request
}

// attend sees an open attempt through to its recorded ending: the worker's run, the saving of its
// work, and the check's run. Each of those is safe to come to again, so this is the same for a new
// attempt and for one that an earlier hub left. known spares a new one reading the board, and may be nil.
func (o *Orchestrator) attend(a bulletin.Attempt, known *order) {
	if a.Stop != "" {
		o.passOnStop(a)
	}
	var e ending
	err := o.persist("follow an attempt", a.TaskID, func() (err error) {
		e.Outcome, err = o.work(a, known)
		if known = nil; err != nil {
			return err
		}
		if err := o.saveWork(a, &e); err != nil || e.Reason != "" || a.Check == "" {
			return err
		}
		if err := o.check(a, &e.Outcome); err != nil {
			return err
		}
		o.discardCheckOutput(a)
		return o.ctx.Err()
	})
	if err == nil {
		if e.Reason == api.ReasonLost && a.Node == "" && workers.Live(o.opts.State.Check(a.TaskID, a.N)) {
			o.killRuns(a) // the worker's records went while its check ran
		}
		err = o.persist("record an ending", a.TaskID, func() error {
			return o.commit(func(c *change) error { return c.conclude(a.TaskID, e) })
		})
	}
	if err != nil && o.ctx.Err() == nil {
		o.abandon(a, err)
	}
}

// runOf names an attempt's own run, or its check's.
func (o *Orchestrator) runOf(a bulletin.Attempt, check bool) (workers.Run, error) {
	run := workers.Run{Dir: o.opts.State.Attempt(a.TaskID, a.N), Kind: a.Kind, Boot: a.Boot, Node: a.Node, Worker: a.Worker, Task: a.TaskID, Attempt: a.N, Phase: workers.Phase{Name: workers.PhaseWork}}
	if run.Unpriced = o.settings.Load().workerAt(a.Worker, a.Node).BaseURL != ""; check {
		run.Dir, run.Phase = o.opts.State.Check(a.TaskID, a.N), workers.Phase{Name: workers.PhaseCheck, Script: a.Check}
	}
	if a.Node == "" {
		return run, nil
	}
	t, err := o.board.Task(a.TaskID)
	if err == nil {
		run.Trace = t.TraceID
	}
	return run, err
}

func (o *Orchestrator) work(a bulletin.Attempt, known *order) (workers.Outcome, error) {
	run, err := o.runOf(a, false)
	if err != nil {
		return workers.Outcome{}, err
	}
	if run.Earlier, err = o.board.UsageBefore(a); err != nil {
		return workers.Outcome{}, err
	}
	return o.runnerOf(a).Run(o.ctx, run, func() (workers.Launch, error) { return o.workerJob(a, known) }, func(p workers.Progress) { o.progress(a, p) })
}

// check runs the task's check in its workspace, and spoils out if that fails.
func (o *Orchestrator) check(a bulletin.Attempt, out *workers.Outcome) error {
	run, err := o.runOf(a, true)
	if err != nil {
		return err
	}
	t, err := o.board.Task(a.TaskID)
	if err != nil {
		return err
	}
	name := "check " + t.Check
	checked, err := o.runnerOf(a).Run(o.ctx, run, func() (workers.Launch, error) {
		o.progress(a, workers.Progress{Step: name, Usage: out.Usage})
		return o.job(a, t)
	}, func(p workers.Progress) { o.progress(a, workers.Progress{Step: name + ": " + p.Step}) })
	if out.Finished = checked.Finished; err != nil || checked.Reason == "" {
		return err
	}
	out.Reason, out.Stopped, out.Failure = checked.Reason, checked.Stopped, phrase.Text(name+": "+checked.Failure.String())
	if checked.Failure.Code == phrase.WorkerFailed {
		out.Failure = phrase.Text(name + " failed" + checked.Failure.Args[0].String())
	}
	if !checked.Stopped && checked.Reason != api.ReasonLost { // work that hangs its check has not passed it
		out.Reason = api.ReasonValidation
	}
	return nil
}

// runsOf names the folders of an attempt's runs, begun or not.
func (o *Orchestrator) runsOf(a bulletin.Attempt) []string {
	dirs := []string{o.opts.State.Attempt(a.TaskID, a.N)}
	if a.Check != "" {
		dirs = append(dirs, o.opts.State.Check(a.TaskID, a.N))
	}
	return dirs
}

func (o *Orchestrator) askToStop(c *change, a *bulletin.Attempt, why string) error {
	a.Stop = why
	c.then(func() { o.passOnStop(*a) })
	return c.AskToStop(a.TaskID, why)
}

// passOnStop gives the shims the request to stop that the board already holds.
func (o *Orchestrator) passOnStop(a bulletin.Attempt) {
	for _, dir := range o.runsOf(a) {
		err := o.persist("stop an attempt", a.TaskID, func() error { return o.runnerOf(a).Stop(dir, a.Stop) })
		if err != nil && o.ctx.Err() == nil && a.Node == "" {
			workers.Kill(dir, a.Stop)
		}
	}
	// Nobody follows an abandoned attempt, so a stop is the occasion to record its ending again.
	if cause, found := o.unrecorded.LoadAndDelete(a.TaskID); found {
		o.abandon(a, cause.(error))
	}
}

// job is what the worker and the check have in common. It makes the workspace if that is missing.
func (o *Orchestrator) job(a bulletin.Attempt, t *bulletin.Task) (workers.Launch, error) {
	s := o.settings.Load()
	workDir, err := o.workDir(t)
	w, tree := s.workerAt(a.Worker, a.Node), ""
	if t.Workspace == api.Worktree {
		tree = o.opts.State.Tree(t.ID, t.Tree)
	}
	return workers.Launch{Host: workers.Host{
		Worker: w, Root: o.opts.Root, State: string(o.opts.State), WorkDir: workDir, Private: o.opts.State.Task(t.ID), Tree: tree, Hide: s.Policy.Confine(t.DataClass).Hide,
		Env: s.Env, Bin: o.opts.State.Bin(), HubURL: o.opts.URL, Limits: s.Limits, EmergencyStop: o.opts.State.Brake(),
	}, Job: workers.Job{Kind: a.Kind, Delegation: api.Delegation{Worker: a.Worker, Access: t.Access, TimeoutSec: t.Timeout.Seconds()}, Confine: o.confinement(s, t),
		Vars: []string{
			api.EnvTaskID + "=" + strconv.FormatInt(t.ID, 10),
			api.EnvTraceID + "=" + t.TraceID,
			api.EnvToken + "=" + o.sign(api.Caller{Role: api.Worker, Locality: w.Locality, TaskID: t.ID, Attempt: a.N}),
			"OYAKATA_DEPENDS_ON=" + strings.Trim(fmt.Sprint(t.DependsOn), "[]"),
		},
	}}, err
}

func (o *Orchestrator) workerJob(a bulletin.Attempt, known *order) (job workers.Launch, err error) {
	if known == nil {
		known = &order{}
		if known.task, err = o.board.Task(a.TaskID); err != nil {
			return job, err
		}
		if known.request, err = o.board.Request(a.TaskID); err != nil {
			return job, err
		}
	}
	t := known.task
	if job, err = o.job(a, t); err != nil {
		return job, err
	}
	if job.Worker.Kind != a.Kind {
		return job, api.Errorf(api.Conflict, "worker %s was changed in AGENT.yaml as the task was starting: retry it", a.Worker)
	}
	if job.Worker.Locality != t.Locality {
		return job, api.Errorf(api.Conflict, "worker %s stopped being %s as the task was starting: retry it", a.Worker, t.Locality)
	}
	if t.Sealed != "" && a.N > 1 && a.FollowUp == "" && a.Resume == "" { // a retry begins afresh
		if err := setAside(o.opts.State.Output(t.ID), fmt.Sprint("-before-", a.N)); err != nil {
			return job, err
		}
	}
	conflicts, err := o.refresh(t, a)
	if err != nil {
		return job, err
	}
	return job, o.brief(&job.Job, t, known.request, a, conflicts)
}

// progress records a step. One that cannot be written is not worth holding up the next.
func (o *Orchestrator) progress(attempt bulletin.Attempt, p workers.Progress) {
	_ = o.commit(func(c *change) error {
		t, a, err := c.open(attempt.TaskID)
		if err != nil {
			return err
		}
		if p.Usage.Tokens() >= a.Usage.Tokens() { // less only while a new hub is catching up
			if err := c.RecordUsage(a, p.Usage, c.workerAt(a.Worker, a.Node).Free()); err != nil {
				return err
			}
		}
		t.Step, t.Session = p.Step, cmp.Or(p.Session, t.Session)
		if err := c.Save(t); err != nil {
			return err
		}
		return c.Emit(api.EventStep, t)
	})
}

// open returns a task and the attempt that it must have open.
func (c *change) open(id int64) (*bulletin.Task, *bulletin.Attempt, error) {
	t, err := c.Task(id)
	if err != nil {
		return nil, nil, err
	}
	a, err := c.OpenAttempt(id)
	if a == nil && err == nil {
		err = api.Errorf(api.Conflict, "task %d is not running", id)
	}
	return t, a, err
}
