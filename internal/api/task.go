package api

import (
	"time"

	"oyakata/internal/phrase"
)

// State is where a task is in its life.
type State string

// The states.
const (
	Queued      State = "queued"
	Running     State = "running"
	Waiting     State = "waiting"
	Done        State = "done"
	NeedsReview State = "needs_review"
	Cancelled   State = "cancelled"
)

// States lists every state, in the order of a task's life.
var States = []State{Queued, Running, Waiting, NeedsReview, Done, Cancelled}

// Words names the state.
func (s State) Words() phrase.Phrase { return phrase.Fixed(s).Words() }

// Ended reports whether nothing more happens in this state unless someone acts.
func (s State) Ended() bool { return s == Done || s == NeedsReview || s == Cancelled }

// Reason is why a task needs review.
type Reason string

// The reasons.
const (
	ReasonError      Reason = "error"
	ReasonTimeout    Reason = "timeout"
	ReasonExhausted  Reason = "resource_exhausted"
	ReasonValidation Reason = "validation_failed"
	ReasonLimit      Reason = "limit_exceeded"
	ReasonLost       Reason = "lost"
	ReasonPolicy     Reason = "policy"
	ReasonStalled    Reason = "stalled"
	ReasonConflict   Reason = "conflict"
)

// Words names the reason.
func (r Reason) Words() phrase.Phrase { return phrase.Fixed(r).Words() }

// Usage is what models consumed. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	CachedTokens int64   `json:"cached_tokens"`
	CostUSD      float64 `json:"cost_usd"`
	// CostKnown is false if some of the tokens have no price, so that CostUSD is too low.
	CostKnown bool `json:"cost_known"`
}

// IsPriced reports whether CostUSD is all that was spent.
func (u Usage) IsPriced() bool { return u.CostKnown || u.Tokens() == 0 }

// Tokens is what counts against the budget.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Plus returns the sum of two.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.InputTokens + more.InputTokens, u.OutputTokens + more.OutputTokens, u.CachedTokens + more.CachedTokens, u.CostUSD + more.CostUSD, u.IsPriced() && more.IsPriced()}
}

// The workspaces.
const (
	Auto     = "auto"     // a private copy, whose changes land when the task is done
	Worktree = "worktree" // a private copy, whose changes wait for accept
	Shared   = "shared"   // the operator's own folder
)

// Workspaces lists every workspace.
var Workspaces = []string{Auto, Worktree, Shared}

// AccessLevels lists every level of access, the lowest first.
var AccessLevels = []string{"read", "edit", "full"}

// TaskChanges is what a task has done to the project's files. Each list has the first 200 names.
type TaskChanges struct {
	State string   `json:"state" enum:"none,pending,landed,rejected,undone"`
	Files []string `json:"files"`
	// MoreFiles counts the changed files beyond those in Files.
	MoreFiles int `json:"more_files,omitempty"`
	// LeftOut is what it wrote that never lands: ignored files and folders, and its setup's output.
	LeftOut []string `json:"left_out"`
	// Reverts are the files in which pending changes would undo or delete the operator's uncommitted work.
	Reverts []string `json:"reverts,omitempty"`
	// Includes are the other tasks whose changes an accept brings along. In its answer, they are those that it has brought.
	Includes []int64 `json:"includes,omitempty"`
	// Commit is the last commit that an accept made of them, and Branch is where it put that.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// OnlyOnBranch says that they have landed there, and are not in the operator's files.
	OnlyOnBranch bool `json:"only_on_branch,omitempty"`
}

// Ticket is the kind of a task that the master does itself.
const Ticket = "master"

// Traits say how the tasks of a kind differ from an agent's, so that a client need not know the kinds.
type Traits struct {
	Script bool `json:"script,omitempty"` // its prompt and its replies are run as commands
	Ticket bool `json:"ticket,omitempty"` // the master does it itself
	Cites  bool `json:"cites,omitempty"`  // its result is a report, in which [1] marks a finding and [S1] a source
}

