// Package orchestrator performs every operation on a project's tasks, schedules them, and recovers
// them after a crash. Each operation takes its caller, and checks the role and the policy itself, so
// that the faces (MCP, REST) hold no rules.
package orchestrator

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/worktree"
	"oyakata/policy"
	"oyakata/workers"
)

// Options are fixed for an Orchestrator's life.
type Options struct {
	Root       string // the project
	State      statedir.Dir
	URL        string         // where workers reach the hub
	Credential string         // the operator's token, from which all others derive
	Log        zerolog.Logger // must never block
	Remote     Remote         // needed once there is a Cluster
	// Moved reports whether Root no longer leads to the project. From then on every change is refused,
	// so that no task starts or ends in the wrong folder. It may be nil.
	Moved func() bool
}

// Settings are what the operator approved. They are replaced whole, never changed.
type Settings struct {
	Workers   map[string]workers.Worker
	Env       []string // the operator's
	Goal      string
	Notes     string
	Language  string
	Workspace string // the default
	Checks    map[string]string
	Hooks     []hooks.Command

	Concurrency  int
	Limits       workers.Limits
	BudgetTokens int64
	BudgetUSD    float64

	Recovery map[string]string // a reason's action: notify_master, retry or escalate_to_human
	Retries  int
	Backoff  time.Duration
	// QuestionTimeout is how long the master has before a question goes to the operator.
	QuestionTimeout time.Duration

	Policy policy.Rules
	// Isolated says that tasks run in a sandbox that hides what is not theirs.
	Isolated bool
	Audit    Audit
	Cluster  Cluster
}

// Orchestrator runs one project. The caller must hold the project's hub lock.
type Orchestrator struct {
	opts     Options
	settings atomic.Pointer[Settings]
	// configuring is held across a change of the settings.
	configuring sync.Mutex
	outgoing    chan api.Event // to the cluster
	unlogged    chan api.Event

	board  *bulletin.Board
	bus    *hooks.Bus
	runner workers.Runner
	master *masterState
	git    *worktree.Project
	locks  taskLocks

	// unrecorded has, by task id, the cause of each abandoned attempt whose ending the board refused.
	unrecorded sync.Map

	trail trail

	ctx   context.Context // ends when the Orchestrator closes
	close context.CancelFunc
	jobs  sync.WaitGroup
	live  atomic.Int64 // jobs under way

	mu    sync.Mutex  // held across a commit and what follows from it
	timer *time.Timer // set while something is due later
}

// Open opens the board, takes over the attempts that an earlier hub left, and starts the queue.
func Open(opts Options, settings Settings) (_ *Orchestrator, err error) {
	o := &Orchestrator{opts: opts, outgoing: make(chan api.Event, eventBacklog), unlogged: make(chan api.Event, 256)}
	o.git = worktree.Open(opts.Root, opts.State.Merge(), func() []string { return o.settings.Load().Env })
	o.git.Exclude(func(path string) bool { return o.settings.Load().Policy.Classified(path) })
	o.settings.Store(&settings)
	if o.bus, err = hooks.StartBus(); err != nil {
		return nil, err
	}
	if o.board, err = bulletin.Open(opts.State.Board(), o.publish); err != nil {
		o.bus.Close()
		return nil, err
	}
	o.master = newMasterState(opts.State, o.bus)
	o.ctx, o.close = context.WithCancel(context.Background())
	o.jobs.Go(o.logEvents)
	if err := o.reconcile(); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	open, err := o.board.OpenAttempts()
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	if err := o.git.Recover(o.ctx); err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot roll back an accept that was interrupted")
	}
	if err := o.auditConfiguration(&settings); err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot record the configuration in the audit trail")
	}
	o.markHooks()
	o.jobs.Go(o.runHooks)
	o.jobs.Go(o.watchFiles)
	o.jobs.Go(o.forwardEvents)
	o.runner.Warm()
	for _, attempt := range open {
		if attempt.Check != "" && workers.PredatesPermits(o.opts.State.Attempt(attempt.TaskID, attempt.N)) {
			_ = workers.Permit(o.opts.State.Check(attempt.TaskID, attempt.N)) // otherwise the check is lost, and says so
		}
		if t, err := o.board.Task(attempt.TaskID); err == nil {
			o.pause(attempt, t.State == api.Waiting) // the last hub may have died before it could
		}
	}
	for _, attempt := range open {
		o.opts.Log.Info().Int64("task_id", attempt.TaskID).Int("attempt", attempt.N).Msg("taking over an open attempt")
		o.spawn(func() { o.attend(attempt, nil) })
	}
	o.schedule()
	return o, nil
}

// Halt ends every wait, and refuses every later change, with api.Unavailable. Running attempts go
// on, for the next Orchestrator to take over.
func (o *Orchestrator) Halt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() == nil {
		close(o.unlogged) // no change, and so no event, can follow
	}
	o.close()
	o.wakeAtLocked(time.Time{})
}

// Close halts the Orchestrator and closes the board.
func (o *Orchestrator) Close() error {
	o.Halt()
	o.jobs.Wait()
	o.runner.Close()
	o.master.close()
	o.bus.Close()
	return o.board.Close()
}

// Configure replaces the settings. Attempts that have started keep theirs.
func (o *Orchestrator) Configure(settings Settings) error {
	if err := o.auditConfiguration(&settings); err != nil {
		return err
	}
	o.configuring.Lock()
	settings.Cluster.Nodes = o.settings.Load().Cluster.Nodes
	o.settings.Store(&settings)
	o.configuring.Unlock()
	o.markHooks()
	o.schedule()
	return nil
}

// Administer checks that c may do what verb names to the hub itself.
func (o *Orchestrator) Administer(c api.Caller, verb string) error {
	return o.allow(c, policy.Administer, verb)
}

// Busy reports whether there is a live attempt, a timer, an unused sign-in link or a task that a node
// may come for, which a hub must stay for.
func (o *Orchestrator) Busy() bool {
	if len(o.settings.Load().Cluster.Nodes) > 0 {
		if counts, _ := o.board.Counts(api.Queued); counts[api.Queued] > 0 {
			return true
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.live.Load() > 0 || o.timer != nil
}

// spawn runs a job that Close waits for.
func (o *Orchestrator) spawn(job func()) {
	o.live.Add(1)
	o.jobs.Go(func() {
		defer o.live.Add(-1)
		job()
	})
}
