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
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/copies"
	"oyakata/orchestrator/internal/hookrun"
	"oyakata/orchestrator/internal/prompt"
	"oyakata/orchestrator/internal/token"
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
	Workspace string // the default; if empty, each kind has its own
	Setup     string // the script that runs in each new copy, if any
	Checks    map[string]string
	Check     string // the name of the one for tasks that change files and name none
	Fix       int    // rounds of mending, for tasks that state none
	Hooks     []hooks.Command

	Concurrency  int
	Limits       workers.Limits
	BudgetTokens int64
	BudgetUSD    float64

	Recovery map[string]string // a reason's action: notify_master, retry or escalate_to_human
	Retries  int
	// OutageRetries takes its place after resource_exhausted, if it is more.
	OutageRetries int
	Backoff       time.Duration
	// QuestionTimeout is how long the master has before a question goes to the operator.
	QuestionTimeout time.Duration
	// PermissionTimeout is how long a permission request waits. With 0, none is made.
	PermissionTimeout time.Duration

	// Support says what this machine can do for a task. Its first call may take a moment.
	Support func() sandbox.Support
	Grants  workers.Grants

	Policy policy.Rules
	// GitHoldsClassified reports whether the project's repository now has classified files, so that a task in place
	// must not see it. It runs git, and is called only if Isolated.
	GitHoldsClassified func(context.Context) bool
	// Isolated says that tasks run in a sandbox that hides what is not theirs.
	Isolated bool
	Audit    Audit
	Cluster  Cluster
}

// unsupported describes a machine with no sandbox.
var unsupported = sandbox.Support{NoSandbox: sandbox.ErrUnavailable, NoOverlay: sandbox.ErrUnavailable}

func (s *Settings) support() sandbox.Support {
	if s.Support == nil {
		return unsupported
	}
	return s.Support()
}

func (s *Settings) masterIsLocal() bool { return s.Workers[api.Ticket].Locality == api.Local }

func (s *Settings) promptProject(board bulletin.View) prompt.Project {
	return prompt.Project{Goal: s.Goal, Notes: s.Notes, Policy: s.Policy, Board: board}
}

// Orchestrator runs one project. The caller must hold the project's hub lock.
type Orchestrator struct {
	opts     Options
	settings atomic.Pointer[Settings]
	// configuring is held across a change of the settings.
	configuring sync.Mutex

	board  *bulletin.Board
	bus    *hooks.Bus
	runner workers.Runner
	master *masterState
	copies *copies.Project
	tokens token.Signer
	locks  taskLocks

	toCluster chan api.Event
	toLog     chan api.Event
	// unrecorded has, by task id, the cause of each abandoned attempt whose ending the board refused.
	unrecorded  sync.Map
	recentReads recentReads
	// interrupts has, by task id, the function that interrupt calls.
	interrupts sync.Map
	// landingTurn is full while a landing is under way. Go serves those that wait in order.
	landingTurn chan struct{}
	// landingSteps has, by task id, what an accept is waiting for.
	landingSteps   sync.Map
	hasSpareFolder atomic.Bool

	ctx    context.Context // ends when the Orchestrator closes
	close  context.CancelFunc
	jobs   sync.WaitGroup
	active atomic.Int64 // how many jobs the hub must stay for

	mu          sync.Mutex  // held across a commit and what follows from it
	timer       *time.Timer // set while something is due later
	auditPruned time.Time
}

// Open opens the board, takes over the attempts that an earlier hub left, and starts the queue.
func Open(opts Options, settings Settings) (_ *Orchestrator, err error) {
	o := &Orchestrator{opts: opts, tokens: token.Signer(opts.Credential), toCluster: make(chan api.Event, eventBacklog), toLog: make(chan api.Event, 256)}
	o.landingTurn = make(chan struct{}, 1)
	o.copies = copies.Open(opts.Root, string(opts.State), opts.State.Merge(), o.copySettings)
	o.settings.Store(&settings)
	o.bus, err = hooks.StartBus()
	if err != nil {
		return nil, err
	}
	o.board, err = bulletin.Open(opts.State.Board(), o.publish)
	if err != nil {
		o.bus.Close()
		return nil, err
	}
	o.master = &masterState{state: opts.State, bus: o.bus}
	o.ctx, o.close = context.WithCancel(context.Background())
	o.jobs.Go(o.logEvents)
	if err := o.reconcile(); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	open, err := o.board.OpenAttempts()
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	o.recoverCopies(open)
	if err := o.commit(func(tx *transaction) error { return tx.auditSettings(&settings) }); err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot record the configuration in the audit trail")
	}
	o.applySettings()
	o.jobs.Go(o.runHooks)
	o.jobs.Go(o.watchFiles)
	o.jobs.Go(o.forwardEvents)
	o.runner.Warm()
	o.jobs.Go(o.makeSpareFolder)
	for _, attempt := range open {
		o.executionOf(attempt).takeOver()
	}
	o.finishLandings()
	o.schedule()
	return o, nil
}

// Halt ends every wait, and refuses every later change, with api.Unavailable. Running attempts go
// on, for the next Orchestrator to take over.
func (o *Orchestrator) Halt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() == nil {
		close(o.toLog) // no commit, and so no event to log, can follow
	}
	o.close()
	o.scheduleAtLocked(time.Time{})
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
	if err := o.commit(func(tx *transaction) error { return tx.auditSettings(&settings) }); err != nil {
		return err
	}
	o.configuring.Lock()
	settings.Cluster.Nodes = o.settings.Load().Cluster.Nodes
	o.settings.Store(&settings)
	o.configuring.Unlock()
	o.applySettings()
	// The operator reloads once they have signed in again, or bought credits.
	if o.commit((*transaction).retryOperatorsHolds) != nil {
		o.schedule() // which tries again if the board cannot be written for a while
	}
	return nil
}

// applySettings marks where the hooks in force begin, and applies the audit trail's retention.
func (o *Orchestrator) applySettings() {
	err := o.commit(func(tx *transaction) error {
		o.auditPruned = time.Time{}
		return hookrun.SetStart(tx.Tx, tx.Hooks)
	})
	if err != nil {
		o.opts.Log.Error().Err(err).Msg("cannot record where the hooks begin")
	}
}

// Busy reports whether the hub must stay: for an attempt, a hook, a timer, or a task that a node may come for.
func (o *Orchestrator) Busy() bool {
	if len(o.settings.Load().Cluster.Nodes) > 0 {
		if anyQueued, _ := o.board.AnyQueued(); anyQueued {
			return true
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.active.Load() > 0 || o.timer != nil
}

// spawn runs a job that Close waits for.
func (o *Orchestrator) spawn(job func()) {
	o.active.Add(1)
	o.jobs.Go(func() {
		defer o.active.Add(-1)
		job()
	})
}