// Task is a piece of delegated work.
type Task struct {
	ID        int64    `json:"id"`
	Title     string   `json:"title"`
	Worker    string   `json:"worker"`
	State     State    `json:"state"`
	Reason    Reason   `json:"reason"`
	Result    string   `json:"result"`
	Error     string   `json:"error"`
	ExitCode  *int     `json:"exit_code"`
	Attempts  int      `json:"attempts"`
	Kind      string   `json:"kind"`
	Traits    Traits   `json:"traits,omitzero"`
	Node      string   `json:"node,omitempty"` // where it runs or last ran, if not on the hub's machine
	Locality  Locality `json:"locality"`
	Access    string   `json:"access"`
	Key       string   `json:"key,omitempty"`
	Workspace string   `json:"workspace"`
	Check     string   `json:"check,omitempty"`
	// CheckResult is empty until the check has run on the task's present work.
	CheckResult string  `json:"check_result,omitempty" enum:"passed,failed"`
	Fixes       int     `json:"fixes,omitempty"` // the rounds of mending since someone last asked for a run
	Model       string  `json:"model,omitempty"` // if one was chosen for it
	Review      *Review `json:"review,omitempty"`
	ReviewOf    int64   `json:"review_of,omitempty"` // the task whose changes it reviews
	Race        *Race   `json:"race,omitempty"`
	Attached    bool    `json:"attached,omitempty"` // the operator has taken it over in a terminal
	// Permission is what it waits to be allowed. Any further requests come after this one.
	Permission *Permission `json:"permission,omitempty"`
	// ResumeAt is when a queued task is next tried, if it waits for a hold or for an automatic retry.
	ResumeAt *time.Time `json:"resume_at,omitempty"`
	// LastActivityAt is when a running task last printed anything, or was seen to work.
	LastActivityAt *time.Time `json:"last_activity_at,omitempty"`
	// Unread says that the caller is the master, and has a notice of it.
	Unread bool `json:"-"`
	// ResultCut says that Result is only the beginning, as it is in listings.
	ResultCut bool   `json:"result_cut,omitempty"`
	Prompt    string `json:"prompt,omitempty"`   // only when one task is fetched
	Step      string `json:"step,omitempty"`     // the latest thing that the worker did
	Held      string `json:"held,omitempty"`     // why a queued task has not started, or why its changes wait
	Question  string `json:"question,omitempty"` // what a waiting task asks
	Unmerged  bool   `json:"unmerged,omitempty"` // its copy has changes to accept
	Ref       string `json:"ref,omitempty"`      // where the state folder's repository keeps them
	Escalated bool   `json:"escalated,omitempty"`
	Repeated  bool   `json:"repeated,omitempty"` // the delegation's key had been used: nothing was started
	// Withheld says that cloud callers are not shown its result, and Released that the operator has let that out.
	Withheld  bool `json:"withheld,omitempty"`
	Released  bool `json:"released,omitempty"`
	ToRelease bool `json:"to_release,omitempty"` // it waits for the operator to release it, or to accept it as it is
	Screened  bool `json:"screened,omitempty"`   // some of it is withheld from this caller
	// QuestionID identifies Question, for a reply that is to answer no other.
	QuestionID int64        `json:"question_id,omitempty"`
	Changes    *TaskChanges `json:"changes,omitempty"`
	// Outputs are the files that release would copy into the project; only when one task is fetched.
	Outputs []string `json:"outputs,omitempty"`

	DataClass  string     `json:"data_class"`
	DependsOn  []int64    `json:"depends_on"`
	Merged     bool       `json:"merged"`
	AcceptedBy string     `json:"accepted_by"`
	TraceID    string     `json:"trace_id"`
	Usage      Usage      `json:"usage"`
	CreatedAt  time.Time  `json:"created_at"`
	StartedAt  *time.Time `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// Place names a task's worker, with the node on which it runs or last ran.
func (t Task) Place() string {
	if t.Node == "" {
		return t.Worker
	}
	return t.Worker + "@" + t.Node
}

// Elapsed is how long the task ran, has been running, or has been queued.
func (t Task) Elapsed(now time.Time) time.Duration {
	from := t.CreatedAt
	if t.StartedAt != nil {
		from = *t.StartedAt
	}
	if t.FinishedAt != nil {
		now = *t.FinishedAt
	}
	return now.Sub(from)
}

// TaskQuery selects tasks, newest first. With neither IDs, State nor All it selects all that is
// unfinished or needs something, and the latest of the rest.
type TaskQuery struct {
	IDs    []int64
	State  State
	All    bool
	Before int64 // only ids below this
	Limit  int
	Latest int  // how many of the rest; 0 is 200
	Unread bool // with those that the master has not read

	Since  time.Time // only those that are unfinished, or have ended or been accepted since then
	Group  string    // one of Groups
	Worker string
	Class  string
	Search string // words of the title or the prompt, or an id
	Brief  bool   // without results
}

// The groups into which an overview sorts all tasks.
const (
	GroupAttention = "attention" // questions, reviews, and work to accept or release
	GroupRunning   = "running"
	GroupQueued    = "queued"
	GroupFinished  = "finished"
)

// Groups lists every group.
var Groups = []string{GroupAttention, GroupRunning, GroupQueued, GroupFinished}

// Attempt is one try of a task.
type Attempt struct {
	TaskID     int64      `json:"task_id"`
	N          int        `json:"n"`
	Worker     string     `json:"worker"`
	Node       string     `json:"node,omitempty"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
	Ending     string     `json:"ending"` // done, cancelled, interrupted or a Reason; empty while it runs
	Usage      Usage      `json:"usage"`
	// The rest is given only for one task's attempts.
	FollowUp    string `json:"follow_up,omitempty"` // what it was told in place of the task's prompt
	Attached    bool   `json:"attached,omitempty"`  // the operator worked in it, and it was told nothing
	Error       string `json:"error,omitempty"`
	LogCursor   string `json:"log_cursor,omitempty"` // where its part of the task's log begins
	Check       string `json:"check,omitempty"`      // the command
	CheckOutput string `json:"check_output,omitempty"`
	Late        string `json:"late,omitempty"` // how it ended on its node, after it was taken for lost
}

// AttemptList is attempts, oldest first.
type AttemptList struct {
	Attempts []Attempt `json:"attempts"`
	More     bool      `json:"more,omitempty"` // there were earlier ones too
}

// TaskList is one page of tasks.
type TaskList struct {
	Tasks []Task `json:"tasks"`
	// Before, if set, continues the listing.
	Before int64 `json:"before,omitempty"`
	// Total is the number of tasks in the group that was asked for, on all of its pages.
	Total int `json:"total,omitempty"`
	// TimedOut says that a wait returned before its tasks had ended or needed help.
	TimedOut bool `json:"timed_out,omitempty"`
	// Interrupted says that it returned early, because the operator has something to say.
	Interrupted bool `json:"interrupted,omitempty"`
	// Unheard says that the caller may have stopped listening, so that nothing counts as read.
	Unheard bool `json:"-"`
}

// Wait says what to wait for. Without IDs it is the tasks that are unfinished now.
type Wait struct {
	IDs     []int64
	All     bool
	Timeout time.Duration
}
