package orchestrator

import (
	"cmp"
	"math/rand/v2"
	"strconv"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/workers"
)

// The values of Attempt.Stop.
const (
	stopCancel         = "cancel"
	stopCancelByMaster = "cancel-by-master" // which is no news to the master
)

// The actions of the recovery policy, other than notify_master.
const (
	actionRetry    = "retry"
	actionEscalate = "escalate_to_human"
)

const maxBackoff = 10 * time.Minute

// attend sees an open attempt through to its recorded ending. It is the same for a new attempt and
// for one that an earlier hub left.
func (o *Orchestrator) attend(a bulletin.Attempt) {
	run := workers.Run{Dir: o.opts.State.Attempt(a.TaskID, a.N), Kind: a.Kind, Boot: a.Boot, Unpriced: o.settings.Load().Workers[a.Worker].BaseURL != ""}
	if a.Stop != "" {
		o.passOnStop(a)
	}
	var outcome workers.Outcome
	ended := o.persist("follow an attempt", a.TaskID, func() (err error) {
		if run.Earlier, err = o.board.UsageBefore(a); err != nil {
			return err
		}
		outcome, err = o.runner.Run(o.ctx, run, func() (workers.Job, error) { return o.job(a) }, func(p workers.Progress) { o.progress(a, p) })
		return err
	})
	if ended {
		o.persist("record an ending", a.TaskID, func() error {
			return o.commit(func(c *change) error { return o.conclude(c, a.TaskID, outcome) })
		})
	}
}

// passOnStop gives the shim the request to stop that the board already holds.
func (o *Orchestrator) passOnStop(a bulletin.Attempt) {
	if err := workers.Stop(o.opts.State.Attempt(a.TaskID, a.N), a.Stop); err != nil {
		o.opts.Log.Error().Err(err).Int64("task_id", a.TaskID).Msg("cannot stop an attempt")
	}
}

func (o *Orchestrator) job(a bulletin.Attempt) (workers.Job, error) {
	s := o.settings.Load()
	t, err := o.board.Task(a.TaskID)
	if err != nil {
		return workers.Job{}, err
	}
	request, err := o.board.Request(t.ID)
	if err != nil {
		return workers.Job{}, err
	}
	w, known := s.Workers[a.Worker]
	if !known || w.Kind != a.Kind {
		return workers.Job{}, api.Errorf(api.Conflict, "worker %s was changed in AGENT.yaml as the task was starting: retry it", a.Worker)
	}
	limits := s.Limits
	limits.Timeout = cmp.Or(t.Timeout, w.Timeout, limits.Timeout)
	prompt := request.Prompt
	if a.Resume != "" {
		prompt = resumeNote + prompt
	}
	return workers.Job{
		Worker: w, Access: t.Access, Root: o.opts.Root, WorkDir: o.opts.Root, Private: o.opts.State.Task(t.ID),
		Context: s.workerContext(request), Prompt: prompt, Options: request.Options, Resume: a.Resume,
		Env: s.Env, Bin: o.opts.State.Bin(), MCPURL: o.opts.URL + "/mcp", Limits: limits, Brake: o.opts.State.Brake(),
		Vars: []string{
			api.EnvTaskID + "=" + strconv.FormatInt(t.ID, 10),
			api.EnvTraceID + "=" + t.TraceID,
			api.EnvURL + "=" + o.opts.URL,
			api.EnvToken + "=" + o.sign(api.Caller{Role: api.Worker, Locality: w.Locality, TaskID: t.ID, Attempt: a.N}),
		},
	}, nil
}

// progress records a step. One that cannot be written is not worth holding up the next.
func (o *Orchestrator) progress(attempt bulletin.Attempt, p workers.Progress) {
	_ = o.commit(func(c *change) error {
		t, a, err := c.open(attempt.TaskID)
		if err != nil {
			return err
		}
		if p.Usage.Tokens() >= a.Usage.Tokens() { // less only while a new hub is catching up
			if err := c.RecordUsage(a, p.Usage); err != nil {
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

// conclude records how a task's open attempt ended, and what follows from that.
func (o *Orchestrator) conclude(c *change, id int64, out workers.Outcome) error {
	t, a, err := c.open(id)
	if err != nil {
		return err
	}
	if out.Usage.Tokens() > 0 {
		if err := c.RecordUsage(a, out.Usage); err != nil {
			return err
		}
	}
	if err := c.End(id, cmp.Or(string(out.Reason), "done"), out.Session); err != nil {
		return err
	}
	if err := c.SetResult(id, out.Result); err != nil {
		return err
	}
	t.Reason, t.Error, t.ExitCode, t.Step, t.Session = out.Reason, out.Error, out.ExitCode, "", cmp.Or(out.Session, t.Session)
	if !out.Finished.IsZero() {
		t.FinishedAt = new(out.Finished.UTC())
	}
	switch {
	case out.Reason == "": // finished work stands, even if a cancel crossed it
		t.Escalated = false
		if err := c.Move(t, api.Done); err != nil {
			return err
		}
		return c.Notify(id)
	case a.Stop != "" || out.Stopped:
		t.Error = ""
		return c.cancelled(t, a.Stop != stopCancelByMaster)
	case out.NoSession && a.Resume != "": // nothing was run, so this is no retry
		t.Session = ""
		return c.Move(t, api.Queued)
	case c.Recovery[string(out.Reason)] == actionRetry && t.Retries < c.Retries:
		t.NotBefore = c.Now.Add(backoff(c.Backoff, t.Retries))
		t.Retries++
		return c.Move(t, api.Queued)
	}
	if t.Retries > 0 {
		t.Error = "after " + strconv.Itoa(t.Retries+1) + " tries: " + t.Error
	}
	return c.review(t)
}

// review ends t badly, for t.Reason, and tells whom the recovery policy names.
func (c *change) review(t *bulletin.Task) error {
	escalate := c.Recovery[string(t.Reason)] == actionEscalate
	t.Escalated = t.Escalated || escalate
	if err := c.Move(t, api.NeedsReview); err != nil {
		return err
	}
	if escalate {
		if err := c.Emit(api.EventEscalated, t); err != nil {
			return err
		}
	}
	return c.Notify(t.ID)
}

// backoff doubles with each retry, give or take a quarter, so that tasks refused together do not
// return together.
func backoff(first time.Duration, retries int) time.Duration {
	d := min(min(first, maxBackoff)<<min(retries, 16), maxBackoff)
	return d*3/4 + rand.N(d/2+1)
}
